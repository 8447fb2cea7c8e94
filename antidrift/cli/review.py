"""`antidrift review`."""

import os
import re
from typing import NamedTuple

import click

from antidrift.cli.common import find_current_workspace, json_option, print_json, print_text
from antidrift.cli.durations import DURATION
from antidrift.cli.review_details import print_details
from antidrift.cli.review_page import print_page
from antidrift.cli.worktrees import NO_WORKTREE_MESSAGE, find_worktree, global_option
from antidrift.errors import AntidriftError
from antidrift.review import loading
from antidrift.review.json_document import build_review_document
from antidrift.review.model import Review
from antidrift.util.globs import is_within
from antidrift.workspace import Workspace, registry
from antidrift.workspace.registry import WatchedWorktree

_ID_PATTERN = re.compile(r"#?(?:([\w.-]+):)?([0-9]{1,18})(?:\.([0-9]{1,18}))?")


class _PromptId(NamedTuple):
    text: str
    worktree_name: str
    task_id: int
    number: int | None  # None selects all prompts of the task


def _parse_prompt_id(text: str) -> _PromptId:
    match = _ID_PATTERN.fullmatch(text)
    if match is None:
        raise ValueError(f"{text!r} is not the id of a task or a prompt, such as 4, 4.2 or shop:4.2")
    return _PromptId(text, match[1] or "", int(match[2]), int(match[3]) if match[3] else None)


@click.command("review")
@click.argument("prompt_id", metavar="[ID", type=_parse_prompt_id, required=False)
@click.argument("paths", metavar="[PATH]...]", nargs=-1)
@click.option("--since", "period_seconds", type=DURATION, help="Such as 12h or 7d; by default, the last day of work.")
@click.option("--full", "shows_details", is_flag=True, help="Show the details of every prompt.")
@click.option("--diff", "shows_diffs", is_flag=True, help="Add the diffs, or those of each PATH (from the root).")
@click.option("--markdown", "as_markdown", is_flag=True, help="Print Markdown for a pull request.")
@global_option
@json_option
def review_prompts(
    prompt_id: _PromptId | None,
    paths: tuple[str, ...],
    period_seconds: float | None,
    shows_details: bool,
    shows_diffs: bool,
    as_markdown: bool,
    is_global: bool,
    as_json: bool,
) -> None:
    """Show what each prompt led to, and what needs attention."""
    if as_json and as_markdown:
        raise click.UsageError("--json cannot be combined with --markdown")
    if prompt_id and period_seconds:
        raise click.UsageError("ID cannot be combined with --since")

    is_current = True
    if prompt_id:
        review = _load_prompt(prompt_id)
    elif is_global:
        worktrees = registry.list_watched_worktrees()
        if not worktrees and not as_json:
            print_text(NO_WORKTREE_MESSAGE)
            return
        review = loading.load_period(worktrees, period_seconds)
    else:
        workspace = find_current_workspace()
        is_current = _flush_daemon_state(workspace)
        worktrees = [loading.describe_current_worktree(workspace)]
        if not as_markdown:  # another worktree's work is not part of this pull request
            worktrees += [other for other in registry.list_repository_worktrees(workspace) if other.workspace is None]
        review = loading.load_period(worktrees, period_seconds)

    diff_paths = _resolve_paths(review, paths) if shows_diffs or paths else None
    if as_json:
        print_json(build_review_document(review, diff_paths))
    elif as_markdown:
        from antidrift.review.markdown import render_markdown

        print_text(render_markdown(review, diff_paths))
    elif review.prompts and (prompt_id or shows_details or shows_diffs):
        print_details(review, diff_paths)
    else:
        print_page(review)
    if not is_current and not as_json:
        print_text("No daemon answers, so this may be out of date.", "yellow", err=as_markdown)


def _flush_daemon_state(workspace: Workspace) -> bool:
    from antidrift.daemon.client import try_flush_daemon_state  # a slow import, which `--global` does not need

    return try_flush_daemon_state(workspace, prompt_details=True)


def _load_prompt(prompt_id: _PromptId) -> Review:
    worktree = _find_worktree(prompt_id.worktree_name)
    if worktree.workspace:
        _flush_daemon_state(worktree.workspace)
    prompts = loading.load_tasks(worktree, [prompt_id.task_id])
    prompts = [prompt for prompt in prompts if prompt_id.number in (None, prompt.document["number"])]
    if not prompts:
        raise AntidriftError(f"no prompt has the id {prompt_id.text}; `antidrift task list` lists the tasks")
    return Review("", prompts, [])


def _find_worktree(name: str) -> WatchedWorktree:
    if name:
        return find_worktree(name)
    return loading.describe_current_worktree(find_current_workspace())


def _resolve_paths(review: Review, paths: tuple[str, ...]) -> list[str]:
    """Return `paths` normalized, or no paths if one is the root. Raise AntidriftError if one has no changed file."""
    normalized_paths = list(map(os.path.normpath, paths))
    if "." in normalized_paths:
        return []
    changed_paths: set[str] = set()
    for prompt in review.prompts:
        changed_paths.update(prompt.document["diffstat"])
    for path in normalized_paths:
        if not any(is_within(changed_path, path) for changed_path in changed_paths):
            raise AntidriftError(f"the prompt did not change {path}; PATH is relative to the worktree's root")
    return normalized_paths
