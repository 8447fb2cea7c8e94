"""The type of options that take a period, such as `--since 12h`."""

import re

import click

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DURATION_PATTERN = re.compile(r"(\d{1,9}(?:\.\d+)?)([smhdw])")


class _Duration(click.ParamType[float]):
    name = "period"

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> float:
        """Return `value` in seconds."""
        match = _DURATION_PATTERN.fullmatch(str(value).lower())
        if match is None or not float(match[1]):
            self.fail(f"{value!r} is not a positive number followed by s, m, h, d or w, such as 12h", param, ctx)
        return float(match[1]) * _UNIT_SECONDS[match[2]]


DURATION = _Duration()
