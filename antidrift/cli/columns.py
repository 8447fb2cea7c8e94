"""Fits text to the terminal's width."""

import shutil
from datetime import datetime

from antidrift.util.text import format_line

_SIZE_WITHOUT_TERMINAL = (120, 24)
_MIN_WIDTH = 40


def get_terminal_width() -> int:
    return max(shutil.get_terminal_size(_SIZE_WITHOUT_TERMINAL).columns, _MIN_WIDTH)


def fit_text(text: str, width: int) -> str:
    """Return `text` as one line that is truncated or padded to `width` terminal cells."""
    line = format_line(text, width)
    if line.isascii():
        return line.ljust(width)
    from rich.cells import cell_len, set_cell_size

    if cell_len(line) > width:
        return set_cell_size(line, width - 1) + "…"
    return set_cell_size(line, width)


def format_short_time(timestamp: str) -> str:
    """Format the ISO 8601 `timestamp` in local time, with as much of its date as is needed."""
    local_time = datetime.fromisoformat(timestamp).astimezone()
    age_days = (datetime.now().date() - local_time.date()).days
    if age_days == 0:
        return f"{local_time:%H:%M}"
    if 0 < age_days < 7:
        return f"{local_time:%a %H:%M}"
    return f"{local_time:%Y-%m-%d}"
