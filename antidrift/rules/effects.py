"""Determines before a call runs which paths it would read, write, remove or restore."""

import glob
import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice, pairwise

from msgspec import structs

from antidrift import shell
from antidrift.events import Call
from antidrift.rules import unknown_tools
from antidrift.shell.model import Words
from antidrift.util.globs import is_within
from antidrift.workspace.worktree_roots import find_other_worktree

_MAX_PATH_COUNT = 5000
_MAX_PATH_LENGTH = 999
_MAX_INPUT_REDIRECT_COUNT = 20
_EMPTY_SCRIPT = shell.Script(commands=(), is_complete=True)
# These commands take file names without reading the content of the files.
_METADATA_PROGRAMS = frozenset({"echo", "printf", "ls", "test", "[", "stat"})
_GIT_METADATA_SUBCOMMANDS = frozenset({"check-ignore", "ls-files", "status"})
_COPY_PROGRAMS = ("cp", "mv", "ln", "install", "rsync")
_INPUT_REDIRECT = re.compile(r"""(?<!<)<\s*["']?([^\s<>()&|;"']+)""")
_HOME_PREFIX = re.compile(r"^(~|\$HOME)(?=/)")


def compute_approval_key(call: Call) -> str:
    """Return a key that is equal for a repetition of call. A command's description and timeout do not affect it."""
    identity = [call.command, call.cwd] if call.command and call.kind != "other" else call.args
    return hashlib.sha256(json.dumps([call.tool, identity], sort_keys=True, default=repr).encode()).hexdigest()


class CallEffects:
    """The paths that a call accesses.

    A path is relative to root, or absolute if it is outside root. A directory has a trailing slash. A path through a
    symbolic link is listed both resolved and unresolved. Unless `reads_disk`, paths are listed as the call spells them.
    """

    def __init__(self, call: Call, root: str, home: str, *, reads_disk: bool = True) -> None:
        self.call = call
        self.reads_disk = reads_disk
        self.root = root
        self._home = home
        self._cwd = call.cwd or root
        if call.command:
            self.script = shell.parse_script(call.command)
            self.command_effects = shell.compute_effects(call.command, self._cwd, home)
        else:
            self.script = _EMPTY_SCRIPT
            self.command_effects = shell.Effects()
        if call.kind == "other":
            self.command_effects = self._add_tool_changes(self.command_effects)

    def resolve_paths(self, *, include_reads: bool) -> None:
        """Compute the path lists now, so that later reads of them do not access the disk."""
        for effects in (self, *self.other_worktrees):
            _ = effects.writes, effects.removes, effects.restores
            if include_reads:
                _ = effects.reads

    @cached_property
    def other_worktrees(self) -> list[CallEffects]:
        """The same effects, relative to each other worktree of the repository in which the call writes."""
        if not self.reads_disk:
            return []
        paths_by_directory = {}
        for path in self.writes:
            absolute_path = os.path.normpath(os.path.join(self.root, path))
            paths_by_directory[os.path.dirname(absolute_path)] = absolute_path
        roots = {find_other_worktree(path, self.root) for path in paths_by_directory.values() if path != self.root}
        return [
            CallEffects(structs.replace(self.call, cwd=self._cwd), root, self._home) for root in sorted(roots) if root
        ]

    @cached_property
    def writes(self) -> list[str]:
        if self.call.kind == "edit":
            return self.list_path_variants(self.call.paths)
        if not self.reads_disk:
            return self.list_path_variants(self.command_effects.writes)
        return self.list_path_variants([*_expand_globs(self.command_effects.writes), *self._list_copy_destinations()])

    @cached_property
    def removes(self) -> list[str]:
        if not self.reads_disk:
            return self.list_path_variants(self.command_effects.removes)
        return self.list_path_variants(_expand_globs(self.command_effects.removes))

    @cached_property
    def restores(self) -> list[str]:
        return self.list_path_variants(self.command_effects.restores)

    @cached_property
    def reads(self) -> list[str]:
        """For a command, these are the arguments and input redirects that name an existing path."""
        named_paths = [*self.call.paths, *self._list_argument_paths()]
        if not self.call.command:
            return self.list_path_variants(named_paths)
        paths = []
        for word, cwd in islice(self._iterate_input_words(), _MAX_PATH_COUNT):
            if 0 < len(word) <= _MAX_PATH_LENGTH:
                paths.append(self._resolve_path(word, cwd))
        return self.list_path_variants([*named_paths, *filter(os.path.lexists, _expand_globs(paths))])

    @cached_property
    def invocations(self) -> list[tuple[Words, str]]:
        return list(shell.list_invocations(self.call.command, self._cwd, self._home))

    def _iterate_input_words(self) -> Iterator[tuple[str, str]]:
        """Yield every word that may name an input file, with the working directory of its command."""
        redirected_paths = _INPUT_REDIRECT.findall(self.call.command)[:_MAX_INPUT_REDIRECT_COUNT]
        for words, cwd in self.invocations:
            for word in (*_list_input_arguments(words), *redirected_paths):
                yield word, cwd

    def _list_copy_destinations(self) -> list[str]:
        """Return `b/a` for a command such as `cp a b` if `b` is a directory, which only the file system shows."""
        if not any(command.argv[0] in _COPY_PROGRAMS for command in self.script.commands):
            return []
        destinations = []
        for (program, *args), cwd in self.invocations:
            operands = [word for word in args if not word.startswith("-")]
            if program not in _COPY_PROGRAMS or not operands or "\0" in operands[-1]:
                continue
            directory = self._resolve_path(operands[-1], cwd)
            if os.path.isdir(directory):
                for source in operands[:-1]:
                    destinations.append(os.path.normpath(f"{directory}/{os.path.basename(source)}"))
        return destinations

    def _list_argument_paths(self) -> list[str]:
        if self.call.kind not in ("read", "other"):
            return []
        arguments = unknown_tools.list_path_arguments(self.call)[:_MAX_PATH_COUNT]
        return [self._resolve_path(argument.path, self._cwd) for argument in arguments]

    def _add_tool_changes(self, effects: shell.Effects) -> shell.Effects:
        """Return effects with the changes of an unknown tool, which may do more than its command shows."""
        writes = list(effects.writes)
        removes = list(effects.removes)
        moves = list(effects.moves)
        has_declared_changes = unknown_tools.has_declared_changes(self.call)
        for change in unknown_tools.list_changes(self.call)[:_MAX_PATH_COUNT]:
            path = self._resolve_path(change.path, self._cwd)
            is_local_file = path != self.root and (is_within(path, self.root) or is_within(path, self._home))
            if not (has_declared_changes or is_local_file):
                continue
            writes.append(path)
            if change.kind == "remove":
                removes.append(path)
            elif change.kind == "move":
                source = self._resolve_path(change.source, self._cwd)
                writes.append(source)
                removes.append(source)
                moves.append((source, path))
        return structs.replace(
            effects, writes=tuple(writes), removes=tuple(removes), moves=tuple(moves), reads_only=False
        )

    def _resolve_path(self, path: str, cwd: str) -> str:
        path = _HOME_PREFIX.sub(lambda _: self._home, path)
        return os.path.normpath(os.path.join(cwd, path))

    def list_path_variants(self, absolute_paths: Iterable[str]) -> list[str]:
        """Return absolute_paths in the form that the class docstring describes."""
        variants = []
        for path in absolute_paths:
            if not self.reads_disk:
                variants.append(path)
            elif "\0" not in path:
                variants += [os.path.realpath(path), path]
        return list(map(self._format_path, dict.fromkeys(variants)))

    def _format_path(self, path: str) -> str:
        if self.reads_disk and os.path.isdir(path):
            path += "/"
        return path.removeprefix(f"{self.root}/") or "."


