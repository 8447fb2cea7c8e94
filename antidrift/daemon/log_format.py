"""Masks the daemon's log, and colors it on a terminal."""

import logging
import os
from typing import TextIO

import click

from antidrift.util.masking import mask_secrets

_COLORS = {logging.WARNING: "yellow", logging.ERROR: "red"}


class MaskingFormatter(logging.Formatter):
    """Also masks tracebacks, since an exception's message can quote any input."""

    def format(self, record: logging.LogRecord) -> str:
        return mask_secrets(super().format(record))


def add_level_colors(handler: logging.Handler, stream: TextIO) -> None:
    if stream.isatty() and not os.environ.get("NO_COLOR"):
        handler.addFilter(_color_record)


def _color_record(record: logging.LogRecord) -> bool:
    if record.levelno in _COLORS:
        record.msg = click.style(record.msg, fg=_COLORS[record.levelno])
    return True
