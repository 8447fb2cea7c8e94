"""The Check protocol, and the helpers that define a check."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from antidrift.gates.context import Context
from antidrift.gates.model import Finding

_MAX_LISTED_PROBLEMS = 8

type CheckFunction = Callable[[Context], Finding]


class Check(Protocol):
    """A failure of a hard check blocks its phase. Other failures are warnings, unless the config overrides that."""

    @property
    def name(self) -> str: ...

    @property
    def hard(self) -> bool: ...

    def __call__(self, context: Context, /) -> Finding: ...


class FunctionCheck(NamedTuple):
    name: str
    function: CheckFunction
    hard: bool = True

    def __call__(self, context: Context) -> Finding:
        return self.function(context)


def define_check(name: str, *, hard: bool) -> Callable[[CheckFunction], Check]:
    """Return a decorator that turns a function into the check `name`."""
    return lambda function: FunctionCheck(name, function, hard)


def build_finding(problems: list[str], pass_message: str, suggestion: str = "") -> Finding:
    """Return a failure that lists `problems`, or a pass with `pass_message` if the list is empty."""
    if not problems:
        return Finding("pass", pass_message)
    message = "; ".join(problems[:_MAX_LISTED_PROBLEMS])
    if len(problems) > _MAX_LISTED_PROBLEMS:
        message += f"; and {len(problems) - _MAX_LISTED_PROBLEMS} more"
    return Finding("fail", f"{message}.", suggestion=suggestion)


def validate_texts(context: Context, find_problem: Callable[[str], str], pass_message: str) -> Finding:
    """Apply `find_problem` to every text in `context.texts`. It returns "" for a valid text."""
    problems = []
    for path, text in context.texts.items():
        problem = find_problem(text)
        if not problem:
            continue
        if context.subject.text is None:
            problems.append(f"{path} {problem}")
        else:
            problems.append(f"the text {problem}")
    return build_finding(problems, pass_message)
