"""Groups the records of ATIF version 2 by trajectory, and consolidates an event stream into steps."""

from collections.abc import Iterable

from msgspec import Struct

from antidrift.clients.atif.records import Trajectory
from antidrift.clients.fields import JsonObject, get_object, get_objects, get_string, parse_json_object


class _Builder(Struct):
    trajectory: Trajectory
    event_ids: set[str] = set()
    steps_by_response_id: dict[str, JsonObject] = {}
    actions_by_id: dict[str, JsonObject] = {}
    last_streamed_step: JsonObject = {}  # a `step` record is complete, so no event continues it


def read_trajectories(lines: Iterable[str]) -> list[Trajectory]:
    """Return the trajectories in `lines`. A rewound branch of an event stream is retained, since its calls did run."""
    builders: dict[tuple[str, str], _Builder] = {}
    builder = _Builder(Trajectory("", ""))
    for line in filter(str.strip, lines):
        record = parse_json_object(line)
        record_type = get_string(record, "type")
        if not record_type:
            builder.trajectory.steps.append(None)  # The decoder counts this as an unreadable line.
        if record_type not in ("trajectory", "step", "event") or "session" in get_object(record, "event"):
            continue
        key = (get_string(record, "session_id"), get_string(record, "trajectory_id"))
        if key not in builders:
            builders[key] = _Builder(Trajectory(*key))
        builder = builders[key]
        if record_type == "trajectory":
            _merge_fields(builder.trajectory.fields, get_object(record, "trajectory"))
        elif record_type == "step":
            builder.trajectory.steps.append(record.get("step"))
        else:
            _apply_event(builder, get_object(record, "event"))
    return [builder.trajectory for builder in builders.values()]


def _apply_event(builder: _Builder, event: JsonObject) -> None:
    event_id = get_string(event, "event_id")
    if event_id and event_id in builder.event_ids:
        return
    builder.event_ids.add(event_id)
    timestamp = get_string(event, "timestamp")
    _merge_fields(builder.trajectory.fields, get_object(event, "trajectory"))

    actions = []
    if step_slice := get_object(event, "step"):
        step = _find_step(builder, get_string(event, "response_id"), step_slice.get("source"), timestamp)
        _append_text(step["content"], get_objects(step_slice, "content"))
        _merge_fields(step, step_slice, excluded_keys=("content", "actions"))
        for action in get_objects(step_slice, "actions"):
            actions.append((step, action))
    if action := get_object(event, "action"):
        actions.append(({}, action))
    for step, action in actions:
        _merge_action(builder, step, action, timestamp)


def _find_step(builder: _Builder, response_id: str, source: object, timestamp: str) -> JsonObject:
    """Return the step that a slice continues, or a new one."""
    steps = builder.trajectory.steps
    if response_id in builder.steps_by_response_id:
        return builder.steps_by_response_id[response_id]
    last_step = builder.last_streamed_step
    if source == "agent" and not response_id and _is_generating(last_step) and steps[-1] is last_step:
        return builder.last_streamed_step
    step: JsonObject = {"source": source, "start_time": timestamp, "content": [], "actions": []}
    steps.append(step)
    builder.last_streamed_step = step
    if response_id:
        builder.steps_by_response_id[response_id] = step
    return step


def _is_generating(step: JsonObject) -> bool:
    if step.get("source") != "agent" or step.get("stop_reason"):
        return False
    return not any(action.get("end_time") for action in get_objects(step, "actions")[-1:])


def _merge_action(builder: _Builder, step: JsonObject, update: JsonObject, timestamp: str) -> None:
    action_id = get_string(update, "action_id")
    action = builder.actions_by_id.get(action_id)
    if action is None:
        action = builder.actions_by_id[action_id] = {"start_time": timestamp}
        step = step or _find_step(builder, "", "agent", timestamp)
        step.setdefault("actions", []).append(action)
    if "output" in update:
        _append_text(action.setdefault("output", []), get_objects(update, "output"))
        action["end_time"] = timestamp
    has_errored = action.get("errored")
    _merge_fields(action, update, excluded_keys=("output",))
    if has_errored:
        action["errored"] = True


def _append_text(parts: list[JsonObject], new_parts: list[JsonObject]) -> None:
    """A stream may split text in mid-word, so its first new part continues the previous one."""
    for index, part in enumerate(new_parts):
        if text := get_string(part, "text"):
            parts.append({"text": text, "is_continuation": index == 0})


def _merge_fields(target: JsonObject, update: JsonObject, excluded_keys: tuple[str, ...] = ()) -> None:
    for key, value in update.items():
        if key in excluded_keys:
            continue
        if isinstance(value, dict) and isinstance(target.get(key), dict):
            _merge_fields(target[key], value)
        else:
            target[key] = value
