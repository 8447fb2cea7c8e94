"""Behaviour that depends on the version of git."""

import os
import shutil
import subprocess

import pytest

from antidrift.install.git_hook import install_git_hook
from antidrift.tree.git import Git
from antidrift.tree.history import get_operation_in_progress
from antidrift.workspace import Workspace
from tests.support.repo import Repo

OLD_GIT_SCRIPT = """#!/bin/sh
case "$*" in
*--path-format*) echo --path-format=absolute ;;
*"worktree list"*-z*) exit 129 ;;
esac
exec {git} "$@"
"""


def test_workspace_is_found_with_the_options_of_git_2_30(repo, tmp_path, monkeypatch):
    worktree = repo.add_worktree("linked")
    script = tmp_path / "bin/git"
    script.parent.mkdir()
    script.write_text(OLD_GIT_SCRIPT.format(git=shutil.which("git")))
    script.chmod(0o755)
    monkeypatch.setenv("PATH", str(script.parent), prepend=os.pathsep)

    workspace = Workspace.find(repo.write("src/deep/a.py").parent)
    assert workspace == (repo.root, repo.root / ".git", repo.root / ".git")
    assert [other.root for other in workspace.list_worktrees()] == [repo.root, worktree.root]
    install_git_hook(workspace)
    assert (repo.root / ".git/hooks/pre-commit").exists()


@pytest.mark.parametrize("operation", ["cherry-pick", "revert"])
@pytest.mark.parametrize("init_options", [[], ["--ref-format=reftable"]], ids=["files", "reftable"])
def test_conflicted_operation_is_in_progress(tmp_path, init_options, operation):
    root = tmp_path.resolve() / "repository"
    if subprocess.run(["git", "init", *init_options, root], capture_output=True).returncode:
        pytest.skip("the reftable format requires git 2.45")
    repo = Repo.open_existing(root)
    for content in "abc":
        repo.write("a.txt", content)
        repo.commit()
    repo.run_git(operation, "HEAD~1", check=False)
    assert get_operation_in_progress(Git(root), root / ".git") == operation
    repo.run_git(operation, "--abort")
    assert get_operation_in_progress(Git(root), root / ".git") == ""
