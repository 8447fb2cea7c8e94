"""Determines what a call creates, modifies, deletes, stages or adds as a dependency, for a rule's `change`."""

import os
from contextlib import suppress

from antidrift.analysis import dependencies
from antidrift.config.rules import ChangeKind
from antidrift.rules.effects import CallEffects
from antidrift.shell.arguments import is_dry_run, normalize_arguments
from antidrift.shell.packages import list_added_packages

_MAX_FILE_LENGTH = 500_000


def list_subjects(change: ChangeKind, effects: CallEffects, written_paths: list[str]) -> list[str]:
    """Return the paths, or the package names, to which the call makes `change`. A move creates and deletes nothing."""
    if change == "add_dependency":
        return [*_list_installed_packages(effects), *_list_declared_packages(effects)]
    if change == "stage":
        return _list_staged_paths(effects)
    moved_paths = set()
    for move in (*effects.call.moves, *effects.command_effects.moves):
        moved_paths.update(effects.list_path_variants(move))
    if change == "delete":
        removed_paths = {*effects.removes, *_list_paths_deleted_by_edit(effects)} - moved_paths
        return [path for path in written_paths if path in removed_paths]
    if not effects.reads_disk:
        return []
    subjects = []
    for path in written_paths:
        if os.path.lexists(os.path.join(effects.root, path)):
            if change == "modify" and (not path.endswith("/") or path in effects.removes):
                subjects.append(path)
        elif change == "create" and not (moved_paths or path in effects.removes or path in effects.restores):
            subjects.append(path)
    return subjects


def read_branch(effects: CallEffects, command_index: int) -> str:
    """Return the branch on which the call's command at `command_index` runs, or "" if that is unknown."""
    if not effects.reads_disk:
        return ""
    for command in effects.script.commands[:command_index]:
        if command.argv[:2] in (("git", "checkout"), ("git", "switch")):
            return ""
    directories = {cwd for words, cwd in effects.invocations if words[0] == "git"}
    if len(directories) != 1:
        return ""
    directory = directories.pop()
    while not os.path.lexists(f"{directory}/.git") and directory != os.path.dirname(directory):
        directory = os.path.dirname(directory)
    git_directory = read_text(f"{directory}/.git").strip().removeprefix("gitdir: ") or ".git"
    return read_text(os.path.join(directory, git_directory, "HEAD")).strip().removeprefix("ref: refs/heads/")


def _list_paths_deleted_by_edit(effects: CallEffects) -> list[str]:
    return effects.list_path_variants(edit.path for edit in effects.call.edits if edit.old is None and not edit.new)


def _list_staged_paths(effects: CallEffects) -> list[str]:
    paths = []
    for words, cwd in effects.invocations:
        if words[:2] in (("git", "add"), ("git", "stage"), ("git", "commit")) and not is_dry_run(words):
            operands = [word for word in normalize_arguments(words).words[1:] if not word.startswith(("-", ":"))]
            paths += [os.path.normpath(os.path.join(cwd, operand)) for operand in operands]
    return effects.list_path_variants(paths)


def _list_installed_packages(effects: CallEffects) -> list[str]:
    """Return the packages that a command installs and that no manifest declares yet."""
    names = []
    for words, cwd in effects.invocations:
        added_names = set(map(dependencies.normalize_package_name, list_added_packages(words)))
        if added_names and effects.reads_disk:
            for directory in {cwd, effects.root}:
                for manifest in dependencies.MANIFEST_NAMES:
                    added_names -= dependencies.list_dependencies(manifest, read_text(f"{directory}/{manifest}"))
        elif "pip" in words[:2] or words[0] == "pip3":
            continue  # it usually installs what the project already declares
        names += sorted(added_names)
    return names


def _list_declared_packages(effects: CallEffects) -> list[str]:
    names = []
    for path in dict.fromkeys(edit.path for edit in effects.call.edits):
        if not dependencies.is_manifest(path) or effects.list_path_variants([path])[0].startswith("/"):
            continue
        old_text = read_text(path) if effects.reads_disk else ""
        new_text = old_text
        for edit in effects.call.edits:
            if edit.path != path:
                continue
            if edit.old is None:
                new_text = edit.new if effects.reads_disk else ""
            elif edit.old and edit.old in new_text:
                new_text = new_text.replace(edit.old, edit.new, 1)
            else:
                names += dependencies.find_added_dependencies(path, edit.old, edit.new)
        declared_names = dependencies.list_dependencies(path, old_text)
        names = [name for name in names if name not in declared_names]
        names += dependencies.find_added_dependencies(path, old_text, new_text)
    return names


def read_text(path: str) -> str:
    """Return "" unless `path` is a readable regular file."""
    with suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, encoding="utf-8-sig", errors="replace") as stream:
                return stream.read(_MAX_FILE_LENGTH)
    return ""
