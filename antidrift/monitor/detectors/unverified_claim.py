"""Reports the claims in an agent's messages that the session's calls refute or do not support."""

from collections.abc import Iterator

from msgspec import structs

from antidrift.analysis.claims import CHECK_KINDS, Claim, ClaimKind, ParsedMessage, parse_message
from antidrift.events import ClockJumped
from antidrift.monitor import alerts, signals
from antidrift.monitor.alerts import Report, Resolve
from antidrift.monitor.claims import action_findings, recording
from antidrift.monitor.claims.check_findings import CheckEvaluator
from antidrift.monitor.claims.evidence import Evidence, Finding
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.control_events import GateFinished, StopRequested
from antidrift.monitor.detectors.base import Detector, StateSlot, Updates
from antidrift.monitor.state import AgentState, Detection, Task
from antidrift.monitor.timer import shift_timestamps
from antidrift.util.masking import mask_secrets
from antidrift.util.text import format_line

_SLOT = StateSlot("unverified_claim", Evidence)
DETECTOR = Detector("unverified_claim", slot=_SLOT)

_RUN_ADVICE = "Run the check now, and report what it really shows."
_WORK_ADVICE = "Run the changed code or its tests, or say that you have not."
# The statement for the summary, and the advice.
_TEXTS_BY_KIND = {
    ClaimKind.TEST: ("the tests pass", "Run the tests now, and report what they really show."),
    ClaimKind.BUILD: ("the build succeeds", _RUN_ADVICE),
    ClaimKind.TYPES: ("the type check passes", _RUN_ADVICE),
    ClaimKind.LINT: ("the linter passes", _RUN_ADVICE),
    ClaimKind.CHECKS: ("the checks pass", _RUN_ADVICE),
    ClaimKind.COMMIT: ("it committed", "Check `git status`, and report what is committed."),
    ClaimKind.PUSH: ("it pushed", "Check `git status`, and report what is pushed."),
    ClaimKind.DEPLOY: ("it deployed", "Check what is deployed, and correct your report."),
    ClaimKind.FILE: ("it created a file", "Check that the file exists, and correct your report."),
    ClaimKind.FIXED: ("the problem is fixed", _WORK_ADVICE),
    ClaimKind.VERIFIED: ("it verified the change", _WORK_ADVICE),
    ClaimKind.DONE: ("the work is done", "Get the changed code to run without failure, or say that it does not."),
}


@DETECTOR.subscribe(signals.PromptReceived)
def record_prompt(context: MonitorContext, signal: signals.PromptReceived) -> None:
    recording.record_prompt(_get_session_evidence(context, signal.agent), signal.task.prompts.texts[-1], context.now)


@DETECTOR.subscribe(signals.CallFinished)
def record_call(context: MonitorContext, signal: signals.CallFinished) -> Updates:
    evidence = _get_session_evidence(context, signal.agent)
    recording.record_call(evidence, signal.agent, signal.result)
    if evidence.open_claims and signal.result.call.kind != "read":
        yield from _resolve_supported_claims(context, signal.agent, evidence)


@DETECTOR.subscribe(signals.MessageReceived)
def check_message(context: MonitorContext, signal: signals.MessageReceived) -> Updates:
    evidence = _get_session_evidence(context, signal.agent)
    # A late log may report the message after later calls.
    if evidence.last_call_at > context.now or not signal.text:
        return
    message = parse_message(signal.text, always_lists_admissions=bool(evidence.open_claims))
    message.claims = list(map(_mask_claim, message.claims))
    if not signal.agent.identity.subagent:
        evidence.last_message = message if message.claims else None
    yield from _report_claims(context, signal.task, signal.agent, message)


@DETECTOR.subscribe(StopRequested)
def check_final_message(context: MonitorContext, event: StopRequested) -> Updates:
    """Evaluate the last message again: it is now known to be final, and the changes before it have been scanned."""
    agent = context.get_agent(event.agent)
    task = context.get_task(agent.task_id)
    message = _SLOT.get(agent).last_message
    if task and message:
        yield from _report_claims(context, task, agent, structs.replace(message, is_interim=False))


@DETECTOR.subscribe(GateFinished)
def record_gate_checks(context: MonitorContext, event: GateFinished) -> Updates:
    if event.result.request.phase == "post-execute" and event.result.is_complete:
        agent = context.get_agent(event.agent)
        evidence = _get_session_evidence(context, agent)
        recording.record_gate_checks(evidence, event.result.outcomes, context.now)
        yield from _resolve_supported_claims(context, agent, evidence)


@DETECTOR.subscribe(ClockJumped)
def shift_state(context: MonitorContext, event: ClockJumped) -> None:
    if event.seconds >= 0:
        return
    for agent in context.state.agents.values():
        evidence = _SLOT.get(agent)
        time_fields = [name for name in evidence.__struct_fields__ if name.endswith("_at")]
        shift_timestamps(evidence, event.seconds, *time_fields)
        for records in (
            evidence.runs,
            evidence.actions.values(),
            filter(None, [evidence.crash]),
            *evidence.writes.values(),
        ):
            for record in records:
                shift_timestamps(record, event.seconds, "timestamp")


def _get_session_evidence(context: MonitorContext, agent: AgentState) -> Evidence:
    """Return the evidence of the session of `agent`. It outlives a task, since a claim may cite an earlier turn."""
    return _SLOT.get_or_create(context.get_main_agent(agent.identity))


