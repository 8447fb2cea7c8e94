"""Temporary copies of a work tree, which share no writable file with it."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from antidrift.errors import AntidriftError
from antidrift.install import hook_files
from antidrift.regression.cases import CASES_DIRECTORY
from antidrift.regression.path_lists import list_unignored_paths
from antidrift.tree.git import Git
from antidrift.util.globs import is_within
from antidrift.workspace import ALERTS_DIRECTORY, LOGS_DIRECTORY, Workspace, excludes, files
from antidrift.workspace.paths import is_output_path

# A git hook or a parent agent sets these. They would direct a process in the copy to the original work tree.
_LOCATION_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_CONFIG",
    "CLAUDE_PROJECT_DIR",
    "CLAUDECODE",
    "OLDPWD",
)
_COPIED_GIT_CONFIG_PATTERN = r"^(user\.(name|email)|core\.(autocrlf|eol|excludesfile))$"


@contextmanager
def create_base_copy(workspace: Workspace, ignored_paths: Iterable[str]) -> Iterator[Path]:
    """Copy the work tree, including `ignored_paths`, and yield the root of the copy.

    Every case starts from this one copy, so edits that the user makes during a run affect no case.
    """
    with _unset_location_variables(), _create_temporary_directory() as directory:
        if directory.is_relative_to(workspace.root):
            raise AntidriftError("the temporary directory is inside the work tree; set TMPDIR to one outside it")
        copy_root = directory / workspace.root.name
        _Copier(workspace.root, copy_root).copy_repository(workspace, ignored_paths)
        excludes.exclude_paths(Workspace.find(copy_root), f"{LOGS_DIRECTORY}/", f"{ALERTS_DIRECTORY}/")
        yield copy_root


@contextmanager
def create_case_copy(base_copy: Path) -> Iterator[Workspace]:
    with _create_temporary_directory() as directory:
        copy = Workspace.find(shutil.copytree(base_copy, directory / base_copy.name, symlinks=True))
        copy.create_state_directory()
        copy.opt_out_marker.touch()  # User-level hooks must not steer the agent that is being evaluated.
        yield copy


class _Copier:
    """Copies the repository at `source_root`, and the repositories nested in it, to `target_root`."""

    def __init__(self, source_root: Path, target_root: Path) -> None:
        self._source_root = source_root
        self._target_root = target_root

    def copy_repository(self, source: Workspace, ignored_paths: Iterable[str] = ()) -> None:
        target = self._target_root / source.root.relative_to(self._source_root)
        _clone_git_directory(source, target)
        paths = dict.fromkeys([*list_unignored_paths(source.root), *ignored_paths])
        omitted_paths = set()
        for path in paths:
            if _should_omit(path):
                omitted_paths.add(path)
            else:
                self._copy_entry(source.root / path, target / path)
        omitted_paths |= hook_files.remove_managed_hooks(target, paths)
        _mark_skip_worktree(Git(target), omitted_paths)

    def _copy_entry(self, source: Path, target: Path) -> None:
        if not os.path.lexists(source) or os.path.lexists(target):
            return
        if source.parent.resolve() != source.parent:
            return  # git still lists the files of a directory that has been replaced by a symlink
        target.parent.mkdir(parents=True, exist_ok=True)
        mode = source.lstat().st_mode
        if stat.S_ISLNK(mode):
            self._copy_symlink(source, target)
        elif stat.S_ISREG(mode):
            shutil.copy2(source, target)
        elif (source / ".git").exists():
            self.copy_repository(Workspace.find(source))
        elif stat.S_ISDIR(mode):
            target.mkdir()

    def _copy_symlink(self, source: Path, target: Path) -> None:
        """Copy a link inside the work tree as a relative link, and a link to a file outside it as a regular file."""
        real_path = Path(os.path.realpath(source))
        if not real_path.is_relative_to(self._source_root):
            if real_path.is_file():
                shutil.copy2(real_path, target)
        elif self._can_copy_link_verbatim(source):
            target.symlink_to(os.readlink(source))
        else:
            target.symlink_to(os.path.relpath(real_path, source.parent))

    def _can_copy_link_verbatim(self, link: Path) -> bool:
        """Return whether the text of `link` is a normalized relative path that never leaves the work tree."""
        link_text = os.readlink(link)
        next_path = Path(os.path.normpath(link.parent / link_text))
        return (
            link_text == os.path.relpath(next_path, link.parent)
            and next_path.is_relative_to(self._source_root)
            and next_path.parent.resolve() == next_path.parent
        )


def _should_omit(path: str) -> bool:
    if is_within(path, CASES_DIRECTORY) and path.endswith((".toml", ".jsonl")):
        return True  # an agent could read the expectations in the case files
    return is_output_path(path)


def _mark_skip_worktree(git: Git, paths: set[str]) -> None:
    """Prevent `git status` from reporting the tracked files among `paths` as deleted."""
    tracked_paths = paths.intersection(git.run_fields("ls-files", "-z"))
    stdin = os.fsencode("".join(f"{path}\0" for path in tracked_paths))
    git.run("update-index", "--skip-worktree", "-z", "--stdin", stdin=stdin)


def _clone_git_directory(source: Workspace, target: Path) -> None:
    """Create `target`/.git with the history of `source`, and with no remote, hook or shared object."""
    target.mkdir(parents=True, exist_ok=True)
    git = Git(target)
    options = ["--bare", "--quiet", "--no-hardlinks", "--dissociate", "--origin=origin"]  # --bare copies every branch
    git.run("clone", *options, "--", str(source.git_dir), ".git")
    for templated_directory in (target / ".git/hooks", target / ".git/info"):
        if templated_directory.is_symlink():
            templated_directory.unlink()
        shutil.rmtree(templated_directory, ignore_errors=True)

    git.run("config", "--file", ".git/config", "core.bare", "false")
    git.run("config", "--file", ".git/config", "--remove-section", "remote.origin")
    settings = Git(source.root).run_fields(
        "config", "-z", "--get-regexp", _COPIED_GIT_CONFIG_PATTERN, accepted_exit_codes=(0, 1)
    )
    for setting in settings:
        git.run("config", "--file", ".git/config", "--", *setting.split("\n", 1))

    if git.resolve_revision():
        git.run("read-tree", "HEAD")
    excludes = files.read_optional(source.common_dir / "info/exclude") or b""
    files.replace_if_unchanged(target / ".git/info/exclude", excludes, None)


@contextmanager
def _create_temporary_directory() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="regress-", ignore_cleanup_errors=True) as directory:
        yield Path(directory).resolve()


@contextmanager
def _unset_location_variables() -> Iterator[None]:
    saved_variables = {name: os.environ.pop(name) for name in _LOCATION_VARIABLES if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(saved_variables)
