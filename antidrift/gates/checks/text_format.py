"""The `format` and `json` checks on an agent's output."""

import re

from antidrift.config.gates import Format
from antidrift.errors import AntidriftError
from antidrift.gates.check import Check, FunctionCheck, define_check, validate_texts
from antidrift.gates.context import Context
from antidrift.gates.model import Finding, SkipCheck
from antidrift.gates.parsers import find_json_error

_LIST_ITEM = re.compile(r"\s*(?:[-*+•]|\d+[.)])\s+\S")
_MARKDOWN_SYNTAX = re.compile(
    r"(?m)^(?:#{1,6} \S|[ \t]*+(?:[-*+]|\d+[.)]) \S|> |```|\|.*\||={3,}$)|\[[^][\n]++\]\(|\*\*\S|`[^`\n]+`"
)
_CODE_FENCE = re.compile(r"(?m)^[ \t]*+```")
_CODE_SYNTAX = re.compile(
    r"(?m)^[ \t]*+(?:```|#!|#include\b|(?:async def|def|function|func|fn) +\w+ *[(<\[]|class +\w+ *[({:]"
    r"|import +[\w.]+$|from +[\w.]+ +import\b|(?:(?:const|let|var) +)?[\w.]+ *:?= *\S|[\w.]+\(.*\);?$)|[{}]\s*$|\);$"
)


def format(kind: Format) -> Check:
    """Return a check that a text is JSON, Markdown, code or a list."""
    problem_finders = {
        "json": find_json_problem,
        "markdown": _find_markdown_problem,
        "code": _find_code_problem,
        "list": _find_list_problem,
    }
    if kind not in problem_finders:
        raise AntidriftError(f"unknown format {kind!r}; choose from {', '.join(problem_finders)}")

    def run_check(context: Context) -> Finding:
        return validate_texts(context, problem_finders[kind], f"the format is {kind}")

    return FunctionCheck("format", run_check)


@define_check("format", hard=True)
def check_format(context: Context) -> Finding:
    kind = context.settings.output.format
    if kind is None:
        raise SkipCheck("no format is configured")
    return format(kind)(context)


@define_check("json", hard=True)
def check_json(context: Context) -> Finding:
    return format("json")(context)


def find_json_problem(text: str) -> str:
    error = find_json_error(text)
    if error:
        return f"is not JSON: {error}"
    return ""


def _find_markdown_problem(text: str) -> str:
    if len(_CODE_FENCE.findall(text)) % 2 == 1:
        return "leaves a code block open"
    if not _MARKDOWN_SYNTAX.search(text):
        return "has no Markdown in it"
    return ""


def _find_code_problem(text: str) -> str:
    if not _CODE_SYNTAX.search(text):
        return "does not look like code"
    return ""


def _find_list_problem(text: str) -> str:
    """Accept a JSON array, or list items with an optional introductory line and indented continuation lines."""
    if text.lstrip().startswith("[") and not find_json_error(text):
        return ""
    lines = [line for line in text.strip().splitlines() if line.strip()]
    has_item = any(map(_LIST_ITEM.match, lines))
    has_prose = any(not _LIST_ITEM.match(line) and not line[0].isspace() for line in lines[1:])
    if has_prose or not has_item:
        return "is not a list"
    return ""
