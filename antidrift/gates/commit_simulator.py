"""Applies the file writes and git commands of a command line to a TemporaryIndex."""

import glob
import os
import re

from msgspec.structs import replace

from antidrift.gates.invocations import Invocation
from antidrift.gates.model import Commit
from antidrift.shell.model import Words
from antidrift.shell.options import Options, get_option_values, has_short_option, parse_name_set, split_options
from antidrift.shell.parser import get_printed_text
from antidrift.shell.words import MARKER
from antidrift.tree.temporary_index import ROOT_PATHSPEC, TemporaryIndex

_STAGING_OPTIONS_WITH_VALUE = parse_name_set("--chmod --pathspec-from-file -s --source")
_COMMIT_OPTIONS_WITH_VALUE = parse_name_set(
    "-m --message -F --file -C -c -t --reuse-message --reedit-message --template --author --date --fixup --squash"
    " --cleanup --trailer --pathspec-from-file"
)
_COMMIT_DRY_RUN_OPTIONS = parse_name_set("--dry-run --short --porcelain --long -h --help")
_COMMIT_OPTION_BUNDLE = re.compile(r"-(?P<flags>[aeinopqsvz]+)(?P<option_with_value>[mFCct].*)?", re.DOTALL)
_HEAD_REVISION = re.compile(r"HEAD\b|@$")


class CommitSimulator:
    """Collects in `commits` what the invocations of `command_line` would commit."""

    def __init__(self, index: TemporaryIndex, command_line: str) -> None:
        self.commits: list[Commit] = []
        self._index = index
        self._command_line = command_line

    def apply_invocation(self, invocation: Invocation) -> None:
        self._apply_file_changes(invocation)
        if invocation.program != "git" or len(invocation.argv) < 2:
            return
        self._index.change_directory(invocation.cwd)
        if invocation.argv[1] == "commit":
            self._apply_commit(invocation)
        else:
            self._apply_staging_command(invocation)

    def _apply_file_changes(self, invocation: Invocation) -> None:
        for operation, path, source in invocation.file_changes:
            if operation == "remove":
                self._index.remove_path(path)
            elif operation == "move":
                self._index.write_file(path, self._index.read_file(source))
                self._index.remove_path(source)
            elif operation == "write":
                self._apply_write(invocation, path)

    def _apply_write(self, invocation: Invocation, path: str) -> None:
        output = _get_redirected_output(invocation)
        if output is not None:
            content = os.fsencode(output.replace(MARKER, ""))
            if self._is_append_target(invocation.step.output_paths[0]):
                previous_content = self._index.read_file(path) or b""
                content = previous_content.rstrip(b"\n") + b"\n" + content
            self._index.write_file(path, content)
        elif invocation.program != "mkdir":
            # Apart from a plain `cp`, the new content is unknown, so the file keeps its current content.
            source_path = _get_copy_source(invocation) or path
            self._index.write_file(path, self._index.read_file(source_path))

    def _is_append_target(self, redirect_target: str) -> bool:
        return re.search(rf">>\s*[\"']?{re.escape(redirect_target)}", self._command_line) is not None

    def _apply_staging_command(self, invocation: Invocation) -> None:
        subcommand = invocation.argv[1]
        args = invocation.argv[2:]
        options, operands = split_options(args, _STAGING_OPTIONS_WITH_VALUE)
        option_names = set(dict(options))
        if "--dry-run" in option_names or has_short_option(args, "n"):
            return

        pathspecs = self._expand_pathspecs(operands, invocation.cwd)
        match subcommand:
            case "add" | "stage":
                self._apply_add(args, option_names, pathspecs)
            case "rm" if ROOT_PATHSPEC not in pathspecs:
                self._index.untrack_paths(pathspecs)
            case "mv":
                self._index.stage_paths(_list_moved_paths(invocation), tracked_only=False, force=True)
            case "restore" if "--staged" in option_names or has_short_option(args, "S"):
                self._index.unstage_paths(pathspecs)
            case "reset" if "--soft" not in option_names:
                paths = tuple(pathspec for pathspec in pathspecs if not _HEAD_REVISION.match(pathspec))
                self._index.unstage_paths(paths or (ROOT_PATHSPEC,))

    def _apply_add(self, args: Words, option_names: set[str], pathspecs: Words) -> None:
        if "--intent-to-add" in option_names or has_short_option(args, "N"):
            return
        tracked_only = bool(option_names & {"--update", "--patch"}) or has_short_option(args, "up")
        adds_all = bool(option_names & {"--all", "--pathspec-from-file"}) or has_short_option(args, "A")
        force = "--force" in option_names or has_short_option(args, "f")
        if pathspecs or tracked_only or adds_all:
            self._index.stage_paths(pathspecs or (ROOT_PATHSPEC,), tracked_only=tracked_only, force=force)

    def _apply_commit(self, invocation: Invocation) -> None:
        options, operands = split_options(_split_option_bundles(invocation.argv[2:]), _COMMIT_OPTIONS_WITH_VALUE)
        option_names = set(dict(options))
        if option_names & _COMMIT_DRY_RUN_OPTIONS:
            return

        pathspecs = self._expand_pathspecs(operands, invocation.cwd)
        if pathspecs or option_names & {"-a", "--all"}:
            self._index.stage_paths(pathspecs or (ROOT_PATHSPEC,), tracked_only=True, force=False)
        if option_names & {"-i", "--include"}:
            diffs = self._index.read_staged_diffs(())
        else:
            diffs = self._index.read_staged_diffs(pathspecs)
        if not diffs and not option_names & {"--amend", "--allow-empty"}:
            return

        message = self._read_message(invocation, options)
        if message.strip():
            self.commits.append(Commit(tuple(diffs), (message,)))
        else:
            self.commits.append(Commit(tuple(diffs)))

    def _read_message(self, invocation: Invocation, options: Options) -> str:
        """Return the commit message, or "" if the command line does not determine how it starts."""
        if get_option_values(options, "--fixup", "--squash"):
            return ""
        paragraphs = list(get_option_values(options, "-m", "--message"))
        for path in get_option_values(options, "-F", "--file"):
            if path == "-":
                paragraphs.append(invocation.step.stdin or "")
            else:
                content = self._index.read_file(os.path.join(invocation.cwd, path)) or b""
                paragraphs.append(content.decode("utf-8-sig", "replace"))
        message = "\n\n".join(paragraphs)
        if message.startswith(MARKER):
            return ""
        return message.replace(MARKER, "…")

    def _expand_pathspecs(self, operands: Words, cwd: str) -> Words:
        pathspecs = []
        for operand in operands:
            if MARKER in operand:  # a value that is known only at run time may name any file
                pathspecs.append(ROOT_PATHSPEC)
            elif f"'{operand}'" in self._command_line or f'"{operand}"' in self._command_line:
                pathspecs.append(operand)
            else:
                # The shell expands an unquoted `*` without dot files, which git's own matching would include.
                pathspecs.extend(glob.glob(operand, root_dir=cwd) or [operand])
        return tuple(pathspecs)


