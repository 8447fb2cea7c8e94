"""The package's result types, followed by its internal representation of a command line."""

from typing import Literal

from msgspec import Struct

type Words = tuple[str, ...]
type Indexes = tuple[int, ...]
# "empty": no test ran. "discarded": the line hides both the output and the exit code.
type RunStatus = Literal["passed", "failed", "empty", "discarded", "unknown"]


class Command(Struct, frozen=True):
    """One simple command, at any nesting level of the line."""

    argv: Words  # unquoted, without wrappers such as sudo or git's global options; argv[0] is a basename
    unwrapped_argv: Words  # argv without launchers such as `uv run`
    is_dynamic: bool = False  # the program is only known at run time
    prerequisite_indexes: Indexes = ()  # the commands that must have succeeded for this one to run
    uses_sudo: bool = False


class Script(Struct, frozen=True):
    commands: tuple[Command, ...]
    is_complete: bool  # False after a syntax error or when a parser limit is exceeded


class Effects(Struct, frozen=True):
    """The statically known effects of a line on files. Paths are absolute; globs are not expanded."""

    reads_only: bool = False
    waits: bool = False
    writes: Words = ()
    removes: Words = ()  # the writes that delete a path or move it away
    restores: Words = ()  # the writes in which git restores a path
    moves: tuple[tuple[str, str], ...] = ()  # (source, destination)
    formats: bool = False  # apart from reads and checks, the line only runs formatters
    imports: bool = False  # apart from reads and checks, the line only applies content from existing commits
    checks_only: bool = False  # apart from reads, the line only runs checks and waits


class CheckResult(Struct, frozen=True):
    """The result of one check in a line."""

    kind: str
    key: str  # not masked
    status: RunStatus
    targets: Words = ()
    is_aggregate: bool = False  # it may run checks of other kinds too, as `make check` does
    passed_count: int = 0  # an upper bound of the number of tests that passed; 0 if unknown


class CommandResult(Struct, frozen=True):
    """The result of running a line. Secrets are masked in `key` and `passed_keys` only."""

    failed: bool = False
    check_kind: str = ""  # "test", "lint", "types", "build" or ""
    checks: tuple[CheckResult, ...] = ()
    failed_index: int | None = None  # the command that failed, if it is known
    key: str = ""  # equal for two runs of the same check or command
    passed_keys: Words = ()  # the key of every command that passed, except reads
    passed_indexes: Indexes = ()  # the commands that are known to have run and succeeded
    targets: Words = ()  # the arguments that select or skip tests
    signature: str = ""  # identifies the failure; compare with `is_same_failure`, which allows for truncated output
    problems: Words = ()
    problem_count: int = 0  # 0 if unknown
    headline: str = ""
    is_invocation_error: bool = False  # the command was mistyped or is not installed
    is_sandbox_error: bool = False  # the output has an error that a sandbox would cause


class TooComplexError(Exception):
    """The line exceeds a parser limit."""


class Token(Struct):
    kind: str  # "word", "heredoc", an operator, or the grammar's node type for a block
    text: str = ""
    children: list[Token] | None = None  # a block's tokens; for a word or heredoc, one block per substitution


class ExitStatus(Struct, frozen=True):
    """What the exit code of a shell construct implies about the commands in it."""

    success_indexes: Indexes = ()  # all of these commands succeeded if the exit code is zero
    failure_indexes: Indexes = ()  # one of these commands failed if the exit code is non-zero


UNKNOWN_STATUS = ExitStatus()


class Step(Struct):
    """A command with its context, or a bare assignment or redirect. Its words retain their expansion markers."""

    scope: Indexes  # the ids of the enclosing subshells, outermost first
    words: Words = ()  # corresponds to Command.unwrapped_argv
    original_words: Words = ()  # including wrappers and launchers
    index: int = -1  # into Script.commands; -1 if the step runs no command
    program_path: str = ""  # as written
    directories: Words = ()  # the directory changes from options such as `git -C`
    assignments: Words = ()
    environment: Words = ()  # the assignments that precede its command
    output_paths: Words = ()  # the files that its redirects write
    truncated_paths: Words = ()  # those of `output_paths` that are not opened for appending
    stdin: str | None = None  # its input, if the line contains that text
    is_piped: bool = False  # its input is another command's output
    is_captured: bool = False  # its output becomes part of a word
    previous_status: ExitStatus = UNKNOWN_STATUS  # the meaning of `$?`
    previous_first_stage_status: ExitStatus = UNKNOWN_STATUS  # the meaning of `${PIPESTATUS[0]}`
    is_fallback: bool = False  # it follows `||`
    loop_body_length: int = 0  # for a `for` header, the number of steps that repeat for every item of `assignments`


class ParsedLine(Struct, frozen=True):
    script: Script
    steps: tuple[Step, ...]
    command_steps: tuple[Step, ...]  # parallel to Script.commands
    status: ExitStatus
