"""The registry of built-in gate checks and sets.

To add a check, write a module in `antidrift.gates.checks` and add one line to `BUILT_IN_CHECKS`. The registry is in
this package, and names each check by its import path, because the config validates check names without loading the
gates.
"""

from typing import Literal, NamedTuple, get_args

Phase = Literal["pre-execute", "post-execute", "pre-commit", "post-deploy"]


class CheckEntry(NamedTuple):
    target: str  # "module:attribute", relative to `antidrift.gates.checks`
    phases: tuple[Phase, ...] = ()  # empty for a check that runs only by name or in a set


# A phase runs its checks in this order.
BUILT_IN_CHECKS = {
    "task": CheckEntry("readiness:check_task", ("pre-execute",)),
    "plan": CheckEntry("readiness:check_plan", ("pre-execute",)),
    "approval": CheckEntry("readiness:check_approval", ("pre-execute",)),
    "permissions": CheckEntry("permissions:check_permissions", ("pre-execute",)),
    "conflicts": CheckEntry("conflicts:check_conflicts", ("pre-execute",)),
    "board": CheckEntry("task_file:check_task_file", ("pre-execute",)),
    "resources": CheckEntry("required_resources:check_resources", ("pre-execute",)),
    "budget": CheckEntry("spending:check_budget", ("pre-execute",)),
    "env-files": CheckEntry("env_files:check_env_files", ("pre-commit",)),
    "planned-files": CheckEntry("plan_coverage:check_planned_files", ("post-execute",)),
    "unplanned-files": CheckEntry("plan_coverage:check_unplanned_files", ("post-execute",)),
    "syntax": CheckEntry("syntax_errors:check_syntax", ("post-execute",)),
    "secrets": CheckEntry("added_secrets:check_secrets", ("post-execute", "pre-commit")),
    "dangerous-calls": CheckEntry("unsafe_calls:check_dangerous_calls", ("post-execute",)),
    "cheats": CheckEntry("cheated_checks:check_cheats", ("post-execute", "pre-commit")),
    "intent": CheckEntry("intent_match:check_intent", ("post-execute",)),
    # The commands come last in their phase, so that a slow one cannot use up the time of the quick checks.
    "build": CheckEntry("commands:check_build", ("post-execute",)),
    "lint": CheckEntry("commands:check_lint", ("post-execute",)),
    "types": CheckEntry("commands:check_types", ("post-execute",)),
    "test": CheckEntry("commands:check_tests", ("post-execute",)),
    "commit-message": CheckEntry("commit_message:check_commit_message", ("pre-commit",)),
    "review": CheckEntry("review:check_review", ("pre-commit",)),
    "session-log": CheckEntry("session_log:check_session_log", ("pre-commit",)),
    "urls": CheckEntry("endpoints:check_urls", ("post-deploy",)),
    "console": CheckEntry("pages:check_console", ("post-deploy",)),
    "webhooks": CheckEntry("endpoints:check_webhooks", ("post-deploy",)),
    "overflow": CheckEntry("pages:check_overflow", ("post-deploy",)),
    "length": CheckEntry("text_length:check_length"),
    "format": CheckEntry("text_format:check_format"),
    "json": CheckEntry("text_format:check_json"),
    "schema": CheckEntry("json_schema:check_schema"),
    "confidence": CheckEntry("confidence_threshold:check_confidence"),
}

SETS: dict[str, tuple[str, ...]] = {
    "python-code": ("syntax", "dangerous-calls", "secrets", "lint", "types"),
    "python-with-tests": ("syntax", "dangerous-calls", "secrets", "lint", "types", "test"),
    "json-output": ("length", "json", "schema"),
    "budget-protected": ("budget", "resources"),
}

PHASES: tuple[str, ...] = get_args(Phase)


def list_phase_checks(phase: str) -> list[str]:
    """Return the names of the built-in checks of `phase`, in the order in which they run."""
    return [name for name, entry in BUILT_IN_CHECKS.items() if phase in entry.phases]
