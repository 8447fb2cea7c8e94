"""The `build`, `lint`, `types`, `test` and custom command checks. A configured command replaces the detected ones."""

from typing import TYPE_CHECKING

from antidrift.analysis.file_kinds import can_affect_checks
from antidrift.config.check_trust import read_accepted_checks
from antidrift.events import CheckOutcome, CheckStatus
from antidrift.gates.check import Check, FunctionCheck
from antidrift.gates.command_runs import CommandSpec
from antidrift.gates.command_verdicts import Verdict, evaluate_command
from antidrift.gates.context import Context
from antidrift.gates.model import Finding, Outcome, SkipCheck
from antidrift.util.masking import format_excerpt, mask_secrets
from antidrift.util.text import escape_unprintable
from antidrift.workspace.files import list_project_paths

if TYPE_CHECKING:
    from antidrift.gates.discovery import DetectedCheck

# A check with several commands has the outcome of the first status here that one of them has.
_OUTCOMES: dict[CheckStatus, Outcome] = {
    "failed": "fail",
    "inconclusive": "warn",
    "preexisting": "warn",
    "not_started": "skipped",
    "passed": "pass",
}


def command(name: str, line: str, timeout: float | None = None, *, takes_text: bool = True) -> Check:
    """Return a check that passes if the shell command `line` exits with 0.

    The command receives the subject's text on stdin, and the changed paths in the file $ANTIDRIFT_FILES.
    """

    def run_check(context: Context) -> Finding:
        if context.subject.text is not None and not takes_text:
            raise SkipCheck("it checks the work tree, not a text")
        if context.is_end_of_turn and not context.changed:
            raise SkipCheck("no file was changed")
        verdict = evaluate_command(context, CommandSpec(line, timeout))
        _record_outcome(context, name, name, line, verdict)
        return _build_finding([verdict])

    return FunctionCheck(name, run_check)


def _define_project_command(kind: str) -> Check:
    """Return the check that runs the setting `commands.<kind>` or, without it, the accepted checks of that kind."""

    def run_check(context: Context) -> Finding:
        command_line = getattr(context.settings.commands, kind)
        if not command_line:
            return _run_detected_checks(context, kind)
        context.require_trust()
        return command(kind, command_line, takes_text=False)(context)

    return FunctionCheck(kind, run_check)


check_build = _define_project_command("build")
check_lint = _define_project_command("lint")
check_types = _define_project_command("types")
check_tests = _define_project_command("test")


def _run_detected_checks(context: Context, kind: str) -> Finding:
    accepted_checks = {}
    if context.subject.root and context.subject.text is None:
        accepted_checks = read_accepted_checks(context.workspace)
    if not accepted_checks:
        raise SkipCheck(f"no {kind} command is configured or accepted")

    verdicts = []
    for check in context.compute_once(_list_affected_checks):
        if check.kind != kind:
            continue
        if check.fingerprint in accepted_checks:
            verdict = evaluate_command(context, CommandSpec(check.command, package=check.directory, is_detected=True))
        elif check.name in accepted_checks.values():
            reason = "has changed, and is not run until you run `antidrift checks accept`"
            verdict = Verdict("not_started", f"`{format_excerpt(check.command)}` {reason}")
        else:
            continue
        _record_outcome(context, kind, check.name, check.command, verdict)
        verdicts.append(verdict)
    if not verdicts:
        raise SkipCheck(f"no accepted {kind} command covers the changed files")
    return _build_finding(verdicts)


def _list_affected_checks(context: Context) -> list[DetectedCheck]:
    changed_paths = [diff.path for diff in context.changed if can_affect_checks(diff.path)]
    if not changed_paths and not context.subject.by_hand:
        return []
    # Discovery is a slow import, which a turn with nothing to check does not need.
    from antidrift.gates.discovery import ProjectFiles, discover_checks, select_affected_checks

    checks = discover_checks(ProjectFiles(context.workspace.root, list_project_paths(context.workspace)))
    if not changed_paths:
        return checks
    return select_affected_checks(checks, changed_paths)


def _record_outcome(context: Context, kind: str, name: str, command_line: str, verdict: Verdict) -> None:
    if kind in context.settings.advisory:
        return
    lines = escape_unprintable(verdict.failing_lines).splitlines()
    outcome = CheckOutcome(name, kind, mask_secrets(command_line), verdict.status, verdict.headline, lines)
    context.progress.outcomes.append(outcome)


def _build_finding(verdicts: list[Verdict]) -> Finding:
    status = min((verdict.status for verdict in verdicts), key=list(_OUTCOMES).index)
    paragraphs = []
    for verdict in verdicts:
        if verdict.status != status:
            continue
        if verdict.failing_lines:
            paragraphs.append(f"{verdict.headline}:\n{verdict.failing_lines}")
        elif status == "passed":
            paragraphs.append(verdict.headline)
        else:
            paragraphs.append(f"{verdict.headline}.")
    return Finding(_OUTCOMES[status], "\n".join(paragraphs))
