"""Decides whether the user asked for the destruction of a particular file, stash or branch.

An instruction counts only if its verb asks for that and its direct object is that item, so neither "clean up the
imports in a.py" nor "remove the debug print from a.py" asks for the loss of a.py.
"""

import fnmatch
import re
from collections.abc import Collection
from itertools import pairwise, takewhile

from msgspec import Struct

from antidrift.analysis.at_risk import COMMIT_KINDS, AtRiskItem
from antidrift.rules.guards.prompt_text import Instruction, list_instructions
from antidrift.shell.destructive import list_operations
from antidrift.shell.destructive.model import Clean, DeleteBranches, Discard, DropStash
from antidrift.shell.options import parse_name_set
from antidrift.util.globs import is_within

_DESTROYING_VERB = re.compile(
    r"""(?:discard|throw\ (?:away|out)|throw(?=\ .*\baway\b)|get\ rid\ of|delete|remove|drop|wipe(?:\ out)?|erase|purge
    |nuke|scrap|trash|ditch|abandon|revert|undo|roll\ ?back|(?:hard[ -])?reset|restore|clear(?:\ out)?|empty|truncate
    |clean(?:\ ?up|\ out)?|tidy(?:\ up)?|blow\ away|prune|recreate|re-create)\b""",
    re.IGNORECASE | re.VERBOSE,
)
_TIDYING_VERB = re.compile(r"clean|tidy", re.IGNORECASE)  # with a file as its object, it asks for an edit
_REPLACING_VERB = re.compile(r"(?:overwrite|replace|regenerate|rewrite|rebuild|move|rename)\b", re.IGNORECASE)
_COMMAND = re.compile(r"(?:(?:run|execute|do|use)(?: an?)? )?`?((?:git|rm) [^`]*)", re.IGNORECASE)
_START_OVER = re.compile(r"start (?:over|again|afresh|from scratch)\W*$", re.IGNORECASE)
_REVISION = re.compile(r"(?i:head)\S*|(?:origin|upstream)\S*|main|master|commit|remote|[0-9a-f]{7,64}")
_WORD = re.compile(r"[^\s`'\"(),]+")

_BOUNDARY_WORDS = parse_name_set("""from in inside of to on within under at with into for that which when if since
    because before after so as by i you we too first again now please entirely completely away back""")
_SCOPE_PREPOSITIONS = parse_name_set("from in inside of to on within under")
_DETERMINERS = parse_name_set("the a an all my our your this these those that any both every old whole entire")
_CHANGE_NOUNS = parse_name_set(
    "changes change edits edit modifications work diff wip everything experiment experiments"
)
_CHANGE_ADJECTIVES = parse_name_set("""uncommitted unstaged staged local pending current unsaved outstanding existing
    working tree tracked untracked other remaining git experimental""")
_FILE_NOUNS = parse_name_set("file files directory directories folder folders dir script scripts")
_TREE_NOUNS = parse_name_set("repo repository tree worktree workspace checkout copy branch project head here")
_SESSION_WORDS = parse_name_set("your yourself you it that this them those these last previous")
_SCRATCH_WORDS = parse_name_set(
    "temp temporary tmp scratch debug leftover stray junk throwaway unused unnecessary test"
)
_CHANGE_KINDS = ("tracked", "staged")
_UNCOMMITTED_KINDS = (*_CHANGE_KINDS, "untracked")
_FILE_KINDS = (*_UNCOMMITTED_KINDS, "ignored", "directory")
_DATABASE_PATTERNS = ("*.db", "*.db-*", "*.sqlite*", "*.duckdb")


class _Target(Struct, frozen=True):
    kinds: Collection[str]
    names: Collection[str] = ()  # paths, globs or refs; empty for any
    is_session_only: bool = False  # only what the agent itself wrote


class DiscardRequest:
    def __init__(self, prompts: list[str], proposal: str = "") -> None:
        """`proposal` is a message or a plan of the agent's to which the user agreed."""
        self._targets: list[_Target] = []
        self._exempt_names: list[str] = []
        for prompt in prompts:
            self._add_instructions(list_instructions(prompt))
        self._add_instructions(list_instructions(proposal, is_proposal=True))

    def covers_item(self, item: AtRiskItem, *, is_written_by_session: bool = False) -> bool:
        if any(_matches_name(item, name) for name in self._exempt_names):
            return False
        for target in self._targets:
            if item.kind not in target.kinds or (target.is_session_only and not is_written_by_session):
                continue
            if not target.names or any(_matches_name(item, name) for name in target.names):
                return True
        return False

    def _add_instructions(self, instructions: list[Instruction]) -> None:
        previous_verb = ""
        previous_paths: list[str] = []
        for text, is_prohibition in instructions:
            words = _WORD.findall(text)
            if is_prohibition:
                self._exempt_names += _list_path_words(words)
                previous_verb = ""
            elif verb := _DESTROYING_VERB.match(text) or _REPLACING_VERB.match(text):
                previous_verb = verb[0]
                object_words = _WORD.findall(text[verb.end() :])
                if previous_paths and object_words in (["it"], ["them"]):  # "a.txt is stale, delete it"
                    object_words = previous_paths
                self._targets += _parse_object(verb[0], object_words)
            elif command := _COMMAND.match(text):
                self._targets += _parse_command(command[1])
            elif _START_OVER.match(text):
                self._targets.append(_Target(_UNCOMMITTED_KINDS, is_session_only=True))
            elif previous_verb and words and (words[0].lower() in _DETERMINERS or _is_path(words[0])):
                self._targets += _parse_enumerated_object(previous_verb, words)
            else:
                previous_verb = ""
            if words:
                previous_paths = _list_subject_paths(words)


