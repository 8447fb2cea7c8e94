"""A recursive inotify watch that skips directories: `node_modules` alone can exhaust the user's watch limit."""

import os
from collections.abc import Callable
from contextlib import suppress

from watchdog.observers.api import BaseObserver
from watchdog.observers.inotify import InotifyEmitter, InotifyObserver, InotifyWatchGroup
from watchdog.observers.inotify_c import InotifyEvent

from antidrift.errors import GitError


def create_filtering_observer(
    filter_directories: Callable[[str, list[str]], list[str]], errors: dict[str, str]
) -> InotifyObserver:
    """Return an observer that watches only the subdirectories that `filter_directories(watch_root, paths)` returns.

    When the watch limit is reached, the observer adds a message to `errors`, keyed by watch root.
    """

    class FilteringWatchGroup(InotifyWatchGroup):
        def _add_all_callbacks(self, path: bytes) -> None:
            """Watch `path` and its subdirectories breadth-first, so that each level needs one filter call."""
            directories = [os.fsdecode(path)]
            if path != self.path:
                directories = self._filter_directories(directories)
            while directories:
                for directory in directories:
                    if not self._add_watch_with_retry(os.fsencode(directory)):
                        errors[os.fsdecode(self.path)] = "inotify watch limit reached"
                        return
                directories = self._filter_directories(_list_subdirectories(directories))

        def _filter_directories(self, directories: list[str]) -> list[str]:
            try:
                return filter_directories(os.fsdecode(self.path), directories)
            except GitError, OSError:  # an exception would terminate the thread that all watches share
                return []

        def _add_watch_with_retry(self, directory: bytes) -> bool:
            """Return False if the watch limit is reached, which watchdog only logs."""
            for _ in range(2):  # the first attempt also fails if the directory was just deleted and recreated
                self._add_callback(directory)
                if self._find_node_by_path(directory) is not None:
                    return True
            return not os.access(directory, os.R_OK)

        def _recursive_simulate(self, src_path: bytes) -> list[InotifyEvent]:
            # The base method would walk ignored directories. The new directory's event triggers a scan of its contents.
            return []

    class FilteringEmitter(InotifyEmitter):
        def on_thread_start(self) -> None:
            self._inotify = FilteringWatchGroup(
                self._inotify_fd,
                os.fsencode(self.watch.path),
                event_mask=self.get_event_mask_from_filter(),
                is_recursive=True,
            )

    observer = InotifyObserver()
    observer._emitter_class = FilteringEmitter
    return observer


def list_watch_groups(observer: BaseObserver) -> list[InotifyWatchGroup]:
    """Return the watch group of each running emitter."""
    groups = []
    for emitter in observer.emitters.copy():
        if isinstance(emitter, InotifyEmitter) and emitter.is_alive() and (group := emitter._inotify):
            groups.append(group)
    return groups


def _list_subdirectories(directories: list[str]) -> list[str]:
    subdirectories = []
    for directory in directories:
        with suppress(OSError), os.scandir(directory) as entries:
            subdirectories += [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
    return subdirectories
