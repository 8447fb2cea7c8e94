"""Reduces the diffs under check to the text that a matcher reads."""

from typing import NamedTuple

from antidrift.analysis.file_kinds import FileKind, classify_path
from antidrift.gates.context import Context
from antidrift.gates.text import decode_text
from antidrift.scope.tokenizer import extract_words
from antidrift.tree.diffs import FileDiff

_MIN_NEW_WORD_COUNT = 10
_MAX_FILE_COUNT = 300
_MAX_FIELD_CHARACTERS = 100_000


class DiffExcerpt(NamedTuple):
    """The lines of one changed file, or the subject's text. It is encoded as a JSON array in cache keys."""

    path: str
    added: str
    removed: str = ""
    unchanged: str = ""


def collect_excerpts(context: Context) -> list[DiffExcerpt]:
    if context.subject.text is not None:
        return [DiffExcerpt("", context.subject.text[:_MAX_FIELD_CHARACTERS])]
    diffs = [diff for diff in context.changed if not context.is_ignored(diff.path)]
    diffs.sort(key=lambda diff: classify_path(diff.path) is FileKind.LOCK)  # the limit drops lock files first
    return list(map(build_diff_excerpt, diffs[:_MAX_FILE_COUNT]))


def build_diff_excerpt(diff: FileDiff) -> DiffExcerpt:
    old_lines = decode_text(diff.before).split("\n")
    new_lines = decode_text(diff.after).split("\n")
    common_lines = set(old_lines).intersection(new_lines)
    return DiffExcerpt(
        path=diff.path,
        added=_join_lines([line for line in new_lines if line not in common_lines]),
        removed=_join_lines([line for line in old_lines if line not in common_lines]),
        unchanged=_join_lines([line for line in new_lines if line in common_lines]),
    )


def _join_lines(lines: list[str]) -> str:
    return "\n".join(lines)[:_MAX_FIELD_CHARACTERS]


def has_enough_new_words(excerpts: list[DiffExcerpt]) -> bool:
    """Return whether the change adds enough vocabulary for a low score to be meaningful.

    A fix of grammar or types does not contain the words that describe it. Other work adds new words to its files.
    """
    new_words: set[str] = set()
    has_previous_content = False
    for excerpt in excerpts:
        previous_text = f"{excerpt.removed} {excerpt.unchanged}"
        if added_words := extract_words(excerpt.added) - new_words:
            new_words |= added_words - extract_words(previous_text)
        if len(new_words) >= _MIN_NEW_WORD_COUNT:
            return True
        if previous_text.strip():
            has_previous_content = True
    return bool(new_words) and not has_previous_content
