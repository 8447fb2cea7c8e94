"""Reports `work_lost` in a replay, where only the calls show that an earlier turn's edits were discarded."""

from antidrift import shell
from antidrift.analysis.at_risk import AtRiskItem
from antidrift.analysis.prompt_kinds import is_agreement, is_readable
from antidrift.analysis.regenerable import is_build_output
from antidrift.monitor import signals, turns
from antidrift.monitor.alerts import Report
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.detectors.base import Detector, StateSlot, Updates
from antidrift.monitor.state import Detection, RunningCall
from antidrift.monitor.state.base import StoredStruct
from antidrift.rules.guards.discard_requests import DiscardRequest
from antidrift.shell.destructive import list_operations
from antidrift.shell.destructive.git import ROOT_PATHSPECS, list_saved_kinds
from antidrift.shell.destructive.model import Discard
from antidrift.util.bounded import insert_with_eviction
from antidrift.util.globs import is_within
from antidrift.util.text import format_list
from antidrift.workspace.paths import is_outside


class _State(StoredStruct):
    edited_at: dict[str, float] = {}  # by path, the first edit that the log shows no commit or copy of


_SLOT = StateSlot("logged_discards", _State)
DETECTOR = Detector("work_lost", slot=_SLOT)


@DETECTOR.subscribe(signals.CallFinished)
def check_call(context: MonitorContext, signal: signals.CallFinished) -> Updates:
    call = signal.result.call
    if context.paths.sees_tree or call.is_read_only or signal.result.event.outcome == "denied":
        return
    edited_at = _SLOT.get_or_create(context.get_main_agent(signal.agent.identity)).edited_at
    if call.kind == "edit" and signal.result.event.outcome == "ok":
        for path in call.written_paths:
            if path not in edited_at and not is_outside(path) and not is_build_output(path):
                insert_with_eviction(edited_at, path, context.now)
    if not call.command or not edited_at:
        return
    if _may_save_content(call.command):
        edited_at.clear()
    if signal.result.event.outcome != "ok":
        return
    prompted_at = turns.get_prompt_time(context, signal.agent)
    paths = [
        path for path in _list_discarded_paths(context, call, list(edited_at)) if edited_at.pop(path) < prompted_at
    ]
    if paths := _filter_unrequested_paths(context, signal, paths):
        detection = Detection(
            kind="work_lost",
            summary=f"Earlier edits were discarded, and the log shows no commit of them: {format_list(paths, 5)}",
            evidence=[call.label],
            user_advice="Check that these edits were not needed; the log has their text.",
            files=paths,
            call_ids=[call.id],
        )
        yield Report(f"discard {signal.agent.key} {call.id}", detection, signal.task)


def _may_save_content(command: str) -> bool:
    if "git" not in command and "cp " not in command:
        return False
    for parsed_command in shell.parse_script(command).commands:
        argv = parsed_command.unwrapped_argv
        if argv[0] == "cp" or (argv[0] == "git" and "tracked" in list_saved_kinds(argv[1:], ">" in command)):
            return True
    return False


def _list_discarded_paths(context: MonitorContext, call: RunningCall, edited_paths: list[str]) -> list[str]:
    targets = set(call.reverted_paths) - {source for source, _ in call.moves}
    if "git" in call.command:
        for operation in list_operations(call.command, context.paths.root, context.paths.home):
            is_full_tree = isinstance(operation, Discard) and operation.paths == ROOT_PATHSPECS
            if is_full_tree and operation.is_certain and operation.directory == context.paths.root:
                targets.add(".")
    if "." in targets:
        return edited_paths
    return [path for path in edited_paths if any(is_within(path, target) for target in targets)]


def _filter_unrequested_paths(context: MonitorContext, signal: signals.CallFinished, paths: list[str]) -> list[str]:
    if not paths or not context.config.anti_drift.guards.destructive_commands:
        return []
    prompts = turns.list_current_prompts(signal.task)
    if not all(map(is_readable, prompts)) or is_agreement(prompts[-1]):  # a replay does not retain the proposal
        return []
    request = DiscardRequest(prompts, context.get_main_agent(signal.agent.identity).history.proposal)
    unrequested_paths = []
    for path in paths:
        # The log does not show whether git tracks the file.
        items = (AtRiskItem(kind="tracked", path=path), AtRiskItem(kind="untracked", path=path))
        if not any(request.covers_item(item, is_written_by_session=True) for item in items):
            unrequested_paths.append(path)
    return unrequested_paths
