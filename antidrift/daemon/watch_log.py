"""Logs one line for each change of a task or an alert. `watch` prints these lines, and daemon.log stores them."""

import logging
import math
from operator import attrgetter
from typing import NamedTuple

from antidrift.monitor import plans
from antidrift.monitor.context import Outbox
from antidrift.monitor.state import Alert, State, Task
from antidrift.util.text import format_count, format_line

_LOG_LEVELS = {"notice": logging.INFO, "warning": logging.WARNING, "escalated": logging.ERROR}
_MAX_TASK_LINE_LENGTH = 71  # 80 columns with the time


class _Line(NamedTuple):
    timestamp: float
    text: str
    level: int = logging.INFO


class WatchLog:
    def __init__(self, state: State) -> None:
        self._open_task_ids = set(state.tasks)

    def log_changes(self, state: State, outbox: Outbox, new_alerts: list[Alert]) -> None:
        lines = []
        opening_times = {}
        for task in [*outbox.closed_tasks, *state.tasks.values()]:
            if task.id not in self._open_task_ids:
                opening_times[task.id] = task.opened_at
                lines += _describe_opened_task(task)
        for entry in outbox.timeline:
            is_opening_prompt = entry.kind == "prompt" and entry.started_at == opening_times.get(entry.task_id)
            if not entry.outcome and not is_opening_prompt:  # calls are too frequent to log
                lines.append(_build_task_line(entry.started_at, entry.task_id, entry.kind, entry.label))
        lines += [_describe_alert(alert) for alert in new_alerts if alert.kind != "checkpoint"]
        lines += map(_describe_closed_task, outbox.closed_tasks)
        for line in sorted(lines, key=attrgetter("timestamp")):
            logging.log(line.level, "%s", line.text)
        self._open_task_ids = set(state.tasks)


def _describe_opened_task(task: Task) -> list[_Line]:
    lines = [_build_task_line(task.opened_at, task.id, "opened", task.intent.partition("\n")[0])]
    if task.is_declared:
        plan = task.unit.plan
        lines.append(_build_task_line(task.opened_at, task.id, "plan", f"{plan.tier}: {plans.describe_plan(plan)}"))
    return lines


def _describe_closed_task(task: Task) -> _Line:
    counts = [
        format_count(task.usage.step_count, "step"),
        f"{format_count(len(task.unit.changes.paths), 'file')} touched",
    ]
    if task.mistakes:
        counts.append(f"{format_count(len(task.mistakes), 'warning')} unresolved")
    return _build_task_line(task.closed_at or 0, task.id, "closed", ", ".join(counts))


def _describe_alert(alert: Alert) -> _Line:
    if not alert.is_open:
        return _Line(math.inf, f"#{alert.id} {alert.kind} {alert.status.state}")
    text = f"#{alert.id} {alert.kind} {alert.level}: {format_line(alert.detection.summary)}"
    return _Line(alert.timestamp, text, _LOG_LEVELS[alert.level])


def _build_task_line(timestamp: float, task_id: int, kind: str, text: str) -> _Line:
    return _Line(timestamp, format_line(f"Task {task_id} {kind}: {text}".removesuffix(": "), _MAX_TASK_LINE_LENGTH))
