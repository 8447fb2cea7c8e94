"""Recognizes definitions, imports, comments and blocks in source code of any language, without parsing it."""

import re

from antidrift.scope.tokenizer import extract_identifiers

_MAX_IMPORT_SEARCH_CHARS = 8000
_MAX_GENERATED_MARKER_CHARS = 600

_DEFINITION = re.compile(
    r"\b(?:def|class|function|fn|func|interface|type|struct|enum|trait|impl|module)\s+(?:\([^()]{0,80}\)\s*)?(\w+)"
    r"|^(?:export\s+)?(?:(?:const|let|var)\s+)?(\w+)\s*(?::[^=]{1,80})?=[^=]"
    r"|^\s*(?:(?:public|private|protected|static|async)\s+)*(?!if|for|while|switch|catch)(\w+)\([^()]*\)[^(){]*\{$"
)
_IMPORT = re.compile(
    r"^[ \t]*(?:(?:from|import|use|mod|#include|require\w*)\b.*|(?:\w+ )?\"[\w./-]+\"$)|\b(?:from |require\()['\"].*",
    re.MULTILINE,
)
_PROTOBUF_KEYWORD = re.compile(r"\b(?:message|service|repeated|optional) (?=[\w.]+ [\w{])")
_NUMBER = re.compile(r"v?\d[\d.]*|[0-9a-f]{7,}")
_PROSE = re.compile(r"#|//|/?\*|<!--|--\s|\"\"\"|[^=(){};]*\w \w+ \w+ \w+ \w[^={};]*$")
_GENERATED = re.compile(r"(?i)@generated|auto-?generated|generated\b.{0,120}\bdo not (edit|modify)")


def find_defined_symbol(line: str) -> str:
    """Return the name of the function, type or constant that `line` defines, or ""."""
    match = _DEFINITION.search(line)
    if match is None:
        return ""
    return match[match.lastindex or 0]


def extract_imported_identifiers(source: str) -> set[str]:
    return extract_identifiers(" ".join(_IMPORT.findall(source[:_MAX_IMPORT_SEARCH_CHARS])))


def strip_protobuf_keywords(source: str) -> str:
    """Remove the keywords of a .proto file that are meaningful words in any other, and so cannot be stop words."""
    return _PROTOBUF_KEYWORD.sub("", source)


def is_import_line(line: str) -> bool:
    return bool(_IMPORT.search(line))


def is_number(token: str) -> bool:
    """Return whether `token` is a number, a version or a hash."""
    return bool(_NUMBER.fullmatch(token))


def is_prose_line(line: str) -> bool:
    """Return whether the stripped `line` is a comment or a sentence."""
    return bool(_PROSE.match(line))


def has_generated_marker(source: str) -> bool:
    return bool(_GENERATED.search(source[:_MAX_GENERATED_MARKER_CHARS]))


def include_block_headers(lines: list[str], line_indexes: list[int]) -> list[int]:
    """Return `line_indexes` and the indexes of the less indented lines that open their enclosing blocks, sorted."""
    requested_indexes = set(line_indexes)
    result: set[int] = set()
    open_blocks: list[tuple[int, int]] = []  # a stack of (indent, line index)
    for index, line in enumerate(lines[: max(line_indexes, default=-1) + 1]):
        code = line.lstrip()
        if code and code[0] not in ")]":  # the end of a multi-line signature does not close its block
            indent = len(line) - len(code)
            while open_blocks and open_blocks[-1][0] >= indent:
                open_blocks.pop()
            open_blocks.append((indent, index))
        if index in requested_indexes:
            result.update(header_index for _, header_index in open_blocks)
    return sorted(result)
