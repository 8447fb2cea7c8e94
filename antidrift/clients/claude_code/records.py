"""The fields of a Claude Code transcript record that the decoder reads."""

from typing import Any

from msgspec import Struct, field


class TextPart(Struct, gc=False):
    text: str = ""


class ContentBlock(Struct, gc=False):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    content: str | list[TextPart] | TextPart | None = None
    is_error: bool | None = None


class TokenUsage(Struct, gc=False):
    input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    output_tokens: int | None = None


class Message(Struct, gc=False):
    id: str = ""
    model: str = ""
    content: str | list[ContentBlock] = ""
    stop_reason: str | None = None
    usage: TokenUsage | None = None


class Attachment(Struct, gc=False, rename="camel"):
    type: str = ""
    prompt: str | list[TextPart] = ""
    command_mode: str = ""
    is_meta: bool = False


class Origin(Struct, gc=False):
    kind: str = "human"


class Record(Struct, gc=False, rename="camel"):
    type: str
    subtype: str = ""
    uuid: str = ""
    timestamp: str = ""
    cwd: str = ""
    session_id: str = ""
    agent_id: str = ""
    is_sidechain: bool = False
    attribution_agent: str = ""
    is_meta: bool = False
    is_compact_summary: bool = False
    is_api_error_message: bool = False
    tool_denial_kind: str = ""
    plan_content: str = ""
    cost_usd: float | None = field(default=None, name="costUSD")
    origin: Origin | None = None
    message: Message | str | None = None
    attachment: Attachment | None = None
    content: Any = None


def extract_text(content: str | list[TextPart] | list[ContentBlock] | TextPart | None) -> str:
    if isinstance(content, list):
        return "\n".join([part.text for part in content if part.text])
    if isinstance(content, str):
        return content
    return ""
