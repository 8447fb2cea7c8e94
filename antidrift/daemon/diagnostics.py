"""The checks of `antidrift doctor`."""

import os
import sys
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from antidrift import line
from antidrift.clients import HOOK_ADAPTERS
from antidrift.clients.logs import get_log_directories
from antidrift.daemon.check_listing import count_waiting_checks
from antidrift.daemon.opt_out import find_opt_out_reason
from antidrift.daemon.status import StatusDocument, build_status_document, filter_sources, list_user_hook_problems
from antidrift.install import client_hooks, health, inherited_hooks, launchers, user_health
from antidrift.install.environment import find_import_error
from antidrift.install.git_hook import list_inactive_git_hooks
from antidrift.install.records import HookInstallation
from antidrift.store import reading
from antidrift.util.text import format_count
from antidrift.workspace import Workspace


class Diagnostic(Struct):
    """The result of one check. `doctor --json` prints these fields."""

    name: str
    result: Literal["pass", "warn", "fail"]
    message: str
    fix: str = ""


def run_diagnostics(workspace: Workspace) -> list[Diagnostic]:
    installations = client_hooks.read_installations(workspace) | inherited_hooks.read_inherited_installations(workspace)
    user_statuses = user_health.list_hook_statuses(workspace)
    user_clients = [user_status.client for user_status in user_statuses]
    hook_diagnostics = list(_check_hook_installations(workspace, installations, user_clients))
    hook_diagnostics += _check_user_hooks(workspace, user_statuses)
    hooked_clients = dict.fromkeys([*installations, *user_clients])
    status = build_status_document(workspace)
    is_idle = not status["running"] and bool(line.read_idle_line(os.fsencode(f"{workspace.state_directory}/")))
    if is_idle and (last_health := reading.get_health(workspace.database)):
        status["hooks_fired"] = last_health["hooks_fired"]
    # These have checks of their own.
    for problem in [
        *health.list_installation_problems(workspace),
        *list_user_hook_problems(workspace, include_untrusted=False),
    ]:
        status["problems"].remove(problem)
    return [
        _check_dependencies(),
        *_check_daemon(status, has_hooks=bool(hooked_clients), is_idle=is_idle),
        *_check_watcher(status),
        *_check_logs(workspace, status),
        *_check_unknown_tools(status),
        *_check_waiting_checks(workspace),
        *hook_diagnostics,
        *_check_git_hooks(workspace),
        *(_check_hook_activity(client, status) for client in hooked_clients),
    ]


def _check_dependencies() -> Diagnostic:
    if error := find_import_error(sys.executable):
        return Diagnostic("installation", "fail", error, "Reinstall antidrift with its dependencies.")
    return Diagnostic("installation", "pass", f"complete in {sys.prefix}")


def _check_daemon(status: StatusDocument, *, has_hooks: bool, is_idle: bool) -> Iterator[Diagnostic]:
    if status["running"]:
        yield Diagnostic("daemon", "pass", f"running (pid {status['pid']})")
    elif has_hooks and is_idle:
        yield Diagnostic("daemon", "pass", "exited when idle; the next hook starts it")
    elif has_hooks:
        yield Diagnostic("daemon", "warn", "not running; the next hook starts it", "Give the agent a prompt.")
    else:
        yield Diagnostic("daemon", "fail", "not running", "Run `antidrift start`.")
    for problem in status["problems"]:
        yield Diagnostic("status", "fail", problem, "Correct this; the daemon detects the change without a restart.")


def _check_watcher(status: StatusDocument) -> Iterator[Diagnostic]:
    if not status["running"]:
        return
    for source in filter_sources(status, "tree"):
        if source["state"] == "blind":
            fix = "See `antidrift alerts`. On Linux, a watch limit is raised with sysctl fs.inotify.max_user_watches."
            yield Diagnostic("watcher", "fail", "file changes are detected late or not at all", fix)
        elif source["state"] == "ok":
            yield Diagnostic("watcher", "pass", "alive")
        else:
            yield Diagnostic("watcher", "pass", source["state"])


def _check_logs(workspace: Workspace, status: StatusDocument) -> Iterator[Diagnostic]:
    logs = filter_sources(status, "log")
    for log in logs:
        if log["state"] == "blind":
            yield Diagnostic("logs", "fail", f"nothing in {log['path']} can be read", "Upgrade antidrift.")
    if logs:
        yield Diagnostic("logs", "pass", f"found {format_count(len(logs), 'log')} for this work tree")
        return

    directories = []
    for directory in get_log_directories(workspace.root, os.environ):
        if directory.path.exists():
            directories.append(str(directory.path))
    location = ", ".join(directories) or "any client's log directory"
    fix = "Give your agent a prompt here. If its logs are elsewhere, run `antidrift start` in its environment."
    yield Diagnostic("logs", "warn", f"no recent log for this work tree in {location}", fix)


def _check_unknown_tools(status: StatusDocument) -> Iterator[Diagnostic]:
    tools = status.get("unknown_tools", {})
    for client in sorted(set(tools.values())):
        names = ", ".join(sorted(name for name in tools if tools[name] == client))
        message = f"unknown, so checked only by name and by any command or path in the arguments: {names}"
        fix = "If one can change files or run commands in another way, add a rule with `tool` for it."
        yield Diagnostic(f"{client} tools", "warn", message, fix)


