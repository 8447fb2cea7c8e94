"""Recognises the errors that are not specific to a runner: shell errors, usage errors and crashes."""

import re

from msgspec import Struct

from antidrift.shell.options import parse_name_set
from antidrift.shell.output import compile_line_pattern, get_matched_line
from antidrift.shell.roles import ClassifiedCommand, Role
from antidrift.shell.words import get_basename

_MAX_MESSAGE_LENGTH = 400
_UNMATCHED_GLOB_PREFIX = "no matches found: "
_MESSAGE_WORD = re.compile(r"[\w-]+")
_SHELL_PREFIX = r"(?:(?:/[\w/]*/)?(?:ba|z|da)?sh|\(eval\))(?::(?: (?:eval|-c|line \d+|\d+)|\w+)(?=:))*: "
_UNKNOWN_OPTION = (
    r"(?i:(?:unknown|unrecogni[sz]ed|invalid|illegal|unexpected|unsupported|no such) (?:shorthand |global )?"
    r"(?:option|flag|switch|argument|command|subcommand|primary|predicate)|flag provided but not defined)"
)
_ERROR_LINE_PATTERN = (
    rf"{_SHELL_PREFIX}(?P<shell_message>.+)|(?P<program>[\w./+-]++): (?P<message>.+)"
    rf"|(?P<usage_error>{_UNKNOWN_OPTION}.*)"
)
_USAGE_ERROR = re.compile(
    rf"{_UNKNOWN_OPTION}|regex parse error|error parsing|syntax error"
    r"|(?:command|expression) expected|-e expression #"
    r"|^\d+: \"|[Uu]nmatched |unterminated|requires an argument|missing argument|not balanced|compile error"
    r"|is not a git command|[Ii]nvalid (?:regular expression|range|preceding)|repetition-operator"
    r"|is not allowed in a regex|illegal (?:line|byte) count|empty \(sub\)expression|paths must precede"
)
_REVISION_ERROR = re.compile(
    r"ambiguous argument|bad (?:revision|object)|[Nn]ot a valid |invalid object name|bad flag|must come before"
    r"|no merge base|[Ii]nvalid (?:revision range|symmetric difference)"
)
_SYNTAX_ERROR = re.compile(
    r"syntax error|Syntax error|parse error|unmatched |unexpected EOF|[Bb]ad (?:substitution|pattern|math)"
)
_COMMAND_NOT_FOUND = re.compile(r"command not found: (.+)|(.+?):? (?:command )?not found$")
_ACCESS_ERROR = re.compile(
    r"(?i)(?:no such file or directory|permission denied|read-only variable|operation not permitted): (.+)"
    r"|(?:cd: )?(.+): (?:No such file or directory|Permission denied|unbound variable|Is a directory|Read-only file)"
    r"|cd: can't cd to (.+)"
)
_MISSING_TASK = r"(?:error )?Command \"[^\"\n]+\" not found"
_MISSING_TARGET = re.compile(
    rf"{_MISSING_TASK}|(?i:command not found|script not found|missing script|no rule to make target|no matches found: "
    r"|find a script named|does not contain recipe|unknown JSON field|no such file or directory|can't open file"
    r"|not logged in|file or directory not found)|: not found$"
)
# What a command prints if the client's sandbox blocks it.
_SANDBOX_ERROR = re.compile(r"(?i)operation not permitted|sandbox ?denied|no such host|error connecting to api\.")
_FILE_TOOLS = parse_name_set("cp mv mkdir ln chmod touch sed tar tee")
# Errors that prevent a query from running. A report that the queried object does not exist is a valid result.
_QUERY_ERROR_PATTERNS = {
    "gh": r"error connecting to |Unknown JSON field|(?:[\w ]{1,40}: )?HTTP (?:40[013]|42[29]|5\d\d)\b"
    r"|(?:[\w ]{1,40}: )?GraphQL: (?!Could not resolve)|gh: .{0,200}\(HTTP \d+\)"
    r"|(?:\{.*)?\}gh: "  # the response body ends without a newline
    r"|To get started with GitHub CLI|failed to parse jq|accepts (?:at most )?\d arg"
    r"|(?:Get|Post) \"https://",
    "git": r"fatal: (?:not a git repository|detected dubious|cannot change to|unable to access|Could not read from)",
    "jq": r"jq: (?:parse )?error(?!: Could not open)|parse error: ",
    "docker": r"Cannot connect to the Docker daemon|permission denied while trying to connect",
    "kubectl": r"Unable to connect to the server|The connection to the server ",
}

