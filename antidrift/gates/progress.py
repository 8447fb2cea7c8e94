"""The state that a running gate shares with the thread that waits for it."""

from typing import TYPE_CHECKING

from antidrift.events import CheckOutcome

if TYPE_CHECKING:
    from antidrift.gates.model import Result


class Progress:
    """The gate's thread appends to the lists, and the other thread only reads them."""

    def __init__(self) -> None:
        self.results: list[Result] = []  # of the checks that have finished
        self.outcomes: list[CheckOutcome] = []  # of the commands that have finished
        self.is_slow = False  # a command has started whose last run exceeded the `wait` setting
        self.is_cancelled = False  # set by the other thread to end the running command, and skip the others