def _check_waiting_checks(workspace: Workspace) -> Iterator[Diagnostic]:
    if waiting_count := count_waiting_checks(workspace):
        message = f"{format_count(waiting_count, 'detected check')} waiting, and not run"
        yield Diagnostic(
            "checks", "warn", message, "Review with `antidrift checks`, then run `antidrift checks accept`."
        )


def _check_hook_installations(
    workspace: Workspace, installations: dict[str, HookInstallation], user_clients: list[str]
) -> Iterator[Diagnostic]:
    available_clients = client_hooks.find_clients_on_path()
    main_installations = inherited_hooks.read_main_installations(workspace)
    if not (installations or user_clients or available_clients or main_installations):
        yield Diagnostic("hooks", "warn", "none installed, and no client on PATH", "Run `antidrift init --agent NAME`.")
    for client in HOOK_ADAPTERS:
        if client in installations:
            owner = workspace.main_worktree if client in main_installations else workspace
            yield from _check_installed_hooks(workspace, owner, client, installations[client])
        elif client in main_installations and client not in user_clients:
            message = "installed in the main worktree, but not loaded in this one, so no rule is checked"
            fix = f"Run `antidrift init --global`, or `antidrift init --agent {client}` here."
            yield Diagnostic(f"{client} hooks", "warn", message, fix)
        elif client in available_clients and client not in user_clients:
            message = "not installed, so the agent gets no feedback and no rule is checked"
            yield Diagnostic(f"{client} hooks", "warn", message, _format_install_fix(client))


def _check_user_hooks(workspace: Workspace, statuses: list[user_health.UserHookStatus]) -> Iterator[Diagnostic]:
    if statuses and (reason := find_opt_out_reason(workspace)):
        yield Diagnostic("user-level hooks", "warn", f"skip this repository: {reason}")
        return
    for status in statuses:
        name = f"user-level {status.client} hooks"
        for problem in status.problems:
            result: Literal["warn", "fail"] = "warn" if problem.is_untrusted_directory else "fail"
            yield Diagnostic(name, result, f"off here: {problem.problem}", problem.fix)
        if not status.problems:
            yield Diagnostic(name, "pass", f"installed in {status.location}")


def _check_installed_hooks(
    workspace: Workspace, owner: Workspace, client: str, installation: HookInstallation
) -> list[Diagnostic]:
    """`owner` is where `installation` was made: `workspace`, or its main worktree."""
    adapter = HOOK_ADAPTERS[client]
    name = f"{client} hooks"
    settings_owner = workspace if inherited_hooks.has_own_entries(workspace, client) else owner
    location = os.path.relpath(settings_owner.root / adapter.file, workspace.root)
    if not client_hooks.has_intact_hooks(settings_owner, client, installation):
        return [Diagnostic(name, "fail", f"missing or changed in {location}", _format_install_fix(client))]
    if error := health.find_target_error(health.resolve_hook_target(owner, installation)):
        return [Diagnostic(name, "fail", f"cannot run, so no rule is checked: {error}", health.format_fix(client))]
    if not client_hooks.probe_hook_command(owner, installation, workspace.root):
        message = "the hook command does not reach this install and work tree"
        return [Diagnostic(name, "fail", message, _format_install_fix(client))]
    problems = adapter.find_problems(workspace.root, os.environ)
    if problems:
        return [Diagnostic(name, "fail", problem.problem, problem.fix) for problem in problems]
    diagnostics = [Diagnostic(name, "pass", f"installed in {location}")]
    if not installation.fallback_commands:
        fix = _format_install_fix(client)
        if adapter.requires_review:
            fix = f"Delete antidrift's entries from {adapter.file}. {fix} {adapter.post_install_instructions}"
        message = "installed by an earlier version, so they would not report a moved installation"
        diagnostics.append(Diagnostic(name, "warn", message, fix))
    return diagnostics


def _check_git_hooks(workspace: Workspace) -> Iterator[Diagnostic]:
    if launchers.read_git_interpreter(workspace) is None:
        return
    if error := health.find_git_hook_error(workspace):
        yield Diagnostic("git hooks", "fail", f"cannot run, so commits are not checked: {error}", health.format_fix())
    elif inactive_hooks := list_inactive_git_hooks(workspace):
        message = f"{inactive_hooks[0]} no longer runs the gate"
        yield Diagnostic("git hooks", "fail", message, "Run `antidrift init --git-hook`.")
    else:
        yield Diagnostic("git hooks", "pass", "installed")


def _check_hook_activity(client: str, status: StatusDocument) -> Diagnostic:
    name = f"{client} hooks"
    if any(f"Source: {name}" in alert["evidence"] for alert in status["alerts"]):
        fix = "Restart the client in this directory."
        return Diagnostic(name, "fail", "the client works, but they do not fire", fix)
    if client in status.get("hooks_fired", ()):
        return Diagnostic(name, "pass", "have fired")
    return Diagnostic(name, "warn", "have not fired recently", "Give the agent a prompt, and run `doctor` again.")


def _format_install_fix(client: str) -> str:
    return f"Run `antidrift init --agent {client}`."
