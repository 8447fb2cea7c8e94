"""Checks between the phases of a task. A heavy library is imported only when a check that needs it runs."""

from antidrift.gates import checks
from antidrift.gates.check import Check
from antidrift.gates.commit_prediction import commit_subject, pushes
from antidrift.gates.context import Context
from antidrift.gates.model import Finding, Report, Subject
from antidrift.gates.runner import run, run_phase, run_set

__all__ = [
    "Check",
    "Context",
    "Finding",
    "Report",
    "Subject",
    "checks",
    "commit_subject",
    "pushes",
    "run",
    "run_phase",
    "run_set",
]
