"""The fields of ATIF version 2 that the decoder reads. Version 1 and event streams are converted to these."""

from typing import Any

from msgspec import Struct, field

from antidrift.clients.fields import JsonObject


class Trajectory(Struct):
    """One agent's run, as untyped objects, so that one invalid step does not make the others unreadable."""

    session_id: str
    trajectory_id: str
    fields: JsonObject = {}
    steps: list[Any] = []


class TextPart(Struct):
    text: str = ""
    is_continuation: bool = False  # not in the format: set for a later slice of streamed text


class Name(Struct):
    name: str = ""


class ErrorInfo(Struct):
    message: str = ""


class Approval(Struct):
    decision: str = ""


class Action(Struct):
    action_id: str
    type: str = "tool"
    name: str = ""
    arguments: dict[str, Any] = {}
    output: list[TextPart] | None = None
    errored: bool | None = None
    error: ErrorInfo | None = None
    approval: Approval | None = None
    task_detached: bool = False
    canonical: dict[str, Any] = {}
    start_time: str = ""
    end_time: str = ""


class Metrics(Struct):
    input_tokens: int = 0  # includes the cached tokens
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None


class Step(Struct):
    source: str
    original_trajectory_id: str = ""  # set if the step is a copy
    start_time: str = ""
    end_time: str = ""
    content: list[TextPart] = []
    actions: list[Action] = []
    stop_reason: str = ""
    model: Name = field(default_factory=Name)
    metrics: Metrics | None = None


class Header(Struct):
    """What the source derives from a whole trajectory."""

    session_id: str
    subagent: str
    agent_name: str
    model_name: str
    cwd: str
    start_time: str


class Record(Struct):
    header: Header | None = None
    step: Step | None = None
    ends_turn: bool = False  # the next step is a prompt, or there is none


def join_text(parts: list[TextPart] | None) -> str:
    texts: list[str] = []
    for part in parts or ():
        if texts and part.text and not part.is_continuation:
            texts.append("\n")
        if part.text:
            texts.append(part.text)
    return "".join(texts)
