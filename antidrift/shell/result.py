"""Summarises a run of a line: what it ran, what passed and what failed."""

from antidrift.shell.check_results import list_check_results
from antidrift.shell.checks import Check, list_test_targets
from antidrift.shell.error_messages import has_sandbox_error, is_invocation_error
from antidrift.shell.masking import mask_words
from antidrift.shell.model import CommandResult, Words
from antidrift.shell.options import parse_name_set
from antidrift.shell.outcome import Failure, OutcomeAnalyser
from antidrift.shell.output import compute_digest, prepare_output
from antidrift.shell.report import FailureReport
from antidrift.shell.roles import ClassifiedCommand, Role, find_main_command
from antidrift.util.masking import format_excerpt, mask_secrets
from antidrift.util.text import format_line

MAX_KEY_LENGTH = 60

_KEY_PREFIX_LENGTH = MAX_KEY_LENGTH - 10  # leaves room for the digest
_VERBOSITY_OPTIONS = parse_name_set("-v -vv -vvv -q -qq --verbose --quiet --silent --no-color --color --no-pager")
_NO_FAILURE = Failure(None, FailureReport(headline="", signature=""))


def evaluate_command_result(line: str, exit_code: int | None, output: str, *, is_error: bool = False) -> CommandResult:
    """Return the result of a run of line. If exit_code is None, is_error, the client's error flag, replaces it."""
    analyser = OutcomeAnalyser(line, exit_code, output, is_error=is_error)
    commands = analyser.commands
    failure = analyser.find_failure() or _NO_FAILURE
    main_command = find_main_command(commands)
    check = _find_first_check(failure.command, main_command)
    passed_indexes = analyser.list_passed_indexes(failure.command)

    keys_by_index = {}
    for index in passed_indexes:
        if commands[index].role is not Role.READ:
            keys_by_index[index] = _build_command_key(commands[index])

    key_command = failure.command or main_command
    # The same mistake in an `echo` or a `cd` must not give two different lines the same key.
    if key_command is None or (key_command.role is Role.READ and key_command is not main_command):
        key = _build_text_key(line.strip())
    else:
        key = keys_by_index.get(key_command.step.index) or _build_command_key(key_command)

    return CommandResult(
        failed=failure is not _NO_FAILURE,
        check_kind=check.kind if check else "",
        checks=list_check_results(analyser, failure, passed_indexes, output),
        failed_index=failure.command.step.index if failure.command else None,
        key=key,
        passed_keys=tuple(dict.fromkeys(keys_by_index.values())),
        passed_indexes=passed_indexes,
        targets=list_test_targets(check) if check else (),
        signature=failure.report.signature,
        problems=failure.report.problems,
        problem_count=failure.report.problem_count,
        headline=failure.report.headline,
        is_invocation_error=not failure.report.problems and is_invocation_error(failure.report.headline),
        is_sandbox_error=failure is not _NO_FAILURE and has_sandbox_error(prepare_output(output)),
    )


def _find_first_check(*commands: ClassifiedCommand | None) -> Check | None:
    for command in commands:
        if command and command.check:
            return command.check
    return None


def _build_command_key(command: ClassifiedCommand) -> str:
    if command.check:
        return _build_text_key(command.check.key)
    words = tuple([word for word in command.argv if word not in _VERBOSITY_OPTIONS])
    text = " ".join(words)
    stdin = command.step.stdin or ""
    # Masking precedes truncation, because a caller could not recognise a truncated secret.
    masked_text = " ".join(mask_words(_get_leading_words(words)))
    if _is_valid_key(text) and not stdin:
        return masked_text
    return f"{format_line(masked_text, _KEY_PREFIX_LENGTH)} #{compute_digest([text + stdin])}"


def _get_leading_words(words: Words) -> Words:
    """Return the words that start within MAX_KEY_LENGTH characters. Masking the others would only cost time."""
    offset = 0
    for index, word in enumerate(words):
        if offset > MAX_KEY_LENGTH:
            return words[:index]
        offset += len(word) + 1
    return words


def _build_text_key(text: str) -> str:
    if _is_valid_key(text):
        return mask_secrets(text)
    return f"{format_excerpt(text, _KEY_PREFIX_LENGTH)} #{compute_digest([text])}"


def _is_valid_key(text: str) -> bool:
    return len(text) <= MAX_KEY_LENGTH and text.isprintable()
