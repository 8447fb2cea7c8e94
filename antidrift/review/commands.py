"""Chooses the one shell command that acts on a finding. Each works from the current directory."""

import os
import shlex
from pathlib import Path

from antidrift.review.model import ReviewedPrompt, qualify_id
from antidrift.store.documents import AlertDocument
from antidrift.workspace.registry import WatchedWorktree

_MAX_NAMED_PATHS = 3
_KINDS_FOR_THE_AGENT = ("check_failed", "unverified_claim", "error_cascade", "loop", "escalation", "time_overrun")


def choose_alert_command(worktree: WatchedWorktree, alert: AlertDocument, prompt: ReviewedPrompt | None) -> str:
    if command := _choose_recovery_command(worktree, alert, prompt):
        return command
    if prompt is None:
        return "antidrift alerts --global" if worktree.name else "antidrift alerts"
    changed_paths = [path for path in alert["files"] if path in prompt.document["diffstat"]]
    if changed_paths and alert["kind"] not in _KINDS_FOR_THE_AGENT:
        return format_diff_command(prompt, changed_paths)
    return format_follow_up_command(prompt)


def format_diff_command(prompt: ReviewedPrompt, paths: list[str]) -> str:
    command = f"antidrift review {prompt.id} --diff"
    if _can_name_paths(paths) and len(paths) < len(prompt.document["diffstat"]):
        return f"{command} {shlex.join(paths)}"
    return command


def format_follow_up_command(prompt: ReviewedPrompt) -> str:
    return format_resume_command(prompt) or f"antidrift review {prompt.id}"


def format_resume_command(prompt: ReviewedPrompt) -> str:
    """Return "" if the session cannot be resumed."""
    command = prompt.document["resume"]
    if not command or prompt.worktree.workspace is None:
        return ""
    directory = prompt.document["directory"] or str(prompt.worktree.root)
    if directory == os.getcwd():
        return command
    return f"cd {format_shell_path(Path(directory))} && {command}"


def format_shell_path(path: Path) -> str:
    """Return `path` as a shell word, which starts with `~` if it is under the home directory."""
    home_prefix = os.path.expanduser("~") + "/"
    text = str(path)
    if text.startswith(home_prefix):
        return f"~/{shlex.quote(text.removeprefix(home_prefix))}"
    return shlex.quote(text)


def _choose_recovery_command(worktree: WatchedWorktree, alert: AlertDocument, prompt: ReviewedPrompt | None) -> str:
    advice = alert.get("user_advice", "`antidrift restore")
    if (alert.get("lost") or "backup" in alert) and "`antidrift restore" in advice:
        return f"antidrift restore {qualify_id(worktree, alert['id'])}"
    if worktree.workspace is None:
        return ""
    if alert["kind"] == "blind":
        return _format_worktree_command(worktree, "antidrift", "doctor")
    if alert["kind"] == "unrequested_action":
        return _format_worktree_command(worktree, "git", "log --graph --oneline -10")
    if alert["state"] != "open" or prompt is None:  # the daemon retains an alert's baselines only while it is open
        return ""
    revert_arguments = f"task revert --task {alert['task']}"
    if f"`antidrift {revert_arguments}`" in advice:
        return _format_worktree_command(worktree, "antidrift", revert_arguments)
    paths = alert["files"]
    is_revertible = _can_name_paths(paths) and prompt.document["diffstat"].keys() >= set(paths)
    if alert["kind"] == "constraint_violation" and is_revertible:
        return _format_worktree_command(worktree, "antidrift", f"{revert_arguments} {shlex.join(paths)}")
    return ""


def _format_worktree_command(worktree: WatchedWorktree, program: str, arguments: str) -> str:
    if str(worktree.root) == os.getcwd():
        return f"{program} {arguments}"
    return f"{program} -C {format_shell_path(worktree.root)} {arguments}"


def _can_name_paths(paths: list[str]) -> bool:
    return 0 < len(paths) <= _MAX_NAMED_PATHS and all(path.isprintable() and path[0] != "-" for path in paths)