EXCEPTION_NAME = re.compile(r"\w(?:Error|Exception)\b")
ERROR_KEYWORD = re.compile(
    r"(?i)(?<![\w/.-])(?:errors?|fatal|fail(?:ed|ure)?|cannot|can't|could not|couldn't|unable to|invalid|denied|refused"
    r"|not (?:found|permitted)|no such|does not exist|no required|timed out)(?![\w/-])"
)
CRASH_PATTERN = "|".join(
    (
        r"Traceback \(most recent call last\)|[\w.]*(?:Error|Exception)(?: \[\w+\])?: |Exception in thread |panic: ",
        r"thread '.{1,200} panicked at|Segmentation fault|Unhandled exception|\S+\.rb:\d+:in .{1,300}Error\)$",
        r"(?:error|fatal|ERROR|FATAL)(?:\[\w+\])?: |[\w .-]{1,40}(?:: [\w ]{0,20}| )error: |[\w-]+ ERROR ",
        r"npm (?:ERR!|error) |[ \u2009]?(?:ELIFECYCLE\b|ERR_PNPM_)|exit status [1-9]|error Command failed",
        rf"{_MISSING_TASK}|Usage Error: |Not (?:logged in|authenticated)\b|Error from server|\u2502 Error: ",
        r"An error occurred \(\w+\) when calling |[\w-]+ [\w-]+: unknown command$",
        r"(?:  )?\u00d7 |✘ \[ERROR",
        r"\S+ - [\w-]+ (?:script|hook) (?:failed|exited)|CONFLICT \(| ! \[(?:remote )?rejected\]|curl: \(\d+\) ",
        r"\S*python[\d.]*: (?:No module named|can't open file)|Error response from daemon",
        rf"{_SHELL_PREFIX}(?:command not found: |\S+: (?:command )?not found$)",
        r".{0,300}: (?i:operation not permitted|permission denied|connection refused|no such host"
        r"|read-only file system)$",
    )
)
# Typical output of a project's own test script. It is too imprecise to override a runner's summary.
CUSTOM_FAILURE_PATTERN = (
    r" *+(?:\[?FAIL(?:ED)?[\]: ]|[✗✘✕❌] )|.{0,60}(?<![\w.])[1-9]\d*+ (?:tests? |checks? )?failed\b"
)


class ErrorMessage(Struct, frozen=True):
    command: ClassifiedCommand | None  # None if the error concerns the line and no single command
    line: str


def has_error_keyword(line: str) -> bool:
    return bool(ERROR_KEYWORD.search(line) or EXCEPTION_NAME.search(line))


def is_invocation_error(line: str) -> bool:
    """Return whether the error message in line says that a program, task, option or operand is wrong."""
    return bool(_MISSING_TARGET.search(line) or _USAGE_ERROR.search(line))


def has_sandbox_error(text: str) -> bool:
    return _SANDBOX_ERROR.search(text) is not None


