"""The instruction files that each client loads."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from antidrift.clients.paths import resolve_home_directory

MAX_FILE_COUNT = 200  # for one session


class InstructionLocations(NamedTuple):
    names: tuple[str, ...] = ()  # in any directory of the work tree, which such a file binds
    root_globs: tuple[str, ...] = ()
    user_directory: tuple[str, str] | None = None  # (environment variable, default below the home directory)
    user_globs: tuple[str, ...] = ()

    def list_user_files(self, environment: Mapping[str, str]) -> list[Path]:
        files: list[Path] = []
        for pattern in self.user_globs:
            if self.user_directory:
                files += sorted(resolve_home_directory(environment, *self.user_directory).glob(pattern))
        return files


# AGENTS.md addresses every agent, so it binds even a client that does not load it.
_DEFAULT_LOCATIONS = InstructionLocations(("AGENTS.md",))
INSTRUCTION_LOCATIONS = {
    "claude-code": InstructionLocations(
        ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md"),
        (".claude/CLAUDE.md", ".claude/rules/**/*.md"),
        ("CLAUDE_CONFIG_DIR", ".claude"),
        ("CLAUDE.md", "rules/**/*.md"),
    ),
    "codex": InstructionLocations(("AGENTS.override.md", "AGENTS.md"), (), ("CODEX_HOME", ".codex"), ("AGENTS.md",)),
    "gemini-cli": InstructionLocations(("GEMINI.md", "AGENTS.md"), (), ("GEMINI_CLI_HOME", ""), (".gemini/GEMINI.md",)),
    "opencode": InstructionLocations(("AGENTS.md", "CLAUDE.md"), (), ("HOME", ""), (".config/opencode/AGENTS.md",)),
    "copilot": InstructionLocations(
        ("AGENTS.md",),
        (".github/copilot-instructions.md", ".github/instructions/**/*.instructions.md", "CLAUDE.md", "GEMINI.md"),
        ("COPILOT_HOME", ".copilot"),
        ("copilot-instructions.md",),
    ),
    "cursor": InstructionLocations(("AGENTS.md",), (".cursorrules", ".cursor/rules/**/*.mdc", "CLAUDE.md")),
}


def get_instruction_locations(client: str) -> InstructionLocations:
    return INSTRUCTION_LOCATIONS.get(client, _DEFAULT_LOCATIONS)
