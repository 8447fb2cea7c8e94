"""Determines which commands of a line failed or passed, from its syntax, its exit code and its output."""

from functools import cached_property

from msgspec import Struct

from antidrift.shell.echoed_status import read_echoed_status
from antidrift.shell.error_messages import CRASH_PATTERN, CUSTOM_FAILURE_PATTERN, find_error_message
from antidrift.shell.model import UNKNOWN_STATUS, Indexes
from antidrift.shell.options import parse_name_set
from antidrift.shell.output import compile_line_pattern, extract_task_lines, get_matched_line, prepare_output
from antidrift.shell.read_only import BUILTINS
from antidrift.shell.report import FailureReport, build_line_report, build_output_report
from antidrift.shell.roles import ClassifiedCommand, Role, classify_line, find_main_command
from antidrift.shell.runners import RUNNERS, Runner

_TIMEOUT_EXIT_CODE = 124
_SIGINT_EXIT_CODE = 130
_SIGPIPE_EXIT_CODE = 141
_TERMINATION_EXIT_CODES = (143, 144)
_CLIENT_TIMEOUT_PATTERN = r"[Cc]ommand timed out"
_ANY_SUCCESS_PATTERN = "|".join(dict.fromkeys(runner.success_pattern for runner in RUNNERS if runner.success_pattern))
# For these programs, exit code 1 is a negative result and not an error.
_PREDICATE_PROGRAMS = parse_name_set(
    "grep egrep fgrep rg ag ack diff cmp test [ [[ (( which command type pgrep lsof jq ls find"
)
# These are not classified as reads, but their exit code is also a result.
_PROBE_PROGRAMS = parse_name_set("pkill kill killall pidof fuser nc ping pg_isready")
_PROBE_SUBCOMMANDS = parse_name_set("outdated audit merge-tree is-active is-enabled whoami")
# These print no file content.
_METADATA_PROGRAMS = BUILTINS | parse_name_set("ls wc date find stat du tree ps pgrep lsof")
_GIT_METADATA_SUBCOMMANDS = parse_name_set(
    "status log branch rev-parse rev-list remote stash tag worktree ls-files merge-base"
)


class Failure(Struct, frozen=True):
    command: ClassifiedCommand | None  # None if the failure concerns the line and no single command
    report: FailureReport


