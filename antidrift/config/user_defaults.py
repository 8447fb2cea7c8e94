"""Merges the user-level config, which gives the defaults, with a repository's."""

from typing import Any


def merge_tables(defaults: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """Return `defaults` with the keys of `overrides`, at any depth. Arrays are replaced, except that rules add up."""
    merged = dict(defaults)
    for key, value in overrides.items():
        default = defaults.get(key)
        if isinstance(default, dict) and isinstance(value, dict):
            merged[key] = merge_tables(default, value)
        elif key == "rules" and isinstance(default, list) and isinstance(value, list):
            merged[key] = _merge_rules(default, value)
        else:
            merged[key] = value
    return merged


def _merge_rules(default_rules: list[Any], rules: list[Any]) -> list[Any]:
    """A rule replaces the default rule of the same name."""
    names = [rule.get("name") for rule in rules if isinstance(rule, dict)]
    retained_rules = [rule for rule in default_rules if not isinstance(rule, dict) or rule.get("name") not in names]
    return rules + retained_rules