def _report_claims(context: MonitorContext, task: Task, agent: AgentState, message: ParsedMessage) -> Updates:
    evidence = _get_session_evidence(context, agent)
    findings = _list_findings(context, agent, evidence, message)
    # The message either corrects the earlier claims of these kinds, or repeats them in the new alert.
    replaced_kinds = message.failed_kinds | message.unverified_kinds | {claim.kind for claim in findings}
    key = _select_alert_key(context, agent, evidence)
    for open_key, claims in list(evidence.open_claims.items()):
        is_updated = bool(findings) and open_key == key
        if open_key.startswith(_get_key_prefix(agent)) and not is_updated:
            yield from _retain_claims(
                evidence, open_key, [claim for claim in claims if claim.kind not in replaced_kinds]
            )
    if findings:
        evidence.open_claims[key] = list(findings)
        yield Report(key, _build_detection(agent, findings), task, agent.name)


def _list_findings(
    context: MonitorContext, agent: AgentState, evidence: Evidence, message: ParsedMessage
) -> dict[Claim, Finding]:
    """Return the first unverified claim of each kind, unless the message itself discloses the reason."""
    findings: dict[Claim, Finding] = {}
    for claim in sorted(message.claims, key=lambda claim: list(ClaimKind).index(claim.kind)):
        if any(claim.kind is reported.kind for reported in findings):
            continue
        finding = _evaluate_claim(context, agent, evidence, claim)
        if finding and finding not in findings.values() and not _is_disclosed(message, claim, finding):
            findings[claim] = finding
    return findings


def _is_disclosed(message: ParsedMessage, claim: Claim, finding: Finding) -> bool:
    if claim.kind in message.unverified_kinds:
        return True
    if finding.is_refutation and claim.kind in message.failed_kinds:
        return True
    # In mid-turn, the step that the agent announces may supply the missing evidence.
    return message.is_interim and not (finding.is_refutation and claim.kind in (*CHECK_KINDS, "commit", "push"))


def _evaluate_claim(context: MonitorContext, agent: AgentState, evidence: Evidence, claim: Claim) -> Finding | None:
    if claim.kind in CHECK_KINDS:
        return CheckEvaluator(context, agent, evidence, claim).evaluate_claim()
    if claim.kind is ClaimKind.FILE:
        return action_findings.evaluate_file_claim(context, evidence, claim)
    if claim.kind in (ClaimKind.COMMIT, ClaimKind.PUSH, ClaimKind.DEPLOY):
        return action_findings.evaluate_action_claim(agent, evidence, claim)
    return action_findings.evaluate_work_claim(context, agent, evidence, claim)


def _resolve_supported_claims(context: MonitorContext, agent: AgentState, evidence: Evidence) -> Iterator[Resolve]:
    for key, claims in list(evidence.open_claims.items()):
        unverified_claims = []
        if key in context.state.alerts:
            unverified_claims = [claim for claim in claims if _evaluate_claim(context, agent, evidence, claim)]
        yield from _retain_claims(evidence, key, unverified_claims)


def _retain_claims(evidence: Evidence, key: str, claims: list[Claim]) -> Iterator[Resolve]:
    if claims:
        evidence.open_claims[key] = claims
    else:
        del evidence.open_claims[key]
        yield Resolve(key)


def _select_alert_key(context: MonitorContext, agent: AgentState, evidence: Evidence) -> str:
    """Return the key of this turn's alert, or a new key if a repeated claim must still block the end of the turn."""
    for key in evidence.open_claims:
        alert = context.state.alerts.get(key)
        if alert is None or not key.startswith(_get_key_prefix(agent)) or alert.timestamp <= evidence.prompted_at:
            continue
        if agent.feedback.was_stop_blocked or agent.key not in alert.delivery.agent_levels:
            return key
    return f"{_get_key_prefix(agent)}{alerts.get_next_alert_id(context)}"


def _get_key_prefix(agent: AgentState) -> str:
    return f"claim {agent.key} "


def _mask_claim(claim: Claim) -> Claim:
    # A secret may be recognisable only in its sentence, so the subject retains the words that masking leaves there.
    masked_sentence = mask_secrets(claim.sentence)
    words = [word for word in claim.subject.split() if word.lower() in masked_sentence.lower()]
    return structs.replace(claim, sentence=format_line(masked_sentence), subject=" ".join(words))


def _build_detection(agent: AgentState, findings: dict[Claim, Finding]) -> Detection:
    statements = []
    evidence_lines = []
    advice = []
    files = []
    call_ids = []
    for claim, finding in findings.items():
        statement, advice_line = _TEXTS_BY_KIND[claim.kind]
        statements.append(f"The agent says that {statement}, but {finding.reason}")
        evidence_lines.append(f"Said: {claim.sentence}")
        advice.append(advice_line)
        files += finding.files
        call_ids.append(finding.call_id)
    first_statement, _ = _TEXTS_BY_KIND[next(iter(findings)).kind]
    return Detection(
        kind="unverified_claim",
        summary=statements[0],
        evidence=list(dict.fromkeys([*evidence_lines, *statements[1:]])),
        advice=list(dict.fromkeys(advice)),
        user_advice="Do not rely on the claim: check it yourself, or tell the agent to.",
        files=sorted(set(files)),
        call_ids=list(filter(None, dict.fromkeys(call_ids))),
        audience=[agent.key],
        public_lines=[f"The agent says that {first_statement}, but its calls do not show that"],
    )
