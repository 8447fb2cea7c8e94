"""Extracts paths from the free text of a `Files:` field."""

import re

_PLACEHOLDER_WORDS = frozenset(
    {"tbd", "unknown", "various", "many", "several", "multiple", "all", "etc", "e.g", "i.e", "new"}
)
_MARKDOWN_LINK = re.compile(r"\[([^\]]{1,300}+)\]\([^)]{0,1000}+\)(?![\w/])")
_CODE_SPAN = re.compile("`([^`]+)`")
_COMMENT_SEPARATOR = re.compile(r"\s(?:[-\u2013\u2014#]|--)\s|:\s")
_ITEM_SEPARATOR = re.compile(r",(?![^{}]{0,1000}+\})|;|\sand\s")
_LINE_NUMBERS = re.compile(r":\d[\d-]*$")
_PATH_SYNTAX = re.compile(r"[/*]|\.[A-Za-z]")
_BOLD_WORD = re.compile(r"\*\*([^/*].*[^/])\*\*")
_BRACES = re.compile(r"([^{]*)\{([^{},]*+,[^{}]*+)\}(.*)")


def parse_paths(text: str, *, requires_path_syntax: bool) -> list[str]:
    """Return the paths in `text`. With `requires_path_syntax`, a bare word such as `Makefile` is not a path."""
    requires_path_syntax = requires_path_syntax or "`" in text
    names = []
    for line in text.splitlines():
        line = _MARKDOWN_LINK.sub(r"\1", line)
        names += _CODE_SPAN.findall(line)
        line = _COMMENT_SEPARATOR.split(_CODE_SPAN.sub(",", line))[0]
        for item in _ITEM_SEPARATOR.split(line):
            names += _parse_item(item, requires_path_syntax=requires_path_syntax)
    paths = []
    for name in names:
        paths += _expand_braces(_LINE_NUMBERS.sub("", name))
    return list(dict.fromkeys(paths))


def _parse_item(item: str, *, requires_path_syntax: bool) -> list[str]:
    words = [word for word in map(_strip_markdown, item.split()) if word and word.lower() not in _PLACEHOLDER_WORDS]
    paths = list(filter(_PATH_SYNTAX.search, words))
    if requires_path_syntax:
        return paths
    full_name = _strip_markdown(re.sub(r"\s\(.*", "", item).strip())
    if " " in full_name:
        # This is a list without commas, a remark, or one name with spaces.
        if paths and full_name.endswith(paths[-1]):
            return [*paths, full_name]
    elif not paths and full_name in words:
        return [full_name]
    return paths


def _strip_markdown(word: str) -> str:
    word = word.strip("\"'").rstrip(".")
    if match := _BOLD_WORD.fullmatch(word):
        return match[1]
    if word.count("(") != word.count(")") or (word.startswith("(") and word.endswith(")")):
        return word.strip("()")
    return word


def _expand_braces(path: str) -> list[str]:
    match = _BRACES.fullmatch(path)
    if match is None:
        return [path]
    prefix, alternatives, suffix = match.groups()
    return [prefix + alternative.strip() + suffix for alternative in alternatives.split(",")]
