"""Pickles closures, lambdas and the functions of the main script for another interpreter."""

import io
import pickle

import cloudpickle
from msgspec import StructMeta


class _ByValuePickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> object:
        reduction = super().reducer_override(value)
        if isinstance(value, StructMeta) and reduction is not NotImplemented:
            # cloudpickle would recreate the class without its fields, and report no error.
            raise pickle.PicklingError(f"cannot pickle the msgspec Struct class {value.__name__}")
        return reduction


def pickle_by_value(value: object) -> bytes:
    """Pickle `value`. A function or class that cannot be imported is included, with the globals that it uses."""
    buffer = io.BytesIO()
    _ByValuePickler(buffer).dump(value)
    return buffer.getvalue()
