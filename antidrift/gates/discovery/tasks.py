"""The logic that all task runners share."""

import re
import shlex
from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase

from antidrift.gates.discovery.limits import MAX_EXPANDED_LENGTH
from antidrift.gates.discovery.model import TASK_NAMES, Candidate

UNKNOWN_VALUE = "$UNKNOWN"  # replaces a template expression that only the runner can evaluate

_MAX_SUBSTITUTION_PASSES = 8
_TEMPLATE_EXPRESSION = re.compile(r"\{\{([^{}]*)\}\}")
_WILDCARD = re.compile(r"[*?[]")
_AGGREGATE_TASK_NAME = "check"


def propose_tasks(runner: str, task_names: Container[str], source: str) -> Iterator[Candidate]:
    """Yield the command `runner NAME` for every conventional name in `task_names`."""
    for role, names in TASK_NAMES.items():
        for name in names:
            if name in task_names:
                yield Candidate(role, f"{runner} {name}", source)
    if _AGGREGATE_TASK_NAME in task_names:  # selection derives its role from its recipe
        yield Candidate("", f"{runner} {_AGGREGATE_TASK_NAME}", source)


def format_task_calls(runner: str, task_names: Iterable[str]) -> list[str]:
    return [f"{runner} {shlex.quote(name)}" for name in task_names]


def match_task_names(pattern: str, task_names: Collection[str]) -> list[str]:
    if pattern in task_names and not _WILDCARD.search(pattern):
        return [pattern]
    return [name for name in task_names if fnmatchcase(name, pattern)]


def expand_template(text: str, variables: Mapping[str, str]) -> str:
    """Replace every `{{ name }}` or `{{.name}}` in `text` with its value in `variables`."""
    remaining_length = MAX_EXPANDED_LENGTH

    def get_value(match: re.Match[str]) -> str:
        nonlocal remaining_length
        value = variables.get(match[1].strip().removeprefix("."), UNKNOWN_VALUE)
        remaining_length -= len(value)
        if remaining_length < 0:
            return UNKNOWN_VALUE
        return value

    for _ in range(_MAX_SUBSTITUTION_PASSES):
        if "{{" not in text:
            break
        text = _TEMPLATE_EXPRESSION.sub(get_value, text)
    return text
