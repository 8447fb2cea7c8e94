"""Reads from an English prompt which commands the user asks to run, and whether a failure is the requested result."""

import re
from functools import lru_cache

from antidrift.shell.check_keys import normalize_check_words
from antidrift.shell.roles import ClassifiedCommand, Role, classify_line

_CLAUSE = r"[^.!?\n]"
_FAILURE_REQUEST = re.compile(
    rf"\b(?:write|add|create|start with){_CLAUSE}{{0,30}}(?:\b(?:failing|red) (?:\w+ )?(?:test|spec)"
    rf"|\b(?:test|spec)s? (?:that|which) (?:\w+ )?(?:fail|reproduce))"
    r"|(?:^|[.!?,:] |\b(?:you|please|first|and|try to) )reproduce\b"
    rf"|\b(?:confirm|verify|show|prove|check|see|watch|make sure){_CLAUSE}{{0,50}}"
    r"(?<!not )(?<!n't )(?<!longer )(?<!nothing )(?<!never )\bfails?\b"
    rf"|\b(?:show|tell|give|paste) me{_CLAUSE}{{0,30}}\b(?:fail\w*|errors?|traceback|stack trace)\b"
    rf"|\brun\b{_CLAUSE}{{0,60}}\b(?:twice|(?:\w+|a few|a couple of) times)\b",
    re.IGNORECASE | re.MULTILINE,
)
_RUN_REQUEST = re.compile(rf"\b(?:re-?)?(?:run|execute)\b{_CLAUSE}{{0,80}}", re.IGNORECASE)
_NEGATION = re.compile(r"(?:\bnot|n't|\bnever|\bno need to) (?:\w+ )?$", re.IGNORECASE)
_NOUNS_BY_CHECK_KIND = {
    "test": r"\b(?:tests?|suite|specs?|e2e|checks)\b",
    "build": r"\bbuild\b",
    "lint": r"\b(?:lint|checks\b)",
    "types": r"\b(?:type|checks\b)",
}
_WORD = re.compile(r"[a-z]{4,}")
_SCRIPT_RUNNERS = ("python", "python3", "node", "bash", "sh", "npm", "pnpm", "yarn", "bun", "make", "just", "cargo")
_STEM_LENGTH = 5


@lru_cache(maxsize=8)
def requests_failure(prompt: str) -> bool:
    """Return whether `prompt` asks to see a failure: a reproduction, a failing test, or repeated runs."""
    return _FAILURE_REQUEST.search(prompt) is not None


@lru_cache(maxsize=256)  # every tick asks about each running call, and an agent has at most this many
def requests_command(prompt: str, line: str) -> bool:
    """Return whether `prompt` quotes a command of `line`, or asks to run something that describes one."""
    phrases = _list_run_phrases(prompt)
    _, commands = classify_line(line)
    for command in commands:
        if command.role is Role.READ:
            continue
        if _is_quoted(command, prompt) or any(_is_described(command, phrase) for phrase in phrases):
            return True
    return False


@lru_cache(maxsize=8)
def _list_run_phrases(prompt: str) -> tuple[str, ...]:
    phrases = []
    for match in _RUN_REQUEST.finditer(prompt):
        if not _NEGATION.search(prompt[max(match.start() - 30, 0) : match.start()]):
            phrases.append(match[0].lower())
    return tuple(phrases)


def _is_quoted(command: ClassifiedCommand, prompt: str) -> bool:
    if len(command.argv) == 1:
        return f"`{command.argv[0]}`" in prompt or f"/{command.argv[0]}" in prompt
    return any(" ".join(words[:3]) in prompt for words in (command.argv, normalize_check_words(command.argv)))


def _is_described(command: ClassifiedCommand, phrase: str) -> bool:
    """Return whether `phrase`, such as "run the migrations", names the check, program, script or task of `command`."""
    if command.check and re.search(_NOUNS_BY_CHECK_KIND[command.check.kind], phrase):
        return True
    name_words = command.argv[:1]
    if command.argv[0] in _SCRIPT_RUNNERS:
        name_words = command.argv[1:3]
    return not _list_stems(" ".join(name_words).lower()).isdisjoint(_list_stems(phrase))


def _list_stems(text: str) -> set[str]:
    return {word[:_STEM_LENGTH] for word in _WORD.findall(text)}
