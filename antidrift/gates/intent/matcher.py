"""The protocol of an intent matcher, and its result."""

from typing import Protocol

from msgspec import Struct, field

from antidrift.gates.intent.excerpts import DiffExcerpt


class Match(Struct, frozen=True):
    """The result of a matcher. It is cached in `gate_memos`, so the encoded field names are fixed."""

    score: float  # from 0 (unrelated) to 1
    description: str
    correction: str
    is_certain: bool = field(default=True, name="sure")  # False if the change is too small for a low score to count


class Matcher(Protocol):
    @property
    def threshold(self) -> float: ...

    def match(self, intent: str, excerpts: list[DiffExcerpt], timeout: float, /) -> Match: ...
