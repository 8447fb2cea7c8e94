"""Installs and removes antidrift's hook entries in the clients' settings files, and records the installations."""

import os
import shlex
import shutil
import subprocess
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from antidrift.clients import HOOK_ADAPTERS
from antidrift.errors import AntidriftError
from antidrift.hook_client import HOOK_MARKER
from antidrift.install import health, launchers, user_hooks
from antidrift.install.inherited_hooks import read_inherited_installations
from antidrift.install.launchers import HOOK_LAUNCHER_PATH
from antidrift.install.records import HookInstallation, read_records, write_records
from antidrift.install.user_records import has_user_level_hooks
from antidrift.rules.protection import ProtectedSettings
from antidrift.util.files import write_atomically
from antidrift.workspace import CONFIG_PATH, Workspace, excludes, files
from antidrift.workspace.user_directories import get_user_config_file, get_user_state_directory

if TYPE_CHECKING:
    from antidrift.tree.git import Git


class _SettingsUpdate(Struct):
    """A client's settings file, before and after the hook entries are added."""

    file: Path
    old_content: bytes | None
    new_content: bytes

    @property
    def has_changes(self) -> bool:
        return self.new_content != self.old_content


def find_clients_on_path() -> list[str]:
    return [client for client, adapter in HOOK_ADAPTERS.items() if shutil.which(adapter.program)]


def read_installations(workspace: Workspace) -> dict[str, HookInstallation]:
    """Return the recorded installations of the clients that this version knows."""
    records = read_records(workspace)
    return {client: installation for client, installation in records.items() if client in HOOK_ADAPTERS}


def install_hooks(workspace: Workspace, client: str) -> bool:
    """Install the hooks of `client`, and return whether its settings file changed."""
    adapter = HOOK_ADAPTERS[client]
    installations = read_installations(workspace)
    old_installation = installations.get(client)
    is_tracked = _open_git(workspace).is_tracked(adapter.file)
    installation = _build_installation(workspace, client, is_tracked=is_tracked)
    update = _prepare_update(workspace, client, installation)  # Raises on an invalid file before anything is written.

    workspace.create_state_directory()
    launchers.write_hook_launcher(workspace)
    if not is_tracked:
        excludes.exclude_paths(workspace, adapter.file)
    if old_installation and _should_retain_entries(workspace, client, old_installation, is_tracked=is_tracked):
        return False

    if update.old_content is not None and HOOK_MARKER.encode() not in update.old_content:
        write_atomically(_get_original_file(workspace, client), update.old_content, mode=0o600)
    _apply_update(client, update)
    if old_installation and not update.has_changes:
        installation.installed_at = old_installation.installed_at
    write_records(workspace, installations | {client: installation})
    return update.has_changes


def write_hook_entries(workspace: Workspace, client: str, installation: HookInstallation) -> None:
    """Add the entries of `installation` to the settings file of `client`, unless they are already there."""
    _apply_update(client, _prepare_update(workspace, client, installation))


def has_intact_hooks(workspace: Workspace, client: str, installation: HookInstallation) -> bool:
    """Return whether writing the entries of `installation` would leave the settings file of `client` unchanged."""
    try:
        return not _prepare_update(workspace, client, installation).has_changes
    except AntidriftError, OSError:
        return False


