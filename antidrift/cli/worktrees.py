"""The options, ids and history with which a command reaches other worktrees."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click

from antidrift.cli.common import find_current_workspace, print_text
from antidrift.errors import AntidriftError, GitError
from antidrift.store import history
from antidrift.store.documents import AlertDocument, TaskDocument
from antidrift.workspace import Workspace, registry
from antidrift.workspace.registry import WatchedWorktree

if TYPE_CHECKING:
    from antidrift.daemon.global_status import WorktreeStatus

NO_WORKTREE_MESSAGE = "No worktree is watched yet. Run `antidrift init --global`, then give an agent a prompt."
STATE_COLORS = {"escalated": "red", "approval": "yellow", "warning": "yellow", "problem": "red", "waiting": "yellow"}

_ID_PATTERN = re.compile(r"#?(?:([\w.-]+):)?(-?[0-9]{1,30})")

global_option = click.option("--global", "is_global", is_flag=True, help="Cover every watched worktree.")


class QualifiedId(NamedTuple):
    """An id as the user gives it: `7` in the current worktree, or `shop:7` from anywhere."""

    worktree_name: str
    number: int

    def __str__(self) -> str:
        return f"{self.worktree_name}:{self.number}".removeprefix(":")


def parse_id(text: str) -> QualifiedId:
    """The `type` of a click parameter."""
    match = _ID_PATTERN.fullmatch(text)
    if match is None:
        raise ValueError(f"{text!r} is neither a number nor WORKTREE:NUMBER")
    return QualifiedId(match[1] or "", int(match[2]))


def find_worktree(name: str) -> WatchedWorktree:
    for worktree in registry.list_watched_worktrees():
        if worktree.name == name:
            return worktree
    raise AntidriftError(f"no worktree is named {name}; `antidrift status --global --all` lists the names")


def find_workspace(worktree_name: str) -> Workspace:
    """Return the workspace that `worktree_name` names or, if that is empty, the current one."""
    if not worktree_name:
        try:
            return find_current_workspace()
        except GitError as error:
            raise GitError(f"{error}; from here, give an id as `antidrift alerts --global` shows it") from None
    worktree = find_worktree(worktree_name)
    if worktree.workspace is None:
        raise AntidriftError(f"the worktree {worktree_name} at {worktree.root} was removed")
    return worktree.workspace


def read_histories[Document: (AlertDocument, TaskDocument)](
    worktrees: Iterable[WatchedWorktree], read_documents: Callable[[WatchedWorktree], list[Document]]
) -> list[Document]:
    """Return the documents of `worktrees` with qualified ids. An unreadable database is reported on stderr."""
    documents = []
    for worktree in worktrees:
        try:
            documents += history.qualify_ids(worktree, read_documents(worktree))
        except AntidriftError as error:
            print_text(f"antidrift: {error}", "red", err=True)
    return documents


def format_worktree_heading(status: WorktreeStatus) -> str:
    root = Path(status["root"])
    if root.is_relative_to(Path.home()):
        root = "~" / root.relative_to(Path.home())
    heading = f"{status['name']} [{status['state']}] {root}"
    if not status.get("enabled", True):
        return f"{heading} (turned off)"
    if not status["running"] and status["state"] not in ("stopped", "removed"):
        return f"{heading} (daemon stopped)"
    return heading
