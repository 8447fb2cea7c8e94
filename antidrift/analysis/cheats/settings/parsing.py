"""Flattens a configuration file of any format into a list of settings."""

import configparser
import re
from collections.abc import Iterator
from posixpath import basename
from typing import Any, NamedTuple

import tomli
from tree_sitter import Node

from antidrift.analysis.cheats.changed_files import FileVersion
from antidrift.analysis.cheats.model import LimitExceededError
from antidrift.analysis.cheats.syntax import nodes
from antidrift.analysis.cheats.syntax.parsing import parse_source

type Keys = tuple[str, ...]  # the key of a list item is its index

_INI_NAME = re.compile(r"\.(?:ini|cfg)$|^\.?(?:flake8|coveragerc|pylintrc)$")
_JSON_NAME = re.compile(r"\.json[c5]?$|^\.\w+rc$")
_COMMAND_KEYS = ("addopts", "commands")
_SECTION_LINE = re.compile(r"\[+([\w.:*\"' -]+)\]+$")
_SETTING_LINE = re.compile(r"""(?:- )?["']?([\w@/.*-]+)["']?\s*(?:=|:(?=\s|$))\s*(.*)""")
_MAX_SETTING_COUNT = 20_000
_MAX_DEPTH = 50


class Setting(NamedTuple):
    keys: Keys
    value: str


def parse_settings(version: FileVersion) -> list[Setting]:
    """Return one setting for each scalar. An excerpt, or a file with a syntax error, is read line by line."""
    name = basename(version.path)
    if name.endswith("ignore"):
        return [Setting(("ignore",), line) for line in version.line_counts if line and line[0] not in "#!"]
    if version.is_fragment:
        return list(_parse_lines(version.original_text))
    try:
        return list(_parse_document(version, name))
    except tomli.TOMLDecodeError, configparser.Error, SyntaxError:
        return list(_parse_lines(version.text))


def _parse_document(version: FileVersion, name: str) -> Iterator[Setting]:
    if name.endswith(".toml"):
        yield from _flatten_value(tomli.loads(version.text), ())
    elif name.endswith((".yml", ".yaml")):
        yield from _parse_yaml(version.text)
    elif _INI_NAME.search(name):
        yield from _parse_ini(version.text)
    elif version.language == "python":
        for target, value in version.outline.constants.items():
            yield from _flatten_node(value, (target,))
    elif version.language:
        yield from _flatten_node(version.root, ())
    elif _JSON_NAME.search(name) and version.text.strip():
        # The JavaScript grammar also accepts comments and trailing commas.
        yield from _flatten_node(parse_source("javascript", f"({version.text}\n)"), ())


def _flatten_value(value: Any, keys: Keys) -> Iterator[Setting]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _flatten_value(item, (*keys, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _flatten_value(item, (*keys, str(index)))
    elif isinstance(value, bool):
        yield Setting(keys, str(value).lower())
    else:
        yield Setting(keys, str(value))


def _flatten_node(node: Node, keys: Keys) -> Iterator[Setting]:
    children = nodes.list_children(node)
    if node.type == "pair":
        yield from _flatten_node(children[-1], (*keys, nodes.get_string_value(children[0])))
    elif node.type in nodes.SEQUENCE_TYPES:
        for index, child in enumerate(children):
            yield from _flatten_node(child, (*keys, str(index)))
    elif node.type in nodes.STRING_TYPES:
        yield Setting(keys, nodes.get_string_value(node).replace('\\"', '"'))
    elif not children or node.type in ("member_expression", "spread_element", "regex", "unary_expression"):
        yield Setting(keys, nodes.get_text(node))
    elif (call := nodes.parse_call(node)) and call.name == "globalIgnores":
        yield from _flatten_node(children[-1], (*keys, "ignores"))
    else:
        for child in children:
            yield from _flatten_node(child, keys)


def _parse_yaml(text: str) -> list[Setting]:
    """Read the parser's events, so that neither aliases nor deep nesting can exhaust memory."""
    import yaml

    settings = []
    positions: list[int | str | None] = []  # in each open collection: an index, a key, or None before a key
    try:
        for event in yaml.parse(text.encode(errors="replace"), yaml.CSafeLoader):
            if isinstance(event, yaml.CollectionStartEvent):
                positions.append(0 if isinstance(event, yaml.SequenceStartEvent) else None)
            elif isinstance(event, yaml.ScalarEvent) and positions[-1:] == [None]:
                positions[-1] = event.value
            elif isinstance(event, yaml.CollectionEndEvent | yaml.NodeEvent):
                if isinstance(event, yaml.ScalarEvent):
                    settings.append(Setting(tuple(map(str, positions)), event.value))
                elif isinstance(event, yaml.CollectionEndEvent):
                    positions.pop()
                _advance_position(positions)
            if len(positions) > _MAX_DEPTH or len(settings) > _MAX_SETTING_COUNT:
                raise LimitExceededError
    except yaml.YAMLError as error:
        raise SyntaxError(str(error)) from error
    return settings


def _advance_position(positions: list[int | str | None]) -> None:
    if positions:
        position = positions[-1]
        positions[-1] = position + 1 if isinstance(position, int) else None


def _parse_ini(text: str) -> Iterator[Setting]:
    parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=("#",))
    parser.read_string(text)
    for section in parser.sections():
        for key, value in parser.items(section):
            separator = "\n" if key in _COMMAND_KEYS else "[,\n]"
            for item in filter(None, map(str.strip, re.split(separator, value.replace("\\\n", " ")))):
                yield Setting((section, key), item)


def _parse_lines(text: str) -> Iterator[Setting]:
    section: Keys = ()
    parents: list[tuple[int, str]] = []  # the indentation and the key of each enclosing line
    for index, full_line in enumerate(text.split("\n")):
        line = full_line.strip()[:1000]
        if not line or line.startswith(("#", "//")):
            continue
        if match := _SECTION_LINE.match(line):
            section = tuple(match[1].split("."))
            parents = []
            continue
        indentation = len(full_line) - len(full_line.lstrip())
        parents = [parent for parent in parents[:_MAX_DEPTH] if parent[0] < indentation]
        if line.startswith("- "):
            parents.append((indentation, str(index)))
            indentation += 2
        if match := _SETTING_LINE.match(line):
            parents.append((indentation, match[1]))
            line = match[2]
        keys = (*section, *(key for _, key in parents))
        for value in _split_values(line.removeprefix("- ")):
            yield Setting(keys, value)


def _split_values(text: str) -> list[str]:
    items = text.split(",") if text.startswith("[") else [text]
    return list(filter(None, (item.strip(" ,[]{}|").strip("\"'") for item in items)))
