"""Matches a tool's name against a rule, and classifies a tool that no client adapter knows by the words in its name."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache

from antidrift.shell.options import parse_name_set

UNKNOWN_SERVER = "*"  # for a client that reports only the name of an MCP tool

_EDITING_WORDS = parse_name_set("""write writer overwrite rewrite edit editor multiedit create delete remove move rename
    append patch""")
_WRITING_WORDS = _EDITING_WORDS | {"exec", "execute", "run"}
_CHANGING_WORDS = _EDITING_WORDS | parse_name_set("""replace insert update save set put fix format apply copy download
    export generate rm mv unlink trash purge erase""")
_READING_VERBS = parse_name_set("search find get list read fetch query view")
_INSPECTING_WORDS = _READING_VERBS | parse_name_set("""show open cat ls grep glob tree stat info exists head tail count
    describe inspect analyze analyse check lint validate test tests diff log status blame outline overview hover
    definition references diagnostics symbols preview summarize explain review comment scan upload attach navigate""")
_SEPARATOR_OR_CHARACTER_CLASS = re.compile(r"(\[[^]]+\])|[^\w*?]")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_NAMESPACE_SEPARATOR = re.compile(r"[./]")


def format_mcp_name(server: str, tool: str) -> str:
    return f"mcp__{server}__{tool}"


def parse_mcp_name(name: str) -> tuple[str, str]:
    """Return the server and the tool. The server is "" unless name has the form `mcp__SERVER__TOOL`."""
    if name.startswith("mcp__"):
        server, _, tool = name.removeprefix("mcp__").partition("__")
        if server and tool:
            return server, tool
    return "", name


def matches_tool_name(pattern: str, name: str) -> bool:
    """Return whether the glob pattern matches name, with or without its MCP server."""
    if fnmatchcase(name, pattern) or fnmatchcase(name.rpartition("__")[2], pattern):
        return True
    server, tool = parse_mcp_name(name)
    if not server:
        return False
    server_pattern, tool_pattern = parse_mcp_name(pattern)
    if not server_pattern:
        return _matches_normalized(pattern, tool) or _matches_normalized(pattern, name)
    is_same_server = server == UNKNOWN_SERVER or _matches_normalized(server_pattern, server)
    return is_same_server and _matches_normalized(tool_pattern, tool)


@lru_cache(maxsize=1024)
def is_writing_tool(name: str) -> bool:
    """Return whether a word in name, after its MCP server, states that the tool changes files or runs code."""
    return not _WRITING_WORDS.isdisjoint(split_words(parse_mcp_name(name)[1]))


def is_file_operation(name: str) -> bool:
    """Return whether name, such as `view` or `str_replace`, says that a file is read or changed."""
    return not (_READING_VERBS | _CHANGING_WORDS).isdisjoint(split_words(name))


def is_changing_operation(name: str) -> bool:
    return not _CHANGING_WORDS.isdisjoint(split_words(name))


def is_inspecting_operation(name: str) -> bool:
    """Return whether name says that the files in the arguments are only read, as `git_diff` and `run_tests` do."""
    return not is_changing_operation(name) and not _INSPECTING_WORDS.isdisjoint(split_words(name))


@lru_cache(maxsize=1024)
def is_read_only_tool(name: str) -> bool:
    """Return whether name, after its MCP server or namespace, starts with a reading verb and has no writing word.

    A tool that is neither writing nor read-only may still change files, as `replace_symbol_body` does.
    """
    local_name = name.rpartition("__")[2]
    if is_writing_tool(name) or "replace" in split_words(local_name):
        return False
    return any(map(_starts_with_reading_verb, _NAMESPACE_SEPARATOR.split(local_name)))


def _starts_with_reading_verb(name: str) -> bool:
    words = split_words(name)
    if words[:1] == ["web"]:
        words = words[1:]
    return bool(words) and words[0] in _READING_VERBS


def _matches_normalized(pattern: str, name: str) -> bool:
    """Clients replace different sets of punctuation in an MCP name with underscores."""
    return fnmatchcase(_normalize_separators(name), _normalize_separators(pattern))


def _normalize_separators(text: str) -> str:
    return _SEPARATOR_OR_CHARACTER_CLASS.sub(lambda match: match[1] or "_", text)


def split_words(name: str) -> list[str]:
    """Return the lower-case words of a snake_case, camelCase, kebab-case or dotted name."""
    return [word.lower() for word in _WORD.findall(name)]
