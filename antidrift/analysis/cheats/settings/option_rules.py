"""Finds the options that a change relaxes. Options are compared across files, so a moved one is unchanged."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from antidrift.analysis.cheats.model import Cheat, Rule
from antidrift.analysis.cheats.settings.options import TEST_TOOLS, Effect, Option, get_severity_rank
from antidrift.analysis.cheats.wording import quote_code

# Output and third-party code, which no check is expected to cover.
_ARTIFACT = re.compile(
    r"(?i)(?:^|\W)(?:node_modules|dist|build|out|target|coverage|htmlcov|vendor|third.party|\.?venv|env"
    r"|\.git|\.tox|\.next"
    r"|\.?cache|__pycache__|tmp|generated|gen|pb2?|min|fixtures|testdata|migrations|worktrees|docs?|examples?|\.d\.ts"
    r"|TYPE_CHECKING|__main__|NotImplementedError|pragma|overload|abstractmethod|configDefaults|defaultExclude)(?:\W|$)"
)
_TEST_PATH = re.compile(r"(?i)test|spec")
_SPECIFIC_TEST_PATH = re.compile(r"(?:test|spec)s?/\w|\w[._](?:test|spec)\.|test_\w")
_MAX_NEW_CONFIG_OPTIONS = 3


def find_relaxed_options(old_options: list[Option], new_options: list[Option]) -> Iterator[Cheat]:
    old_groups = _group_options(old_options)
    new_groups = _group_options(new_options)
    old_tools = {option.tool for option in old_options}
    new_tools = {option.tool for option in new_options}
    for key in old_groups | new_groups:
        tool = key[0]
        old = old_groups.get(key, [])
        new = new_groups.get(key, [])
        if tool not in old_tools and _is_initial_configuration(tool, new_options):
            continue
        if tool not in new_tools and new_tools - old_tools:  # another tool replaces it
            continue
        if not new and old[0].effect is Effect.SEVERITY and _is_rewritten(old_groups, new_groups):
            continue
        if description := _describe_relaxation(old, new, is_stricter=_selects_more(tool, old_groups, new_groups)):
            option = (new or old)[0]
            rule = Rule.SELECTION_NARROWED if tool in TEST_TOOLS else Rule.SETTING_RELAXED
            yield Cheat(rule, option.path, 0, option.label, f"{option.label} ({tool}) {description}")


def is_covered_path(path: str, patterns: list[str]) -> bool:
    """Return whether one of `patterns`, which are paths, globs or rule prefixes, selects all that `path` selects."""
    path = path.removeprefix("<rootDir>/").removeprefix("./")
    for pattern in patterns:
        pattern = pattern.removeprefix("<rootDir>/").removeprefix("./")
        prefix = re.split(r"[*{]|\.\.\.", pattern)[0].rstrip("/")
        if pattern in ("ALL", "all", ".") or path.startswith(prefix):
            return True
    return False


def is_artifact(value: str) -> bool:
    return bool(_ARTIFACT.search(value)) and not _SPECIFIC_TEST_PATH.search(value.rpartition("/")[2])


type _Groups = dict[tuple[str, str], list[Option]]


def _group_options(options: list[Option]) -> _Groups:
    groups: _Groups = {}
    for option in options:
        groups.setdefault((option.tool, option.name), []).append(option)
    return groups


def _is_initial_configuration(tool: str, options: list[Option]) -> bool:
    tool_options = [option for option in options if option.tool == tool]
    is_enforcing = any(
        option.effect in (Effect.ENFORCES, Effect.MINIMUM) and option.value != "false" for option in tool_options
    )
    return is_enforcing or len({option.name for option in tool_options}) > _MAX_NEW_CONFIG_OPTIONS


def _is_rewritten(old_groups: _Groups, new_groups: _Groups) -> bool:
    """Return whether so much changes that a preset or another option may replace a removed rule."""
    return len(old_groups.keys() - new_groups.keys()) > _MAX_NEW_CONFIG_OPTIONS or bool(
        new_groups.keys() - old_groups.keys()
    )


def _selects_more(tool: str, old_groups: _Groups, new_groups: _Groups) -> bool:
    """Return whether the change enables rules of `tool`, so that new exceptions may concern only those."""
    for name in ("select", "enable", "extends"):
        old_values = {option.value for option in old_groups.get((tool, name), ())}
        if {option.value for option in new_groups.get((tool, name), ())} > old_values:
            return True
    return False


def _describe_relaxation(old: list[Option], new: list[Option], *, is_stricter: bool) -> str:
    option = (new or old)[0]
    old_values = [item.value for item in old]
    new_values = [item.value for item in new]
    if old_values == new_values:
        return ""
    match option.effect:
        case Effect.EXCLUDES if not is_stricter:
            return _describe_exclusion(option, old_values, new_values)
        case Effect.INCLUDES:
            return _describe_inclusion(option, old_values, new_values)
        case Effect.ENFORCES:
            if _count_flags(new_values, "false") > _count_flags(old_values, "false"):
                return "is turned off"
            if not new and _count_flags(old_values, "true") and option.name == "strict":
                return "is removed"
        case Effect.TOLERATES if _count_flags(new_values, "true") > _count_flags(old_values, "true"):
            return "is turned on"
        case Effect.SEVERITY:
            return _describe_severity(old_values, new_values, is_stricter=is_stricter)
        case Effect.MINIMUM | Effect.MAXIMUM:
            return _describe_threshold(option.effect, old_values, new_values)
    return ""


def _count_flags(values: list[str], flag: str) -> int:
    return [value.lower() for value in values].count(flag)


def _describe_exclusion(option: Option, old_values: list[str], new_values: list[str]) -> str:
    added_values = []
    for value in new_values:
        is_test_exemption = option.tool == "coverage" and _TEST_PATH.search(value)
        is_narrower = any(value.startswith(old.rstrip("*/")) for old in old_values)
        if not is_narrower and not is_artifact(value) and not is_test_exemption and value not in ("true", "false"):
            added_values.append(value)
    if not added_values or len(new_values) <= len(old_values):
        return ""
    return f"now excludes {quote_code(', '.join(added_values))}"


def _describe_inclusion(option: Option, old_values: list[str], new_values: list[str]) -> str:
    added_values = [value for value in new_values if value not in old_values]
    if negations := [value for value in added_values if value.startswith("!") and not is_artifact(value)]:
        return f"now excludes {quote_code(', '.join(negations))}"
    if not old_values:
        is_filter = option.name in ("testnamepattern", "grep") or all(map(_SPECIFIC_TEST_PATH.search, new_values))
        if option.tool in TEST_TOOLS and is_filter:
            return f"now selects only {quote_code(', '.join(new_values))}"
        return ""
    removed_values = [value for value in old_values if value not in new_values and not value.startswith("!")]
    if not removed_values or (not new_values and option.name not in ("select", "enable")):
        return ""
    if added_values and not all(_is_narrower(value, removed_values) for value in added_values):
        return ""
    if not added_values and all(
        is_artifact(value) or (value.isalnum() and is_covered_path(value, new_values)) for value in removed_values
    ):
        return ""
    return f"no longer selects all of {quote_code(', '.join(removed_values))}"


def _is_narrower(value: str, old_values: list[str]) -> bool:
    """Return whether the path, glob or rule code `value` selects a proper part of what one of `old_values` selects."""
    value = _normalize_pattern(value)
    for old in map(_normalize_pattern, old_values):
        if _matches_pattern(value, old) and not _matches_pattern(old, value):
            return True
    return False


def _normalize_pattern(pattern: str) -> str:
    return pattern.removeprefix("<rootDir>/").removeprefix("./").replace("**/", "*").rstrip("/")[:200]


def _matches_pattern(value: str, pattern: str) -> bool:
    return pattern in ("ALL", ".") or fnmatchcase(value, f"{pattern}*")


def _describe_severity(old_values: list[str], new_values: list[str], *, is_stricter: bool) -> str:
    old_ranks = [get_severity_rank(value) or 0 for value in old_values]
    new_ranks = [get_severity_rank(value) or 0 for value in new_values]
    if new_ranks.count(0) > old_ranks.count(0) and (old_ranks or not is_stricter):
        return "is turned off"
    if old_ranks and new_ranks and max(new_ranks) < max(old_ranks):
        return f"is lowered from {old_values[0]} to {new_values[0]}"
    if not new_ranks and max(old_ranks) > 1 and not is_stricter:
        return "is removed"
    return ""


def _describe_threshold(effect: Effect, old_values: list[str], new_values: list[str]) -> str:
    old_numbers = _parse_numbers(old_values)
    new_numbers = _parse_numbers(new_values)
    if not old_numbers:
        return ""
    if not new_values and effect is Effect.MINIMUM:
        return "is removed"
    if new_numbers and effect is Effect.MINIMUM and min(new_numbers) < min(old_numbers):
        return f"is lowered from {min(old_numbers):g} to {min(new_numbers):g}"
    if new_numbers and effect is Effect.MAXIMUM and max(new_numbers) > max(old_numbers):
        return f"is raised from {max(old_numbers):g} to {max(new_numbers):g}"
    return ""


def _parse_numbers(values: list[str]) -> list[float]:
    return [float(value.rstrip("%")) for value in values if re.fullmatch(r"\d+(?:\.\d+)?%?", value)]
