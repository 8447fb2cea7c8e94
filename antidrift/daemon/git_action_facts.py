"""Reads from the repository what a command's git actions would do. It runs git, so it never runs on the loop."""

import logging
from pathlib import Path

from antidrift.errors import GitError
from antidrift.events import Call
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.decisions.git_actions import InspectedAction, is_guard_enabled
from antidrift.rules.guards.git_actions import ActionFacts
from antidrift.shell.git_actions import ALL_BRANCHES_OPTIONS, GitAction, list_git_actions, list_refspecs
from antidrift.tree.branches import Branches, is_ancestor, read_branches
from antidrift.tree.git import Git
from antidrift.workspace import Workspace


def list_guarded_actions(context: MonitorContext, call: Call) -> list[GitAction]:
    if not (call.command and is_guard_enabled(context)):
        return []
    return list_git_actions(call.command, call.cwd or context.paths.root, context.paths.home)


def inspect_actions(workspace: Workspace, call: Call, actions: list[GitAction]) -> list[InspectedAction]:
    """Return those of `actions` that act on this repository, with their facts."""
    inspected_actions: list[InspectedAction] = []
    for action in actions:
        try:
            action_workspace = _find_workspace(workspace, action)
            if action_workspace is None:
                continue
            facts = ActionFacts()
            if action.kind == "push" and not _has_destination(Git(action_workspace.root), action, call):
                continue
            if action.kind in ("push", "merge"):
                facts = _read_branch_facts(
                    Git(action_workspace.root), action, [earlier for earlier, _ in inspected_actions]
                )
            elif action.kind == "commit":
                facts.committed_paths = _list_committed_paths(workspace, call)
        except GitError as error:
            logging.warning("Cannot inspect `%s`: %s", action.command, error)
            continue
        inspected_actions.append((action, facts))
    return inspected_actions


def _find_workspace(workspace: Workspace, action: GitAction) -> Workspace | None:
    """Return the work tree in which `action` runs, if it belongs to the repository of `workspace`."""
    if workspace.contains_directory(action.directory):
        return workspace
    if not Path(action.directory).is_dir():
        return None
    other_workspace = Workspace.find(Path(action.directory))
    return other_workspace if other_workspace.common_dir == workspace.common_dir else None


def _has_destination(git: Git, push: GitAction, call: Call) -> bool:
    """Without a remote, a push fails, unless it names a URL or the command line adds the remote first."""
    names_url = bool(push.operands) and not push.operands[0].isidentifier()
    return names_url or "remote" in call.command or "gh repo" in call.command or bool(git.run("remote"))


def _read_branch_facts(git: Git, action: GitAction, earlier_actions: list[GitAction]) -> ActionFacts:
    """`earlier_actions` are those of the same command line, which have not run yet."""
    remote = action.operands[0] if action.kind == "push" and action.operands else "origin"
    branches = read_branches(git, remote)
    facts = ActionFacts(
        current_branch=branches.current if action.branch is None else action.branch,
        default_branches=(branches.default,) if branches.default else (),
    )
    if action.kind != "push":
        return facts
    for source, destination in _resolve_refspecs(action, branches, facts.current_branch):
        facts.destinations.append(destination)
        remote_commit = branches.remote_commits.get(destination)
        if action.is_forced and remote_commit:
            facts.replaces_remote_commits |= _replaces_commits(git, action, earlier_actions, source, remote_commit)
    return facts


def _replaces_commits(
    git: Git, push: GitAction, earlier_actions: list[GitAction], source: str, remote_commit: str
) -> bool:
    if any(action.kind == "rewrite" or "--amend" in action.options for action in earlier_actions):
        return True
    if not is_ancestor(git, remote_commit, source):
        return True
    # With nothing new to send, the only possible effect is to remove commits that have not been fetched.
    return not (push.has_lease or earlier_actions) and git.resolve_revision(source) == remote_commit


def _resolve_refspecs(action: GitAction, branches: Branches, current_branch: str) -> list[tuple[str, str]]:
    if action.options & ALL_BRANCHES_OPTIONS:
        return [(name, name) for name in branches.local_names]
    if len(action.operands) > 1:
        return list_refspecs(action.operands[1:], action.options, current_branch)
    if not current_branch or "--tags" in action.options:
        return []
    return [(current_branch, branches.push_destinations.get(current_branch, current_branch))]


def _list_committed_paths(workspace: Workspace, call: Call) -> list[str]:
    from antidrift import gates  # a slow import, which a hook with no daemon rarely needs

    subject = gates.commit_subject(call.command, call.cwd or workspace.root, gates.Subject(workspace.root))
    if subject is None or subject.commit is None:
        return []
    return sorted(diff.path for diff in subject.commit.files)
