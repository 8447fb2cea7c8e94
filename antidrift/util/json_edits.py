"""Edits JSON text so that every value that does not change keeps its bytes."""

import json
import re
from typing import Any, NamedTuple

_DECODER = json.JSONDecoder()
_SEPARATOR = re.compile(r"[\s,:]*")
_INDENT = re.compile(r"\n([ \t]+)")
_DEFAULT_INDENT = "  "


class _Item(NamedTuple):
    """A member of an object, or an element of an array."""

    key: str | None
    separator: str  # the comma and whitespace before it
    label: str  # the text from the key up to the value
    text: str
    value: Any


def replace_json_value(text: str, new_value: Any) -> str:
    """Return the JSON document `text`, changed to contain `new_value`. New values follow its indentation."""
    newline = "\r\n" if "\r\n" in text else "\n"
    indent_match = _INDENT.search(text)
    editor = _Editor(indent_match[1] if indent_match else _DEFAULT_INDENT, newline)
    start = _skip_separator(text, 0)
    if start == len(text):
        return editor.render_value(new_value, 0) + newline
    old_value, end = _DECODER.raw_decode(text, start)
    return text[:start] + editor.edit_value(text[start:end], old_value, new_value, 0) + text[end:]


class _Editor(NamedTuple):
    indent: str
    newline: str

    def render_value(self, value: Any, depth: int) -> str:
        return json.dumps(value, indent=self.indent, ensure_ascii=False).replace("\n", self._break_line(depth))

    def edit_value(self, text: str, old_value: Any, new_value: Any, depth: int) -> str:
        if old_value == new_value:
            return text
        is_same_container = isinstance(old_value, dict | list) and type(old_value) is type(new_value)
        if not (is_same_container and old_value and new_value):
            return self.render_value(new_value, depth)

        old_items, closing_text = _split_items(text)
        if isinstance(new_value, dict):
            new_items = self._edit_members(old_items, old_value, new_value, depth + 1)
        else:
            new_items = self._edit_elements(old_items, new_value, depth + 1)
        new_text = text[0]
        for index, item in enumerate(new_items):
            if index == 0:
                new_text += old_items[0].separator
            elif "," in item.separator:
                new_text += item.separator
            else:
                new_text += "," + self._break_line(depth + 1)
            new_text += item.label + item.text
        return new_text + closing_text

    def _edit_members(
        self, items: list[_Item], old_value: dict[str, Any], new_value: dict[str, Any], depth: int
    ) -> list[_Item]:
        new_items = []
        for item in items:
            if item.key is None or item.key not in new_value:
                continue
            if old_value[item.key] != new_value[item.key]:
                item = item._replace(text=self.edit_value(item.text, item.value, new_value[item.key], depth))
            new_items.append(item)
        for key, value in new_value.items():
            if key not in old_value:
                new_items.append(_Item(key, "", f"{json.dumps(key)}: ", self.render_value(value, depth), value))
        return new_items

    def _edit_elements(self, items: list[_Item], new_value: list[Any], depth: int) -> list[_Item]:
        unused_items = list(items)
        new_items = []
        for value in new_value:
            for index, item in enumerate(unused_items):
                if item.value == value:
                    new_items.append(unused_items.pop(index))
                    break
            else:
                new_items.append(_Item(None, "", "", self.render_value(value, depth), value))
        return new_items

    def _break_line(self, depth: int) -> str:
        return self.newline + self.indent * depth


def _split_items(text: str) -> tuple[list[_Item], str]:
    """Return the items of the object or array `text`, and the text after the last one."""
    items = []
    end = 1
    while (start := _skip_separator(text, end)) < len(text) - 1:
        key = None
        value_start = start
        if text.startswith("{"):
            key, key_end = _DECODER.raw_decode(text, start)
            value_start = _skip_separator(text, key_end)
        value, value_end = _DECODER.raw_decode(text, value_start)
        items.append(_Item(key, text[end:start], text[start:value_start], text[value_start:value_end], value))
        end = value_end
    return items, text[end:]


def _skip_separator(text: str, index: int) -> int:
    match = _SEPARATOR.match(text, index)
    assert match
    return match.end()
