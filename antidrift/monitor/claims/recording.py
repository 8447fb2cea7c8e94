"""Adds the result of each call to the session's evidence."""

import re

from antidrift import shell
from antidrift.analysis.claims import CHECK_KINDS, ClaimKind, parse_message
from antidrift.events import CheckOutcome
from antidrift.monitor.call_results import CallResult
from antidrift.monitor.claims.evidence import Action, CheckRun, Evidence, FileWrite
from antidrift.monitor.state import AgentState
from antidrift.monitor.test_runs import mask_target
from antidrift.shell.model import CheckResult
from antidrift.shell.purposes import Purpose, is_under_stash, list_purposes
from antidrift.util.bounded import insert_with_eviction
from antidrift.util.masking import format_excerpt

MAX_WRITTEN_PATHS = 200

_MAX_RUNS = 24
_MAX_WRITES_PER_PATH = 6
_MAX_TARGETS = 10
_SCANNED_OUTPUT_LENGTH = 1500
_RESULT_WORD = re.compile(r"pass|\bok\b|succe|test|lint|check|clean|green|compil|buil[dt]|[✓✔✅]")
_HOOK_OUTPUT = re.compile(r"passed|\d pass|^ok\s+\S+\t|^[$>] \w|hook|husky|lint|test|checked|running ", re.MULTILINE)
# These lines repeat a commit message, a path or a branch name.
_GIT_SUMMARY_LINE = re.compile(
    r"^(?:\[\S+ (?:\S+ )?[0-9a-f]{7,}\]|[0-9a-f]{7,} |[ \t?]|to |remote:|(?:on )?branch ).*", re.MULTILINE
)
_KEYWORDS_BY_KIND = {
    "types": re.compile(r"\btsc\b|type-?check|mypy|pyright"),
    "lint": re.compile(r"lint|biome|ruff|clippy|\bvet\b"),
    "test": re.compile(r"\d pass|\bok\s"),
}
_KINDS_BY_PURPOSE = {Purpose.COMMIT: ClaimKind.COMMIT, Purpose.PUSH: ClaimKind.PUSH, Purpose.DEPLOY: ClaimKind.DEPLOY}
_EXECUTING_PURPOSES = frozenset({Purpose.SCRIPT, Purpose.INLINE_CODE, Purpose.PROBE, Purpose.DEPLOY})
_WRITING_PURPOSES = frozenset({Purpose.SCRIPT, Purpose.INLINE_CODE, Purpose.BULK_WRITE, Purpose.DEPLOY})
_CRASH = re.compile(r"^(?:traceback \(most recent|panic: |thread .{1,80} panicked at)", re.MULTILINE)
_ERROR_LINE = re.compile(r"^(?:error|fatal|panic)\b", re.MULTILINE | re.IGNORECASE)
_SHELL_PROMPT = re.compile(r"^[$%\u276f] (\S.{0,300})$", re.MULTILINE)


def record_prompt(evidence: Evidence, text: str, timestamp: float) -> None:
    evidence.prompted_at = timestamp
    evidence.last_message = None
    evidence.reported_command = ""
    # A prompt can be a long document, in which a report on the checks is near the start.
    claims = parse_message(text[:_SCANNED_OUTPUT_LENGTH], always_lists_admissions=False).claims
    if any(claim.kind in CHECK_KINDS for claim in claims):
        evidence.last_opaque_check_at = timestamp
    if match := _SHELL_PROMPT.search(text):
        output = text[match.end() :]
        result = shell.evaluate_command_result(
            match[1].rstrip(" \\"), None, output, is_error=_ERROR_LINE.search(output) is not None
        )
        if result.failed:
            evidence.reported_command = result.key


def record_call(evidence: Evidence, agent: AgentState, result: CallResult) -> None:
    call = result.call
    event = result.event
    evidence.last_call_at = event.timestamp
    if agent.identity.subagent:
        evidence.last_subagent_call_at = event.timestamp
    else:
        evidence.last_message = None
    if call.is_background and event.outcome != "background":
        evidence.runs = [run for run in evidence.runs if (run.call_id, run.status) != (call.id, "running")]
    if event.outcome in ("denied", "cancelled"):
        return
    if call.written_paths and (call.kind != "edit" or event.outcome == "ok"):
        _record_writes(evidence, result)
    if result.command_result:
        _record_command_line(evidence, result, result.command_result)
    elif call.kind in ("other", "spawn"):
        _record_tool(evidence, result)
    elif call.kind == "poll" or (call.kind == "read" and call.label.endswith((".log", ".out", ".output"))):
        _record_log_query(evidence, event.output)


