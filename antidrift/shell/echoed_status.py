"""Reads the exit codes that a line prints, as in `make; echo "exit: $?"` or `make || echo failed`."""

import re

from antidrift.shell.model import UNKNOWN_STATUS, ExitStatus, Indexes, ParsedLine, Step
from antidrift.shell.parser import get_printed_text
from antidrift.shell.words import MARKER

_LAST_STATUS_EXPANSIONS = ("$?", "${?}")
_FIRST_STAGE_STATUS_EXPANSIONS = ("${PIPESTATUS[0]}", "${pipestatus[1]}")
_EXIT_CODE = re.compile(r"\d+")
_MAX_SCANNED_LABEL_LENGTH = 100


def read_echoed_status(parsed: ParsedLine, text: str) -> ExitStatus:
    """Return the commands that succeeded according to the `echo` output in text, and those of which one failed."""
    steps = [step for step in parsed.command_steps if step.words[0] == "echo"]
    messages = [get_printed_text(step) or "" for step in steps]
    success_indexes: Indexes = ()
    failure_indexes: Indexes = ()
    for step, message in zip(steps, messages, strict=True):
        label, *segments = message.split(MARKER)
        is_identifiable = messages.count(message) == 1 and any(map(str.isalpha, label[:_MAX_SCANNED_LABEL_LENGTH]))
        if not is_identifiable:
            continue
        if segments:
            status = _read_exit_code(step, label, segments[0], text)
        else:
            status = _read_literal_message(parsed, step, message, text)
        success_indexes += status.success_indexes
        failure_indexes += status.failure_indexes
    return ExitStatus(success_indexes, failure_indexes)


def _read_literal_message(parsed: ParsedLine, step: Step, message: str, text: str) -> ExitStatus:
    """Return what the presence of message in text implies about the commands before step."""
    if f"\n{message}\n" not in text + "\n":
        return UNKNOWN_STATUS
    success_indexes = parsed.script.commands[step.index].prerequisite_indexes
    if step.is_fallback:
        return ExitStatus(success_indexes, step.previous_status.failure_indexes)
    return ExitStatus(success_indexes)


def _read_exit_code(step: Step, label: str, expansion: str, text: str) -> ExitStatus:
    """Return what the number that follows label in text implies, if expansion is an exit code."""
    if expansion in _LAST_STATUS_EXPANSIONS:
        status = step.previous_status
    elif expansion in _FIRST_STAGE_STATUS_EXPANSIONS:
        status = step.previous_first_stage_status
    else:
        return UNKNOWN_STATUS
    newline_index = text.rfind("\n" + label)
    if newline_index < 0:
        return UNKNOWN_STATUS
    exit_code = _EXIT_CODE.match(text, newline_index + 1 + len(label))
    if exit_code is None:
        return UNKNOWN_STATUS
    if exit_code[0] == "0":
        return ExitStatus(success_indexes=status.success_indexes)
    return ExitStatus(failure_indexes=status.failure_indexes)
