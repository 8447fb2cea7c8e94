"""The commands that instruction files, such as AGENTS.md, give in code spans and code blocks."""

import re
from collections.abc import Iterator

from antidrift.gates.discovery.command_lines import propose_command
from antidrift.gates.discovery.files import ProjectFiles, join_path
from antidrift.gates.discovery.model import Candidate

_FILE_NAMES = (
    "AGENTS.md",
    "CLAUDE.md",
    ".claude/CLAUDE.md",
    "GEMINI.md",
    ".github/copilot-instructions.md",
    ".cursorrules",
)
_SHELL_LANGUAGES = ("", "sh", "bash", "shell", "zsh", "console")
_CODE_SPAN = re.compile(r"`([^`\n]+)`")
_PROHIBITION = re.compile(
    r"(?:\b(?:never|not|avoid|instead of|rather than)|n[\u2019']t)[*_]* (?:(?:run|running|use|using|call) )?(?:bare )?"
    r"`([^`\n]+)`",
    re.IGNORECASE,
)
_TRAILING_COMMENT = re.compile(r"\s#.*")


def find_candidates(files: ProjectFiles, directory: str) -> Iterator[Candidate]:
    for file_name in _FILE_NAMES:
        path = join_path(directory, file_name)
        for line in _list_code_lines(files.read_text(path)):
            yield from propose_command(files, directory, line, path)


def list_prohibited_commands(files: ProjectFiles, directory: str) -> list[str]:
    """Return the commands that the instruction files of `directory` tell the agent not to run."""
    commands = []
    for file_name in _FILE_NAMES:
        commands += _PROHIBITION.findall(files.read_text(join_path(directory, file_name)))
    return commands


def _list_code_lines(text: str) -> Iterator[str]:
    block_language = None
    for line in map(str.strip, text.replace("\\\n", " ").split("\n")):
        if line.startswith("```"):
            block_language = line.lstrip("`").strip() if block_language is None else None
        elif block_language is None:
            # A single word, as in "we use `mypy`", names a tool and need not be a complete command.
            yield from (span for span in _CODE_SPAN.findall(line) if " " in span or span == "pytest" or "/" in span)
        elif block_language in _SHELL_LANGUAGES:
            if line.startswith("cd "):
                block_language = "another directory"
            yield _TRAILING_COMMENT.sub("", line).removeprefix("$ ")
