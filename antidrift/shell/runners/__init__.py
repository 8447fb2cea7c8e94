"""The known test runners, linters, type checkers and build tools."""

from antidrift.shell.runners import go, javascript, other, python, rust
from antidrift.shell.runners.base import Runner
from antidrift.shell.runners.other import TASK_FAILURE_PATTERN

__all__ = ["RUNNERS", "TASK_FAILURE_PATTERN", "Runner"]

# If the output matches several runners, the first one that finds problems describes the failure.
RUNNERS = python.RUNNERS + go.RUNNERS + rust.RUNNERS + javascript.RUNNERS + other.RUNNERS
