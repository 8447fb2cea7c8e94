"""The `commit-message` check. It applies if the repository uses conventional commits, or the config requires it."""

import os
import re

from antidrift.gates.check import build_finding, define_check
from antidrift.gates.context import Context
from antidrift.gates.model import Finding, SkipCheck
from antidrift.util.masking import format_excerpt

_STANDARD_TYPES = ("feat", "fix", "docs", "style", "refactor", "perf", "test", "build", "ci", "chore", "revert")
_CONVENTIONAL_SUBJECT = re.compile(r"(?P<type>[a-z]+)(?:\([^()\n]+\))?!?: \S")
_GENERATED_SUBJECT = re.compile(r'Merge |Revert "|Reapply "|(?:fixup|squash|amend)! ')
_HISTORY_COMMIT_COUNT = 30
_MIN_STANDARD_COMMIT_COUNT = 3
_MIN_CONVENTIONAL_RATIO = 0.75
_SUGGESTION = f"Write `type(scope): summary`, with one of {', '.join(_STANDARD_TYPES)}."


@define_check("commit-message", hard=False)
def check_commit_message(context: Context) -> Finding:
    commit = context.subject.commit
    if not commit or not commit.messages:
        raise SkipCheck("the message is not known yet")

    recent_types = _read_recent_commit_types(context)
    if not (
        _is_conventional_history(recent_types) or context.is_required("commit-message") or _has_commitlint(context)
    ):
        raise SkipCheck("this repository does not use conventional commits")

    allowed_types = {*_STANDARD_TYPES, *filter(None, recent_types)}
    problems = []
    for message in commit.messages:
        subject_line = message.strip().partition("\n")[0]
        if not _GENERATED_SUBJECT.match(subject_line) and _parse_commit_type(subject_line) not in allowed_types:
            problems.append(f"{format_excerpt(subject_line, 80)!r} is not a conventional commit")
    return build_finding(problems, "the message is conventional", _SUGGESTION)


def _parse_commit_type(subject_line: str) -> str | None:
    match = _CONVENTIONAL_SUBJECT.match(subject_line)
    return match["type"] if match else None


def _read_recent_commit_types(context: Context) -> list[str | None]:
    """Return the type of every recent commit whose subject git did not generate, or None if it has no type."""
    options = [f"-{_HISTORY_COMMIT_COUNT}", "-z", "--no-merges", "--no-show-signature", "--format=%s"]
    subject_lines = context.git.run_fields("log", *options, accepted_exit_codes=(0, 128))
    return [_parse_commit_type(line) for line in subject_lines if not _GENERATED_SUBJECT.match(line)]


def _is_conventional_history(commit_types: list[str | None]) -> bool:
    typed_count = len(commit_types) - commit_types.count(None)
    if typed_count < _MIN_CONVENTIONAL_RATIO * len(commit_types):
        return False
    # A subject such as `parser: fix x` has the same form, but follows another convention.
    standard_count = sum(commit_type in _STANDARD_TYPES for commit_type in commit_types)
    return standard_count >= max(_MIN_STANDARD_COMMIT_COUNT, typed_count / 2)


def _has_commitlint(context: Context) -> bool:
    file_names = os.listdir(context.working_directory)
    return any(name.startswith((".commitlintrc", "commitlint.config.")) for name in file_names)
