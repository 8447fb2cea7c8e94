"""The fields of a Copilot CLI session record that the decoder reads."""

from typing import Any

from msgspec import Struct, field


class RecordHeader(Struct, gc=False):
    type: str


class SessionContext(Struct, gc=False):
    cwd: str = ""


class TokenUsage(Struct, gc=False, rename="camel"):
    model: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0


class ToolOutput(Struct, gc=False):
    content: str = ""


class ToolError(Struct, gc=False):
    message: str = ""
    code: str = ""


class Notification(Struct, gc=False, rename="camel"):
    shell_id: str = ""
    exit_code: int | None = None


class ToolRequest(Struct, gc=False):
    """Only the presence of a request is used."""


class RecordData(Struct, gc=False, rename="camel"):
    session_id: str = ""
    cwd: str = ""
    content: str = ""
    source: str | None = None
    is_autopilot_continuation: bool = False
    agent_name: str = ""
    tool_requests: list[ToolRequest] | None = None
    tool_call_id: str = ""
    tool_name: str = ""
    mcp_server_name: str | None = None
    mcp_tool_name: str | None = None
    arguments: Any = None
    success: bool = True
    context: SessionContext | None = None
    usage: TokenUsage | None = None
    result: ToolOutput | None = None
    error: ToolError | str | None = None
    notification: Notification | None = field(default=None, name="kind")

    @property
    def context_cwd(self) -> str:
        return self.context.cwd if self.context else ""


class Record(Struct, gc=False, rename="camel"):
    type: str
    id: str = ""
    timestamp: str = ""
    agent_id: str = ""
    data: RecordData = field(default_factory=RecordData)