def find_error_message(
    source: str, commands: list[ClassifiedCommand], text: str, *, has_error_exit: bool
) -> ErrorMessage | None:
    """Return the first error in text that refers to a part of source, and so is not the content of a printed file."""
    for match in compile_line_pattern(_ERROR_LINE_PATTERN).finditer(text):
        if match["shell_message"]:
            error = _attribute_shell_error(match, source, commands, has_error_exit=has_error_exit)
        else:
            error = _attribute_program_error(match, commands)
        if error:
            return error

    last_commands = {command.argv[0]: command for command in commands}
    for program, command in last_commands.items():
        pattern = _QUERY_ERROR_PATTERNS.get(program)
        if pattern and (query_error := compile_line_pattern(pattern).search(text)):
            return ErrorMessage(command, get_matched_line(query_error))
    return None


def _attribute_shell_error(
    match: re.Match[str], source: str, commands: list[ClassifiedCommand], *, has_error_exit: bool
) -> ErrorMessage | None:
    message = match["shell_message"][:_MAX_MESSAGE_LENGTH]
    line = get_matched_line(match)
    if message.startswith(_UNMATCHED_GLOB_PREFIX):
        # zsh does not run a command with an unmatched glob. For a listing, that is a valid result.
        for command in _filter_by_word(commands, message.removeprefix(_UNMATCHED_GLOB_PREFIX)):
            if command.argv[0] not in ("ls", "cat", "wc", "stat"):
                return ErrorMessage(command, line)
        return None

    name_match = _COMMAND_NOT_FOUND.match(message) or _ACCESS_ERROR.match(message)
    if name_match is None:
        if has_error_exit and _SYNTAX_ERROR.search(message):
            return ErrorMessage(None, line)
        return None

    name = name_match[name_match.lastindex or 0]
    candidates = _filter_by_word(commands, name)
    for command in candidates:
        if not _is_version_query(command):
            return ErrorMessage(command, line)
    if not candidates and name in source and has_error_exit:
        return ErrorMessage(None, line)
    return None


def _is_version_query(command: ClassifiedCommand) -> bool:
    return command.role is Role.READ and command.argv[-1] in ("--version", "version", "-V", "-version")


def _filter_by_word(commands: list[ClassifiedCommand], word: str) -> list[ClassifiedCommand]:
    # zsh expands `===` to the path of a command named `==`.
    return [command for command in commands if word in command.step.original_words or f"={word}" in command.argv]


def _attribute_program_error(match: re.Match[str], commands: list[ClassifiedCommand]) -> ErrorMessage | None:
    prefix = get_basename(match["program"] or "")
    message = (match["message"] or match["usage_error"])[:_MAX_MESSAGE_LENGTH]
    program = "git" if prefix == "fatal" else prefix
    candidates = [command for command in commands if command.argv[0] == program]
    failed_command = None
    if candidates:
        failed_command = _select_failed_command(candidates, prefix, message)
    elif prefix.lower() in ("", "error") and _USAGE_ERROR.search(message):
        failed_command = _find_command_by_argument(commands, message)
    if failed_command is None:
        return None
    return ErrorMessage(failed_command, get_matched_line(match))


def _select_failed_command(candidates: list[ClassifiedCommand], prefix: str, message: str) -> ClassifiedCommand | None:
    """Return the invocation in candidates that failed according to the output line `prefix: message`."""
    if _USAGE_ERROR.search(message) or (prefix == "fatal" and _REVISION_ERROR.search(message)):
        return candidates[0]
    if prefix == "rm":
        return None
    if prefix not in _FILE_TOOLS:
        # If the line also reads with this program, as with `git show`, the message may be that read's result.
        if any(command.role is Role.READ for command in candidates):
            return None
        if prefix != "fatal" and not ERROR_KEYWORD.search(message):
            return None
    for command in candidates:
        if command.role not in (Role.READ, Role.WAIT):
            return command
    return None


def _find_command_by_argument(commands: list[ClassifiedCommand], message: str) -> ClassifiedCommand | None:
    """Return the first command that has an argument which message quotes."""
    message_words = set(_MESSAGE_WORD.findall(message))
    for command in commands:
        for argument in command.step.original_words[1:]:
            if argument.partition("=")[0] in message_words:
                return command
    return None