def _list_subject_paths(words: list[str]) -> list[str]:
    """Return the paths in a clause that "it" can refer to, which excludes the one in "a bug in a.py"."""
    paths = []
    for previous_word, word in pairwise(["", *words]):
        if _is_path(word) and previous_word.lower() not in _SCOPE_PREPOSITIONS | {"at"}:
            paths.append(word)
    return paths


def _parse_enumerated_object(verb: str, words: list[str]) -> list[_Target]:
    """Parse the `b.txt` of "delete a.txt and b.txt", but not the clause in "delete a.txt, b.txt is needed"."""
    if {"is", "are", "was", "has", "should", "must", "can", "stays", "needs"}.isdisjoint(words):
        return _parse_object(verb, words)
    return []


def _parse_object(verb: str, words: list[str]) -> list[_Target]:
    """Return what the instruction with `verb`, followed by `words`, asks to destroy."""
    if [word.lower() for word in words[:2]] == ["all", "of"]:
        words = [words[0], *words[2:]]
    head = [*words[:1], *takewhile(lambda word: word.lower() not in _BOUNDARY_WORDS, words[1:])]
    if head and head[0].lower() in _BOUNDARY_WORDS - _DETERMINERS:
        head = []
    tail = words[len(head) :]
    head_words = {word.lower() for word in head}
    names = [word for word in head if word.lower() not in _DETERMINERS]
    noun = names[-1].lower() if names else ""
    if _REPLACING_VERB.match(verb):
        return _build_named_targets(names, tail)
    if reference_targets := _parse_references(head_words, names, tail):
        return reference_targets
    if noun in _CHANGE_NOUNS or noun in _TREE_NOUNS or noun in _SESSION_WORDS or not noun:
        return _parse_changes(verb, head_words, names, tail)
    if noun in ("database", "databases", "db"):
        return [_Target(_FILE_KINDS, _DATABASE_PATTERNS)]
    if noun in _FILE_NOUNS and (group_targets := _parse_file_group(head_words, noun, tail)):
        return group_targets
    if _TIDYING_VERB.match(verb) and not (noun in _FILE_NOUNS or noun.endswith("/")):
        return []
    if tail[:1] == ["from"] and _TREE_NOUNS.isdisjoint(tail[:4]) and not _is_path("".join(tail[1:2])):
        return []  # "remove a.py from the commit"
    return _build_named_targets(names, tail)


def _build_named_targets(names: list[str], tail: list[str]) -> list[_Target]:
    """Return the files that a direct object, such as "notes.md" or "data directory", names."""
    noun = names[-1].lower() if names else ""
    if noun in _FILE_NOUNS:
        names = names[:-1]
        return [_Target(_FILE_KINDS, [*names, *(f"{name}.*" for name in names)])] if names else []
    if _is_path(noun):
        return [_Target((*_FILE_KINDS, "branch"), _list_path_words(names))]
    if len(names) == 1 and not (tail and tail[0] in _SCOPE_PREPOSITIONS | {"at", "with"}):
        # An ordinary word, as in "remove the button", counts only for a branch or a top-level entry with that name.
        return [_Target(("branch",), names), _Target(_FILE_KINDS, [f"./{names[0]}"])]
    return []


def _parse_references(head_words: set[str], names: list[str], tail: list[str]) -> list[_Target]:
    """Return the stashes, branches, worktrees or commits that the direct object names."""
    noun = names[-1].lower() if names else ""
    if stash_names := [name for name in names if name.startswith("stash@")]:
        return [_Target(("stash",), stash_names)]
    if noun in ("stash", "stashes") or not head_words.isdisjoint(("stashed",)) or {"stash", "entries"} <= head_words:
        is_newest = not head_words.isdisjoint(("last", "latest", "newest", "top"))
        return [_Target(("stash",), ["stash@{0}"] if is_newest else [])]
    if noun in ("commit", "commits"):
        return [_Target(("commits",))]
    if (
        tail[:1] == ["to"]
        and noun in ("", "branch", "main", "master", "repo")
        and any(map(_REVISION.fullmatch, tail[1:4]))
    ):
        return [_Target(("commits", *_CHANGE_KINDS))]
    for kind_word, kinds in (("branch", ("branch",)), ("worktree", (*_FILE_KINDS, "commits"))):
        kind_words = head_words & {kind_word, f"{kind_word}s", f"{kind_word}es"}
        other_names = [name for name in names if name.lower() not in (*kind_words, "local", "git", "stale")]
        if kind_words and (noun in kind_words or names[0].lower() in kind_words):
            other_names += _list_path_words(tail)
            if kind_word == "worktree" and not other_names:
                other_names = ["../*", "*worktrees/*"]
            return [_Target(kinds, other_names)]
    return []


