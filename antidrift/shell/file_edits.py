"""Reads the text that a line writes to files, where the line itself contains that text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from antidrift.shell.options import has_option_prefix, split_options
from antidrift.shell.roles import classify_line

_SUBSTITUTION = re.compile(
    r"\d*s(?P<mark>[/|#])(?P<old>(?:\\.|(?!(?P=mark)).)++)(?P=mark)(?P<new>.*)(?P=mark)g?", re.DOTALL
)
_ESCAPE = re.compile(r"\\(.)")
_WILDCARD = re.compile(r"(?<!\\)[*[]|\\[(+?\dwsd]")


class FileEdit(NamedTuple):
    path: str  # as written
    old: str | None  # None if `new` is the whole file; "" if `new` is appended
    new: str


def list_file_edits(line: str) -> Iterator[FileEdit]:
    """Yield the here-documents that `cat` writes, and the literal substitutions of `sed -i`."""
    for command in classify_line(line)[1]:
        step = command.step
        if command.argv == ("cat",) and step.stdin:
            for path in step.output_paths:
                is_appended = re.search(rf">>\s*[\"']?{re.escape(path)}", line)
                yield FileEdit(path, "" if is_appended else None, step.stdin)
        elif command.argv[0] == "sed" and has_option_prefix(command.argv, "-i", "--in-place"):
            yield from _parse_substitution(tuple(filter(None, command.argv[1:])))


def _parse_substitution(args: tuple[str, ...]) -> Iterator[FileEdit]:
    _, operands = split_options(args)
    match = operands and _SUBSTITUTION.fullmatch(operands[0][:2000])
    if not match or _WILDCARD.search(match["old"]):
        return
    old = _ESCAPE.sub(r"\1", match["old"].removeprefix("^").removesuffix("$"))
    new = _ESCAPE.sub(r"\1", re.sub(r"(?<!\\)&", lambda _: old, match["new"].replace("\\n", "\n")))
    for path in operands[1:]:
        yield FileEdit(path, old, new)
