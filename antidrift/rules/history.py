"""Records which tools and commands passed in a session, for the rules that have a prerequisite."""

import shlex

from msgspec import Struct

from antidrift import shell
from antidrift.rules.commands import CommandPattern
from antidrift.shell.arguments import is_dry_run
from antidrift.util.bounded import insert_with_eviction

_MAX_TOOL_ENTRIES = 1024
_MAX_COMMAND_ENTRIES = 128
_MAX_COMMANDS_PER_LINE = 50
_MAX_STORED_WORD_COUNT = 16
_WORD_SEPARATOR = "\0"
_FAILED_TIMESTAMP = 0
_GIT_EDITING_SUBCOMMANDS = frozenset({"apply", "am", "pull", "merge", "rebase", "cherry-pick", "revert"})
_INFORMATION_OPTIONS = frozenset({"-h", "--version", "--collect-only", "--co", "--list", "--no-run"})


def only_prints_information(command: shell.Command) -> bool:
    """Return whether an option makes command print information in place of doing its work."""
    return is_dry_run(command.unwrapped_argv) or not _INFORMATION_OPTIONS.isdisjoint(command.argv)


def is_editing_command(command: shell.Command) -> bool:
    """Return whether command changes a file outside /tmp, and so invalidates an earlier run of a prerequisite."""
    argv = command.argv
    if argv[0] == "patch" or (argv[0] == "git" and not _GIT_EDITING_SUBCOMMANDS.isdisjoint(argv[1:2])):
        return True
    effects = shell.compute_effects(shlex.join(argv), cwd="/tree", home="/home")
    return effects.formats or any(not path.startswith("/tmp/") for path in effects.writes)


class CallHistory(Struct):
    """Part of the monitor's stored state, so the field names are stored keys."""

    tools: dict[str, bool] = {}  # by tool name, whether its latest call passed
    commands: dict[str, float] = {}  # by masked argv, when its latest run passed, or _FAILED_TIMESTAMP

    def record_tool(self, tool: str, passed: bool) -> None:
        insert_with_eviction(self.tools, tool, passed, _MAX_TOOL_ENTRIES)

    def record_command_line(self, line: str, result: shell.CommandResult, timestamp: float) -> None:
        """Record which commands in line passed or failed. line is unmasked; the stored words are masked."""
        commands = shell.parse_script(line).commands[:_MAX_COMMANDS_PER_LINE]
        for index, command in enumerate(commands):
            if index in result.passed_indexes:
                if not only_prints_information(command) and not any(map(is_editing_command, commands[index + 1 :])):
                    self._record_command(command, timestamp)
            elif result.failed:
                self._record_command(command, _FAILED_TIMESTAMP)

    def has_passed_since(self, pattern: CommandPattern, timestamp: float) -> bool:
        """Return whether the latest run that matches pattern, with any other arguments, passed since timestamp."""
        for key, passed_at in reversed(self.commands.items()):
            if pattern.matches_argv(key.split(_WORD_SEPARATOR)):
                return passed_at > _FAILED_TIMESTAMP and passed_at >= timestamp
        return False

    def _record_command(self, command: shell.Command, passed_at: float) -> None:
        for argv in dict.fromkeys((command.argv, command.unwrapped_argv)):
            key = _WORD_SEPARATOR.join(shell.mask_words(argv[:_MAX_STORED_WORD_COUNT]))
            insert_with_eviction(self.commands, key, passed_at, _MAX_COMMAND_ENTRIES)
