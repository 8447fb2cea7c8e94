"""The regression gate, which tests a change to an agent's instructions against cases. See docs/regression.md."""

from antidrift.regression.agents import Trial
from antidrift.regression.cases import Case, Expect, ExpectedCall
from antidrift.regression.expectations import Mismatch
from antidrift.regression.gate import Gate, Recorded
from antidrift.regression.promotion import NotApproved, Switch
from antidrift.regression.results import CaseResult, Comparison, Report
from antidrift.regression.runner import Progress
from antidrift.regression.versions import Version

__all__ = [
    "Case",
    "CaseResult",
    "Comparison",
    "Expect",
    "ExpectedCall",
    "Gate",
    "Mismatch",
    "NotApproved",
    "Progress",
    "Recorded",
    "Report",
    "Switch",
    "Trial",
    "Version",
]