class OutcomeAnalyser:
    """Analyses one run of a line. is_error is the client's error flag, which applies if exit_code is None."""

    def __init__(self, line: str, exit_code: int | None, output: str, *, is_error: bool) -> None:
        self._line = line
        self._exit_code = exit_code
        self._output = output
        self._parsed, self.commands = classify_line(line)
        self.has_error_exit = is_error
        if exit_code is not None:
            self.has_error_exit = exit_code not in (0, _SIGPIPE_EXIT_CODE)

        self._echoed_status = UNKNOWN_STATUS
        if any(command.argv[0] == "echo" for command in self.commands):
            self._echoed_status = read_echoed_status(self._parsed, self._text)
        # An exit code of zero confirms that these commands succeeded. The output decides for the others.
        self._confirmed_indexes = set(self._echoed_status.success_indexes)
        if exit_code == 0:
            self._confirmed_indexes.update(self._parsed.status.success_indexes)
        self._unconfirmed = [command for command in self.commands if command.step.index not in self._confirmed_indexes]

    def find_failure(self) -> Failure | None:
        if not self._unconfirmed and not self.has_error_exit:
            return None
        return (
            self._find_failing_check()
            or self._find_error_message()
            or self._find_exit_code_failure()
            or self._find_echoed_failure()
            or self._find_crash()
        )

    def list_passed_indexes(self, failed_command: ClassifiedCommand | None) -> Indexes:
        """Return the indexes of the commands that are known to have succeeded."""
        passed_indexes = set(self._confirmed_indexes)
        for command in self._unconfirmed:
            if command is failed_command:
                continue
            if self.has_success_output(command) and not self.list_failing_runners(command):
                passed_indexes.add(command.step.index)
        executed_indexes = list(passed_indexes)
        if failed_command:
            executed_indexes.append(failed_command.step.index)
        for index in executed_indexes:
            passed_indexes.update(self._parsed.script.commands[index].prerequisite_indexes)
        return tuple(sorted(passed_indexes))

    def was_skipped(self, command: ClassifiedCommand, failed_command: ClassifiedCommand | None) -> bool:
        """Return whether command did not run, because it depends on the success of failed_command."""
        prerequisite_indexes = self._parsed.script.commands[command.step.index].prerequisite_indexes
        return failed_command is not None and failed_command.step.index in prerequisite_indexes

    @cached_property
    def _text(self) -> str:
        return prepare_output(self._output)

    @cached_property
    def _text_with_task_lines(self) -> str:
        return self._text + extract_task_lines(self._text)

    @cached_property
    def _all_failing_runners(self) -> list[Runner]:
        text = self._text_with_task_lines
        return [runner for runner in RUNNERS if compile_line_pattern(runner.failure_pattern).search(text)]

    def _has_output_line(self, pattern: str) -> bool:
        return compile_line_pattern(pattern).search(self._text) is not None

    def list_failing_runners(self, command: ClassifiedCommand) -> list[Runner]:
        """Return the runners that command may have run and whose failure pattern matches the output."""
        if runner := _get_direct_runner(command):
            if self._has_output_line(runner.failure_pattern):
                return [runner]
        elif _is_action(command):
            return self._all_failing_runners
        return []

    def has_success_output(self, command: ClassifiedCommand) -> bool:
        if not command.check:
            return False
        runner = _get_direct_runner(command)
        if runner is None:
            return compile_line_pattern(_ANY_SUCCESS_PATTERN).search(self._text_with_task_lines) is not None
        if runner.is_silent_on_success and self._exit_code == 0 and not self._text.strip():
            # Empty output indicates success only if no redirect or filter could have discarded it.
            later_commands = self.commands[command.step.index + 1 :]
            return not command.step.output_paths and all(later.argv[0] in ("head", "tail") for later in later_commands)
        return self._has_output_line(runner.success_pattern)

    def _exclude_successful(self, commands: list[ClassifiedCommand]) -> list[ClassifiedCommand]:
        return [command for command in commands if not self.has_success_output(command)]

    def _build_failure(self, command: ClassifiedCommand | None) -> Failure:
        runners = []
        text = self._text
        if command:
            runners = self.list_failing_runners(command)
            if runners and not _get_direct_runner(command):
                text = self._text_with_task_lines
        return Failure(command, build_output_report(runners, text, self._exit_code))

    def _find_failing_check(self) -> Failure | None:
        checks = [command for command in self._unconfirmed if command.check and self.list_failing_runners(command)]
        if not checks:
            return None
        return self._build_failure(max(checks, key=self._rank_failing_check))

    def _rank_failing_check(self, command: ClassifiedCommand) -> tuple[bool, bool]:
        """Rank checks that share an output format, as `go test` and `golangci-lint` do."""
        failing_kinds = {runner.kind for runner in self.list_failing_runners(command)}
        has_matching_kind = command.check is not None and command.check.kind in failing_kinds
        return has_matching_kind, not self.has_success_output(command)

    def _find_error_message(self) -> Failure | None:
        candidates = self._exclude_successful(self._unconfirmed)
        error = find_error_message(self._line, candidates, self._text, has_error_exit=self.has_error_exit)
        if error is None:
            return None
        return Failure(error.command, build_line_report(error.line))

    def _find_exit_code_failure(self) -> Failure | None:
        if not self.has_error_exit or self._exit_code == _SIGINT_EXIT_CODE:
            return None
        if timeout_match := compile_line_pattern(_CLIENT_TIMEOUT_PATTERN).search(self._text):
            if any(command.role is Role.WAIT for command in self.commands):
                return None
            return Failure(find_main_command(self.commands), build_line_report(get_matched_line(timeout_match)))
        if not self._parsed.script.is_complete:
            return self._build_failure(find_main_command(self.commands))

        candidates = []
        for index in self._parsed.status.failure_indexes:
            if index not in self._confirmed_indexes:
                candidates.append(self.commands[index])
        actions = [command for command in candidates if _is_action(command) and not self._is_terminated(command)]
        if not actions:
            return None
        unverified_actions = self._exclude_successful(actions)
        has_query = any(map(_is_query, candidates))
        if has_query and (not unverified_actions or self._is_query_exit_code(candidates, unverified_actions)):
            return None
        return self._build_failure(_select_likely_failure(unverified_actions or actions))

    def _is_terminated(self, command: ClassifiedCommand) -> bool:
        """Return whether command is a process such as a server that ran until a signal or `timeout` ended it."""
        if command.check:
            return False
        if self._exit_code == _TIMEOUT_EXIT_CODE:
            return not {"timeout", "gtimeout"}.isdisjoint(command.step.original_words)
        return self._exit_code in _TERMINATION_EXIT_CODES

    def _is_query_exit_code(self, candidates: list[ClassifiedCommand], actions: list[ClassifiedCommand]) -> bool:
        """Return whether the non-zero exit code comes from a query in candidates and not from one of actions."""
        if self._has_output_line(CRASH_PATTERN):
            return False
        last_line = self._text.rstrip().rpartition("\n")[2]
        for command in candidates:
            if not _is_action(command) and last_line.startswith(f"{command.argv[0]}: "):
                return True
        if any(map(_should_print_success, actions)):
            return False
        last_command = candidates[-1]
        return self._exit_code in (1, None) and (last_command.argv[0] in _PREDICATE_PROGRAMS or _is_probe(last_command))

    def _find_echoed_failure(self) -> Failure | None:
        candidates = [self.commands[index] for index in self._echoed_status.failure_indexes]
        if any(command.argv[0] in _PREDICATE_PROGRAMS for command in candidates):
            return None
        for command in candidates:
            # Only checks count: another program's exit code is often printed to test its error handling.
            if command.check and not self.has_success_output(command):
                return self._build_failure(command)
        return None

    def _find_crash(self) -> Failure | None:
        """Return a failure that only the output shows, because a pipe or `;` discarded its exit code."""
        actions = self._exclude_successful(list(filter(_is_action, self._unconfirmed)))
        if not actions or self._has_unrelated_file_output(actions):
            return None
        command = _select_likely_failure(actions)
        if self._has_output_line(CRASH_PATTERN) or (command.check and self._has_output_line(CUSTOM_FAILURE_PATTERN)):
            return self._build_failure(command)
        if self.list_failing_runners(actions[-1]):
            return self._build_failure(actions[-1])
        return None

    def _has_unrelated_file_output(self, actions: list[ClassifiedCommand]) -> bool:
        """Return whether the line prints a file that is not the redirected output of one of actions."""
        log_paths: set[str] = set()
        for action in actions:
            log_paths.update(action.step.output_paths)
        return any(_can_print_file(command) and log_paths.isdisjoint(command.step.words) for command in self.commands)


