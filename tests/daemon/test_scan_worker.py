import queue
import threading

from antidrift.daemon.scan_worker import ScanWorker
from antidrift.errors import GitError
from antidrift.tree import history, status_reader
from antidrift.tree.scanner import Scanner
from antidrift.workspace import Workspace
from antidrift.workspace.paths import PathResolver

TIMEOUT_SECONDS = 30


def start_worker(repo):
    """Return a worker whose first scan is done, and the queue of its further scans."""
    workspace = Workspace.find(repo.root)
    workspace.create_state_directory()
    scanner = Scanner(workspace, None, {})
    scanner.scan((), full_scan=True)
    scans = queue.SimpleQueue()
    worker = ScanWorker(scanner, PathResolver(str(repo.root), "/home/dev", sees_tree=True), scans.put)
    worker.start()
    return worker, scans


def fail_status_reads(monkeypatch, failure_count):
    read_status = history.read_status
    failures = iter(range(failure_count))

    def read_status_or_fail(*args, **options):
        if next(failures, None) is not None:
            raise GitError("git status failed: bad revision")
        return read_status(*args, **options)

    monkeypatch.setattr(history, "read_status", read_status_or_fail)


def test_transient_git_error_is_not_reported_and_loses_no_change(repo, monkeypatch):
    worker, scans = start_worker(repo)
    fail_status_reads(monkeypatch, 2)
    repo.write("a.py")
    worker.request_scan(["a.py"])
    worker.wait_for_scans(TIMEOUT_SECONDS)
    assert worker.error_message == ""
    assert [change.path for change in scans.get_nowait().changes] == ["a.py"]


def test_persistent_git_error_is_reported_until_a_scan_succeeds(repo, monkeypatch):
    worker, scans = start_worker(repo)
    with monkeypatch.context() as patch:
        fail_status_reads(patch, 1000)
        repo.write("a.py")
        worker.request_scan(["a.py"])
        worker.wait_for_scans(TIMEOUT_SECONDS)
        assert worker.error_message == "Cannot scan the work tree: git status failed: bad revision"
    assert [change.path for change in scans.get(timeout=TIMEOUT_SECONDS).changes] == ["a.py"]
    assert worker.error_message == ""


def test_edit_does_not_wait_for_the_periodic_scan_of_a_large_tree(repo, monkeypatch):
    monkeypatch.setattr(status_reader, "_LARGE_INDEX_BYTES", 0)
    repo.write("edited.py", "committed\n")
    repo.commit()
    worker, scans = start_worker(repo)
    scanner = worker.scanner
    has_read_status = threading.Event()
    may_finish = threading.Event()
    read_tree = scanner.statuses.read_tree

    def read_tree_and_block():
        tree_status = read_tree()
        has_read_status.set()
        may_finish.wait()
        return tree_status

    monkeypatch.setattr(scanner.statuses, "read_tree", read_tree_and_block)
    repo.write("without_event.py")
    worker.request_periodic_scan()
    assert has_read_status.wait(TIMEOUT_SECONDS)

    repo.write("edited.py")
    worker.request_scan(["edited.py"])
    assert [change.path for change in scans.get(timeout=TIMEOUT_SECONDS).changes] == ["edited.py"]
    may_finish.set()
    assert [change.path for change in scans.get(timeout=TIMEOUT_SECONDS).changes] == ["without_event.py"]
