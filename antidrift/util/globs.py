"""Path containment and glob matching. Every function works on strings and reads no disk."""

import os
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import Pattern

type PathMatcher = Callable[[str], bool]

_GLOB_CHARACTER = re.compile(r"[*?\[]")
# Two stars have a meaning of their own only as a whole path component.
_REDUNDANT_STARS = re.compile(r"\*{3,}|(?<=[^/])\*\*|\*\*(?=[^/])")
_MAX_GLOB_LENGTH = 1000
_MAX_STAR_COUNT = 10  # matching takes exponential time in their number


def is_within(path: str, directory: str) -> bool:
    """Return whether `path` is `directory` or one of its descendants."""
    return path == directory or path.startswith(directory.rstrip("/") + "/")


def list_ancestors(path: str) -> list[str]:
    """Return the directories that contain the relative `path`, outermost first."""
    return [path[:index] for index, character in enumerate(path) if character == "/"]


def contains_path(directory: str, path: str) -> bool:
    """Return whether `path` is a descendant of `directory`. The directory "." contains every relative path."""
    if directory == "." and not path.startswith(("/", "~")):
        return True
    return path.startswith(directory.rstrip("/") + "/")


@lru_cache(maxsize=1024)
def compile_patterns(patterns: tuple[str, ...]) -> PathMatcher:
    """Compile the gitignore `patterns` of a rule or permission. Raise ValueError if one is invalid.

    The matcher takes a path relative to the work tree, or an absolute path outside it.
    """
    is_match = _compile_gitignore(os.path.expanduser(pattern).removeprefix("./") for pattern in patterns)
    return lambda path: is_match(path.lstrip("/"))


def matches_plan_pattern(pattern: str, path: str) -> bool:
    """Return whether `path` matches `pattern`: a file, directory or glob, anchored at the root of the work tree."""
    if is_within(path, pattern.rstrip("/")):
        return True
    if path.startswith("../") and not pattern.startswith("../"):
        return False
    if pattern in (".", "./"):
        return True
    is_match = _compile_anchored_glob(pattern)
    return is_match is not None and is_match(path)


@lru_cache(maxsize=1024)
def _compile_anchored_glob(pattern: str) -> PathMatcher | None:
    """Return None if `pattern` is a literal path, or a glob that is invalid or too complex."""
    pattern = _REDUNDANT_STARS.sub("*", pattern)
    if not _GLOB_CHARACTER.search(pattern) or len(pattern) > _MAX_GLOB_LENGTH or pattern.count("*") > _MAX_STAR_COUNT:
        return None
    try:
        return _compile_gitignore([f"/{pattern}"])
    except ValueError, re.error:
        return None


def _compile_gitignore(patterns: Iterable[str]) -> PathMatcher:
    from pathspec import GitIgnoreSpec  # a slow import, which most commands do not need

    lines = []
    for pattern in patterns:
        lines.append(pattern)
        # In `app/[id]/page.tsx`, `[id]` is a directory name at least as often as a character class.
        if "[" in pattern:
            lines.append(pattern.replace("[", r"\["))
    return GitIgnoreSpec.from_lines(lines, _compile_line).match_file


@lru_cache(maxsize=4096)  # each prompt may add an exemption to every rule, whose other patterns are unchanged
def _compile_line(line: str) -> Pattern:
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    try:
        return GitIgnoreSpecPattern(line)
    except re.error as error:
        raise ValueError(f"invalid pattern {line!r}: {error.msg}") from error
