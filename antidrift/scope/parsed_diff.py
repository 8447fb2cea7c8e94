"""The lines, words and identifiers in one file's diff, and in the code around it."""

from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from functools import cached_property
from posixpath import dirname
from typing import NamedTuple

from antidrift.analysis.file_kinds import FileKind, classify_path, get_subject_name
from antidrift.scope import source_patterns
from antidrift.scope.excerpts import extract_excerpts
from antidrift.scope.renames import merge_renames
from antidrift.scope.tokenizer import (
    extract_bigrams,
    extract_version_tokens,
    extract_words,
    is_compound,
    list_tokens,
    normalize_identifier,
    split_token,
    stem_tokens,
)
from antidrift.tree.diffs import FileDiff
from antidrift.util.run_cache import RunCache

PREFIX_CHARS = 4

_MAX_CHANGED_LINES = 600
_MAX_CHANGED_LINE_CHARS = 400
_MAX_CONTEXT_LINE_CHARS = 200
_CONTEXT_LINES = 3
_MIN_DISTINCTIVE_LINE_CHARS = 4
_MAX_MISSPELLED_TOKENS = 20
_MAX_CORRECTED_TOKENS = 40
_MIN_SPELLING_SIMILARITY = 0.7


class _ContextLines(NamedTuple):
    enclosing: list[str]  # the changed lines and the headers of their blocks
    adjacent: set[str]  # the lines within _CONTEXT_LINES of a changed line


class ParsedDiff:
    """Compares lines as multisets, ignoring order and indentation, which takes linear time and suffices for words."""

    def __init__(self, diff: FileDiff, old_path: str, excerpts: tuple[str, str]) -> None:
        self.path = diff.path
        self.paths = [diff.path, old_path] if old_path else [diff.path]
        self.kind = classify_path(diff.path)
        self.directory = dirname(diff.path)
        self.subject_key = normalize_identifier(get_subject_name(diff.path))
        self.is_new = diff.before is None
        self.is_deleted = diff.after is None

        self._old_text, self._new_text = excerpts
        if diff.path.endswith(".proto"):
            self._old_text = source_patterns.strip_protobuf_keywords(self._old_text)
            self._new_text = source_patterns.strip_protobuf_keywords(self._new_text)
        self.file_text = self._new_text or self._old_text

        self._old_lines = self._old_text.splitlines()
        self._new_lines = self._new_text.splitlines()
        old_counts = Counter(map(str.strip, self._old_lines))
        new_counts = Counter(map(str.strip, self._new_lines))
        self._added_lines = _list_excess_lines(new_counts, old_counts)
        self._removed_lines = _list_excess_lines(old_counts, new_counts)
        self.changed_text = "\n".join(self._added_lines + self._removed_lines)

        self._old_tokens, self._new_tokens = extract_version_tokens(self._old_text, self._new_text)
        self._file_tokens = self._old_tokens | self._new_tokens
        self._added_tokens = list_tokens("\n".join(self._added_lines))
        self._removed_tokens = list_tokens("\n".join(self._removed_lines))
        self.tokens = {*self._added_tokens, *self._removed_tokens}  # those on the changed lines

    @cached_property
    def words(self) -> set[str]:
        return stem_tokens(self.tokens)

    @cached_property
    def word_prefixes(self) -> set[str]:
        return {word[:PREFIX_CHARS] for word in self.words | self.subject_words if len(word) >= PREFIX_CHARS}

    @cached_property
    def identifiers(self) -> dict[str, str]:
        """The identifiers on the changed lines, each mapped to a token as written."""
        return {normalize_identifier(token): token for token in sorted(self.tokens) if split_token(token)}

    @cached_property
    def compound_identifiers(self) -> set[str]:
        return {identifier for identifier, token in self.identifiers.items() if is_compound(token)}

    @cached_property
    def bigrams(self) -> set[tuple[str, str]]:
        return extract_bigrams(self._added_tokens + self._removed_tokens)

    @cached_property
    def edited_tokens(self) -> set[str]:
        """The tokens that were added or removed, without those that are only on a changed line."""
        if not self._added_tokens or not self._removed_tokens:
            return self.tokens
        return {token for token, _ in Counter(self._added_tokens).items() ^ Counter(self._removed_tokens).items()}

    @cached_property
    def edited_words(self) -> set[str]:
        return stem_tokens(self.edited_tokens)

    @cached_property
    def novel_identifiers(self) -> set[str]:
        """The identifiers that occur in only one version of the file."""
        return set(map(normalize_identifier, self._old_tokens ^ self._new_tokens)) & self.identifiers.keys()

    @cached_property
    def novel_words(self) -> set[str]:
        return stem_tokens(self.identifiers[identifier] for identifier in self.novel_identifiers)

    @cached_property
    def file_words(self) -> set[str]:
        return stem_tokens(self._file_tokens)

    @cached_property
    def file_identifiers(self) -> set[str]:
        return set(map(normalize_identifier, self._file_tokens))

    @cached_property
    def subject_words(self) -> set[str]:
        return extract_words(" ".join(map(get_subject_name, self.paths)))

    @cached_property
    def directory_words(self) -> set[str]:
        return extract_words(" ".join(map(dirname, self.paths)))

    @cached_property
    def path_words(self) -> set[str]:
        return self.subject_words | self.directory_words

    @cached_property
    def imported_identifiers(self) -> set[str]:
        return source_patterns.extract_imported_identifiers(self.file_text)

    def has_import_of(self, other: ParsedDiff) -> bool:
        # The first test avoids searching most files for their imports.
        return other.subject_key in self.file_identifiers and other.subject_key in self.imported_identifiers

    @cached_property
    def is_prose(self) -> bool:
        """Whether only documentation or comments changed."""
        if self.kind == FileKind.DOCS:
            return True
        changed_lines = self._added_lines + self._removed_lines
        return bool(changed_lines) and all(map(source_patterns.is_prose_line, changed_lines))

    @cached_property
    def changed_lines(self) -> set[str]:
        """The added and removed lines, stripped, except those too short to be distinctive."""
        return {line for line in self._added_lines + self._removed_lines if len(line) >= _MIN_DISTINCTIVE_LINE_CHARS}

    @cached_property
    def is_import_only(self) -> bool:
        return bool(self.changed_lines) and all(map(source_patterns.is_import_line, self.changed_lines))

    @cached_property
    def is_number_only(self) -> bool:
        """Whether only numbers, versions or hashes changed."""
        return bool(self.edited_tokens) and all(map(source_patterns.is_number, self.edited_tokens))

    @cached_property
    def is_logic_change(self) -> bool:
        """Whether source code changed in more than its imports, numbers, comments or formatting."""
        if self.kind != FileKind.SOURCE or not self.edited_words:
            return False
        return not (self.is_import_only or self.is_number_only or self.is_prose)

    @cached_property
    def is_formatting_only(self) -> bool:
        """Whether only spacing, punctuation or order changed."""
        if not self._old_text or not self._new_text:
            return False
        return self._old_text != self._new_text and not self.edited_tokens

    @cached_property
    def is_spelling_fix(self) -> bool:
        """Whether every token that left the file is similar to another edited token."""
        misspelled = self.edited_tokens.intersection(self._removed_tokens) - self._new_tokens
        corrected = self.edited_tokens - misspelled
        if not misspelled or len(misspelled) > _MAX_MISSPELLED_TOKENS or len(corrected) > _MAX_CORRECTED_TOKENS:
            return False
        return all(get_close_matches(token, corrected, n=1, cutoff=_MIN_SPELLING_SIMILARITY) for token in misspelled)

    @cached_property
    def is_generated(self) -> bool:
        return source_patterns.has_generated_marker(self.file_text)

    @cached_property
    def growth(self) -> float:
        """A value from -1, for a diff that only removes lines, to 1, for one that only adds lines."""
        added_count = len(self._added_lines)
        removed_count = len(self._removed_lines)
        return (added_count - removed_count) / max(added_count + removed_count, 1)

    @cached_property
    def definitions(self) -> dict[str, str]:
        """The functions, types and constants whose definitions changed: identifier -> name as written."""
        definitions = {}
        for line in self._context_lines.enclosing:
            symbol = source_patterns.find_defined_symbol(line[:_MAX_CONTEXT_LINE_CHARS])
            if split_token(symbol):
                definitions[normalize_identifier(symbol)] = symbol
        return definitions

    @cached_property
    def definition_words(self) -> set[str]:
        return stem_tokens(self.definitions.values())

    @cached_property
    def context_words(self) -> set[str]:
        lines = self._context_lines.adjacent.union(self._context_lines.enclosing)
        return extract_words("\n".join(line[:_MAX_CONTEXT_LINE_CHARS] for line in lines))

    @cached_property
    def _context_lines(self) -> _ContextLines:
        old = _find_context_lines(self._old_lines, set(self._removed_lines))
        new = _find_context_lines(self._new_lines, set(self._added_lines))
        return _ContextLines(old.enclosing + new.enclosing, old.adjacent | new.adjacent)


