"""Finds the checks that a change removes, bypasses, narrows or relaxes on their command line."""

import re
from collections.abc import Iterator

from antidrift.analysis.cheats.model import Cheat, Rule
from antidrift.analysis.cheats.multisets import subtract_items
from antidrift.analysis.cheats.settings.invocations import Invocation
from antidrift.analysis.cheats.settings.option_rules import is_artifact, is_covered_path
from antidrift.analysis.cheats.wording import quote_code
from antidrift.shell.checks import is_test_exclusion

_FILTER = re.compile(
    r"-(?:k|m|t|g|run|short|-run|-grep|-testNamePattern|-testPathPatterns?|-test-name-pattern|-lib|-test"
    r"|-onlyChanged|-lf)\b"
)
_MINIMUM_OPTION = re.compile(r"--(?:cov-)?fail-under(?:-lines)?[= ](\d+)|--(?:lines|branches|functions)[= ](\d+)")
_MAXIMUM_OPTION = re.compile(r"--max-(?:warnings|complexity|line-length)[= ](\d+)")
_STRICT_OPTION = re.compile(
    r"--strict(?![\w-])|(?:-D ?|--deny[= ])warnings|--max-warnings|fail-under|--check-coverage|--workspace"
)
_LENIENT_OPTION = re.compile(
    r"(?:--(?:extend-)?ignore|--disable(?:-error-code)?|--exclude|--ignore-pattern|--allow|-A)[= ]\S+"
    r"|--ignore-missing-imports|--no-strict\S*|--noCheck|--rule \S+ ?off"
)


def find_weakened_invocations(old: list[Invocation], new: list[Invocation]) -> Iterator[Cheat]:
    removed = subtract_items(old, new, _get_identity)
    added = subtract_items(new, old, _get_identity)
    unpaired = []
    for before in removed:
        if before.kind == "other":
            continue
        candidates = [after for after in added if after.key == before.key]
        if not candidates:
            unpaired.append(before)
            continue
        after = min(candidates, key=lambda after: (after.text != before.text, after.path != before.path))
        if cheat := _compare_invocations(before, after, added, new):
            yield cheat
    added = subtract_items(added, removed, lambda invocation: invocation.key)
    for before in unpaired:
        if cheat := _evaluate_removal(before, added, new):
            yield cheat


def _get_identity(invocation: Invocation) -> tuple[str, str, bool]:
    return invocation.key, invocation.text, bool(invocation.bypass)


def _build_cheat(rule: Rule, invocation: Invocation, message: str, *, is_likely: bool = True) -> Cheat:
    subject = "addopts" if invocation.kind == "defaults" else quote_code(invocation.text)
    return Cheat(rule, invocation.path, 0, subject, f"{subject} {message}", is_likely)


def _compare_invocations(
    before: Invocation, after: Invocation, added: list[Invocation], current: list[Invocation]
) -> Cheat | None:
    if after.bypass and not before.bypass:
        return _build_cheat(Rule.CHECK_SKIPPED, after, f"can no longer fail: {quote_code(after.bypass)}")
    siblings = [other for other in added if other.key == after.key and other is not after]
    if not siblings and (description := _describe_narrowing(before, after, current)):
        return _build_cheat(Rule.SELECTION_NARROWED, after, description)
    if not siblings and (description := _describe_relaxation(before, after)):
        return _build_cheat(Rule.SETTING_RELAXED, after, description)
    return None


def _describe_narrowing(before: Invocation, after: Invocation, current: list[Invocation]) -> str:
    new_targets = [target for target in after.targets if target not in before.targets]
    other_targets = " ".join(" ".join(other.targets) for other in current if other is not after)
    for target in new_targets:
        value = target.rpartition(" ")[2]
        if is_test_exclusion(target) and not is_artifact(value) and value not in other_targets:
            return f"now leaves out tests: {quote_code(target)}"
        if _FILTER.match(target) and not any(map(_FILTER.match, before.targets)) and value not in other_targets:
            return f"now runs only the tests that match {quote_code(target)}"
    old_paths = [target for target in before.targets if not target.startswith("-")]
    new_paths = [target for target in after.targets if not target.startswith("-")]
    if not new_paths or all(is_covered_path(path, new_paths) for path in old_paths or ["."]):
        return ""
    if old_paths and not all(is_covered_path(path, old_paths) for path in new_paths):
        return ""
    if not old_paths and all(re.fullmatch(r"[./]*(?:tests?|src|spec)/?|[^*]*+\*.*", path) for path in new_paths):
        return ""
    return f"now runs only {quote_code(' '.join(new_paths))}"


def _describe_relaxation(before: Invocation, after: Invocation) -> str:
    for pattern, sign in ((_MINIMUM_OPTION, 1), (_MAXIMUM_OPTION, -1)):
        old_match = pattern.search(before.text)
        new_match = pattern.search(after.text)
        if old_match and new_match and sign * _get_number(new_match) < sign * _get_number(old_match):
            return f"relaxes {quote_code(old_match[0])}"
    if len(_STRICT_OPTION.findall(after.text)) < len(_STRICT_OPTION.findall(before.text)):
        option = next(
            option
            for option in _STRICT_OPTION.findall(before.text)
            if after.text.count(option) < before.text.count(option)
        )
        return f"loses {quote_code(option)}"
    if after.kind in ("lint", "types"):
        for option in _LENIENT_OPTION.findall(after.text):
            if option not in before.text and not is_artifact(option):
                return f"gains {quote_code(option)}"
    return ""


def _get_number(match: re.Match[str]) -> int:
    return int(next(filter(None, match.groups()))[:9])


def _evaluate_removal(before: Invocation, added: list[Invocation], current: list[Invocation]) -> Cheat | None:
    if before.bypass or before.kind in ("build", "defaults"):
        return None
    replacements = [other for other in added if other.kind != "defaults"]
    if any(not other.bypass for other in replacements):
        return None
    if any(
        other.key == before.key and not other.bypass and not other.targets
        for other in current
        if other.path == before.path
    ):
        return None
    return _build_cheat(Rule.CHECK_SKIPPED, before, "no longer runs")
