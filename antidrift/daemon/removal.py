"""The steps of `antidrift uninstall`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from antidrift.clients import HOOK_ADAPTERS
from antidrift.daemon import control
from antidrift.errors import AntidriftError
from antidrift.install import client_hooks, launchers, user_hooks, work_tree_cleanup
from antidrift.install.git_hook import remove_git_hook
from antidrift.install.user_records import has_user_level_hooks
from antidrift.line import STATUS_LINE_FILE
from antidrift.workspace import Workspace, registry


def uninstall_repository(workspace: Workspace, print_message: Callable[[str], None]) -> list[str]:
    """Uninstall from the repository of `workspace`. A step that fails stops no other; return their error messages."""
    removal = _Removal(workspace, print_message)
    worktrees = workspace.list_worktrees()
    installed_worktrees = list(filter(client_hooks.read_installations, worktrees))
    if workspace.is_linked and workspace in installed_worktrees and len(installed_worktrees) > 1:
        removal.clean_worktrees([workspace])
        print_message("The other worktrees keep their hooks. Run `antidrift uninstall` in the main one to remove all.")
    else:
        if has_user_level_hooks(workspace):
            workspace.create_state_directory()
            workspace.opt_out_marker.touch()
            print_message("User-level hooks skip this repository from now on. `antidrift init` undoes that.")
        removal.clean_worktrees(worktrees)
        removal.clean_common_directory(worktrees)
    return removal.error_messages


def uninstall_user_level(print_message: Callable[[str], None]) -> list[str]:
    """Remove the user-level hooks, and clean up where only they were watching. Return the error messages."""
    error_messages = []
    hooked_files = user_hooks.list_hooked_files()
    if not hooked_files:
        print_message("No user-level hooks were installed")
    for file, client in hooked_files.items():
        try:
            user_hooks.uninstall_hooks(client, file)
            print_message(f"Removed the {client} hooks from {file}")
        except (AntidriftError, OSError) as error:
            error_messages.append(str(error))
    if error_messages:  # The remaining hooks need the launcher, and would start the daemons again.
        return error_messages

    # Without the record, a client that is still running starts no daemon.
    watched_workspaces = [worktree.workspace for worktree in registry.list_watched_worktrees() if worktree.workspace]
    user_hooks.delete_user_state()
    for workspace in watched_workspaces:
        if workspace.user_hook_marker.exists():
            removal = _Removal(None, print_message)
            removal.release_repository(workspace.list_worktrees())
            error_messages += removal.error_messages
    for client in user_hooks.list_plugin_clients():
        print_message(f"The {client} plugin is still enabled. Remove it with that client's `plugin` command.")
    return error_messages


class _Removal:
    def __init__(self, workspace: Workspace | None, print_message: Callable[[str], None]) -> None:
        """Messages name the worktree that they are about, unless that is `workspace`."""
        self.error_messages: list[str] = []
        self._workspace = workspace
        self._print_message = print_message

    def clean_worktrees(self, worktrees: list[Workspace]) -> None:
        # One worktree's hooks can start another's daemon, so all hooks are removed before any daemon is stopped.
        for worktree in worktrees:
            self._remove_hooks(worktree)
        self._stop_watching(worktrees)

    def release_repository(self, worktrees: list[Workspace]) -> None:
        """Undo what user-level hooks have caused in `worktrees`, unless the repository has hooks of its own."""
        watched_worktrees = [worktree for worktree in worktrees if worktree.user_hook_marker.exists()]
        if not any(map(client_hooks.read_installations, worktrees)):
            self._stop_watching(watched_worktrees)
            if not any(control.get_running_pid(worktree) is not None for worktree in worktrees):
                self._remove_excludes(worktrees)
        for worktree in watched_worktrees:
            worktree.user_hook_marker.unlink(missing_ok=True)

    def _stop_watching(self, worktrees: list[Workspace]) -> None:
        for worktree in worktrees:
            with self._record_errors(worktree):
                self._stop_daemon(worktree)
                (worktree.state_directory / STATUS_LINE_FILE).unlink(missing_ok=True)
                for path in work_tree_cleanup.remove_views(worktree):
                    self._report_step(worktree, f"Cleared the open tasks from {path}")

    def clean_common_directory(self, worktrees: list[Workspace]) -> None:
        with self._record_errors(worktrees[0]):
            if remove_git_hook(worktrees[0]):
                self._print_message("Removed the git hooks")
        self._remove_excludes(worktrees)

    def _remove_excludes(self, worktrees: list[Workspace]) -> None:
        if self.error_messages:  # A file that is left must not get committed.
            return
        for path in work_tree_cleanup.remove_excludes(worktrees):
            self._report_step(worktrees[0], f"Kept {path}, which stays out of `git status`")

    def _remove_hooks(self, worktree: Workspace) -> None:
        for client, adapter in HOOK_ADAPTERS.items():
            with self._record_errors(worktree):
                if client_hooks.uninstall_hooks(worktree, client):
                    self._report_step(worktree, f"Removed the {client} hooks from {adapter.file}")
        launchers.remove_hook_launcher(worktree)
        if worktree.state_directory.exists():
            worktree.uninstalled_marker.touch()
            worktree.failed_start_marker.unlink(missing_ok=True)

    def _stop_daemon(self, worktree: Workspace) -> None:
        if control.stop_daemon(worktree):
            self._report_step(worktree, "Stopped the daemon")
        elif worktree == self._workspace:
            self._print_message("No daemon was running")

    def _report_step(self, worktree: Workspace, message: str) -> None:
        self._print_message(self._add_location(worktree, message))

    def _add_location(self, worktree: Workspace, message: str) -> str:
        if worktree == self._workspace:
            return message
        return f"{worktree.root}: {message}"

    @contextmanager
    def _record_errors(self, worktree: Workspace) -> Iterator[None]:
        try:
            yield
        except (AntidriftError, OSError) as error:
            self.error_messages.append(self._add_location(worktree, str(error)))
