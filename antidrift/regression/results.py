"""The results of a run and of a comparison. The encoded field names are the keys of the JSON report."""

import json
from typing import Any, Literal, get_args

import msgspec
from msgspec import Struct, field

from antidrift.regression.expectations import Mismatch
from antidrift.util.text import format_line

CaseOutcome = Literal["pass", "fail", "error"]

_MAX_VALUE_CHARS = 500


class CaseResult(Struct, kw_only=True):
    """The result of one case. `actual` is the agent's trace, with secrets masked and long strings truncated."""

    name: str
    result: CaseOutcome
    seconds: float
    mismatches: list[Mismatch] = []
    error: str = ""
    actual: dict[str, Any] | None = None
    logs: list[str] = []  # the log files that still exist after the run

    @property
    def passed(self) -> bool:
        return self.result == "pass"

    def explanation(self) -> list[str]:
        """Return lines of text with the error, or with the expected and actual value of each mismatch."""
        lines = []
        if self.error:
            lines.append(self.error)
        for mismatch in self.mismatches:
            lines.append(format_line(mismatch.key))
            lines.append(f"  expected: {_format_value(mismatch.expected)}")
            lines.append(f"  actual:   {_format_value(mismatch.actual)}")
        return lines


class Report(Struct, kw_only=True):
    """The results of one run of the cases. `version` is None for a run on the current work tree."""

    version: str | None
    model: str
    timestamp: str = field(name="at")
    cases: list[CaseResult]

    @property
    def passed(self) -> bool:
        return bool(self.cases) and all(case.passed for case in self.cases)

    @property
    def score(self) -> str:
        return f"{self.count_cases('pass')}/{len(self.cases)}"

    @property
    def summary(self) -> str:
        return f"GATE: {'PASS' if self.passed else 'FAIL'} ({self.score})"

    def count_cases(self, outcome: CaseOutcome) -> int:
        return sum(case.result == outcome for case in self.cases)

    def get_case_names(self, *outcomes: CaseOutcome) -> set[str]:
        return {case.name for case in self.cases if case.result in outcomes}

    def to_document(self) -> dict[str, Any]:
        counts = {outcome: self.count_cases(outcome) for outcome in get_args(CaseOutcome)}
        return {"passed": self.passed, "counts": counts, **msgspec.to_builtins(self)}


class Comparison(Struct):
    """The results of the same cases on two versions."""

    old: Report
    new: Report

    @property
    def broken(self) -> list[str]:
        return sorted(self.old.get_case_names("pass") - self.new.get_case_names("pass"))

    @property
    def fixed(self) -> list[str]:
        return sorted(self.new.get_case_names("pass") - self.old.get_case_names("pass"))

    @property
    def undecided(self) -> list[str]:
        """The cases that could not run on the old version and do not pass on the new one.

        They might have passed on the old version. If they were ignored, an agent that cannot start would get a GO.
        """
        return sorted(self.old.get_case_names("error") - self.new.get_case_names("pass"))

    @property
    def is_go(self) -> bool:
        return not self.broken and not self.undecided

    @property
    def verdict(self) -> Literal["GO", "NO-GO"]:
        return "GO" if self.is_go else "NO-GO"

    @property
    def findings(self) -> dict[str, list[str]]:
        return {"broken": self.broken, "undecided": self.undecided, "fixed": self.fixed}

    @property
    def summary(self) -> str:
        summary = f"{self.verdict} ({self.old.version} {self.old.score}, {self.new.version} {self.new.score})"
        for category, case_names in self.findings.items():
            if case_names:
                summary += f"; {category}: {', '.join(case_names)}"
        return summary

    def to_document(self) -> dict[str, Any]:
        return {"verdict": self.verdict, **self.findings, "old": self.old.to_document(), "new": self.new.to_document()}


def _format_value(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    if len(text) > _MAX_VALUE_CHARS:
        return text[: _MAX_VALUE_CHARS - 1] + "…"
    return text