def _list_input_arguments(words: Words) -> list[str]:
    """Return the arguments in words that may name a file whose content the command reads."""
    if _is_metadata_command(words):
        return []
    program = words[0]
    args = []
    for previous_word, word in pairwise(words):
        if previous_word != "--exclude" and "--exclude" not in word:
            args.append(word)
    if program in ("grep", "rg") and "-e" not in args and "-f" not in args:
        pattern_index = _find_first_operand(args)
        del args[pattern_index : pattern_index + 1]
    separator = ":" if program == "git" else "="  # `REVISION:path` or `--option=path`
    return [word.rpartition(separator)[2].lstrip("@") for word in args]


def _is_metadata_command(words: Words) -> bool:
    if words[0] == "git":
        return not _GIT_METADATA_SUBCOMMANDS.isdisjoint(words[1:2]) or words[1:3] == ("rm", "--cached")
    return words[0] in _METADATA_PROGRAMS


def _find_first_operand(args: list[str]) -> int:
    """Return the index of the first word in args that is not an option, or 0 if all are options."""
    for index, word in enumerate(args):
        if not word.startswith("-"):
            return index
    return 0


def _expand_globs(paths: Iterable[str]) -> list[str]:
    """Return paths with every glob replaced by its matches. As in a shell, a glob without matches is retained."""
    expanded = []
    for path in paths:
        matches = []
        if glob.has_magic(path) and "\0" not in path:
            matches = list(islice(glob.iglob(path), _MAX_PATH_COUNT))
        expanded += matches or [path]
    return expanded