def parse_diffs(diffs: Sequence[FileDiff], cache: RunCache) -> list[ParsedDiff]:
    """Parse `diffs`, with each rename as one item. The more diffs there are, the fewer bytes are read of each."""
    parsed_diffs = []
    for diff, old_path in merge_renames(diffs):
        parsed_diffs.append(cache.call(ParsedDiff, diff, old_path, extract_excerpts(diff, len(diffs))))
    return parsed_diffs


def _list_excess_lines(counts: Counter[str], other_counts: Counter[str]) -> list[str]:
    """Return the first lines that occur more often in `counts` than in `other_counts`, truncated."""
    lines = []
    for line, count in counts.items():
        if line and count > other_counts.get(line, 0):
            lines.append(line[:_MAX_CHANGED_LINE_CHARS])
    return lines[:_MAX_CHANGED_LINES]


def _find_context_lines(lines: list[str], changed_lines: set[str]) -> _ContextLines:
    changed_indexes = []
    adjacent: set[str] = set()
    for index, line in enumerate(map(str.strip, lines)):
        # A very short line, such as a closing brace, also occurs in unchanged code.
        if line in changed_lines and len(line) >= _MIN_DISTINCTIVE_LINE_CHARS:
            changed_indexes.append(index)
            adjacent.update(lines[max(index - _CONTEXT_LINES, 0) : index + _CONTEXT_LINES + 1])
    enclosing = [lines[index] for index in source_patterns.include_block_headers(lines, changed_indexes)]
    return _ContextLines(enclosing, adjacent)
