"""The base class and the numeric types of the config tables."""

from typing import Annotated

from msgspec import Meta, Struct

NonNegativeInt = Annotated[int, Meta(ge=0)]
PositiveInt = Annotated[int, Meta(ge=1)]
# The bounds also reject `nan` and `inf`, which TOML allows.
NonNegativeFloat = Annotated[float, Meta(ge=0, le=1e12)]
PositiveFloat = Annotated[float, Meta(gt=0, le=1e12)]
Timeout = Annotated[float, Meta(gt=0, le=86_400)]  # in seconds


class Table(Struct, frozen=True, forbid_unknown_fields=True):
    """A table that only antidrift uses, so an unknown key is an error."""
