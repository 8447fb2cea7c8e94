"""Searches a command's output, and normalises its lines so that they are equal from run to run."""

import re
import zlib
from collections.abc import Iterable
from functools import cache

HEAD_LENGTH = 6_000
TAIL_LENGTH = 18_000

_MAX_MATCHED_LINE_LENGTH = 400
_MAX_NORMALISED_LINE_LENGTH = 300
_ANSI_ESCAPE = re.compile(r"\x1b\[[0-?]*+[ -/]*+[@-~]")
# mise, turbo, pnpm and docker compose prefix every line of a task's output.
_PREFIXED_TASK_LINE = re.compile(
    r"\n(?:\[[a-z][\w:./-]*+\] (?<!\[warn\] )(?<!\[error\] )|[\w@/.-]++[: ][\w:-]+: (?=[ A-Z])|[\w.-]++ +\| )(.*)"
)
_VOLATILE_TEXT = re.compile(
    r"""(?:/private)?/(?:tmp|var/folders)/[^\s:'"]*/  # a temporary directory
    | \btmp[\w-]{6,}
    | \b0x[0-9a-fA-F]+ | \b(?=[a-f-]*\d)[0-9a-f][0-9a-f-]{6,}\b  # an address, hash or id
    | \b\d{4}[-/]\d\d[-/]\d\d[T ]?[\d:.]*Z? | \b\d\d:\d\d:\d\d[.\d]*  # a timestamp
    | \ ?[(\[]?\b\d++(?:\.\d++)?\ ?(?:ms|s|µs|ns|sec|seconds)\b[)\]]?  # a duration
    | :\d++\b | \(\d+,\d+\) | :\[\d+,\d+\] | (?<=line)\ \d+ | (?<=column)\ \d+  # a source location
    | (?<=pid)[ =]\d+ | (?<=goroutine)\ \d+ | (?<=')\ \(\d+\)  # a process or thread id""",
    re.VERBOSE,
)


def prepare_output(output: str) -> str:
    """Return the head and tail of output without ANSI escapes, and with a newline before every line."""
    if len(output) > HEAD_LENGTH + TAIL_LENGTH:
        _, _, tail = output[-TAIL_LENGTH:].partition("\n")
        head = output[:HEAD_LENGTH].rpartition("\n")[0] or output[:HEAD_LENGTH]  # a cut line could split a secret
        output = f"{head}\n{tail}"
    return normalize_output(output)


def normalize_output(output: str) -> str:
    """Return all of output without ANSI escapes, and with a newline before every line."""
    if "\x1b" in output:
        output = _ANSI_ESCAPE.sub("", output)
    if "\r" in output:
        output = output.replace("\r\n", "\n").replace("\r", "\n")
    return "\n" + output


def extract_task_lines(text: str) -> str:
    """Return the lines of text that appear to have a task runner's prefix, without that prefix."""
    return "\n".join(["", *_PREFIXED_TASK_LINE.findall(text)])


@cache
def compile_line_pattern(pattern: str) -> re.Pattern[str]:
    """Compile pattern to match at the start of a line of prepared output. An empty pattern never matches."""
    # Searching for a leading newline is many times faster than `^`.
    return re.compile(rf"\n(?:{pattern or '(?!)'})", re.MULTILINE)


def get_matched_line(match: re.Match[str]) -> str:
    """Return the line at which a pattern from `compile_line_pattern` matched."""
    start = match.start() + 1
    return match.string[start : start + _MAX_MATCHED_LINE_LENGTH].partition("\n")[0]


def strip_volatile_text(line: str) -> str:
    return " ".join(_VOLATILE_TEXT.sub("", line[:_MAX_NORMALISED_LINE_LENGTH]).split())


def compute_digest(lines: Iterable[str]) -> str:
    """Return a checksum of lines that ignores their order and duplicates."""
    text = "\n".join(sorted(set(lines)))
    return f"{zlib.crc32(text.encode(errors='replace')):08x}"
