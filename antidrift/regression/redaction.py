"""Removes the agent's replies, arguments and tool output from a result, since packaging tools can ship its report."""

import re
from typing import Any

from msgspec import structs

from antidrift.regression.expectations import Mismatch
from antidrift.regression.results import CaseResult, Comparison, Report

_OMITTED = "[omitted]"
# The actual values of these expectations are tool names, paths, alert kinds or flags.
_KEY_WITHOUT_QUOTATION = re.compile(r"(?:tools|files|alerts)\w*|calls\[\d+\]\.(?:tool|failed)")


def redact_result(result: Report | Comparison) -> Report | Comparison:
    """Return a copy of `result` that has the same keys and types, but quotes nothing."""
    if isinstance(result, Comparison):
        return Comparison(_redact_report(result.old), _redact_report(result.new))
    return _redact_report(result)


def _redact_report(report: Report) -> Report:
    return structs.replace(report, cases=[_redact_case(case) for case in report.cases])


def _redact_case(case: CaseResult) -> CaseResult:
    return structs.replace(
        case,
        mismatches=[_redact_mismatch(mismatch) for mismatch in case.mismatches],
        error=case.error and _OMITTED,
        actual=case.actual and _redact_trace(case.actual),
    )


def _redact_mismatch(mismatch: Mismatch) -> Mismatch:
    if _KEY_WITHOUT_QUOTATION.fullmatch(mismatch.key):
        return mismatch
    return structs.replace(mismatch, actual=_OMITTED)


def _redact_trace(trace: dict[str, Any]) -> dict[str, Any]:
    calls = []
    for call in trace["calls"]:
        redacted_values = {
            "args": dict.fromkeys(call["args"], _OMITTED),
            "command": call["command"] and _OMITTED,
            "result": call["result"] and _OMITTED,
        }
        calls.append(call | redacted_values)
    return trace | {"calls": calls, "reply": trace["reply"] and _OMITTED}