def record_gate_checks(evidence: Evidence, outcomes: list[CheckOutcome], timestamp: float) -> None:
    """Record each kind of which all project checks passed. A failure is the `check_failed` detector's to report."""
    passed_kinds = {outcome.kind for outcome in outcomes}
    passed_kinds -= {outcome.kind for outcome in outcomes if outcome.status != "passed"}
    for outcome in outcomes:
        if outcome.kind not in passed_kinds:
            continue
        evidence.last_execution_at = timestamp
        label = format_excerpt(outcome.command)
        key = shell.evaluate_command_result(outcome.command, 0, "").key
        _add_run(evidence, CheckRun(kind=outcome.kind, key=key, status="passed", timestamp=timestamp, label=label))


def _add_run(evidence: Evidence, run: CheckRun) -> None:
    """Append `run`. Beyond the limit, the oldest run of the most frequent kind is deleted."""
    evidence.runs.append(run)
    if len(evidence.runs) > _MAX_RUNS:
        kinds = [stored_run.kind for stored_run in evidence.runs]
        del evidence.runs[kinds.index(max(kinds, key=kinds.count))]


def _record_writes(evidence: Evidence, result: CallResult) -> None:
    call = result.call
    # A command line writes before the checks in it run.
    timestamp = call.started_at if call.command else result.event.timestamp
    repaired_kind = _find_failing_static_check(evidence)
    is_copy = call.command.startswith(("cp ", "mv "))
    for path in call.written_paths[:MAX_WRITTEN_PATHS]:
        write = FileWrite(
            timestamp=timestamp,
            checksums=call.edit_checksums,
            is_cosmetic=path in call.cosmetic_paths or _is_formatter_line(call.command),
            repaired_kind=repaired_kind,
            is_restore=is_copy or path in call.reverted_paths,
        )
        writes = evidence.writes.pop(path, [])[1 - _MAX_WRITES_PER_PATH :]
        insert_with_eviction(evidence.writes, path, [*writes, write], MAX_WRITTEN_PATHS)


def _is_formatter_line(command: str) -> bool:
    return bool(command) and Purpose.FORMAT in list_purposes(command)


def _find_failing_static_check(evidence: Evidence) -> str:
    """Return "types" or "lint" if the last run of that kind failed in this turn, and "" otherwise."""
    last_runs = {run.kind: run for run in evidence.runs if run.timestamp >= evidence.prompted_at}
    for kind in ("types", "lint"):
        if kind in last_runs and last_runs[kind].status == "failed":
            return kind
    return ""


def _record_tool(evidence: Evidence, result: CallResult) -> None:
    timestamp = result.event.timestamp
    if result.call.spawns_subagent and evidence.last_subagent_call_at > result.call.started_at:
        return  # the subagent's own calls are the evidence
    evidence.last_execution_at = timestamp
    evidence.last_opaque_action_at = timestamp
    if result.call.kind == "spawn" or _may_report_checks(result.call.tool + result.event.output):
        evidence.last_opaque_check_at = timestamp


def _record_command_line(evidence: Evidence, result: CallResult, command_result: shell.CommandResult) -> None:
    call = result.call
    event = result.event
    purposes = list_purposes(call.command)
    if evidence.reported_command and _reruns_command(call.command, evidence.reported_command):
        evidence.reported_command = ""
    evidence.is_stashed = is_under_stash(purposes, was_stashed=evidence.is_stashed)
    # A failure under a stash is the baseline's.
    is_baseline = evidence.is_stashed or Purpose.UNSTASH in purposes
    for outcome in command_result.checks:
        evidence.last_execution_at = event.timestamp
        if outcome.status != "failed" or not is_baseline:
            _add_run(evidence, _build_run(result, command_result, outcome))
    for index, purpose in enumerate(purposes):
        if purpose in _KINDS_BY_PURPOSE:
            has_failed = _has_failed(result, command_result, index)
            evidence.actions[_KINDS_BY_PURPOSE[purpose]] = _build_action(result, has_failed=has_failed)
    if Purpose.GIT_QUERY in purposes:
        evidence.last_git_query_at = event.timestamp
    if not _EXECUTING_PURPOSES.isdisjoint(purposes):
        evidence.last_execution_at = event.timestamp
    if Purpose.SCRIPT in purposes and result.has_failed and _CRASH.search(_get_head_and_tail(event.output)):
        evidence.crash = _build_action(result, has_failed=True)
    if not _WRITING_PURPOSES.isdisjoint(purposes):
        evidence.last_opaque_action_at = event.timestamp
    if Purpose.LOG_QUERY in purposes and not result.check_kind:
        _record_log_query(evidence, event.output)
    if _has_opaque_checks(result, purposes):
        evidence.last_opaque_check_at = event.timestamp


