"""Groups an agent's failures into repeats: the runs of one check, command or edit that failed in the same way."""

import re

from antidrift.monitor import test_runs
from antidrift.monitor.call_results import CallResult
from antidrift.monitor.state.base import StoredStruct
from antidrift.monitor.state.tasks import FailingRun
from antidrift.shell import is_same_failure
from antidrift.shell.error_messages import has_error_keyword
from antidrift.shell.output import compute_digest, strip_volatile_text

MAX_FAILURES = 200

# An agent may abandon a command that is not a check for an alternative that works.
_STEPS_UNTIL_ABANDONED = 3


class Failure(StoredStruct):
    call_id: str
    attempt: int
    key: str
    label: str
    error: str
    is_minor: bool = False  # see `attempts.is_minor_failure`
    is_check: bool = False

    @property
    def program(self) -> str:
        return re.split("[ =]", self.key)[0]


class RepeatedFailure(StoredStruct):
    signature: str
    problem_count: int
    is_check: bool
    failures: list[Failure]
    steps_since: int = 0
    problem_digests: list[str] = []
    is_invocation_error: bool = False
    checksum: int = 0  # of the last call
    test_run: FailingRun | None = None
    was_inspected: bool = False  # a call has succeeded since the last failure
    has_passed: bool = False  # only tests are retained after they pass, since a later edit can break them again
    pass_count: int = 0


type Repeats = dict[str, RepeatedFailure]  # by the call id of the last failure, oldest first


def build_repeat(result: CallResult, failure: Failure, previous: RepeatedFailure | None) -> RepeatedFailure:
    repeat = RepeatedFailure(
        result.signature,
        result.problem_count,
        bool(result.check_kind),
        [failure],
        problem_digests=_list_problem_digests(result),
        is_invocation_error=result.is_invocation_error,
        checksum=result.call.checksum,
        test_run=test_runs.build_failing_run(result),
    )
    if previous:
        repeat.failures[:0] = previous.failures[-MAX_FAILURES:]
        repeat.pass_count = previous.pass_count
        if previous.signature.startswith(result.signature):  # truncated output must not erase the known reason
            repeat.signature = previous.signature
    return repeat


def record_passes(repeats: Repeats, result: CallResult) -> None:
    """End the repeats whose command has passed. A run of other tests does not end one."""
    passed_keys = set(result.passed_keys)
    if result.has_failed:
        passed_keys.discard(result.key)
    for call_id, repeat in list(repeats.items()):
        if repeat.has_passed or passed_keys.isdisjoint(get_keys(repeat.failures)):
            continue
        if repeat.test_run and not test_runs.has_covering_run(result, repeat.test_run):
            continue
        if repeat.test_run and repeat.problem_digests:
            repeat.has_passed = True
            repeat.pass_count += 1
        else:
            del repeats[call_id]


def pop_matching_repeat(repeats: Repeats, key: str, result: CallResult) -> RepeatedFailure | None:
    for call_id, repeat in reversed(repeats.items()):
        if _is_repeat(repeat, key, result):
            return repeats.pop(call_id)
    return None


def is_progress(repeats: Repeats, key: str, result: CallResult) -> bool:
    return _has_fewer_problems(result, _get_latest_repeats(repeats).get(key))


def list_failing_keys(repeats: Repeats) -> set[str]:
    """Return the keys that have failed repeatedly, and have not since passed, improved or been abandoned."""
    latest_repeats = _get_latest_repeats(repeats)
    failing_keys = set()
    for repeat in repeats.values():
        if repeat.has_passed or count_attempts(repeat.failures) == 1:
            continue
        key = repeat.failures[-1].key
        is_abandoned = not repeat.is_check and repeat.steps_since >= _STEPS_UNTIL_ABANDONED
        has_improved = 0 < latest_repeats[key].problem_count < repeat.problem_count
        if not is_abandoned and not has_improved:
            failing_keys.add(key)
    return failing_keys


def count_attempts(failures: list[Failure]) -> int:
    return len({failure.attempt for failure in failures})


def get_keys(failures: list[Failure]) -> set[str]:
    return {failure.key for failure in failures}


def _is_repeat(repeat: RepeatedFailure, key: str, result: CallResult) -> bool:
    last_key = repeat.failures[-1].key
    if _has_fewer_problems(result, repeat):
        return False
    if last_key == key and not result.check_kind and repeat.is_invocation_error and result.is_invocation_error:
        return True  # two implementations of a program word the error differently
    if not is_same_failure(repeat.signature, result.signature):
        return last_key == key and _is_same_output_truncated(repeat, result)
    if last_key == key:
        return True
    if result.is_invocation_error:  # the message names the wrong program or option
        return repeat.steps_since < _STEPS_UNTIL_ABANDONED
    if result.check_kind:  # the same problems, through another script or task
        return repeat.is_check and result.problem_count > 0
    # The same program, retried at once with other arguments, as an inline script is.
    is_same_program = last_key.partition(" ")[0] == key.partition(" ")[0]
    return bool(result.call.command) and is_same_program and repeat.steps_since < _STEPS_UNTIL_ABANDONED


def _is_same_output_truncated(repeat: RepeatedFailure, result: CallResult) -> bool:
    """Return whether the two runs may differ only in the lines that a filter such as `tail` let through."""
    if result.problem_count != repeat.problem_count or not result.call.command:
        return False
    shorter, longer = sorted([set(repeat.problem_digests), set(_list_problem_digests(result))], key=len)
    if longer:
        # A linter's count alone is weak evidence, since one edit often replaces a problem with another.
        return shorter < longer and (bool(shorter) or result.check_kind == "test")
    last_error = strip_volatile_text(repeat.failures[-1].error)
    return not result.check_kind and last_error == strip_volatile_text(result.error) and has_error_keyword(last_error)


def _list_problem_digests(result: CallResult) -> list[str]:
    if result.command_result is None:
        return []
    return [compute_digest([problem]) for problem in result.command_result.problems]


def _has_fewer_problems(result: CallResult, repeat: RepeatedFailure | None) -> bool:
    return repeat is not None and 0 < result.problem_count < repeat.problem_count


def _get_latest_repeats(repeats: Repeats) -> dict[str, RepeatedFailure]:
    """Return the last unfixed repeat for each key. Earlier ones stay stored, since undoing a fix brings one back."""
    return {repeat.failures[-1].key: repeat for repeat in repeats.values() if not repeat.has_passed}
