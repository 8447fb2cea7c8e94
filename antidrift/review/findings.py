"""Decides what needs the user's attention: the alerts whose cause remains, and the checks that were left failing."""

from antidrift.review import commands
from antidrift.review.model import Finding, ReviewedPrompt, qualify_id
from antidrift.store.documents import AlertDocument, PromptCheckDocument
from antidrift.workspace.registry import WatchedWorktree

_LEVELS_BY_PRIORITY = ("escalated", "warning", "notice")
# Within a level, these come first, in this order.
_KINDS_BY_PRIORITY = (
    "work_lost",
    "check_failed",
    "constraint_violation",
    "unrequested_action",
    "test_weakening",
    "check_suppression",
    "unverified_claim",
    "placeholder_code",
    "scope_creep",
)
_KINDS_THAT_QUOTE_A_FAILURE = ("check_failed", "unverified_claim", "error_cascade")


def list_findings(prompt: ReviewedPrompt, worktree_checks: list[PromptCheckDocument]) -> list[Finding]:
    """Return the findings of `prompt`, most severe first. `worktree_checks` are those of all reviewed prompts."""
    findings = []
    has_reported_failure = False
    for alert in prompt.alerts:
        is_unresolved = alert["state"] == "open" or alert.get("expired", False)
        if is_unresolved:
            findings.append(build_alert_finding(prompt.worktree, alert, prompt))
        if alert["kind"] in _KINDS_THAT_QUOTE_A_FAILURE and alert["level"] != "notice":
            has_reported_failure |= is_unresolved or alert["state"] == "acknowledged"
    document = prompt.document
    # Without a change, a failure is only what the user asked to see. During a turn, it is not yet a result.
    if document["file_count"] and document["state"] != "working" and not has_reported_failure:
        for check in document["checks"]:
            if check["result"] == "failed" and not (check["outdated"] or is_superseded(check, worktree_checks)):
                summary = f"`{check['command']}`: {check['message'] or 'failed'}"
                findings.append(Finding("check_failed", "warning", summary, commands.format_follow_up_command(prompt)))
    return sorted(findings, key=get_rank)


def build_alert_finding(worktree: WatchedWorktree, alert: AlertDocument, prompt: ReviewedPrompt | None) -> Finding:
    command = commands.choose_alert_command(worktree, alert, prompt)
    return Finding(alert["kind"], alert["level"], alert["summary"], command, qualify_id(worktree, alert["id"]))


def get_rank(finding: Finding) -> tuple[int, int]:
    return _LEVELS_BY_PRIORITY.index(finding.level), [*_KINDS_BY_PRIORITY, finding.kind].index(finding.kind)


def is_superseded(check: PromptCheckDocument, other_checks: list[PromptCheckDocument]) -> bool:
    """Return whether a later one of `other_checks` shows that the failure of `check` is fixed, or is not new."""
    for other in other_checks:
        is_later = other["at"] > check["at"] and other["kind"] == check["kind"]
        if is_later and other["result"] in ("passed", "preexisting") and _covers_check(other, check):
            return True
    return False


def _covers_check(check: PromptCheckDocument, earlier: PromptCheckDocument) -> bool:
    # A project has several linters, but its tests are the same whichever command runs them.
    if check["key"] != earlier["key"] and check["kind"] != "test" and check["runner"] == "agent":
        return False
    if check["runner"] == earlier["runner"] == "antidrift":
        return check["key"] == earlier["key"]
    if not check["targets"]:
        return True
    prefixes = tuple(check["targets"])
    return bool(earlier["targets"]) and all(target.startswith(prefixes) for target in earlier["targets"])
