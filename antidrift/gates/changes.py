"""Reads the diffs to check, for each kind of Subject."""

from pathlib import Path

from antidrift.errors import AntidriftError
from antidrift.gates.text import strip_code_fence
from antidrift.store.documents import TaskDocument
from antidrift.tree.diffs import FileDiff, read_changes_since, read_work_tree_file
from antidrift.tree.git import Git
from antidrift.tree.snapshots import Snapshots
from antidrift.workspace import CONFIG_PATH, Workspace
from antidrift.workspace.paths import is_outside

TEXT_PATH = "text"  # the placeholder path of `Subject.text`

_LANGUAGE_SUFFIXES = {"python": "py", "shell": "sh", "bash": "sh"}


def build_text_diff(text: str, language: str) -> FileDiff:
    """Return `text` as a new file with the suffix of `language`."""
    suffix = _LANGUAGE_SUFFIXES.get(language, language)
    return FileDiff(f"{TEXT_PATH}.{suffix}", None, strip_code_fence(text).encode(errors="replace"))


def read_files_as_diffs(directory: Path, paths: tuple[str, ...]) -> list[FileDiff]:
    """Return every file in `paths` as a new file."""
    try:
        return [FileDiff(path, None, (directory / path).read_bytes()) for path in paths]
    except OSError as error:
        raise AntidriftError(f"cannot read {error.filename}: {error.strerror}") from None


def read_diffs_since(git: Git, base: str | None, task_file_path: str, *, include_config: bool) -> list[FileDiff]:
    """Return the changes since `base`, or since HEAD. `include_config` adds antidrift's config file."""
    diffs = read_changes_since(git, base, task_file_path)
    if include_config:
        (before,) = git.read_blobs([f"{base or 'HEAD'}:{CONFIG_PATH}"])
        after = read_work_tree_file(git.root / CONFIG_PATH)
        if before != after:
            diffs.append(FileDiff(CONFIG_PATH, before, after))
    return diffs


def read_task_diffs(workspace: Workspace, git: Git, task: TaskDocument) -> list[FileDiff]:
    """Return the changes since `task` started. These include its commits, and exclude earlier uncommitted work."""
    recorded_paths = dict.fromkeys([*task["touched"], *task["formatted"], *task["baselines"]])
    paths = [path for path in recorded_paths if not is_outside(path)]

    previous_contents = _read_baselines(workspace, git, task["baselines"])
    paths_without_baseline = [path for path in paths if path not in previous_contents]
    head_contents = git.read_blobs(f"HEAD:{path}" for path in paths_without_baseline)
    previous_contents.update(zip(paths_without_baseline, head_contents, strict=True))

    diffs = []
    for path in paths:
        content = read_work_tree_file(workspace.root / path)
        if content != previous_contents[path]:
            diffs.append(FileDiff(path, previous_contents[path], content))
    return diffs


def _read_baselines(workspace: Workspace, git: Git, baselines: dict[str, str]) -> dict[str, bytes | None]:
    """Return the content of each baseline by path: None if the file did not exist, no entry if it is unavailable."""
    workspace.create_state_directory()
    snapshots = Snapshots(workspace.state_directory / "snapshots", git).read_contents(set(baselines.values()))
    contents = {}
    for path, version in baselines.items():
        if not version or version in snapshots:
            contents[path] = snapshots.get(version)
    return contents
