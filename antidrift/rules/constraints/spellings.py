"""Lists the other spellings of a forbidden command, such as `pnpm run build` for `pnpm build`."""

import re

# Each pattern matches a whole command. Its replacements do the same as that command.
_EQUIVALENTS = (
    (r"(pnpm|yarn|bun) (?:run )?(\w.*)", (r"\1 \2", r"\1 run \2")),
    (r"npm (?:run )?((?:test|start|stop|restart)(?: .*)?)", (r"npm \1", r"npm run \1")),
    (r"(?:npx|bunx) ([a-z][\w-]* [a-z].*)", (r"\1",)),
    (r"python3? (?:\./)?(\S+\.py\b.*)", (r"python \1", r"python ./\1", r"python3 \1", r"python3 ./\1", r"./\1")),
    (r"pip3? (.+)", (r"pip \1", r"pip3 \1")),
    (r"docker compose (.+)", (r"docker-compose \1",)),
)
# Without `run`, these are the package manager's own commands, and not the project's scripts.
_BUILT_IN_COMMAND = re.compile(
    r"(?:bun (?:run )?(?:test|build)|pnpm (?:run )?deploy"
    r"|(?:pnpm|yarn|bun) (?:run )?(?:install|add|remove|update|upgrade|audit|init|setup|version|publish|exec|dlx))"
    r"(?: .*)?"
)


def list_spellings(command: str, surrounding_text: str) -> tuple[str, ...]:
    """Return `command` and its equivalents, or only `command` if `surrounding_text` mentions one of them.

    Such a text is about the spelling, as in "use `python3 app.py`, not `python app.py`".
    """
    if _BUILT_IN_COMMAND.fullmatch(command):
        return (command,)
    other_text = surrounding_text.replace(command, "", 1)
    for pattern, replacements in _EQUIVALENTS:
        if match := re.fullmatch(pattern, command):
            equivalents = [spelling for spelling in map(match.expand, replacements) if spelling != command]
            if not any(_is_mentioned(spelling, command, other_text) for spelling in equivalents):
                return (command, *equivalents)
    return (command,)


def _is_mentioned(spelling: str, command: str, text: str) -> bool:
    program = spelling.split()[0]
    has_other_program = program != command.split()[0]
    return spelling in text or (has_other_program and program in text)
