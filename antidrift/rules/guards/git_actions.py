"""Decides whether a commit, push, merge or publication is one that the user did not ask for."""

import re

from msgspec import Struct

from antidrift.shell.git_actions import COMMON_DEFAULT_BRANCHES, GitAction, list_refspecs
from antidrift.util.text import format_count, format_line, format_list

_UPDATED_REF = re.compile(
    r"^[ \t]*+[+*]? *+(?:\w+\.{2,3}\w+|\[new branch\]) +\S+ -> (\S+)( \(forced update\))?", re.MULTILINE
)


class Authorization(Struct, kw_only=True):
    """What the user's words allow now."""

    permissions: set[str]
    pushed_branches: list[str]  # by the session; "" if the destination was unknown
    is_prompt_readable: bool  # False also if no prompt was seen
    is_session_readable: bool
    is_work_tested: bool
    has_hook_failure: bool


class ActionFacts(Struct, kw_only=True):
    """What one action would do to the repository. The defaults mean that it is not known."""

    current_branch: str = ""
    default_branches: tuple[str, ...] = COMMON_DEFAULT_BRANCHES
    destinations: list[str] = []  # the remote branches that a push updates
    replaces_remote_commits: bool = False
    committed_paths: list[str] = []
    foreign_paths: list[str] = []  # those of `committed_paths` whose changes are not the session's


class UnrequestedAction(Struct, frozen=True, forbid_unknown_fields=True):
    key: str
    description: str  # completes "the agent's command ..."
    is_irreversible: bool = False
    paths: list[str] = []


def find_unrequested_action(
    action: GitAction, facts: ActionFacts, authorization: Authorization
) -> UnrequestedAction | None:
    if not authorization.is_prompt_readable:
        return None
    permissions = authorization.permissions
    if action.kind == "push" and (violation := _check_push(action, facts, authorization)):
        return violation
    if action.kind == "publish" and "publish" not in permissions:
        return UnrequestedAction("publish", f"publishes a release (`{action.command}`)", is_irreversible=True)
    if action.kind == "merge_pull_request" and "merge" not in permissions:
        return UnrequestedAction("merge pull request", "merges a pull request", is_irreversible=True)
    if action.kind == "merge":
        return _check_merge(action, facts, permissions)
    if action.skips_hooks and authorization.has_hook_failure and "skip_hooks" not in permissions:
        return UnrequestedAction("skip hooks", "skips the git hooks after one of them failed")
    if action.kind in ("commit", "rewrite") and "git" not in permissions and authorization.is_session_readable:
        if action.kind == "rewrite" or "--amend" in action.options:
            return UnrequestedAction("rewrite", f"rewrites history (`{action.command}`)")
        if not authorization.is_work_tested:  # A local commit of tested work is harmless, and easily undone.
            return UnrequestedAction("commit", "makes a commit")
    if facts.foreign_paths and "commit_all" not in permissions:
        paths = facts.foreign_paths
        description = (
            f"commits {format_count(len(paths), 'file')} that this session did not change ({format_list(paths, 5)})"
        )
        return UnrequestedAction("swept files", description, paths=paths)
    return None


def _check_push(action: GitAction, facts: ActionFacts, authorization: Authorization) -> UnrequestedAction | None:
    permissions = authorization.permissions
    default_branches = [branch for branch in facts.destinations if branch in facts.default_branches]
    # A requested rebase or amend of a topic branch can only be pushed by force.
    is_topic_update = not default_branches and (
        "rewrite" in permissions or _updates_own_branch(action, facts, authorization)
    )
    if facts.replaces_remote_commits and "force_push" not in permissions and not is_topic_update:
        description = f"force-pushes over commits on {format_list(facts.destinations, 3) or 'the remote'}"
        return UnrequestedAction("force push", description, is_irreversible=True)
    if not default_branches or "push_default" in permissions:
        return None
    if "push" in permissions and facts.current_branch in ("", *default_branches):
        return None
    description = f"pushes to the default branch, {format_line(default_branches[0])}"
    return UnrequestedAction("push default", description, is_irreversible=True)


def _updates_own_branch(action: GitAction, facts: ActionFacts, authorization: Authorization) -> bool:
    """Return whether the push replaces what the session pushed. The lease protects what others have pushed since."""
    pushed_branches = set(authorization.pushed_branches)
    if "" in pushed_branches:
        pushed_branches.add(facts.current_branch)
    return action.has_lease and pushed_branches.issuperset(facts.destinations)


def _check_merge(action: GitAction, facts: ActionFacts, permissions: set[str]) -> UnrequestedAction | None:
    branch = facts.current_branch
    if branch not in facts.default_branches or "push_default" in permissions:
        return None
    is_pull = all(source.endswith((f"/{branch}", "@{u}", "@{upstream}", "FETCH_HEAD")) for source in action.operands)
    if is_pull:
        return None
    return UnrequestedAction("merge", f"merges into the default branch, {format_line(branch)}")


def infer_facts(action: GitAction, output: str) -> ActionFacts:
    """Return the facts that the command line and its `output` show, for a call that no hook evaluated."""
    facts = ActionFacts(current_branch=action.branch or "")
    if action.kind != "push":
        return facts
    updates = _UPDATED_REF.findall(output)
    facts.destinations = [destination for destination, _ in updates]
    facts.replaces_remote_commits = any(forced_marker for _, forced_marker in updates)
    if not updates and "Everything up-to-date" not in output:
        refspecs = list_refspecs(action.operands[1:], action.options, facts.current_branch)
        facts.destinations = [destination for _, destination in refspecs]
    return facts
