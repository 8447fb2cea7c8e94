"""A request must see the changes that preceded it, however late their file events and scans are."""

import os
import threading
import time

import pytest

from antidrift.daemon.core import Daemon
from antidrift.daemon.scan_worker import ScanWorker
from antidrift.tree.watcher import Watcher
from antidrift.workspace import Workspace
from tests.support.polling import wait_until

TIMEOUT_SECONDS = 60


@pytest.fixture
def start_daemon(repo):
    """Return a function that starts a daemon in this process, without running its loop."""
    workspace = Workspace.find(repo.root)
    workspace.create_state_directory()
    daemons = []

    def start():
        daemons.append(Daemon(workspace, time.time))
        daemons[0].catch_up(os.environ)
        return daemons[0]

    yield start
    daemons[0].close()


def list_journal_paths_after_waiting(daemon):
    thread = threading.Thread(target=daemon.loop.run)
    thread.start()
    try:
        daemon.wait_for_changes(TIMEOUT_SECONDS)
        return daemon.loop.call_and_wait(lambda: list(daemon.monitor.state.journal))
    finally:
        daemon.loop.stop()
        thread.join()


def test_request_waits_for_the_event_of_a_new_directory(repo, start_daemon, monkeypatch):
    has_started_waiting = threading.Event()
    filter_directories = ScanWorker.filter_watchable_directories
    wait_for_events = Watcher.wait_for_events

    def filter_after_the_request(worker, directories):
        if str(repo.root / "api") in directories:
            has_started_waiting.wait(TIMEOUT_SECONDS)
        return filter_directories(worker, directories)

    def signal_and_wait(watcher, timeout):
        has_started_waiting.set()
        return wait_for_events(watcher, timeout)

    monkeypatch.setattr(ScanWorker, "filter_watchable_directories", filter_after_the_request)
    monkeypatch.setattr(Watcher, "wait_for_events", signal_and_wait)
    daemon = start_daemon()
    repo.write("api/a.py")
    assert list_journal_paths_after_waiting(daemon) == ["api/a.py"]


def test_request_scans_the_whole_tree_without_file_events(repo, start_daemon, monkeypatch):
    monkeypatch.setattr(Watcher, "watch", lambda *args: None)
    daemon = start_daemon()
    repo.write("a.py")
    assert list_journal_paths_after_waiting(daemon) == ["a.py"]


def test_scanned_path_is_pending_until_the_monitor_has_its_change(repo, start_daemon):
    daemon = start_daemon()
    repo.write("a.py")
    wait_until(lambda: "a.py" in daemon.scans.scanner.dirty and not daemon.scans.get_pending_paths())
    assert daemon.get_pending_paths() == {"a.py"}
    assert list_journal_paths_after_waiting(daemon) == ["a.py"]
    assert daemon.get_pending_paths() == set()
