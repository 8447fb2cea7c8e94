"""Removes antidrift's hooks from a temporary copy of a work tree, where they would report to the original's daemon."""

import glob
import re
from collections.abc import Iterable
from pathlib import Path

from antidrift.clients import HOOK_ADAPTERS, hook_settings


def remove_managed_hooks(copy_root: Path, paths: Iterable[str]) -> set[str]:
    """Edit the hook files among `paths`, which are relative to `copy_root`, and return those that were deleted.

    The user's own hooks and settings are retained, since they are part of the agent's behaviour.
    """
    hook_file_pattern = _compile_hook_file_pattern()
    deleted_paths = set()
    for path in filter(hook_file_pattern.match, paths):
        file = copy_root / path
        if not file.is_file():
            continue
        original_content = file.read_bytes()
        content = hook_settings.remove_antidrift_commands(original_content)
        if content is None:
            file.unlink()
            deleted_paths.add(path)
        elif content != original_content:
            file.write_bytes(content)
    return deleted_paths


def _compile_hook_file_pattern() -> re.Pattern[str]:
    """Return a pattern for the files, at any depth, from which a client loads hooks."""
    patterns = []
    for adapter in HOOK_ADAPTERS.values():
        for file_glob in (adapter.file, *adapter.other_hook_globs):
            patterns.append(glob.translate(file_glob, include_hidden=True))
    return re.compile(f"(?s:.*/)?(?:{'|'.join(patterns)})")
