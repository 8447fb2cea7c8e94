"""Installs and removes the hook entries in the clients' user-level settings files."""

import os
import shlex
import shutil
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from antidrift.clients import HOOK_ADAPTERS
from antidrift.errors import AntidriftError
from antidrift.hook_client import HOOK_MARKER
from antidrift.install import launchers
from antidrift.install.records import HookInstallation
from antidrift.install.user_records import (
    UserInstallation,
    UserRecords,
    get_user_records_file,
    read_user_records,
    write_user_records,
)
from antidrift.workspace import files
from antidrift.workspace.user_directories import get_user_state_directory


def get_settings_file(client: str) -> Path:
    return HOOK_ADAPTERS[client].user_level.get_file(os.environ)


def read_installations() -> list[UserInstallation]:
    """Return the recorded installations of the clients that this version knows."""
    return [installation for installation in read_user_records().installations if installation.client in HOOK_ADAPTERS]


def list_plugin_clients() -> list[str]:
    return [client for client, adapter in HOOK_ADAPTERS.items() if adapter.user_level.is_plugin_enabled(os.environ)]


def is_installed(client: str) -> bool:
    """The settings file also counts, since a client may not pass on the variable that locates the record."""
    is_recorded = any(installation.client == client for installation in read_installations())
    return is_recorded or has_entries(get_settings_file(client))


def has_entries(file: Path) -> bool:
    with suppress(OSError):
        return HOOK_MARKER.encode() in file.read_bytes()
    return False


def install_hooks(client: str) -> bool:
    """Install the user-level hooks of `client`, and return whether its settings file changed."""
    records = read_user_records()
    file = get_settings_file(client)
    launcher_command = shlex.join(["sh", str(launchers.get_user_launcher_file()), client])
    hooks = HookInstallation(time.time(), launchers.format_user_command(client), [launcher_command], str(file))
    installation = UserInstallation(client, hooks)
    for old_installation in records.installations:
        if old_installation.file == file:
            records.installations.remove(old_installation)
            installation.original_content = old_installation.original_content
            if _should_retain_entries(old_installation, hooks):
                installation = old_installation
            break

    old_content = files.read_optional(file)
    new_content = _add_entries(installation, old_content)  # Raises on an invalid file before anything is written.
    if not has_entries(file):
        is_reversible = HOOK_ADAPTERS[client].remove(new_content) == old_content
        installation.original_content = None if is_reversible else old_content
    _create_directory(records, get_user_state_directory())
    launchers.write_user_launcher()
    try:
        _create_directory(records, file.parent)
        _replace_content(file, new_content, old_content)
        records.installations.append(installation)
    finally:
        write_user_records(records)
    return new_content != old_content


def has_intact_hooks(installation: UserInstallation) -> bool:
    """Return whether writing the entries of `installation` would leave its settings file unchanged."""
    with suppress(AntidriftError, OSError):
        content = files.read_optional(installation.file)
        return _add_entries(installation, content) == content
    return False


def write_hook_entries(installation: UserInstallation) -> None:
    content = files.read_optional(installation.file)
    _replace_content(installation.file, _add_entries(installation, content), content)


def list_hooked_files() -> dict[Path, str]:
    """Return the client of each settings file that has entries, whether or not they were recorded."""
    clients_by_file = {get_settings_file(client): client for client in HOOK_ADAPTERS}
    for installation in read_installations():
        clients_by_file[installation.file] = installation.client
    return {file: client for file, client in clients_by_file.items() if has_entries(file)}


def uninstall_hooks(client: str, file: Path) -> None:
    old_content = file.read_bytes()
    try:
        new_content = HOOK_ADAPTERS[client].remove(old_content)
    except ValueError as error:
        raise _build_invalid_settings_error(file, error) from None
    for installation in read_installations():
        original_content = installation.original_content
        if installation.file != file or original_content is None:
            continue
        if HOOK_ADAPTERS[client].remove(_add_entries(installation, original_content)) == new_content:
            new_content = original_content
    if new_content is None:
        file.resolve().unlink()
    else:
        _replace_content(file, new_content, old_content)


def delete_user_state() -> None:
    """Delete the user-level state, and the directories that an installation created, unless they are in use."""
    records = read_user_records()
    state_directory = get_user_state_directory()
    if records.installations and str(state_directory) not in records.created_directories:
        # The list of watched worktrees is older than the installation.
        get_user_records_file().unlink()
        launchers.remove_user_launcher()
    elif state_directory.exists():
        shutil.rmtree(state_directory)
    for directory in sorted(records.created_directories, reverse=True):
        with suppress(OSError):  # The directory is missing or not empty.
            os.rmdir(directory)


def _should_retain_entries(old_installation: UserInstallation, new_hooks: HookInstallation) -> bool:
    """Return whether the entries are current, or reach the launcher and the client would skip changed ones."""
    old_hooks = old_installation.hooks
    if not has_intact_hooks(old_installation) or old_hooks.fallback_commands != new_hooks.fallback_commands:
        return False
    if old_hooks.command == new_hooks.command:
        return True
    old_target = launchers.parse_hook_target(old_hooks.command)
    return HOOK_ADAPTERS[old_installation.client].requires_review and not (old_target and old_target.exists)


def _add_entries(installation: UserInstallation, content: bytes | None) -> bytes:
    build_command = partial(launchers.format_entry_command, installation.hooks.commands)
    try:
        return HOOK_ADAPTERS[installation.client].install(content, build_command)
    except ValueError as error:
        raise _build_invalid_settings_error(installation.file, error) from None


def _replace_content(file: Path, new_content: bytes, old_content: bytes | None) -> None:
    # A dotfiles manager's symlink must stay a symlink.
    if new_content != old_content and not files.replace_if_unchanged(file.resolve(), new_content, old_content):
        raise AntidriftError(f"{file} was modified by another process; try again")


def _create_directory(records: UserRecords, directory: Path) -> None:
    for path in reversed([directory, *directory.parents]):
        if not path.exists():
            path.mkdir(mode=0o700)
            records.created_directories.append(str(path))


def _build_invalid_settings_error(file: Path, error: ValueError) -> AntidriftError:
    return AntidriftError(f"{file}: {error}; it was left as it is")
