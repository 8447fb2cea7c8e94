"""The result of a search for secrets."""

from enum import IntEnum
from typing import NamedTuple

MASK = "[masked]"
RANDOM_STRING_KIND = "random string"


class Confidence(IntEnum):
    """Masking replaces a secret of any confidence. The `secrets` gate, which blocks work, ignores LOW."""

    LOW = 1
    MEDIUM = 2  # a random value with a label; it could be test data
    HIGH = 3  # a vendor's format


class Secret(NamedTuple):
    """`start` and `end` are indexes into the searched text."""

    start: int
    end: int
    kind: str = "password or key"
    confidence: Confidence = Confidence.LOW
