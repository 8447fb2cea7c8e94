"""The state of linked worktrees, and the user's list of watched worktrees."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from antidrift.workspace import Workspace, registry
from tests.support.repo import Repo


def register(repo):
    workspace = Workspace.find(repo.root)
    registry.register_worktrees(workspace)
    return workspace


def get_roots():
    """Return the root of each registered worktree by name, or None for a removed one."""
    return {item.name: item.workspace and item.workspace.root for item in registry.list_watched_worktrees()}


def test_registry_starts_empty_and_reading_creates_no_file(home):
    assert registry.list_watched_worktrees() == []
    assert not (home / ".local").exists()


def test_registered_worktrees_are_the_workspaces_that_git_reports(repo):
    workspaces = [register(repo.add_worktree("feature")), register(repo)]
    assert [worktree.workspace for worktree in registry.list_watched_worktrees()] == workspaces
    assert [worktree.name for worktree in registry.list_repository_worktrees(workspaces[0])] == ["project"]
    assert [worktree.name for worktree in registry.list_existing_siblings(workspaces[1])] == ["feature"]


def test_names_are_unique_stable_and_safe_in_a_shell(repo, tmp_path):
    namesake = Repo(tmp_path / "other/project")
    unusual = Repo(tmp_path / os.fsdecode(b"-my $(app):\xff1"))
    for repository in (repo, namesake, unusual, namesake, repo):
        register(repository)
    assert get_roots() == {"project": repo.root, "project-2": namesake.root, "my-app-1": unusual.root}


def test_state_outlives_the_worktree_and_is_not_inherited_by_its_namesake(repo):
    worktree = repo.add_worktree("feature")
    register(worktree).database.write_text("history")
    repo.run_git("worktree", "remove", worktree.root)
    assert get_roots() == {"feature": None}

    assert not register(repo.add_worktree("feature")).database.exists()

    assert get_roots() == {"feature": None, "feature-2": worktree.root}
    removed_worktree = registry.list_watched_worktrees()[0]
    assert (removed_worktree.root, removed_worktree.database.read_text()) == (worktree.root, "history")
    assert [sibling.name for sibling in registry.list_existing_siblings(register(repo))] == ["feature-2"]


def test_git_directory_of_a_worktree_has_no_symlink_to_stop_a_client_from_removing_it(repo):
    workspace = register(repo.add_worktree("feature"))
    assert workspace.state_directory.parent == workspace.common_state_directory / "worktrees"
    assert [path for path in workspace.git_dir.rglob("*") if path.is_symlink()] == []


def test_deleted_directory_counts_as_removed_before_git_prunes_it(repo):
    worktree = repo.add_worktree("feature")
    register(worktree)
    shutil.rmtree(worktree.root)
    assert get_roots() == {"feature": None}


def test_moved_worktree_is_found_at_its_new_root(repo, tmp_path):
    register(repo.add_worktree("feature"))
    repo.run_git("worktree", "move", "../feature", "../moved")
    assert get_roots() == {"feature": tmp_path / "moved"}


def test_moved_repository_retains_its_name_and_a_copy_gets_another(repo, tmp_path):
    original = Repo(tmp_path / "shop")
    register(original)
    moved = Repo.open_existing(original.root.rename(tmp_path / "moved"))
    assert get_roots() == {}
    register(moved)
    copy = Repo.open_existing(shutil.copytree(moved.root, tmp_path / "copy"))
    register(copy)
    assert get_roots() == {"shop": moved.root, "shop-2": copy.root}


def test_deleted_registry_is_rebuilt_with_the_removed_worktrees(repo, home):
    register(repo.add_worktree("feature"))
    repo.run_git("worktree", "remove", "../feature")
    shutil.rmtree(home / ".local")
    register(repo)
    assert get_roots() == {"feature": None, "project": repo.root}


def test_worktree_of_a_bare_repository(repo, tmp_path):
    repo.run_git("clone", "-q", "--bare", ".", tmp_path / "bare.git")
    repo.run_git("-C", tmp_path / "bare.git", "worktree", "add", "-q", tmp_path / "linked")
    workspace = register(Repo.open_existing(tmp_path / "linked"))
    assert [worktree.workspace for worktree in registry.list_watched_worktrees()] == [workspace]


@pytest.mark.parametrize("content", ["", "[]", '{"name": 1}', pytest.param("[" * 500_000, id="nested")])
def test_invalid_record_is_skipped_and_then_rewritten(repo, content):
    (register(repo).state_directory / "worktree.json").write_text(content)
    assert get_roots() == {}
    register(repo)
    assert get_roots() == {"project": repo.root}


@pytest.mark.parametrize("completed_step_count", [0, 1, 2])
def test_unshared_state_directory_is_moved_even_after_an_interruption(repo, completed_step_count):
    workspace = Workspace.find(repo.add_worktree("feature").root)
    workspace.state_directory.mkdir()
    workspace.database.write_text("history")
    target = workspace.common_state_directory / "worktrees/feature-0"
    target.parent.mkdir(parents=True)
    if completed_step_count > 0:
        (workspace.git_dir / "antidrift-pending").mkdir()
        (workspace.git_dir / "antidrift-pending/location").write_text(str(target))
    if completed_step_count > 1:
        workspace.state_directory.rename(target)

    with ThreadPoolExecutor() as executor:
        list(executor.map(Workspace.create_state_directory, [workspace] * 8))

    assert list(target.parent.iterdir()) == [workspace.state_directory.resolve()]
    assert workspace.database.read_text() == "history"


def test_state_directory_is_recreated_after_the_user_deletes_all_state(repo):
    workspace = register(repo.add_worktree("feature"))
    shutil.rmtree(workspace.common_state_directory)
    workspace.create_state_directory()
    assert workspace.state_directory.stat().st_mode & 0o777 == 0o700


def test_only_old_file_copies_of_removed_worktrees_are_deleted(repo):
    directories = {}
    for name in ("old", "recent", "existing"):
        directories[name] = register(repo.add_worktree(name)).state_directory.resolve() / "snapshots"
        directories[name].mkdir()
    for name in ("old", "existing"):
        os.utime(directories[name], (0, 0))
    for name in ("old", "recent"):
        repo.run_git("worktree", "remove", f"../{name}")
    register(repo)
    assert [name for name, directory in directories.items() if directory.exists()] == ["recent", "existing"]
