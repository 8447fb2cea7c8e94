"""The fields of a Codex rollout record that the decoder reads."""

from typing import Any

from msgspec import Struct, field


class TextPart(Struct, gc=False):
    text: str = ""


class FileChange(Struct, gc=False):
    type: str = ""
    move_path: str | None = None
    unified_diff: str = ""
    content: str = ""


class Item(Struct, gc=False):
    type: str = ""
    id: str = ""
    status: Any = None
    command: list[str] | str = ""
    cwd: str = ""
    exit_code: int | None = None
    aggregated_output: str | None = None
    stderr: str | None = None
    changes: dict[str, FileChange] = {}
    content: list[TextPart] | str | None = None
    text: str = ""
    server: str = ""
    tool: str = ""
    arguments: Any = None


class TokenUsage(Struct, gc=False):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    cache_write_input_tokens: int = 0
    output_tokens: int = 0
    total_tokens: int = 0


class TokenInfo(Struct, gc=False):
    total_token_usage: TokenUsage
    last_token_usage: TokenUsage


class Payload(Struct, gc=False):
    type: str = ""
    id: str | None = None
    cwd: str = ""
    model: str | None = None
    turn_id: str | None = None
    # session_meta
    session_id: Any = None
    parent_thread_id: str | None = None
    forked_from_id: str | None = None
    source: Any = None
    agent_role: str | None = None
    subagent_history_start_ordinal: int | None = None
    # calls and their results
    call_id: str | None = None
    name: str = ""
    namespace: str | None = None
    arguments: Any = None
    action: Any = None
    input: str = ""
    output: str | list[TextPart] | None = None
    exit_code: int | None = None
    aggregated_output: str = ""
    status: Any = None
    # events
    message: Any = None
    item: Item | None = None
    started_at_ms: int | None = None
    info: TokenInfo | None = None


class Record(Struct, gc=False):
    type: str
    timestamp: str = ""
    ordinal: int | None = None
    payload: Payload = field(default_factory=Payload)


def extract_texts(content: str | list[TextPart] | None) -> list[str]:
    if isinstance(content, list):
        return [part.text for part in content]
    return [content or ""]
