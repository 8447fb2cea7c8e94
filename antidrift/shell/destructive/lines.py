"""Follows a line's steps, and gives each operation its directory, its operands and what earlier steps have saved."""

import posixpath
import re

from msgspec import structs

from antidrift.shell.destructive import files, git
from antidrift.shell.destructive.model import Discard, DropStash, Operation, Overwrite, Remove, RunScript
from antidrift.shell.model import Indexes, ParsedLine, Step, Words
from antidrift.shell.parser import analyse_line, get_printed_text
from antidrift.shell.variables import (
    Variables,
    expand_variables,
    resolve_path,
    resolve_step_directory,
    update_variables,
    walk_steps,
)
from antidrift.shell.words import MARKER, strip_markers
from antidrift.util.globs import is_within

_TEMPORARY_PATH = re.compile(r"\0(?:\$\(mktemp\b[^\0]*|`mktemp\b[^\0]*|\$\{?(?:TMPDIR|TMP|TEMP)\b[^\0]*)\0")
_TEMPORARY_PATH_PLACEHOLDER = "/tmp/mktemp"
_SUBSTITUTION = re.compile(r"\0(?:\$\(([^\0]*)\)|`([^\0]*)`)\0")
_SEQUENCE_EXPANSION = re.compile(r"\{\w+\.\.\w+\}")
_EMPTY_OUTPUT_COMMANDS = ((), (":",), ("true",), ("cat", "/dev/null"))
_DIRECTORY_CREATING_PROGRAMS = ("mkdir", "git", "cp", "mv", "tar", "unzip")


def list_operations(line: str, cwd: str, home: str) -> list[Operation]:
    """Return the operations of running line in cwd, in order. No path in the result contains an unknown value."""
    parsed = analyse_line(line)
    walker = _Walker(parsed)
    for step, variables in walk_steps(parsed.steps, cwd, home):
        walker.visit_step(step, variables)
    return walker.operations


def _expand_words(words: Words, variables: Variables) -> Words:
    if any(MARKER in word for word in words):
        words = tuple(_TEMPORARY_PATH.sub(_TEMPORARY_PATH_PLACEHOLDER, word) for word in words)
        return expand_variables(words, variables)
    return words


