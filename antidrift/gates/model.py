"""The input and the results of a gate. The field names of these Structs are public."""

from pathlib import Path
from typing import Any, Literal

from msgspec import Struct, to_builtins

from antidrift.gates.progress import Progress
from antidrift.store.documents import TaskDocument
from antidrift.tree.diffs import FileDiff

Outcome = Literal["pass", "warn", "fail", "skipped"]

_SUMMARY_LABELS: dict[Outcome, str] = {"fail": "failed", "warn": "warned", "pass": "passed", "skipped": "skipped"}


class SkipCheck(Exception):
    """Raised by a check that has no input, or whose tool is not installed."""


class Commit(Struct, frozen=True):
    """The content of a pending commit. One command line can create several commits, each with a message."""

    files: tuple[FileDiff, ...]
    messages: tuple[str, ...] = ()


class Subject(Struct, frozen=True):
    """The input of a gate: the first of `commit`, `text`, `files`, `base` and `task` that is set.

    If none is set, the gate checks the uncommitted changes.
    """

    root: Path | None = None  # the work tree; if None, results are not stored
    task: TaskDocument | None = None
    others: tuple[TaskDocument, ...] = ()  # the other open tasks
    agent: str | tuple[str, ...] = ()  # the agent's name, followed by the names of its parents
    deadline: float | None = None  # a `time.monotonic` value
    trusted: bool = False  # whether the config's commands, callables, URLs and judge may run
    by_hand: bool = False  # if True, no cached result is used and no failure counts as pre-existing
    commit: Commit | None = None
    text: str | None = None
    language: str = "python"  # of `text`, for the checks that parse it
    files: tuple[str, ...] = ()  # relative to `root`; in pre-execute, the files about to be written
    base: str | None = None  # selects every change since this revision
    intent: str = ""  # overrides the task's intent
    confidence: float | None = None
    attempt: int = 1
    tokens: int | None = None  # overrides the task's token count
    cost: float | None = None  # overrides the task's cost
    estimated_tokens: int = 0  # not spent yet
    estimated_cost: float = 0  # not spent yet
    passing_runs: frozenset[str] = frozenset()  # the keys of the commands that the agent ran on this content
    progress: Progress | None = None


class Finding(Struct, frozen=True):
    """The return value of a check. The runner decides whether a failure blocks the phase."""

    result: Outcome
    message: str = ""
    score: float | None = None
    suggestion: str = ""
    convention: bool = False  # downgrades this failure of a hard check to that of a convention check


class Result(Struct, frozen=True):
    """A Finding after the config is applied and secrets are masked."""

    name: str
    result: Outcome
    message: str
    hard: bool
    score: float | None = None
    suggestion: str = ""
    seconds: float = 0

    def __str__(self) -> str:
        return f"{self.name}: {self.message} {self.suggestion}".strip()


class Report(Struct, frozen=True):
    """The results of one run of a gate. A report is truthy if the gate passed."""

    gate: str
    results: tuple[Result, ...]
    storage_error: str = ""  # set if the results could not be stored

    def __bool__(self) -> bool:
        return self.passed

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def failures(self) -> tuple[Result, ...]:
        return self._filter_results("fail")

    @property
    def warnings(self) -> tuple[Result, ...]:
        return self._filter_results("warn")

    @property
    def summary(self) -> str:
        counts = []
        for outcome, label in _SUMMARY_LABELS.items():
            result_count = len(self._filter_results(outcome))
            if result_count:
                counts.append(f"{result_count} {label}")

        if self.failures:
            status = f"FAIL on {', '.join(failure.name for failure in self.failures)}"
        elif self._filter_results("skipped") == self.results:
            status = "SKIPPED"
        else:
            status = "PASS"
        return f"{self.gate}: {status} ({', '.join(counts) or 'no checks'})"

    def document(self) -> dict[str, Any]:
        """Return the report as `antidrift gate --json` prints it."""
        return {
            "gate": self.gate,
            "passed": self.passed,
            "summary": self.summary,
            "checks": to_builtins(list(self.results)),
            "problem": self.storage_error or None,
        }

    def _filter_results(self, outcome: Outcome) -> tuple[Result, ...]:
        return tuple(result for result in self.results if result.result == outcome)
