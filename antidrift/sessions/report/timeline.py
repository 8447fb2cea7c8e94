"""Sorts the timeline entries and alerts of a task into rows, and groups them so that long tasks stay readable."""

from collections import Counter
from itertools import batched, groupby
from math import ceil
from typing import NamedTuple

from antidrift.outputs.summaries import is_warning
from antidrift.store.documents import AlertDocument, TaskDocument, TimelineDocument

_MAX_OVERVIEW_CELLS = 100
_MIN_COLLAPSED_ROWS = 4
# The categories of rows, most severe first. They are also CSS classes.
_CATEGORIES_BY_SEVERITY = ("warning", "failed", "denied", "prompt", "notice", "checkpoint", "ok", "info")


class Row(NamedTuple):
    category: str
    document: TimelineDocument | AlertDocument
    sort_key: str  # a timestamp
    number: int = 0  # the position in the task's timeline, which is part of the row's HTML id

    @property
    def is_alert(self) -> bool:
        return self.category in ("warning", "notice", "checkpoint")


class RowGroup(NamedTuple):
    rows: list[Row]
    is_collapsed: bool


class Section(NamedTuple):
    """A prompt and the rows up to the next prompt. The first section of a task may have no prompt."""

    rows: list[Row]

    @property
    def counts(self) -> Counter[str]:
        return _count_categories(self.rows)

    @property
    def groups(self) -> list[RowGroup]:
        """The rows, grouped so that each long run of successful calls and unanswered checkpoints is collapsed."""
        groups = []
        for is_collapsible, group_rows in groupby(self.rows, _is_collapsible):
            rows = list(group_rows)
            groups.append(RowGroup(rows, is_collapsed=is_collapsible and len(rows) >= _MIN_COLLAPSED_ROWS))
        return groups


class TaskTimeline(NamedTuple):
    task: TaskDocument
    log_name: str  # empty for a stored task
    rows: list[Row]

    @property
    def counts(self) -> Counter[str]:
        return _count_categories(self.rows)

    @property
    def alert_rows(self) -> list[Row]:
        """The alerts other than checkpoints."""
        return [row for row in self.rows if row.category in ("warning", "notice")]

    @property
    def sections(self) -> list[Section]:
        sections: list[Section] = []
        for row in self.rows:
            if row.category == "prompt" or not sections:
                sections.append(Section([]))
            sections[-1].rows.append(row)
        return sections

    @property
    def overview_rows(self) -> list[Row]:
        """The most severe row of each cell of the overview bar, which divides the rows into equal ranges."""
        rows_per_cell = max(ceil(len(self.rows) / _MAX_OVERVIEW_CELLS), 1)
        return [min(cell, key=_get_severity_rank) for cell in batched(self.rows, rows_per_cell, strict=False)]


def build_task_timeline(
    task: TaskDocument, entries: list[TimelineDocument], alerts: list[AlertDocument], log_name: str = ""
) -> TaskTimeline:
    """Merge `entries` with those of `alerts` that belong to `task`, in chronological order."""
    rows = [_build_entry_row(entry) for entry in entries]
    for alert in alerts:
        if alert["task"] == task["id"]:
            rows.append(_build_alert_row(alert))
    rows.sort(key=lambda row: row.sort_key)
    return TaskTimeline(task, log_name, [row._replace(number=number) for number, row in enumerate(rows)])


def _build_entry_row(entry: TimelineDocument) -> Row:
    if entry["outcome"]:
        # A call is sorted by its end time, and the sort is stable, so it precedes the alert that it caused.
        return Row(entry["outcome"], entry, sort_key=entry["until"])
    if entry["kind"] == "prompt":
        return Row("prompt", entry, sort_key=entry["at"])
    return Row("info", entry, sort_key=entry["at"])


def _build_alert_row(alert: AlertDocument) -> Row:
    if is_warning(alert):
        category = "warning"
    elif alert["kind"] == "checkpoint":
        category = "checkpoint"
    else:
        category = "notice"
    return Row(category, alert, sort_key=alert["at"])


def _is_collapsible(row: Row) -> bool:
    return row.category in ("ok", "checkpoint") and not row.document.get("answer")


def _get_severity_rank(row: Row) -> int:
    return _CATEGORIES_BY_SEVERITY.index(row.category)


def _count_categories(rows: list[Row]) -> Counter[str]:
    """Return the number of rows in each category, and the number of calls under the key "calls"."""
    counts = Counter(row.category for row in rows)
    counts["calls"] = counts["ok"] + counts["failed"] + counts["denied"]
    return counts