def _is_probe(command: ClassifiedCommand) -> bool:
    if command.argv[1:3] == ("auth", "status"):
        return True
    return command.argv[0] in _PROBE_PROGRAMS or not _PROBE_SUBCOMMANDS.isdisjoint(command.argv[1:2])


def _is_action(command: ClassifiedCommand) -> bool:
    """Return whether a non-zero exit code of command is a failure."""
    return command.role not in (Role.READ, Role.WAIT) and not _is_probe(command)


def _is_query(command: ClassifiedCommand) -> bool:
    """Return whether a non-zero exit code of command is an expected result."""
    program = command.argv[0]
    if program in _PREDICATE_PROGRAMS:
        return True
    return not _is_action(command) and command.role is not Role.WAIT and program not in BUILTINS


def _select_likely_failure(commands: list[ClassifiedCommand]) -> ClassifiedCommand:
    """Return the first check in commands, or else the last command."""
    for command in commands:
        if command.check:
            return command
    return commands[-1]


def _get_direct_runner(command: ClassifiedCommand) -> Runner | None:
    """Return the runner of command, unless it delegates to other tools."""
    if command.check and command.check.runner and not command.check.runner.is_delegating:
        return command.check.runner
    return None


def _should_print_success(command: ClassifiedCommand) -> bool:
    """Return whether command is a test runner, which always reports success, and its output is not redirected."""
    runner = _get_direct_runner(command)
    return runner is not None and runner.kind == "test" and not command.step.output_paths


def _can_print_file(command: ClassifiedCommand) -> bool:
    """Return whether error messages in the output may be file content that command printed."""
    step = command.step
    program, *args = command.argv
    if command.role is not Role.READ or program in _METADATA_PROGRAMS:
        return False
    if step.is_piped or step.is_captured or step.output_paths:
        return False
    if program != "git" or "-p" in args:
        return True
    return _GIT_METADATA_SUBCOMMANDS.isdisjoint(args[:1]) and "--stat" not in args
