import pytest

from antidrift.errors import AntidriftError
from antidrift.tree.diffs import FileDiff, read_changes_since, read_staged_diffs
from antidrift.tree.git import Git
from antidrift.workspace import DEFAULT_TASK_FILE


def read_changes(repo, base=None, task_file=DEFAULT_TASK_FILE):
    return read_changes_since(Git(repo.root), base, task_file)


def test_modified_deleted_and_untracked_files_are_read(repo):
    repo.write("deleted.py", "deleted\n")
    repo.write("modified.py", "old\n")
    repo.commit()
    (repo.root / "deleted.py").unlink()
    repo.write("modified.py", "new\n")
    repo.write("untracked.py", "untracked\n")
    assert read_changes(repo) == [
        FileDiff("deleted.py", b"deleted\n", None),
        FileDiff("modified.py", b"old\n", b"new\n"),
        FileDiff("untracked.py", None, b"untracked\n"),
    ]


def test_only_the_given_task_file_and_its_mistakes_file_are_omitted(repo):
    for path in ("notes/TASKS.md", "notes/MISTAKES.md", "MISTAKES.md", ".agents/alerts/1.md"):
        repo.write(path)
    assert [diff.path for diff in read_changes(repo, task_file="notes/TASKS.md")] == ["MISTAKES.md"]


@pytest.mark.parametrize("base", ["missing", "^HEAD", "@{upstream}", "HEAD@{99}"])
def test_base_that_is_not_a_commit_raises(repo, base):
    with pytest.raises(AntidriftError, match="is not a commit"):
        read_changes(repo, base)


def test_oversized_file_is_read_as_a_binary_placeholder(repo):
    repo.write("large.txt", "x" * 4_000_001)
    (diff,) = read_changes(repo)
    assert diff.after.startswith(b"\0")
    assert len(diff.after) < 1000


def test_staged_diffs_ignore_the_work_tree(repo):
    repo.write("cart.py", "staged\n")
    repo.run_git("add", "cart.py")
    repo.write("cart.py", "unstaged\n")
    repo.write("untracked.py")
    assert read_staged_diffs(Git(repo.root)) == [FileDiff("cart.py", None, b"staged\n")]
