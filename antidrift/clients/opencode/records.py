"""The fields of an OpenCode session update that the decoder reads. Times are milliseconds since the epoch."""

from typing import Any

from msgspec import Struct, field


class Times(Struct, gc=False, frozen=True):
    created: float = 0
    completed: float = 0
    start: float = 0
    end: float = 0
    compacted: float = 0


class ToolMetadata(Struct, gc=False, frozen=True):
    exit_code: Any = field(default=None, name="exit")


class ToolState(Struct, gc=False):
    status: str
    input: dict[str, Any] = {}
    output: str = ""
    error: str = ""
    metadata: ToolMetadata = ToolMetadata()
    time: Times = Times()


class Part(Struct, gc=False):
    id: str
    type: str
    message_id: str = field(name="messageID")
    call_id: str = field(default="", name="callID")
    tool: str = ""
    text: str = ""
    synthetic: bool = False
    state: ToolState | None = None
    time: Times = Times()


class CacheUsage(Struct, gc=False, frozen=True):
    read: int = 0
    write: int = 0


class TokenUsage(Struct, gc=False, frozen=True):
    input: int = 0
    output: int = 0
    reasoning: int = 0
    cache: CacheUsage = CacheUsage()


class IgnoredObject(Struct, gc=False):
    """An object of which only the presence is used."""


class Message(Struct, gc=False):
    id: str
    role: str = ""
    model: str = field(default="", name="modelID")
    finish_reason: str | None = field(default=None, name="finish")
    error: IgnoredObject | None = None
    summary: IgnoredObject | bool | None = None
    cost: float = 0
    tokens: TokenUsage = TokenUsage()
    time: Times = Times()


class SessionRow(Struct):
    id: str
    root_id: str
    role: str
    directory: str


class RecordData(Struct, gc=False):
    session: SessionRow | None = None
    message: Message | None = field(default=None, name="info")
    part: Part | None = None


class Record(Struct, gc=False):
    type: str
    data: RecordData = field(default_factory=RecordData)
