"""Matches the paths of a call against the gitignore patterns of a rule or permission."""

import re

from antidrift.config.rules import Rule
from antidrift.util.globs import compile_patterns, contains_path

_WILDCARD = re.compile(r"[*?]")


def find_matching_path(patterns: tuple[str, ...], paths: list[str], removed_paths: list[str]) -> str:
    """Return the first of paths that matches patterns or is a removed ancestor of a match, or "" if there is none."""
    is_match = compile_patterns(patterns)
    for path in paths:
        if is_match(path) or (path in removed_paths and _is_pattern_ancestor(path, patterns)):
            return path
    return ""


def find_rule_subject(rule: Rule, subjects: list[str], removed_paths: list[str]) -> str:
    """Return the first of subjects that matches the `path` of rule and not its `exempt`, or ""."""
    if rule.exempt:
        is_exempt = compile_patterns(rule.exempt)
        subjects = [subject for subject in subjects if not is_exempt(subject)]
    return find_matching_path(rule.paths, subjects, removed_paths)


def _is_pattern_ancestor(directory: str, patterns: tuple[str, ...]) -> bool:
    for pattern in patterns:
        literal_prefix = _WILDCARD.split(pattern.lstrip("/"))[0]
        if not pattern.startswith("!") and contains_path(directory, literal_prefix):
            return True
    return False
