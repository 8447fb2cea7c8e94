"""The `length` check on an agent's output."""

from antidrift.gates.check import Check, FunctionCheck, define_check, validate_texts
from antidrift.gates.context import Context
from antidrift.gates.model import Finding


def length(least: int = 1, most: int | None = None) -> Check:
    """Return a check that a text has from `least` to `most` characters, excluding the whitespace around it."""

    def find_problem(text: str) -> str:
        character_count = len(text.strip())
        if character_count < least:
            return f"is too short ({character_count} characters, at least {least} wanted)"
        if most is not None and character_count > most:
            return f"is too long ({character_count} characters, at most {most} wanted)"
        return ""

    return FunctionCheck("length", lambda context: validate_texts(context, find_problem, "the length is within bounds"))


@define_check("length", hard=True)
def check_length(context: Context) -> Finding:
    settings = context.settings.output
    return length(settings.min_length, settings.max_length)(context)
