"""Lists the paths of a work tree that are copied or stored in a version. All are relative to `root`."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from pathlib import Path, PurePosixPath

from antidrift.tree.git import Git
from antidrift.util.files import PARTIAL_FILE_PREFIX
from antidrift.util.globs import matches_plan_pattern


def list_unignored_paths(root: Path) -> list[str]:
    """Return the tracked and untracked paths. A nested repository is a single path."""
    paths = Git(root).run_fields("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return list(dict.fromkeys(path.rstrip("/") for path in paths))


def walk_files(root: Path, path: str) -> Iterator[str]:
    """Yield every file and symlink at or below `path`, without following symlinks."""
    absolute_path = root / path
    if absolute_path.is_symlink() or absolute_path.is_file():
        yield path
    elif absolute_path.is_dir():
        for name in sorted(os.listdir(absolute_path)):
            if name != ".git":
                yield from walk_files(root, f"{path}/{name}")


def list_instruction_paths(root: Path, patterns: Sequence[str]) -> list[str]:
    """Return the files and symlinks that match `patterns`.

    Ignored files are included, because users often keep instructions out of git. An ignored directory is searched
    only if a pattern starts with it.
    """
    candidates = set(list_unignored_paths(root))
    candidates.update(
        Git(root).run_fields("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    )
    for pattern in patterns:
        if prefix := _get_literal_prefix(pattern):
            candidates.update(walk_files(root, prefix))
    paths = []
    for path in candidates:
        if is_instruction_path(path, patterns) and ((root / path).is_symlink() or (root / path).is_file()):
            paths.append(path)
    return sorted(paths)


def include_link_targets(root: Path, paths: Sequence[str]) -> list[str]:
    """Return `paths` and the files in the work tree that they link to, as in `CLAUDE.md -> docs/agents.md`."""
    all_paths = set(paths)
    for path in paths:
        real_path = Path(os.path.realpath(root / path))
        if root in real_path.parents:
            all_paths.update(walk_files(root, str(real_path.relative_to(root))))
    return sorted(all_paths)


def is_instruction_path(path: str, patterns: Sequence[str]) -> bool:
    return PARTIAL_FILE_PREFIX not in path and matches_any_pattern(path, patterns)


def matches_any_pattern(path: str, patterns: Iterable[str]) -> bool:
    """Return whether one of `patterns`, which are paths, directories or globs, matches `path`."""
    return any(matches_plan_pattern(pattern.removeprefix("./"), path) for pattern in patterns)


def _get_literal_prefix(pattern: str) -> str:
    """Return the components of `pattern` that precede its first wildcard."""
    return "/".join(takewhile(lambda part: "*" not in part and "?" not in part, PurePosixPath(pattern).parts))
