"""The fields of a Gemini CLI chat record that the decoder reads."""

from typing import Any

from msgspec import Struct, field


class FunctionResponse(Struct, gc=False):
    response: dict[str, Any] = {}


class Part(Struct, gc=False, rename="camel"):
    text: str = ""
    function_response: FunctionResponse | None = None


class ToolCall(Struct, gc=False):
    id: str
    name: str
    args: dict[str, Any] = {}
    status: str = ""
    timestamp: str = ""
    result: list[Part] | Part | str | None = None

    @property
    def has_ended(self) -> bool:
        return self.status in ("success", "error", "cancelled")


class TokenUsage(Struct, gc=False):
    input: int = 0
    output: int = 0
    cached: int = 0
    thoughts: int = 0


class IgnoredObject(Struct, gc=False):
    """An object of which only the presence is used."""


class PatchOperation(Struct, gc=False, rename="camel"):
    remove_ids: list[str] = []


class Record(Struct, gc=False, rename="camel"):
    type: str = ""
    id: str = ""
    timestamp: str = ""
    content: list[Part] | Part | str | None = None
    display_content: list[Part] | Part | str | None = None
    tool_calls: list[ToolCall] = []
    tokens: TokenUsage | None = None
    model: str = ""
    session_id: str = ""
    project_hash: str = ""
    kind: str = ""
    set_operation: IgnoredObject | None = field(default=None, name="$set")
    patch_operation: PatchOperation | None = field(default=None, name="$patch")
    rewind_target: str | None = field(default=None, name="$rewindTo")

    @property
    def is_metadata(self) -> bool:
        if self.set_operation or self.patch_operation or self.rewind_target:
            return True
        return self.type in ("info", "warning", "error")


def list_parts(content: list[Part] | Part | str | None) -> list[Part]:
    if content is None:
        return []
    if isinstance(content, list):
        return content
    if isinstance(content, str):
        return [Part(text=content)]
    return [content]
