import pytest

from antidrift.tree import history, status_reader
from antidrift.tree.scanner import Scanner
from antidrift.workspace import Workspace


@pytest.fixture
def scanner(repo, monkeypatch):
    """A scanner that treats its index as large, after its first scan."""
    monkeypatch.setattr(status_reader, "_LARGE_INDEX_BYTES", 0)
    for path in ("a.py", "b.py", "hidden.py", "staged.py", "deep/c.py", "run.sh"):
        repo.write(path, f"# {path}\n")
    repo.write("crlf.txt", "committed\r\n")
    repo.run_shell("""
        chmod +x run.sh && git add -A && git commit -qm Start && git commit -q --allow-empty -m Next
        echo '*.txt text=auto' > .git/info/attributes
        git update-index --skip-worktree hidden.py
        echo x >> staged.py && echo x > intended.py && git add staged.py && git add -N intended.py
    """)
    workspace = Workspace.find(repo.root)
    workspace.create_state_directory()
    scanner = Scanner(workspace, None, {})
    scanner.scan((), full_scan=True)
    return scanner


def list_changed_paths(scan):
    return sorted(change.path for change in scan.changes)


def test_edit_is_reported_without_loading_the_index(repo, scanner, monkeypatch):
    subcommands = []
    run_git = scanner.git.run
    monkeypatch.setattr(
        scanner.git, "run", lambda *args, **kwargs: subcommands.extend(args) or run_git(*args, **kwargs)
    )
    repo.write("a.py")
    scan = scanner.scan({"a.py", "a.py.tmp"}, full_scan=False)
    assert list_changed_paths(scan) == ["a.py"]
    assert not {"status", "ls-files"} & set(subcommands)
    assert scanner.scan((), full_scan=True).files == {}


@pytest.mark.parametrize(
    "script",
    [
        r"""
        for path in a.py hidden.py staged.py run.sh; do echo edit >> $path; done
        touch crlf.txt && rm intended.py b.py && mv deep moved && ln -s moved deep && echo edit >> moved/c.py
        """,
        "echo edit >> a.py && git add a.py && echo edit >> a.py && chmod +x b.py && rm -r deep",
        "git update-index --assume-unchanged a.py && echo edit >> a.py && rm b.py && ln -s a.py b.py",
        "git reset -q --soft HEAD~ && echo edit >> a.py",
    ],
)
def test_status_of_each_path_matches_git_status(repo, scanner, script):
    repo.run_shell(script)
    for path in ("a.py", "b.py", "hidden.py", "staged.py", "run.sh", "crlf.txt", "deep", "deep/c.py", "missing"):
        assert scanner.statuses.read_paths([path]) == history.read_status(scanner.git, [path]), path


def test_prefetched_status_does_not_undo_later_scans(repo, scanner):
    repo.write("b.py")
    scanner.scan({"b.py"}, full_scan=False)
    repo.write("run.sh", "a write without a file event\n")
    prefetched = scanner.statuses.read_tree()
    repo.run_shell("echo edit >> a.py && echo '# b.py' > b.py && echo new > deep/new.py")
    hints = {"a.py", "b.py", "deep"}
    assert list_changed_paths(scanner.scan(hints, full_scan=False)) == ["a.py", "b.py", "deep/new.py"]

    scan = scanner.scan(hints, full_scan=True, prefetched=prefetched)
    assert scan.position.timestamp == prefetched.started_at
    assert list_changed_paths(scan) == ["run.sh"]
    assert scanner.scan((), full_scan=True).files == {}


@pytest.mark.parametrize(
    ("script", "hints"),
    [("git add a.py", []), ("git reset -q --soft HEAD~", []), ("echo intended.py > .gitignore", [".gitignore"])],
)
def test_prefetched_status_is_discarded_after_a_change_to_any_path(repo, scanner, script, hints):
    prefetched = scanner.statuses.read_tree()
    repo.run_shell(f"echo edit >> a.py && {script}")
    assert "a.py" in list_changed_paths(scanner.scan(hints, full_scan=True, prefetched=prefetched))


def test_prefetched_status_is_discarded_after_a_later_full_scan(repo, scanner):
    prefetched = scanner.statuses.read_tree()
    repo.write("a.py")
    scanner.scan((), full_scan=True)
    assert scanner.scan((), full_scan=True, prefetched=prefetched).files == {}
