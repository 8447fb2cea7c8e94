"""The barrier that lets a request see every change that preceded it."""

import sys
import threading
from pathlib import Path

import pytest

from antidrift.tree.watcher import Watcher
from tests.support.polling import wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the barrier requires inotify")


@pytest.fixture
def watcher():
    instance = Watcher()
    yield instance
    instance.stop()


def create_watch(watcher, directory, directory_filter=list):
    """Create and watch `directory`, and return the list that receives the changed paths."""
    changed_paths = []
    directory.mkdir()
    watcher.watch(directory, directory_filter, changed_paths.append)
    return changed_paths


def count_inotify_watches():
    watch_count = 0
    for descriptor_file in Path("/proc/self/fdinfo").iterdir():
        if descriptor_file.exists():
            watch_count += descriptor_file.read_text().count("inotify wd:")
    return watch_count


def test_earlier_events_of_every_watch_are_delivered(watcher, tmp_path):
    paths_by_directory = {tmp_path / name: create_watch(watcher, tmp_path / name) for name in ("tree", "logs")}
    for index in range(50):
        for directory in paths_by_directory:
            (directory / str(index)).touch()
        assert watcher.wait_for_events(30)
        for directory, changed_paths in paths_by_directory.items():
            assert set(changed_paths) == {str(directory / str(number)) for number in range(index + 1)}


def test_file_that_was_moved_out_is_delivered(watcher, tmp_path):
    changed_paths = create_watch(watcher, tmp_path / "tree")
    (tmp_path / "tree/a.py").touch()
    assert watcher.wait_for_events(30)
    changed_paths.clear()
    (tmp_path / "tree/a.py").rename(tmp_path / "a.py")  # watchdog delays this event
    assert watcher.wait_for_events(30)
    assert changed_paths == [str(tmp_path / "tree/a.py")]


def test_barrier_times_out_while_a_new_directory_is_being_filtered(watcher, tmp_path):
    may_return = threading.Event()

    def filter_directories(directories):
        if directories:
            may_return.wait()
        return directories

    changed_paths = create_watch(watcher, tmp_path / "tree", filter_directories)
    (tmp_path / "tree/api").mkdir()
    try:
        assert not watcher.wait_for_events(0.05)
    finally:
        may_return.set()
    assert watcher.wait_for_events(30)
    assert changed_paths == [str(tmp_path / "tree/api")]


def test_barrier_leaves_no_watch(watcher, tmp_path):
    create_watch(watcher, tmp_path / "tree")
    watch_count = count_inotify_watches()
    assert all(watcher.wait_for_events(30) for _ in range(20))
    wait_until(lambda: count_inotify_watches() <= watch_count)


def test_nothing_is_confirmed_without_a_watch(watcher):
    assert not watcher.wait_for_events(30)