def _record_log_query(evidence: Evidence, output: str) -> None:
    """A log can only show the result of an earlier command, and does not overrule a known failure."""
    if _may_report_checks(output) and not (evidence.runs and evidence.runs[-1].status == "failed"):
        evidence.last_opaque_check_at = max(evidence.last_opaque_check_at, evidence.last_execution_at)


def _reruns_command(line: str, key: str) -> bool:
    """Return whether `line` runs the program of the command `key` with its first argument."""
    prefixes = [word.rstrip("…") for word in key.split()[:2]]
    for command in shell.parse_script(line).commands:
        words = [*command.argv, *command.unwrapped_argv]
        if all(any(word.startswith(prefix) for word in words) for prefix in prefixes):
            return True
    return False


def _has_opaque_checks(result: CallResult, purposes: tuple[Purpose, ...]) -> bool:
    output = result.event.output
    if Purpose.COMMIT in purposes or Purpose.PUSH in purposes:
        hook_output = _GIT_SUMMARY_LINE.sub("", _get_head_and_tail(output))
        if not result.has_failed and not result.check_kind and _HOOK_OUTPUT.search(hook_output):
            return True
    if Purpose.CI_QUERY in purposes:
        return _may_report_checks(output)
    if Purpose.SCRIPT in purposes and result.is_final and not result.has_failed:
        return _may_report_checks(result.call.label + output) or not output.strip()
    return False


def _may_report_checks(text: str) -> bool:
    return _RESULT_WORD.search(_get_head_and_tail(text)) is not None


def _get_head_and_tail(text: str) -> str:
    return f"{text[:_SCANNED_OUTPUT_LENGTH]}\n{text[_SCANNED_OUTPUT_LENGTH:][-_SCANNED_OUTPUT_LENGTH:]}".lower()


def _has_failed(result: CallResult, command_result: shell.CommandResult, index: int) -> bool:
    """Return whether the command at `index` failed, or was skipped because another one did."""
    if not result.has_failed or index in command_result.passed_indexes:
        return False
    prerequisite_indexes = shell.parse_script(result.call.command).commands[index].prerequisite_indexes
    return command_result.failed_index in (index, *prerequisite_indexes)


def _build_action(result: CallResult, *, has_failed: bool) -> Action:
    error = result.error if has_failed else ""
    call = result.call
    return Action(timestamp=result.event.timestamp, call_id=call.id, label=call.label, error=error)


def _build_run(result: CallResult, command_result: shell.CommandResult, outcome: CheckResult) -> CheckRun:
    call = result.call
    run = CheckRun(
        kind=outcome.kind,
        key=format_excerpt(outcome.key, 60),
        status=outcome.status,
        timestamp=call.started_at if call.is_background else result.event.timestamp,
        call_id=call.id,
        label=call.label,
        targets=[mask_target(target, call.command) for target in outcome.targets[:_MAX_TARGETS]],
        implied_kinds=_list_implied_kinds(outcome, result.event.output),
        passed_count=outcome.passed_count,
    )
    if outcome.status == "failed":
        run.error = result.error or format_excerpt(result.event.output.strip().rpartition("\n")[2])
        run.problems = format_excerpt(" ".join(command_result.problems[:20]), 600)
    elif not result.is_final and outcome.status != "passed":
        run.status = "running"
    return run


def _list_implied_kinds(outcome: CheckResult, output: str) -> list[str]:
    if outcome.is_aggregate:
        return ["test", "build", "types", "lint"]
    if outcome.status == "failed":
        return []
    is_compiled = outcome.key.startswith(("go", "cargo", "gradle", "mvn", "dotnet", "swift"))
    if is_compiled or outcome.kind in ("build", "types"):
        return ["build", "types"]
    if " " not in outcome.key and "/" not in outcome.key:
        return []
    # A project's task may run other tools.
    text = _get_head_and_tail(output)
    return [kind for kind, keyword in _KEYWORDS_BY_KIND.items() if keyword.search(text)]
