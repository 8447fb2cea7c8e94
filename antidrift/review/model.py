"""The parts of a review."""

from typing import NamedTuple

from antidrift.store.documents import AlertDocument, PromptDocument
from antidrift.workspace.registry import WatchedWorktree


class Finding(NamedTuple):
    """Something that needs the user's attention."""

    kind: str
    level: str
    summary: str
    command: str  # acts on the finding, from the current directory
    alert: int | str | None = None  # the alert's id


class ReviewedPrompt(NamedTuple):
    worktree: WatchedWorktree  # the name of the current worktree is empty, except in a global review
    document: PromptDocument
    alerts: list[AlertDocument]
    findings: list[Finding]  # most severe first

    @property
    def id(self) -> str:
        return str(qualify_id(self.worktree, f"{self.document['task']}.{self.document['number']}"))

    @property
    def alerted_paths(self) -> set[str]:
        paths = set()
        for alert in self.alerts:
            paths.update(alert["files"])
        return paths

    @property
    def unplanned_paths(self) -> list[str]:
        return sorted(path for path, stat in self.document["diffstat"].items() if "reason" in stat)


class WorktreeFinding(NamedTuple):
    """A finding that belongs to no prompt."""

    worktree: WatchedWorktree
    finding: Finding


class Review(NamedTuple):
    since: str  # a timestamp; empty if the prompts were selected by id
    prompts: list[ReviewedPrompt]  # oldest first
    other_findings: list[WorktreeFinding]


def qualify_id(worktree: WatchedWorktree, local_id: int | str) -> int | str:
    if worktree.name:
        return f"{worktree.name}:{local_id}"
    return local_id
