"""Drafts a case file from a recorded session."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from antidrift.config import Config
from antidrift.errors import AntidriftError
from antidrift.events import AgentMessage, CallStarted, Prompt
from antidrift.regression import logs
from antidrift.regression.json_values import get_type_name, mask_value
from antidrift.regression.traces import Trace, TracedCall, build_trace, relativize_paths
from antidrift.util.masking import mask_secrets
from antidrift.util.text import format_count

_MAX_LITERAL_CHARS = 200
_MAX_NAME_WORDS = 6
_MAX_NAME_CHARS = 60
_HEADER_COMMENT = "# Drafted from one session. An agent varies from run to run, so keep only what must always hold."
# TOML has no null, and it does not accept JSON's NaN, Infinity or lone surrogates.
_NON_LITERAL_PATTERN = re.compile(r"\b(?:null|NaN|Infinity)\b|\\n|[\ud800-\udfff]")


class Draft(NamedTuple):
    name: str
    text: str
    turn_count: int  # the number of prompts in the log


def draft_case(log: Path, config: Config, name: str | None, turn: int) -> Draft:
    """Return a case that expects what the agent did after prompt number `turn` of `log`, counted from 1."""
    recording = logs.read_recording(logs.find_session_logs(log))
    prompts: dict[int, Prompt] = {}
    for index, event in enumerate(recording.events):
        if isinstance(event, Prompt) and not event.agent.subagent:
            prompts[index] = event
    if not 1 <= turn <= len(prompts):
        raise AntidriftError(f"{log} contains {format_count(len(prompts), 'prompt')}, so there is no turn {turn}")

    turn_boundaries = [*prompts, len(recording.events)]
    start_index = turn_boundaries[turn - 1]
    turn_events = recording.events[start_index : turn_boundaries[turn]]
    if not any(isinstance(event, CallStarted | AgentMessage) for event in turn_events):
        raise AntidriftError(f"{log}: turn {turn} of {len(prompts)} has no call and no reply")
    trace = build_trace(recording._replace(events=turn_events), config)

    # An absolute path in the prompt would direct the agent from its copy to the original work tree.
    prompt = mask_secrets(relativize_paths(prompts[start_index].text, recording.cwd or "/"))
    name = name or _derive_name(prompt)
    return Draft(name, _format_case(name, prompt, trace), len(prompts))


def _derive_name(prompt: str) -> str:
    words = re.findall(r"[^\W_]+", prompt.lower())
    return "-".join(words[:_MAX_NAME_WORDS])[:_MAX_NAME_CHARS] or "case"


def _format_case(name: str, prompt: str, trace: Trace) -> str:
    expect = {"tools": trace.tools, "files": trace.files, "alerts": trace.drift_alerts}
    tables = [
        _format_toml_table(_HEADER_COMMENT, {"name": name, "prompt": prompt}),
        _format_toml_table("[expect]", mask_value(expect)),
    ]
    for call in trace.calls:
        tables.append(_format_toml_table("[[expect.calls]]", _build_expected_call(call)))
    return "\n\n".join(tables) + "\n"


def _build_expected_call(call: TracedCall) -> dict[str, Any]:
    table: dict[str, Any] = {"tool": call.tool}
    if call.command and _can_expect_literally("", call.command):
        table["command"] = call.command
    else:
        table.update(_build_expected_args(call.args))
    if call.result is not None:
        table["failed"] = call.failed
    return table


def _build_expected_args(args: dict[str, Any]) -> dict[str, Any]:
    """Return the `args` and `arg_shapes` tables. Of a long or secret value, only the type is expected."""
    literal_args = {}
    arg_shapes = {}
    for name, value in args.items():
        if _can_expect_literally(name, value):
            literal_args[name] = value
        elif mask_secrets(name) == name:
            arg_shapes[name] = get_type_name(value)
    tables = {}
    if literal_args:
        tables["args"] = literal_args
    if arg_shapes:
        tables["arg_shapes"] = arg_shapes
    return tables


def _can_expect_literally(name: str, value: object) -> bool:
    """Return whether `value` is short, has one line, is representable in TOML and contains no secret."""
    text = json.dumps(value, ensure_ascii=False)
    if len(text) > _MAX_LITERAL_CHARS or _NON_LITERAL_PATTERN.search(text):
        return False
    return bool(mask_value({name: value}) == {name: value})


def _format_toml_table(header: str, table: dict[str, Any]) -> str:
    return "\n".join([header, *_format_toml_pairs(table)])


def _format_toml_pairs(table: dict[str, Any]) -> list[str]:
    pairs = []
    for key, value in table.items():
        if not re.fullmatch("[A-Za-z0-9_-]+", key):
            key = _format_toml_value(key)
        pairs.append(f"{key} = {_format_toml_value(value)}")
    return pairs


def _format_toml_value(value: object) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(_format_toml_pairs(value))} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_format_toml_value, value))}]"
    text = re.sub("[\ud800-\udfff]", "\ufffd", json.dumps(value, ensure_ascii=False))
    return re.sub("[\x7f-\x9f\u2028-\u202e]", lambda match: f"\\u{ord(match[0]):04x}", text)
