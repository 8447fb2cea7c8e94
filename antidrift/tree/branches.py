"""Reads the facts about branches that determine what a push or a merge would change. Contacts no remote."""

from msgspec import Struct

from antidrift.shell.git_actions import COMMON_DEFAULT_BRANCHES
from antidrift.tree.git import Git


class Branches(Struct, kw_only=True):
    current: str = ""  # "" if HEAD is detached
    default: str = ""
    local_names: list[str] = []
    push_destinations: dict[str, str] = {}  # where a push without a refspec sends a local branch, if to another name
    remote_commits: dict[str, str] = {}  # by branch name, as last fetched


def read_branches(git: Git, remote: str) -> Branches:
    branches = Branches()
    remote_prefix = f"refs/remotes/{remote}/"
    fields = "%(refname)%00%(objectname)%00%(HEAD)%00%(symref)%00%(push)"
    for line in git.run("for-each-ref", f"--format={fields}", "refs/heads", remote_prefix).splitlines():
        ref, commit, head_marker, symbolic_target, push_ref = line.decode(errors="replace").split("\0")
        if ref == f"{remote_prefix}HEAD":
            branches.default = symbolic_target.removeprefix(remote_prefix)
        elif ref.startswith(remote_prefix):
            branches.remote_commits[ref.removeprefix(remote_prefix)] = commit
        else:
            name = ref.removeprefix("refs/heads/")
            branches.local_names.append(name)
            if head_marker == "*":
                branches.current = name
            if push_ref.startswith(remote_prefix) and push_ref != remote_prefix + name:
                branches.push_destinations[name] = push_ref.removeprefix(remote_prefix)
    for name in COMMON_DEFAULT_BRANCHES:
        if not branches.default and (name in branches.remote_commits or name in branches.local_names):
            branches.default = name
    return branches


def is_ancestor(git: Git, commit: str, revision: str) -> bool:
    descendant = git.resolve_revision(revision)
    return bool(descendant) and not git.run("rev-list", "--max-count=1", commit, f"^{descendant}", "--")
