"""Delivers the file events of all watched directories from one watchdog observer."""

import os
import sys
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from threading import Semaphore

from watchdog import events
from watchdog.observers.api import BaseObserver, ObservedWatch

type DirectoryFilter = Callable[[list[str]], list[str]]  # returns the given directories that should be watched
type ChangeCallback = Callable[[str | None], None]  # receives a changed path, or None if events were lost

_MARKER_PREFIX = "marker:"  # The paths of real events are absolute.
_EVENT_TYPES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]


class _ChangeHandler(events.FileSystemEventHandler):
    def __init__(self, on_change: ChangeCallback, on_marker: Callable[[str], None]) -> None:
        self._on_change = on_change
        self._on_marker = on_marker

    def dispatch(self, event: events.FileSystemEvent) -> None:
        if isinstance(event, events.EventsLostEvent):
            self._on_change(None)
            return
        # In an atomic save, only `dest_path` is the saved file.
        for path in map(os.fsdecode, (event.src_path, event.dest_path)):
            if path.startswith(_MARKER_PREFIX):
                self._on_marker(path)
            elif path:
                self._on_change(path)


class Watcher:
    def __init__(self) -> None:
        # Each dictionary is keyed by the root directory of a watch.
        self._filters: dict[str, DirectoryFilter] = {}
        self._watches: dict[str, ObservedWatch] = {}
        self._errors: dict[str, str] = {}
        self._marker_numbers = count()
        self._marker_arrivals: dict[str, Semaphore] = {}  # by marker; each watch releases it once
        self.observer = self._create_observer()
        self.observer.start()

    def _create_observer(self) -> BaseObserver:
        if sys.platform == "linux":
            from antidrift.tree.inotify import create_filtering_observer

            return create_filtering_observer(self._filter_directories, self._errors)
        from watchdog.observers import Observer

        return Observer()

    def _filter_directories(self, watch_root: str, directories: list[str]) -> list[str]:
        return self._filters[watch_root](directories)

    def watch(self, directory: Path, directory_filter: DirectoryFilter, on_change: ChangeCallback) -> None:
        """Watch `directory` recursively. Both callbacks can be called from the observer's threads."""
        self.unwatch(directory)
        watch_root = str(directory)
        self._filters[watch_root] = directory_filter
        try:
            self._watches[watch_root] = self.observer.schedule(
                _ChangeHandler(on_change, self._record_marker), watch_root, recursive=True, event_filter=_EVENT_TYPES
            )
        except OSError as error:
            self._errors[watch_root] = error.strerror or str(error)

    def unwatch(self, directory: Path) -> None:
        self._errors.pop(str(directory), None)
        if watch := self._watches.pop(str(directory), None):
            self.observer.unschedule(watch)

    def get_error(self, directory: Path) -> str:
        """Return the reason that changes in `directory` may be unreported, or "" if its watch is working."""
        watch_root = str(directory)
        if error_message := self._errors.get(watch_root):
            return error_message
        emitters = self.observer.emitters.copy()  # Another thread may be adding a watch.
        has_emitter = any(emitter.watch.path == watch_root and emitter.is_alive() for emitter in emitters)
        if has_emitter and self.observer.is_alive():
            return ""
        return "the watcher thread has stopped"

    def wait_for_events(self, timeout: float) -> bool:
        """Block until the callbacks have received every event that precedes this call.

        Return False if that takes over `timeout` seconds, or if this system cannot confirm it.
        """
        if sys.platform != "linux":
            return False
        from antidrift.tree.inotify import list_watch_groups
        from antidrift.tree.inotify_barrier import send_marker

        groups = list_watch_groups(self.observer)
        if not groups:
            return False
        deadline = time.monotonic() + timeout
        marker = f"{_MARKER_PREFIX}{next(self._marker_numbers)}"
        arrivals = self._marker_arrivals[marker] = Semaphore(0)
        try:
            with send_marker(groups, marker):
                return all(arrivals.acquire(timeout=max(deadline - time.monotonic(), 0)) for _ in groups)
        except OSError:  # the limit of watches or of open files is reached
            return False
        finally:
            del self._marker_arrivals[marker]

    def _record_marker(self, marker: str) -> None:
        if arrivals := self._marker_arrivals.get(marker):
            arrivals.release()

    def stop(self) -> None:
        self.observer.stop()
        self.observer.join()