def probe_hook_command(workspace: Workspace, installation: HookInstallation, directory: Path | None = None) -> bool:
    """Run the hook as a client would, in `directory` or the root, and return whether it reports to `workspace`.

    With `--probe`, the hook only prints its state directory.
    """
    command = launchers.format_entry_command(installation.commands, "--probe")
    result = subprocess.run(
        command, shell=True, cwd=directory or workspace.root, stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    return result.stdout == os.fsencode(workspace.state_entry)


def uninstall_hooks(workspace: Workspace, client: str) -> bool:
    """Remove the hook entries of `client`, and return whether its settings file contained any."""
    installations = read_installations(workspace)
    if client in installations:
        del installations[client]
        write_records(workspace, installations)

    adapter = HOOK_ADAPTERS[client]
    old_content = files.read_optional(workspace.root / adapter.file) or b""
    has_entries = HOOK_MARKER.encode() in old_content
    if has_entries:
        _remove_entries(workspace, client, old_content)
    _get_original_file(workspace, client).unlink(missing_ok=True)
    return has_entries


def get_protected_settings(workspace: Workspace) -> ProtectedSettings:
    """Return the paths and settings keys through which an agent could disable antidrift."""
    paths = [CONFIG_PATH, str(workspace.state_entry)]
    paths.append(str(workspace.common_state_directory))  # All worktrees share what one of them accepts.
    paths += map(str, (workspace.opt_out_marker, get_user_config_file(), get_user_state_directory()))
    shared_paths: list[str] = []
    clients = list(read_installations(workspace))
    paths += [HOOK_ADAPTERS[client].file for client in clients]
    main_root = workspace.main_worktree.root
    paths.append(str(main_root / CONFIG_PATH))
    for client in read_inherited_installations(workspace):
        clients.append(client)
        paths += [HOOK_ADAPTERS[client].file, str(main_root / HOOK_ADAPTERS[client].file)]
    if has_user_level_hooks(workspace):
        clients += user_hooks.list_plugin_clients()
    for installation in user_hooks.read_installations():
        clients.append(installation.client)
        shared_paths += map(str, (installation.file, installation.file.resolve()))

    disable_keys = {}
    for client in clients:
        adapter = HOOK_ADAPTERS[client]
        for settings_path in (adapter.file, str(user_hooks.get_settings_file(client)), *adapter.other_settings_files):
            disable_keys[os.path.expanduser(settings_path)] = adapter.disable_setting
            if settings_path.startswith("~"):  # A variable such as CODEX_HOME moves the directory.
                moved_file = user_hooks.get_settings_file(client).with_name(os.path.basename(settings_path))
                disable_keys[str(moved_file)] = adapter.disable_setting
    if workspace.is_linked:  # A session that has moved here still runs the main worktree's hooks.
        main_root = workspace.main_worktree.root
        main_settings = get_protected_settings(workspace.main_worktree)
        paths += [str(main_root / path) for path in main_settings.paths]
        for path, key in main_settings.disable_keys.items():
            disable_keys[path] = disable_keys[str(main_root / path)] = key
    unique_paths = dict.fromkeys(path.removeprefix(f"{workspace.root}/") for path in paths)
    return ProtectedSettings(list(unique_paths), disable_keys, shared_paths)


def _build_installation(workspace: Workspace, client: str, *, is_tracked: bool) -> HookInstallation:
    # This finds the main worktree's launcher from a linked worktree, and after the repository has been moved.
    common_command = f'sh "$(git rev-parse --git-common-dir 2>/dev/null)/{HOOK_LAUNCHER_PATH}" {client}'
    if is_tracked:
        # A tracked file gets pushed, so only the launcher contains absolute paths.
        command = f'sh "$(git rev-parse --git-path {HOOK_LAUNCHER_PATH} 2>/dev/null)" {client}'
        fallback_commands = [common_command]
    else:
        # The launcher costs a process, so it runs only if the direct command fails.
        command = launchers.format_direct_command(workspace, client)
        fallback_commands = [shlex.join(["sh", str(workspace.git_dir / HOOK_LAUNCHER_PATH), client]), common_command]
    return HookInstallation(time.time(), command, fallback_commands, HOOK_ADAPTERS[client].file)


def _should_retain_entries(
    workspace: Workspace, client: str, installation: HookInstallation, *, is_tracked: bool
) -> bool:
    """Return whether the entries still reach this installation, and the client would skip changed ones."""
    is_direct = launchers.parse_hook_target(installation.command) is not None
    return (
        HOOK_ADAPTERS[client].requires_review
        and not (is_tracked and is_direct)
        and has_intact_hooks(workspace, client, installation)
        and health.is_current_target(health.resolve_hook_target(workspace, installation))
        and probe_hook_command(workspace, installation)
    )


def _remove_entries(workspace: Workspace, client: str, old_content: bytes) -> None:
    adapter = HOOK_ADAPTERS[client]
    file = files.resolve_inside_work_tree(workspace, adapter.file)
    try:
        new_content = adapter.remove(old_content)
    except ValueError as error:
        raise _build_invalid_settings_error(adapter.file, error) from None
    original_content = _find_original_content(workspace, client, new_content)
    if original_content is not None:
        new_content = original_content

    if new_content is None:
        file.unlink()
        with suppress(OSError):  # The directory is not empty.
            os.removedirs(file.parent)
    else:
        _apply_update(client, _SettingsUpdate(file, old_content, new_content))


def _find_original_content(workspace: Workspace, client: str, new_content: bytes | None) -> bytes | None:
    """Return the file's bytes from before the installation, if they differ from `new_content` only in format."""
    adapter = HOOK_ADAPTERS[client]
    candidates = [files.read_optional(_get_original_file(workspace, client))]
    candidates += _open_git(workspace).read_blobs([f":{adapter.file}"])
    for content in candidates:
        if content is None or HOOK_MARKER.encode() in content:
            continue
        with suppress(ValueError):
            if adapter.remove(adapter.install(content, lambda *_: HOOK_MARKER)) == new_content:
                return content
    return None


def _open_git(workspace: Workspace) -> Git:
    from antidrift.tree.git import Git  # a slow import, which a hook that evaluates a call does not need

    return Git(workspace.root)


def _get_original_file(workspace: Workspace, client: str) -> Path:
    return workspace.state_directory / f"settings-before-{client}"


def _prepare_update(workspace: Workspace, client: str, installation: HookInstallation) -> _SettingsUpdate:
    adapter = HOOK_ADAPTERS[client]
    file = files.resolve_inside_work_tree(workspace, adapter.file)
    old_content = files.read_optional(file)
    try:
        new_content = adapter.install(old_content, partial(launchers.format_entry_command, installation.commands))
    except ValueError as error:
        raise _build_invalid_settings_error(adapter.file, error) from None
    return _SettingsUpdate(file, old_content, new_content)


def _apply_update(client: str, update: _SettingsUpdate) -> None:
    if update.has_changes and not files.replace_if_unchanged(update.file, update.new_content, update.old_content):
        raise AntidriftError(f"{HOOK_ADAPTERS[client].file} was modified by another process; try again")


def _build_invalid_settings_error(settings_path: str, error: ValueError) -> AntidriftError:
    return AntidriftError(f"{settings_path}: {error}; it was left as it is")
