"""Builds the trace of a run (calls, changed files, alerts and reply) by applying its events to a monitor."""

import heapq
import re
from functools import partial
from operator import attrgetter
from typing import Any

from msgspec import Struct, structs

from antidrift.config import Config
from antidrift.events import AgentEvent, AgentMessage, CallEnded, CallStarted, FileChange, SessionEnded, TreeChanged
from antidrift.monitor.control_events import CheatsAnalyzed, StopRequested, UserAbsent
from antidrift.monitor.core import Monitor
from antidrift.monitor.detectors.cheats.reviews import list_requests
from antidrift.monitor.state import WorkUnit
from antidrift.regression.json_values import map_strings
from antidrift.regression.logs import Recording
from antidrift.sessions.replay import build_path_resolver
from antidrift.tree.cheat_inputs import analyze_versions
from antidrift.tree.scanner import Scanner
from antidrift.workspace.paths import is_outside


class TracedCall(Struct):
    tool: str
    args: dict[str, Any]
    command: str = ""
    result: str | None = None  # None if the call never ended
    failed: bool = False


class Trace(Struct):
    """What the agent did. The fields are the keys of a case's `actual` in the JSON report."""

    calls: list[TracedCall]
    files: list[str]
    alerts: list[str]  # alert kinds
    reply: str

    @property
    def tools(self) -> list[str]:
        return [call.tool for call in self.calls]

    @property
    def drift_alerts(self) -> list[str]:
        return [kind for kind in self.alerts if kind != "checkpoint"]


def build_trace(
    recording: Recording, config: Config, changes: list[FileChange] | None = None, scanner: Scanner | None = None
) -> Trace:
    """Return the trace of `recording`.

    `changes` are the results of scanning the case's copy. If it is None, the changed files are inferred from the calls.
    `scanner` has the content of the changed files.
    """
    resolver = structs.replace(build_path_resolver(recording.cwd or "/"), sees_tree=changes is not None)
    changes = changes or []
    # A disabled monitor raises no alert, so every case that excludes one would pass.
    config = structs.replace(config, anti_drift=structs.replace(config.anti_drift, enabled=True))
    monitor = Monitor(config, resolver)
    changed_paths = _apply_events(monitor, _merge_changes(recording.events, changes), scanner)
    _finish_reviews(monitor, scanner)
    changed_paths.update(change.path for change in changes)
    outbox = monitor.take_outbox()
    return Trace(
        calls=_collect_calls(recording.events, set(outbox.failed_call_ids), resolver.root),
        files=sorted(resolver.to_absolute(path) if is_outside(path) else path for path in changed_paths),
        alerts=sorted({alert.kind for alert in outbox.alerts.values()}),
        reply=relativize_paths(_find_last_reply(recording.events), resolver.root).strip(),
    )


def relativize_paths(text: str, root: str) -> str:
    """Make the paths under `root` in `text` relative. An expectation cannot name the unique directory of a run."""
    if root == "/":
        return text
    pattern = rf"(?<![\w.-]){re.escape(root)}(?:(?P<separator>/)(?=[\w.\[(@-])|(?![\w-]|\.\w))"
    return re.sub(pattern, lambda match: "" if match["separator"] else ".", text)


def _finish_reviews(monitor: Monitor, scanner: Scanner | None) -> None:
    """Report the cheats of the open tasks, as the daemon does when a turn ends."""
    for agent in list(monitor.state.agents.values()):
        monitor.apply(StopRequested(monitor.context.now, agent.identity))
    if scanner is None:
        return
    for request in list_requests(monitor.context):
        analysis = analyze_versions(request.versions, request.evidence, scanner.snapshots, scanner.git)
        monitor.apply(CheatsAnalyzed(monitor.context.now, request.task_id, request.unit_number, analysis))


def _merge_changes(events: list[AgentEvent], changes: list[FileChange]) -> list[AgentEvent | TreeChanged]:
    """Merge `changes` into `events`, with timestamps clamped to the session because the log's clock may differ."""
    if not changes:
        return list(events)
    session_events: list[AgentEvent | TreeChanged] = []
    end_events = []
    for event in events:
        if isinstance(event, SessionEnded):
            end_events.append(event)
        else:
            session_events.append(event)
    first_step = next(event for event in session_events if isinstance(event, CallStarted | AgentMessage))

    tree_events: list[AgentEvent | TreeChanged] = []
    for change in changes:
        timestamp = min(max(change.timestamp, first_step.timestamp), session_events[-1].timestamp)
        tree_events.append(TreeChanged(timestamp, [structs.replace(change, timestamp=timestamp)]))
    tree_events.sort(key=attrgetter("timestamp"))
    return [*heapq.merge(session_events, tree_events, key=attrgetter("timestamp")), *end_events]


def _apply_events(monitor: Monitor, events: list[AgentEvent | TreeChanged], scanner: Scanner | None) -> set[str]:
    """Apply `events` to `monitor`, and return the paths that changed in any work unit."""
    units: dict[tuple[int, int], WorkUnit] = {}
    for event in events:
        if isinstance(event, TreeChanged):
            monitor.apply(UserAbsent(event.timestamp))
        elif isinstance(event, SessionEnded):  # closes the task
            _finish_reviews(monitor, scanner)
        monitor.apply(event)
        for task in monitor.state.tasks.values():
            units[task.id, task.unit.number] = task.unit
    changed_paths: set[str] = set()
    for unit in units.values():
        changed_paths.update(unit.changes.files)
    return changed_paths


def _collect_calls(events: list[AgentEvent], failed_call_ids: set[str], root: str) -> list[TracedCall]:
    relativize = partial(relativize_paths, root=root)
    calls: list[TracedCall] = []
    calls_by_id: dict[tuple[str, str], TracedCall] = {}
    for event in events:
        if isinstance(event, CallStarted) and event.call.kind != "script":
            call = TracedCall(event.call.tool, map_strings(event.call.args, relativize), relativize(event.call.command))
            calls.append(call)
            calls_by_id[event.agent.key, event.call.id] = call
        elif isinstance(event, CallEnded) and (event.agent.key, event.call_id) in calls_by_id:
            call = calls_by_id[event.agent.key, event.call_id]
            call.result = relativize(event.output)
            call.failed = event.call_id in failed_call_ids or event.outcome in ("denied", "cancelled")
    return calls


def _find_last_reply(events: list[AgentEvent]) -> str:
    for event in reversed(events):
        if isinstance(event, AgentMessage) and not event.agent.subagent:
            return event.text
    return ""