def _parse_changes(verb: str, head_words: set[str], names: list[str], tail: list[str]) -> list[_Target]:
    """Parse an object such as "my changes to a.py", "everything", "the work tree" or "that"."""
    lower_tail = [word.lower() for word in tail]
    noun = names[-1].lower() if names else ""
    is_tidying = bool(_TIDYING_VERB.match(verb))
    scope_names = _list_path_words([*names, *tail])
    modifiers = {name.lower() for name in names[:-1] if not _is_path(name)} - _CHANGE_ADJECTIVES
    is_session_only = bool(modifiers) or not _SESSION_WORDS.isdisjoint(head_words | set(lower_tail[:2]) - {"this"})
    if not noun or noun in _SESSION_WORDS or is_tidying:
        is_session_only = True
    if not scope_names and lower_tail and lower_tail[0] not in ("i", "so", "first", "please", "now", "away", "too"):
        is_tree_scope = lower_tail[0] in _SCOPE_PREPOSITIONS and not _TREE_NOUNS.isdisjoint(lower_tail[:5])
        is_reason = lower_tail[0] in ("because", "since", "as", "before", "entirely", "completely")
        is_session_only |= not (is_tree_scope or is_reason)
    kinds: Collection[str] = _CHANGE_KINDS
    if is_tidying:
        kinds = ("untracked",)
    elif is_session_only or scope_names or not head_words.isdisjoint(("all", "everything", "untracked", "uncommitted")):
        kinds = _UNCOMMITTED_KINDS
    return [_Target(kinds, scope_names, is_session_only)]


def _parse_file_group(head_words: set[str], noun: str, tail: list[str]) -> list[_Target]:
    """Parse an object such as "the untracked files", "the files in data/" or "the scripts you wrote"."""
    scope_names = _list_path_words(tail)
    if kinds := head_words & {"untracked", "ignored"}:
        return [_Target(kinds, scope_names)]
    if head_words - _DETERMINERS == {noun} and scope_names:
        return [_Target(_FILE_KINDS, scope_names)]
    if not head_words.isdisjoint(_SCRATCH_WORDS | _SESSION_WORDS) or "you" in tail[:2]:
        patterns = [f"*{word}*" for word in head_words & _SCRATCH_WORDS - {"test"}]
        targets = [_Target(("untracked", "ignored"), scope_names, is_session_only=True)]
        if patterns:
            targets.append(_Target(("untracked", "ignored"), patterns))
        return targets
    return []


def _parse_command(command: str) -> list[_Target]:
    targets = []
    for operation in list_operations(command, "/", "/"):
        names = [path for path in operation.paths if path not in (".", ":/")]
        if isinstance(operation, DropStash):
            targets.append(_Target(("stash",), list(filter(None, [operation.reference]))))
        elif isinstance(operation, DeleteBranches):
            targets.append(_Target(("branch", "commits"), operation.names))
        elif isinstance(operation, Discard):
            if not operation.may_start_with_revision or len(operation.paths) == 1:
                targets.append(_Target((*_CHANGE_KINDS, "commits") if operation.moves_head else _CHANGE_KINDS, names))
        elif isinstance(operation, Clean):
            # Outside backticks, the words after the command would be parsed as its paths.
            names = _list_path_words(names)
            has_ignored = not {"-x", "-X"}.isdisjoint(operation.options)
            targets.append(_Target(("untracked", "ignored") if has_ignored else ("untracked",), names))
        elif names:
            targets.append(_Target(_FILE_KINDS, names))
    return targets


def _is_path(word: str) -> bool:
    return re.search(r"[/*]|\.\w", word) is not None


def _list_path_words(words: list[str]) -> list[str]:
    return list(filter(_is_path, words))


def _matches_name(item: AtRiskItem, name: str) -> bool:
    """Return whether `name` is the ref of `item`, or is its path, the end of that, or one of its directories."""
    if item.kind in COMMIT_KINDS:
        return fnmatch.fnmatchcase(item.name, name) or item.name.endswith(f"/{name}")
    name = name.removeprefix("@").rstrip("/")
    if name.startswith("./") and "*" not in name:
        return is_within(item.path, name.removeprefix("./"))
    name = name.removeprefix("./")
    path = f"/{item.path}/"
    if name.startswith(("/", "~")):  # an absolute path ends with the relative one
        return name.endswith(path.rstrip("/"))
    return f"/{name}/" in path or ("*" in name and fnmatch.fnmatchcase(path, f"*/{name}/*"))
