"""Predicts, before a command line runs, what it would commit and whether it pushes."""

from pathlib import Path

from msgspec.structs import replace

from antidrift import shell
from antidrift.gates.commit_simulator import CommitSimulator
from antidrift.gates.invocations import exclude_other_repositories, iter_invocations
from antidrift.gates.model import Commit, Subject
from antidrift.shell.git import is_commit, is_push
from antidrift.tree.diffs import FileDiff
from antidrift.tree.temporary_index import TemporaryIndex
from antidrift.workspace import Workspace


def pushes(line: str) -> bool:
    """Return whether `line` runs a `git push` that is not a dry run. Quoted text and heredocs are not commands."""
    return any(map(is_push, shell.parse_script(line).commands))


def commit_subject(line: str, cwd: str | Path, subject: Subject) -> Subject | None:
    """Return `subject` with the commit that `line` would create, or None if it commits nothing in that work tree."""
    if "commit" not in line or not any(map(is_commit, shell.parse_script(line).commands)):
        return None
    workspace = Workspace.find(subject.root or Path(cwd))
    with TemporaryIndex.create(workspace) as index:
        simulator = CommitSimulator(index, line)
        for invocation in exclude_other_repositories(iter_invocations(line, str(cwd)), workspace):
            simulator.apply_invocation(invocation)
    if not simulator.commits:
        return None
    return replace(subject, commit=_merge_commits(simulator.commits))


def _merge_commits(commits: list[Commit]) -> Commit:
    diffs_by_path: dict[str, FileDiff] = {}
    messages: list[str] = []
    for commit in commits:
        for diff in commit.files:
            diffs_by_path[diff.path] = diff
        messages.extend(commit.messages)
    return Commit(tuple(diffs_by_path.values()), tuple(messages))
