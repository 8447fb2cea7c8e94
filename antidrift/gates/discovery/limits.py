"""Bounds the work of discovery, since a small manifest can expand to any size through variables and aliases."""

import yaml

MAX_FILE_BYTES = 1 << 20
MAX_PACKAGE_CPU_SECONDS = 3.0
MAX_EXPANDED_LENGTH = 50_000

_MAX_YAML_DEPTH = 50
_MAX_YAML_LENGTH = 4 * MAX_FILE_BYTES  # with every alias replaced by its value


class DiscoveryTimeoutError(Exception):
    """One package has taken MAX_PACKAGE_CPU_SECONDS."""


def replace_within_limit(text: str, old: str, new: str) -> str:
    """Return the first MAX_EXPANDED_LENGTH characters of `text.replace(old, new)`, without building the rest."""
    max_count = MAX_EXPANDED_LENGTH // max(len(new), 1) + 1
    return text.replace(old, new, max_count)[:MAX_EXPANDED_LENGTH]


def validate_yaml_size(text: str) -> None:
    """Raise ValueError if `text` is nested too deeply, or is too long with its aliases expanded."""
    length = 0
    lengths_by_anchor: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []  # the anchor of each, and the length before it
    for event in yaml.parse(text, yaml.CBaseLoader):
        length += 1
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, length))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start_length = open_collections.pop()
            lengths_by_anchor[anchor] = length - start_length
        elif isinstance(event, yaml.ScalarEvent):
            lengths_by_anchor[event.anchor] = len(event.value)
            length += len(event.value)
        elif isinstance(event, yaml.AliasEvent):
            length += lengths_by_anchor.get(event.anchor, 0)
        if len(open_collections) > _MAX_YAML_DEPTH:
            raise ValueError(f"it is nested more than {_MAX_YAML_DEPTH} levels deep")
        if length > _MAX_YAML_LENGTH:
            raise ValueError(f"its aliases expand to more than {_MAX_YAML_LENGTH >> 20} MB")
