"""Converts a document of ATIF version 1 to the trajectories of version 2."""

from typing import Any

from antidrift.clients.atif.records import Trajectory
from antidrift.clients.fields import JsonObject, get_array, get_object, get_objects, get_string

_METRIC_NAMES = {
    "prompt_tokens": "input_tokens",
    "cached_tokens": "cache_read_tokens",
    "completion_tokens": "output_tokens",
    "cost_usd": "cost_usd",
}
_EXIT_CODE_KEYS = ("exit_code", "returncode", "return_code")


def convert_document(document: JsonObject, parent: Trajectory | None = None) -> list[Trajectory]:
    """Return the trajectory of `document`, followed by those of its embedded subagents."""
    agent = get_object(document, "agent")
    trajectory_id = get_string(document, "trajectory_id", "session_id")
    fields: JsonObject = {
        "agent": {"name": get_string(agent, "name"), "model": {"name": get_string(agent, "model_name")}},
        "environments": [{"cwd": get_string(get_object(agent, "extra"), "cwd")}],
    }
    trajectory = Trajectory(get_string(document, "session_id", "trajectory_id"), trajectory_id, fields)
    if parent:
        trajectory.session_id = parent.session_id
        fields["parent_reason"] = "subagent"

    steps = get_array(document, "steps")
    for index, step in enumerate(steps):
        if isinstance(step, dict):
            trajectory.steps.append(_convert_step(step, index, _get_end_time(steps, index)))
        else:
            trajectory.steps.append(step)

    trajectories = [trajectory]
    for subagent_document in get_objects(document, "subagent_trajectories"):
        trajectories += convert_document(subagent_document, trajectory)
    return trajectories


def _get_end_time(steps: list[Any], index: int) -> str:
    """Version 1 has no end times, but the calls of a step have ended when the agent takes the next."""
    if index + 1 < len(steps) and isinstance(steps[index + 1], dict) and steps[index + 1].get("source") == "agent":
        return get_string(steps[index + 1], "timestamp")
    return ""


def _convert_step(step: JsonObject, index: int, end_time: str) -> JsonObject:
    converted: JsonObject = {
        "source": step.get("source"),
        "start_time": get_string(step, "timestamp"),
        "end_time": end_time,
        "content": _convert_content(step, "message"),
        "actions": _convert_calls(step, index),
        "model": {"name": get_string(step, "model_name")},
    }
    if step.get("is_copied_context"):
        converted["original_trajectory_id"] = "(unknown)"
    if metrics := get_object(step, "metrics"):
        converted["metrics"] = {new: metrics[old] for old, new in _METRIC_NAMES.items() if metrics.get(old)}
    return converted


def _convert_content(fields: JsonObject, key: str) -> list[JsonObject]:
    if text := get_string(fields, key):
        return [{"text": text}]
    return [{"text": get_string(part, "text")} for part in get_objects(fields, key)]


def _convert_calls(step: JsonObject, step_index: int) -> list[JsonObject]:
    actions = []
    actions_by_id = {}
    for call_index, call in enumerate(get_objects(step, "tool_calls")):
        action: JsonObject = {
            "action_id": get_string(call, "tool_call_id") or f"{step_index + 1}.{call_index + 1}",
            "name": get_string(call, "function_name"),
            "arguments": get_object(call, "arguments"),
        }
        actions.append(action)
        actions_by_id[action["action_id"]] = action
    if actions:
        for result in get_objects(get_object(step, "observation"), "results"):
            # An agent that types into a terminal has one result, with no id, for all the calls of a step.
            _add_result(actions_by_id.get(get_string(result, "source_call_id"), actions[-1]), result)
    return actions


def _add_result(action: JsonObject, result: JsonObject) -> None:
    action.setdefault("output", []).extend(_convert_content(result, "content"))
    extra = get_object(result, "extra")
    if extra.get("is_error") is True:
        action["errored"] = True
    for key in _EXIT_CODE_KEYS:
        if isinstance(extra.get(key), int):
            action["canonical"] = {"shell_command": {"exit_code": extra[key]}}
