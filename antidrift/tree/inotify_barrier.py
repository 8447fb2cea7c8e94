"""Sends a marker event through inotify and watchdog. Their queues are ordered, so it arrives after all earlier ones."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from watchdog.observers.inotify import InotifyWatchGroup
from watchdog.observers.inotify_c import CallbackId, InotifyConstants, InotifyEvent, WatchCallback, WatchDescriptor
from watchdog.observers.inotify_move_event_grouper import PathedInotifyEvent


class _MarkerForwarder(WatchCallback):
    """Moves the marker from the kernel's queue, which all watches share, to the queue of each watch."""

    def __init__(self, groups: list[InotifyWatchGroup], marker: str) -> None:
        self._groups = groups
        self._marker = marker

    def on_event(self, event: InotifyEvent) -> None:
        for group in self._groups:
            group._move_event_grouper.put_event(PathedInotifyEvent(event, self._marker.encode()))

    def on_watch_deleted(self, wd: WatchDescriptor) -> None:
        """Closing the marker's file deletes its watch, so nothing remains to be released."""

    def on_queue_overflow(self) -> None:
        """The kernel may have dropped the marker, and its sender then times out."""

    def on_events_lost(self) -> None:
        """See `on_queue_overflow`."""


@contextmanager
def send_marker(groups: list[InotifyWatchGroup], marker: str) -> Iterator[None]:
    """Make each of `groups` report a modification of the path `marker`. Wait for those events within the block.

    The event comes from a temporary file, so other programs that watch the work tree do not see it.
    """
    forwarder = _MarkerForwarder(groups, marker)
    with tempfile.TemporaryFile(buffering=0) as file:
        path = f"/proc/self/fd/{file.fileno()}".encode()
        groups[0]._inotify_fd.add_callback(path, InotifyConstants.IN_MODIFY, forwarder, CallbackId(id(forwarder)))
        file.truncate(1)
        yield
