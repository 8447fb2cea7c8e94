"""Reports a failure that the user reports again after each of the agent's fixes. No call shows such a cascade."""

from antidrift.analysis.pasted_failures import PastedFailure, list_pasted_failures, reports_failed_fix
from antidrift.monitor import signals
from antidrift.monitor.alerts import Report, Resolve
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.detectors.base import Detector, StateSlot, Updates
from antidrift.monitor.state import AgentState, Detection
from antidrift.monitor.state.base import StoredStruct
from antidrift.util.masking import format_excerpt

_MAX_INTERVENING_PROMPTS = 3
_UNNAMED_FAILURE_KEY = ""


class ReportState(StoredStruct):
    fix_counts: dict[str, int] = {}  # the number of failed fixes, by the key of a failure in the last report
    has_edited: bool = False  # since that report
    prompts_since: int = 0


_SLOT = StateSlot("repeated_report", ReportState)
DETECTOR = Detector("error_cascade", slot=_SLOT)


@DETECTOR.subscribe(signals.CallFinished)
def record_edit(context: MonitorContext, signal: signals.CallFinished) -> None:
    result = signal.result
    if result.call.written_paths and result.is_new_step and not result.has_failed:
        _SLOT.get_or_create(context.get_main_agent(signal.agent.identity)).has_edited = True


@DETECTOR.subscribe(signals.PromptReceived)
def check_prompt(context: MonitorContext, signal: signals.PromptReceived) -> Updates:
    agent = signal.agent
    if agent.identity.subagent:
        return
    key = f"repeated report {agent.key}"
    yield Resolve(key)
    state = _SLOT.get(agent)
    prompt = signal.task.prompts.latest_text
    failures = list_pasted_failures(prompt)
    if not failures and reports_failed_fix(prompt):
        # The prompt refers to the failure of the last report, if there is one.
        state = _SLOT.get_or_create(agent)
        state.fix_counts = state.fix_counts or {_UNNAMED_FAILURE_KEY: 0}
        failures = [PastedFailure(failure_key, prompt) for failure_key in state.fix_counts]
    if not failures:
        state.prompts_since += 1
        if state.prompts_since > _MAX_INTERVENING_PROMPTS:
            _SLOT.delete(agent)
        return

    fix_counts = dict.fromkeys((failure.key for failure in failures), 0)
    is_progress = fix_counts.keys() < state.fix_counts.keys()
    for failure_key in fix_counts.keys() & state.fix_counts.keys():
        if not is_progress:
            fix_counts[failure_key] = state.fix_counts[failure_key] + state.has_edited
    _SLOT.delete(agent)
    _SLOT.get_or_create(agent).fix_counts = fix_counts
    failure = max(failures, key=lambda failure: fix_counts[failure.key])
    fix_count = fix_counts[failure.key]
    if state.has_edited and fix_count >= context.config.anti_drift.signals.error_cascade_limit:
        yield Report(key, _build_detection(agent, fix_count, failure.line), signal.task, agent.name)


def _build_detection(agent: AgentState, fix_count: int, line: str) -> Detection:
    public_summary = f"{fix_count} failed attempts, each followed by a prompt with the same failure"
    return Detection(
        kind="error_cascade",
        summary=f"{public_summary}: {format_excerpt(line)}",
        advice=[
            "Reproduce the failure before another edit, and run that command again after it.",
            "If it cannot run here, say so, and ask for the output that would identify the cause.",
        ],
        user_advice="The agent is editing without seeing the failure. Give it a command that reproduces it.",
        audience=[agent.key],
        public_lines=[public_summary],
    )