def _get_redirected_output(invocation: Invocation) -> str | None:
    """Return the text that a command such as `echo` writes to its only redirect, or None if that is unknown."""
    if len(invocation.step.output_paths) != 1:
        return None
    return get_printed_text(replace(invocation.step, words=invocation.argv))


def _get_copy_source(invocation: Invocation) -> str | None:
    """Return the path of SOURCE if `invocation` is `cp SOURCE TARGET`."""
    if invocation.program != "cp":
        return None
    _, operands = split_options(invocation.argv[1:])
    if len(operands) != 2:
        return None
    return os.path.join(invocation.cwd, operands[0])


def _list_moved_paths(invocation: Invocation) -> Words:
    paths = []
    for change in invocation.file_changes:
        paths.extend([change.path, change.source])
    return tuple(filter(None, paths))


def _split_option_bundles(args: Words) -> Words:
    """Rewrite `-am text` as `-a -m text`. An option's value is left as it is, even if it looks like a bundle."""
    split_args: list[str] = []
    for arg in args:
        is_option_value = bool(split_args) and split_args[-1] in _COMMIT_OPTIONS_WITH_VALUE
        bundle = _COMMIT_OPTION_BUNDLE.fullmatch(arg)
        if is_option_value or not bundle:
            split_args.append(arg)
            continue
        for flag in bundle["flags"]:
            split_args.append(f"-{flag}")
        if bundle["option_with_value"]:
            split_args.append(f"-{bundle['option_with_value']}")
    return tuple(split_args)
