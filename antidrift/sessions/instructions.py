"""Converts the instruction files that a log quotes to the event that the daemon builds from the disk."""

import os

from antidrift.clients.instructions import MAX_FILE_COUNT, get_instruction_locations
from antidrift.clients.logs.instruction_records import InstructionTexts
from antidrift.events import Prompt
from antidrift.monitor.control_events import InstructionFile, InstructionsLoaded
from antidrift.workspace.paths import PathResolver, is_outside


def build_instructions_event(prompt: Prompt, texts: InstructionTexts, paths: PathResolver) -> InstructionsLoaded:
    """Return the event that precedes `prompt`."""
    names = get_instruction_locations(prompt.agent.client).names
    files = []
    for path, text in list(texts.items())[:MAX_FILE_COUNT]:
        relative_path = paths.to_relative(path)
        directory, name = os.path.split(relative_path)
        if is_outside(relative_path):
            files.append(InstructionFile(path.replace(f"{paths.home}/", "~/", 1), "", text))
        elif name in names and not directory.startswith("."):  # .claude/CLAUDE.md binds the whole work tree
            files.append(InstructionFile(relative_path, directory, text))
        else:
            files.append(InstructionFile(relative_path, "", text))
    return InstructionsLoaded(prompt.timestamp, agent=prompt.agent, files=files)
