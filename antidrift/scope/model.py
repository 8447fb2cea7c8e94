"""The input and the output of scope inference."""

from collections.abc import Callable

from msgspec import Struct

MAX_FILE_COUNT = 500  # a session with more changed files is not evaluated

# Returns the text of the file at a path relative to the work tree, or "" if there is none.
type TextReader = Callable[[str], str]


class Request(Struct, frozen=True):
    prompts: tuple[str, ...]  # the user's prompts, oldest first; the last is the current one, and may be just "yes"
    context: tuple[str, ...] = ()  # the proposal that the user accepted, and the agent's to-do items
    earlier_paths: tuple[str, ...] = ()  # the files that the session changed for earlier prompts, oldest first


class ScopeResult(Struct, frozen=True):
    unplanned: dict[str, str]  # path -> the reason that it is out of scope
    explained: dict[str, str]  # path -> the reason that it is in scope
    skip_reason: str = ""  # the reason that no file was evaluated
