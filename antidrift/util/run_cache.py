"""Reuses intermediate results between the runs of an analysis whose input changes a little at a time."""

from collections.abc import Callable, Hashable
from typing import Any


class RunCache:
    """Retains only the results that the current or the previous run has used, so it needs no size limit."""

    def __init__(self) -> None:
        self._results: dict[Hashable, Any] = {}
        self._previous_results: dict[Hashable, Any] = {}

    def start_run(self) -> None:
        self._previous_results = self._results
        self._results = {}

    def call[Result](self, function: Callable[..., Result], *args: Hashable) -> Result:
        """Return `function(*args)`, which must depend on nothing else. The caller must not modify the result."""
        key = (function, *args)
        if key not in self._results:
            if key in self._previous_results:
                self._results[key] = self._previous_results.pop(key)
            else:
                self._results[key] = function(*args)
        result: Result = self._results[key]
        return result
