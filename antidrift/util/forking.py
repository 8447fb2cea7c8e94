"""Detects whether the current process can fork."""

import os
import sys


def can_fork_safely() -> bool:
    """Return whether this is a Linux process with one thread.

    A forked child inherits the locks that other threads have acquired, and the system libraries of macOS do not
    survive a fork. The kernel's list also has the threads that `threading` did not start.
    """
    if sys.platform != "linux":
        return False
    try:
        return len(os.listdir("/proc/self/task")) == 1
    except OSError:  # /proc is not mounted
        return False
