"""Lists the commands of a line that change git history or publish something."""

import re
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from antidrift.shell.arguments import is_dry_run, normalize_arguments
from antidrift.shell.effects import list_invocations
from antidrift.shell.model import Words
from antidrift.shell.words import MARKER, get_basename

type ActionKind = Literal["commit", "rewrite", "merge", "merge_pull_request", "push", "publish"]

COMMON_DEFAULT_BRANCHES = ("main", "master", "trunk")
ALL_BRANCHES_OPTIONS = frozenset({"--all", "--branches", "--mirror"})  # of `git push`

_KEYWORD = re.compile(r"commit|push|merge|rebase|reset|filter-|publish|upload|release")
_PUBLISH_COMMAND = re.compile(
    r"(?:npm|pnpm|yarn(?: npm)?|bun|cargo|uv|poetry|hatch|pdm|flit|deno|jsr|lerna|changeset|vsce|ovsx|dart pub) publish"
    r"|twine upload|gem push|(?:docker|podman|helm) push|gh release create|dotnet nuget push"
)
_LOCAL_REGISTRY = re.compile(r"\blocalhost\b|\b127\.0\.0\.1\b")
_HOOK_BYPASS = re.compile(r"\b(?:HUSKY|LEFTHOOK)=0\b|\bSKIP=\w|core\.hookspath=", re.IGNORECASE)
_CONTINUATION_OPTIONS = frozenset({"--abort", "--continue", "--quit", "--skip", "--show-current-patch", "--edit-todo"})
_FORCE_OPTIONS = frozenset({"--force", "--force-with-lease", "--mirror"})
_ANCESTOR_REVISION = re.compile(r"(?:HEAD|@)[~^][~^\d]*")
_BRANCH_CREATION_OPTIONS = ("-b", "-B", "-c", "-C", "--create")


class GitAction(Struct, frozen=True, kw_only=True):
    kind: ActionKind
    command: str  # such as "git push"
    directory: str
    operands: Words = ()
    options: frozenset[str] = frozenset()
    branch: str | None = None  # set if an earlier command of the line checks out a branch; "" if its name is unknown
    skips_hooks: bool = False

    @property
    def is_forced(self) -> bool:
        return not _FORCE_OPTIONS.isdisjoint(self.options)

    @property
    def has_lease(self) -> bool:
        return self.options & _FORCE_OPTIONS == {"--force-with-lease"}


def list_git_actions(line: str, cwd: str, home: str) -> list[GitAction]:
    if not _KEYWORD.search(line):
        return []
    bypasses_hooks = _HOOK_BYPASS.search(line) is not None
    actions = []
    branches: dict[str, str] = {}  # by directory
    for words, directory in list_invocations(line, cwd, home):
        argv = (get_basename(words[0]), *words[1:])
        arguments = normalize_arguments(argv)
        operands = tuple(word for word in arguments.words if not word.startswith("-"))
        if argv[:2] in (("git", "checkout"), ("git", "switch")) and "--" not in argv and len(operands) > 1:
            if len(operands) == 2 or any(option in argv for option in _BRANCH_CREATION_OPTIONS):
                branches[directory] = "" if MARKER in operands[1] else operands[1]
            continue
        kind = _classify_command(argv[0], operands, arguments.options)
        if kind is None or is_dry_run(argv):
            continue
        name_length = 2 if argv[0] == "gh" else 1
        action = GitAction(
            kind=kind,
            command=" ".join((argv[0], *operands[:name_length])),
            directory=directory,
            operands=operands[name_length:],
            options=arguments.options,
            branch=branches.get(directory),
            skips_hooks="--no-verify" in arguments.options or bypasses_hooks,
        )
        actions.append(action)
    return actions


def list_refspecs(refspecs: Iterable[str], options: frozenset[str], current_branch: str) -> list[tuple[str, str]]:
    """Return the source and the destination branch of each of a push's `refspecs`. The source of a deletion is ""."""
    pairs = []
    for refspec in refspecs:
        source, separator, destination = refspec.removeprefix("+").partition(":")
        if not separator:
            destination = current_branch if source in ("HEAD", "@") else source
        if "--delete" in options and not separator:
            source = ""
        if MARKER not in destination and not destination.startswith("refs/tags/"):
            pairs.append((source, destination.removeprefix("refs/heads/")))
    return pairs


def _classify_command(program: str, operands: Words, options: frozenset[str]) -> ActionKind | None:
    if program == "git" and operands:
        return _classify_git_command(operands, options)
    if program == "gh" and operands[:2] == ("pr", "merge") and "--disable-auto" not in options:
        return "merge_pull_request"
    text = " ".join((program, *operands))
    is_publish = _PUBLISH_COMMAND.match(text) and "--draft" not in options
    if is_publish and not _LOCAL_REGISTRY.search(" ".join((text, *options))):
        return "publish"
    return None


def _classify_git_command(operands: Words, options: frozenset[str]) -> ActionKind | None:
    if options & _CONTINUATION_OPTIONS:
        return None
    match operands:
        case ("commit", *_):
            return "commit"
        case ("push", *_):
            return "push"
        case ("merge", *_):
            return "merge"
        case ("rebase" | "filter-branch" | "filter-repo", *_):
            return "rewrite"
        case ("reset", revision) if _ANCESTOR_REVISION.fullmatch(revision):
            return "rewrite"
    return None
