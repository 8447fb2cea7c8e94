"""Parses source text with tree-sitter, within a fixed amount of work."""

from functools import cache
from importlib import import_module
from posixpath import splitext
from typing import TYPE_CHECKING

from antidrift.analysis.cheats.model import LimitExceededError

if TYPE_CHECKING:
    from tree_sitter import Language, Node, Point

_GRAMMARS_BY_SUFFIX = {
    ".py": "python",
    ".js": "javascript",
    ".jsx": "javascript",
    ".mjs": "javascript",
    ".cjs": "javascript",
    ".ts": "typescript",
    ".mts": "typescript",
    ".cts": "typescript",
    ".tsx": "tsx",
    ".go": "go",
    ".rs": "rust",
}
_CHUNK_BYTES = 1024
# Error recovery, and the Python scanner in a long run of comments, take quadratic time. The parser reports progress
# after every 100 operations; 100 kB of ordinary code take about 600 reports.
_MAX_PROGRESS_REPORTS = 4000
_MAX_CHUNK_READS = 5000


def get_grammar_name(path: str) -> str:
    """Return the name of the grammar for `path`, or "" if there is none."""
    return _GRAMMARS_BY_SUFFIX.get(splitext(path)[1], "")


def get_language(path: str) -> str:
    """Return "python", "javascript" (which includes TypeScript), "go", "rust" or ""."""
    grammar_name = get_grammar_name(path)
    if grammar_name in ("typescript", "tsx"):
        return "javascript"
    return grammar_name


def parse_source(grammar_name: str, text: str) -> Node:
    """Return the root of the syntax tree, which may contain error nodes. Raises LimitExceededError."""
    from tree_sitter import Parser

    source = text.encode(errors="replace")
    parser = Parser(_load_grammar(grammar_name))
    if len(source) <= _CHUNK_BYTES:
        return parser.parse(source).root_node
    reader = _BoundedReader(source)
    try:
        tree = parser.parse(reader.read_chunk, progress_callback=reader.should_stop)
    except ValueError:  # `should_stop` has cancelled the parse
        raise LimitExceededError from None
    if tree is None or reader.is_exhausted:
        raise LimitExceededError
    # This reuses `tree`, and attaches `source` to it, so that `Node.text` does not call the reader.
    return parser.parse(source, tree).root_node


@cache
def _load_grammar(name: str) -> Language:
    from tree_sitter import Language

    if name in ("typescript", "tsx"):
        return Language(getattr(import_module("tree_sitter_typescript"), f"language_{name}")())
    return Language(import_module(f"tree_sitter_{name}").language())


class _BoundedReader:
    def __init__(self, source: bytes) -> None:
        self._source = source
        self._read_count = 0
        self._report_count = 0

    @property
    def is_exhausted(self) -> bool:
        return self._read_count > _MAX_CHUNK_READS or self._report_count > _MAX_PROGRESS_REPORTS

    def read_chunk(self, offset: int, _point: Point) -> bytes:
        self._read_count += 1
        if self.is_exhausted:
            return b""
        return self._source[offset : offset + _CHUNK_BYTES]

    def should_stop(self, _offset: int, _has_error: bool) -> bool:
        self._report_count += 1
        return self.is_exhausted