class _Walker:
    def __init__(self, parsed: ParsedLine) -> None:
        self.operations: list[Operation] = []
        self._parsed = parsed
        self._saved_kinds: set[str] = set()
        self._has_pushed_stash = False
        self._copies: list[tuple[str, str]] = []  # the absolute source and target of each `cp` and `mv`
        self._moved_paths: set[str] = set()
        self._earlier_words: set[str] = set()
        self._previous_step = Step(())
        self._previous_words: Words = ()
        self._cd_index = -1  # of the last `cd`, unless an earlier command may have created its directory
        self._may_have_created_directory = False
        self._parent_words: Words = ()  # the `find` or `git submodule foreach` that runs the steps in `_child_scope`
        self._child_scope: Indexes = ()

    def visit_step(self, step: Step, variables: Variables) -> None:
        self._track_parent_command(step)
        words = _expand_words(step.words, variables)
        directory = resolve_step_directory(step, variables)
        if step.truncated_paths:
            paths = _expand_words(step.truncated_paths, variables)
            self._add_operation(Overwrite(paths=paths, text=_get_output(step)), step, variables, variables["PWD"])
        for operation in self._list_command_operations(step, words):
            self._add_operation(operation, step, variables, directory)
        self._record_saves(step, words, directory)
        self._earlier_words.update(words[1:])
        self._previous_step = step
        self._previous_words = words
        update_variables(variables, words, _expand_words(step.assignments, variables))

    def _track_parent_command(self, step: Step) -> None:
        previous_words = self._previous_words
        runs_commands = previous_words[:3] == ("git", "submodule", "foreach") or (
            previous_words[:1] == ("find",) and "{}" in previous_words
        )
        if runs_commands and len(step.scope) > len(self._previous_step.scope):
            self._parent_words = previous_words
            self._child_scope = step.scope
        elif step.scope[: len(self._child_scope)] != self._child_scope:
            self._parent_words = ()

    def _list_command_operations(self, step: Step, words: Words) -> list[Operation]:
        if not words:
            return []
        if words[0] != "git":
            return files.list_file_operations(words, step.program_path, step.stdin)
        operations = git.list_git_operations(words[1:])
        if self._has_pushed_stash and operations and isinstance(operations[0], DropStash):
            # The newest stash does not exist yet: it will contain the current changes.
            changes = Discard(paths=git.ROOT_PATHSPECS, revision="HEAD", writes_index=True, is_certain=False)
            operations[0].is_certain = not operations[0].reference
            operations.append(changes)
        return operations

    def _add_operation(self, operation: Operation, step: Step, variables: Variables, directory: str) -> None:
        if operation.directory:
            directory = resolve_path(directory, operation.directory) or MARKER
        operation.directory = directory
        if MARKER in directory:
            operation.directory = "/"
            operation.paths = tuple(filter(posixpath.isabs, operation.paths))
            if not operation.paths:
                return
        if self._cd_index >= 0 and step.index >= 0 and directory == variables["PWD"]:
            has_required_cd = self._cd_index in self._parsed.script.commands[step.index].prerequisite_indexes
            previous_directory = variables.get("OLDPWD", MARKER)
            if not has_required_cd and MARKER not in previous_directory:
                operation.fallback_directory = previous_directory
        operation.is_in_submodules |= self._parent_words[:1] == ("git",)
        operation.saved_kinds = frozenset(self._saved_kinds)
        self._resolve_unknown_paths(operation, step)
        if isinstance(operation, Overwrite):
            self._adjust_overwrite(operation)
        if isinstance(operation, Remove):
            self._follow_copies(operation)
        operation.copied_paths = tuple(source for source, _ in self._copies)
        self.operations.append(operation)

    def _resolve_unknown_paths(self, operation: Operation, step: Step) -> None:
        """Replace each path that is only known at run time by a listing, or else by an upper bound."""
        paths = [_SEQUENCE_EXPANSION.sub(MARKER, path) for path in operation.paths]
        unknown_paths = [path for path in paths if MARKER in path]
        if not unknown_paths:
            return
        operation.paths = tuple(path for path in paths if MARKER not in path)
        is_deleted_by_find = self._parent_words[:1] == ("find",) and isinstance(operation, Remove)
        if is_deleted_by_find or isinstance(operation, Overwrite | RunScript):
            return
        if unknown_paths == [MARKER]:
            if "xargs" in step.original_words and step.stdin is not None and MARKER not in step.stdin:
                operation.paths += tuple(step.stdin.split())
                return
            operation.listing = files.build_listing(self._find_producer(step))
            if operation.listing:
                return
        bounds = tuple(map(_get_upper_bound, unknown_paths))
        bounded_operation = structs.replace(operation, paths=bounds, is_certain=False, has_unknown_target=True)
        if isinstance(bounded_operation, Remove):
            bounded_operation.is_recursive = True  # an unknown word can name a file at any depth
        self.operations.append(bounded_operation)

    def _find_producer(self, step: Step) -> Words:
        """Return the single command whose output becomes the arguments of step, or ()."""
        if self._previous_step.is_piped or self._previous_step.directories != step.directories:
            return ()
        if step.is_piped and "xargs" in step.original_words:
            return self._previous_words
        for word in step.words:
            match = _SUBSTITUTION.fullmatch(word)
            if match and len(analyse_line(match[1] or match[2] or "").steps) == 1:
                return self._previous_words
        return ()

    def _adjust_overwrite(self, operation: Overwrite) -> None:
        if MARKER in operation.source:
            operation.source = ""
        # Content that the line computes from the file itself is an edit, as in `jq . a > b && mv b a`.
        if operation.text is None and not self._earlier_words.isdisjoint(operation.paths):
            operation.is_certain = False

    def _follow_copies(self, operation: Remove) -> None:
        """Account for the removal of a copy, and for that of a moved path, which destroys its source."""
        removed_paths = [resolve_path(operation.directory, path) for path in operation.paths]
        for source, target in list(self._copies):
            if any(is_within(target, path) for path in removed_paths if path):
                self._copies.remove((source, target))
                if source in self._moved_paths:
                    operation.paths += (source,)

    def _record_saves(self, step: Step, words: Words, directory: str) -> None:
        program = words[0] if words else ""
        if program == "git":
            saved_kinds = git.list_saved_kinds(words[1:], has_redirect=bool(step.output_paths))
            self._saved_kinds |= saved_kinds
            self._has_pushed_stash |= words[1:2] == ("stash",) and "tracked" in saved_kinds
        elif program in ("cp", "mv"):
            sources, target = files.split_copy_arguments(words[1:])
            for source in sources:
                if source_path := resolve_path(directory, source):
                    self._copies.append((source_path, resolve_path(directory, target)))
                    if program == "mv":
                        self._moved_paths.add(source_path)
        elif program == "cd":
            self._cd_index = -1 if self._may_have_created_directory else step.index
        self._may_have_created_directory |= program in _DIRECTORY_CREATING_PROGRAMS


def _get_output(step: Step) -> str | None:
    """Return what step writes to its redirect, or None if that is only known at run time."""
    # `git show HEAD:a > a` is no edit either: like a truncation, it retains none of the uncommitted content.
    if step.words in _EMPTY_OUTPUT_COMMANDS or (step.words[:2] == ("git", "show") and ":" in step.words[-1]):
        return ""
    text = get_printed_text(step)
    if text is None:
        return None
    return strip_markers(text)


def _get_upper_bound(path: str) -> str:
    """Return a glob that matches whatever path, which contains MARKER, can expand to in the working directory."""
    if path.startswith(MARKER):
        return "."
    return re.sub(r"[\0*]+", "*", path)
