"""Builds a review from the databases of worktrees. It contacts no daemon and runs no git command."""

from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from antidrift.errors import AntidriftError
from antidrift.review import findings
from antidrift.review.model import Finding, Review, ReviewedPrompt, WorktreeFinding
from antidrift.store.documents import AlertDocument
from antidrift.store.prompts import get_last_activity, read_prompts
from antidrift.util.text import format_count
from antidrift.workspace import Workspace
from antidrift.workspace.daemon_lock import get_running_pid
from antidrift.workspace.registry import WatchedWorktree

_DEFAULT_PERIOD = timedelta(days=1)
# An analysis of the changed files reports these, and may finish after the next prompt.
_DELAYED_KINDS = ("test_weakening", "check_suppression", "placeholder_code")


def describe_current_worktree(workspace: Workspace) -> WatchedWorktree:
    """Return the worktree of `workspace` without a name, so that its ids are not qualified."""
    return WatchedWorktree("", workspace.root, workspace.common_dir, workspace.state_directory, workspace)


def load_period(worktrees: list[WatchedWorktree], period_seconds: float | None) -> Review:
    """Review the last `period_seconds`. None means the last day or, if that has no prompt, the last day of work."""
    now = datetime.now(UTC)
    if period_seconds is not None:
        return _load_since(worktrees, now - timedelta(seconds=min(period_seconds, now.timestamp())))
    review = _load_since(worktrees, now - _DEFAULT_PERIOD)
    if review.prompts:
        return review
    last_activity = ""
    for worktree in worktrees:
        with suppress(AntidriftError):  # `_load_since` reports it
            last_activity = max(last_activity, get_last_activity(worktree.database))
    if not last_activity:
        return review
    return _load_since(worktrees, datetime.fromisoformat(last_activity) - _DEFAULT_PERIOD)


def load_tasks(worktree: WatchedWorktree, task_ids: list[int]) -> list[ReviewedPrompt]:
    return _load_worktree(worktree, "", task_ids).prompts


def _load_since(worktrees: list[WatchedWorktree], since: datetime) -> Review:
    review = Review(since.isoformat(timespec="milliseconds"), [], [])
    for worktree in worktrees:
        try:
            worktree_review = _load_worktree(worktree, review.since, None)
        except AntidriftError as error:  # one unreadable database must not hide the others
            finding = Finding("blind", "warning", str(error), _format_list_command(worktree, "status"))
            review.other_findings.append(WorktreeFinding(worktree, finding))
            continue
        review.prompts.extend(worktree_review.prompts)
        review.other_findings.extend(worktree_review.other_findings)
    review.prompts.sort(key=lambda prompt: prompt.document["at"])
    return review


def _load_worktree(worktree: WatchedWorktree, since: str, task_ids: list[int] | None) -> Review:
    stored = read_prompts(worktree.database, since, task_ids)
    review = Review(since, [ReviewedPrompt(worktree, document, [], []) for document in stored.prompts], [])
    prompts_by_task: dict[int | None, list[ReviewedPrompt]] = defaultdict(list)
    checks = []
    for prompt in review.prompts:
        prompts_by_task[prompt.document["task"]].append(prompt)
        checks += prompt.document["checks"]
        if prompt.document["state"] != "done" and not _is_running(worktree):
            prompt.document["state"] = "unknown"

    older_alert_count = 0
    for alert in stored.alerts:
        if worktree.workspace is None and alert["state"] == "open":
            alert["state"] = "resolved"
            alert["expired"] = True  # the worktree's branch may still have the cause
        if owner := _find_owner(alert, prompts_by_task[alert["task"]]):
            owner.alerts.append(alert)
        elif alert["state"] == "open" and alert["task"] is None:
            review.other_findings.append(WorktreeFinding(worktree, findings.build_alert_finding(worktree, alert, None)))
        elif alert["state"] == "open":
            older_alert_count += 1
    if older_alert_count:
        summary = f"{format_count(older_alert_count, 'alert')} from before this period"
        finding = Finding("still_open", "notice", summary, _format_list_command(worktree, "alerts"))
        review.other_findings.append(WorktreeFinding(worktree, finding))
    for prompt in review.prompts:
        prompt.findings.extend(findings.list_findings(prompt, checks))
    return review


def _find_owner(alert: AlertDocument, task_prompts: list[ReviewedPrompt]) -> ReviewedPrompt | None:
    """Return the prompt during which `alert` opened."""
    candidates = [prompt for prompt in reversed(task_prompts) if prompt.document["first_alert"] <= alert["id"]]
    if alert["kind"] in _DELAYED_KINDS:
        for prompt in candidates:
            if prompt.document["diffstat"].keys() & alert["files"]:
                return prompt
    return next(iter(candidates), None)


def _is_running(worktree: WatchedWorktree) -> bool:
    return worktree.workspace is not None and get_running_pid(worktree.workspace) is not None


def _format_list_command(worktree: WatchedWorktree, command: str) -> str:
    return f"antidrift {command} --global" if worktree.name else f"antidrift {command}"
