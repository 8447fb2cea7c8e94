import os
import subprocess
import tempfile
import time

from antidrift.util.file_clock import FILE_CLOCK_LAG_SECONDS


def wait_until(condition, timeout=30, interval_seconds=0.02):
    """Call `condition` until it returns a true value, and return that value. Fail after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"the condition was still false after {timeout} s"
        time.sleep(interval_seconds)
    return value


def wait_for_file_time(timestamp):
    """Wait until a new file's modification time is after `timestamp`. That clock lags `time.time` by up to a tick."""

    def read_file_time():
        with tempfile.TemporaryFile() as file:
            return os.fstat(file.fileno()).st_mtime

    wait_until(lambda: read_file_time() > timestamp, interval_seconds=0.002)


def wait_for_file_clock():
    """Wait while the file clock lags by more than antidrift tolerates, as it does when a virtual CPU is descheduled.

    A test writes within a millisecond of an event, much sooner than an agent, so its file could predate that event.
    """
    wait_for_file_time(time.time() - FILE_CLOCK_LAG_SECONDS)


def has_exited(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return not state or state.startswith("Z")
