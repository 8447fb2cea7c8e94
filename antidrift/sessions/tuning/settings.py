"""The setting that governs each kind of alert, and the values of it at which an alert would not arise."""

import math
import re
from typing import Any, NamedTuple

import msgspec

from antidrift.config import Config
from antidrift.store.documents import AlertDocument
from antidrift.workspace.paths import is_outside

type Value = int | float | bool | tuple[str, ...]
type Changes = dict[str, Value]  # by the dotted key of the setting

_EXTRA_ATTEMPTS = 2
_GROWTH_FACTORS = (1, 1.25, 1.5, 2, 4)
_LEADING_COUNT = re.compile(r"(\d+) (?:failed attempts|agents)")
_OVERRUN_SUMMARY = re.compile(r"Active for ([\d.]+) (s|min), .* the ([A-Z]+) estimate")
_PATTERN_METACHARACTER = re.compile(r"[][*?\\]")
_SWITCHES = {
    "constraint_violation": ("anti_drift.guards.constraints", False),
    "unrequested_action": ("anti_drift.guards.git_actions", False),
    "checkpoint": ("anti_drift.checkpoint_interval", 0),
}
_SWITCH_KEYS = [key for key, _ in _SWITCHES.values()]

# What a setting does beyond the alerts that a replay can count.
SIDE_EFFECTS = {
    "anti_drift.guards.constraints": "This turns off all constraints. `antidrift constraints drop ID` lifts only one.",
    "anti_drift.guards.git_actions": "This also stops denying pushes and commits that you did not ask for.",
    "anti_drift.gates.ignore": "The other content checks, such as the one for secrets, then skip these paths too.",
    "anti_drift.checkpoint_interval": "This turns off all checkpoints.",
}


class Remedy(NamedTuple):
    key: str
    estimate: Value  # follows from the alert alone, for one that no replay reproduces
    candidates: list[Value]  # to try in a replay, smallest change first


def find_remedy(alert: AlertDocument, config: Config) -> Remedy | None:
    """Return the setting that can remove `alert`, if there is one."""
    match alert["kind"]:
        case "error_cascade":
            return _find_cascade_remedy(alert, config)
        case "time_overrun":
            return _find_overrun_remedy(alert, config)
        case "scope_creep":
            return _find_scope_remedy(alert)
        case "test_weakening" | "check_suppression" | "placeholder_code" if alert["files"]:
            patterns = tuple("/" + _PATTERN_METACHARACTER.sub(r"\\\g<0>", path) for path in alert["files"])
            return Remedy("anti_drift.gates.ignore", patterns, [patterns])
        case "too_many_agents" if match := _LEADING_COUNT.match(alert["summary"]):
            return Remedy("anti_drift.max_concurrent_agents", int(match[1]), [int(match[1])])
        case kind if kind in _SWITCHES:
            key, value = _SWITCHES[kind]
            return Remedy(key, value, [value])
    return None


def get_value(config: Config, key: str) -> Value:
    value: Any = config
    for name in key.split("."):
        value = getattr(value, name)
    result: Value = value
    return result


def combine_values(key: str, first: Value, second: Value) -> Value:
    """Return the least value of `key` that is as permissive as both."""
    if isinstance(first, tuple) and isinstance(second, tuple):
        return tuple(dict.fromkeys(first + second))
    assert not isinstance(first, tuple) and not isinstance(second, tuple)
    if key in _SWITCH_KEYS:
        return min(first, second)
    return max(first, second)


def is_covered(config: Config, key: str, value: Value) -> bool:
    """Return whether `config` is at least as permissive as `value`."""
    current_value = get_value(config, key)
    return combine_values(key, current_value, value) == current_value


def apply_changes(config: Config, changes: Changes) -> Config:
    """Return `config`, at least as permissive as each of `changes`."""
    for key, value in changes.items():
        config = _replace_field(config, key.split("."), combine_values(key, get_value(config, key), value))
    return config


def _replace_field[Table: msgspec.Struct](table: Table, names: list[str], value: object) -> Table:
    if len(names) > 1:
        value = _replace_field(getattr(table, names[0]), names[1:], value)
    return msgspec.structs.replace(table, **{names[0]: value})


def _find_cascade_remedy(alert: AlertDocument, config: Config) -> Remedy | None:
    match = _LEADING_COUNT.match(alert["summary"])
    if match is None:  # The agent raised the alert itself.
        return None
    limit = config.anti_drift.signals.error_cascade_limit
    estimate = int(match[1]) + 1
    candidates: list[Value] = list(range(limit + 1, max(limit, estimate) + _EXTRA_ATTEMPTS + 1))
    return Remedy("anti_drift.signals.error_cascade_limit", estimate, candidates)


def _find_overrun_remedy(alert: AlertDocument, config: Config) -> Remedy | None:
    """Raise the estimate of one tier, since `time_overrun_factor` applies to all of them."""
    match = _OVERRUN_SUMMARY.match(alert["summary"])
    if match is None:
        return None
    active_minutes = float(match[1]) + 1  # The summary rounds down to a minute.
    if match[2] == "s":
        active_minutes /= 60
    minutes = active_minutes / config.anti_drift.signals.time_overrun_factor
    candidates: list[Value] = [math.ceil(minutes * factor) for factor in _GROWTH_FACTORS]
    return Remedy(f"anti_drift.tiers.{match[3].lower()}", candidates[0], candidates)


def _find_scope_remedy(alert: AlertDocument) -> Remedy | None:
    paths = alert["files"]
    summary_head = alert["summary"].partition(":")[0]
    if not paths or "read-only plan" in summary_head or "unassigned" in summary_head:  # No threshold applies.
        return None
    outside_directories = {path.rpartition("/")[0] for path in paths if is_outside(path)}
    if all(map(is_outside, paths)) and len(outside_directories) == 1 and outside_directories.isdisjoint(("", "..")):
        roots = tuple(outside_directories)
        return Remedy("anti_drift.extra_roots", roots, [roots])
    candidates: list[Value] = [math.ceil(len(paths) * factor) for factor in _GROWTH_FACTORS]
    return Remedy("anti_drift.signals.scope_creep_threshold", len(paths), candidates)
