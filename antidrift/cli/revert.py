"""`antidrift task revert` and `antidrift restore`."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING

import click

from antidrift.cli.common import find_current_workspace, json_option, print_json, print_text, task_option
from antidrift.cli.restore_source import RestoreSource, find_restore_source
from antidrift.cli.worktrees import QualifiedId, parse_id
from antidrift.daemon.client import send_user_command, try_flush_daemon_state
from antidrift.errors import AntidriftError
from antidrift.store import reading
from antidrift.util.globs import is_within
from antidrift.util.text import format_count, format_line
from antidrift.workspace import DATABASE_FILE, Workspace

if TYPE_CHECKING:
    from antidrift.recovery.saves import FileReplacement
    from antidrift.store.documents import AlertDocument

_paths_argument = click.argument("paths", metavar="[PATH]...", nargs=-1)
_dry_run_option = click.option("--dry-run", is_flag=True, help="Only show what it would do.")


@click.command("revert")
@_paths_argument
@_dry_run_option
@click.option("--yes", is_flag=True, help="Do not prompt; covers the files that only the agent changed.")
@click.option("--force", is_flag=True, help="Revert the named files even if someone else changed them too.")
@click.option("--undo", is_flag=True, help="Recover what the last revert or restore overwrote.")
@task_option
@json_option
def revert_files(
    paths: tuple[str, ...], dry_run: bool, yes: bool, force: bool, undo: bool, task_id: int | None, as_json: bool
) -> None:
    """Revert the unplanned files, or the named files, to their state at the start of the task."""
    import msgspec

    from antidrift.monitor.state import ChangedFile
    from antidrift.recovery.baselines import Baselines
    from antidrift.recovery.replacements import execute_replacements

    workspace = find_current_workspace()
    named_paths = _resolve_paths(workspace, paths)
    if force and not named_paths:
        raise click.UsageError("--force needs the paths to overwrite")
    if undo:
        _undo_last_revert(workspace, named_paths, dry_run=dry_run, as_json=as_json)
        return

    reply = send_user_command(workspace, "plan revert", full_scan=True, task=task_id, paths=named_paths)
    changed_files = msgspec.convert(reply["files"], dict[str, ChangedFile])
    replacements, errors = Baselines(workspace).plan_replacements(changed_files)
    if named_paths:
        replacements = _mark_confirmed(replacements, force=force)
    _print_plan(replacements, errors, as_json=as_json)

    if dry_run:
        selected = []
    elif yes or named_paths:
        selected = _filter_confirmed(replacements)
    elif replacements and as_json:
        raise click.UsageError("--json cannot prompt for confirmation; specify --yes, --dry-run or paths")
    else:
        selected = _prompt_for_replacements(replacements)

    alerted_files = {path: reply["files"][path] for path in reply["files"].keys() & reply["alerted_paths"]}
    undo_context = {"task": reply["task"], "files": alerted_files}
    errors |= execute_replacements(workspace, selected, undo_context=undo_context)
    reverted_paths = [replacement.path for replacement in selected if replacement.path not in errors]
    if reverted_paths:
        send_user_command(workspace, "note revert", full_scan=True, task=reply["task"], paths=reverted_paths)
    _report_result(replacements, selected, errors, dry_run=dry_run, as_json=as_json, can_undo=True)
    if not (named_paths or changed_files or as_json):
        print_text("Without PATH, only files outside a declared plan are reverted. Name any other changed file.")


@click.command("restore")
@click.argument("alert_id", metavar="ID", type=parse_id)
@_paths_argument
@_dry_run_option
@click.option("--force", is_flag=True, help="Also overwrite the files that have newer work.")
@json_option
def restore_lost_work(alert_id: QualifiedId, paths: tuple[str, ...], dry_run: bool, force: bool, as_json: bool) -> None:
    """Restore the files, stashes and branches that a work_lost alert names, or only the files under PATH."""
    from antidrift.recovery.baselines import Baselines
    from antidrift.recovery.replacements import execute_replacements

    source = find_restore_source(alert_id.worktree_name)
    workspace = source.workspace
    if not workspace.contains_directory("."):
        os.chdir(workspace.root)  # PATH is then relative to the alert's worktree.
    try_flush_daemon_state(workspace)
    alert = reading.get_alert(source.state_directory / DATABASE_FILE, alert_id.number)
    if alert and "backup" in alert:
        _restore_backup(source, alert, _resolve_paths(workspace, paths), dry_run=dry_run, force=force, as_json=as_json)
        return
    if alert is None or not alert.get("lost"):
        raise AntidriftError(f"{alert_id} is not the id of a work_lost alert")

    named_paths = _resolve_paths(workspace, paths)
    for named_path in named_paths:
        if not any(_is_named(path, [named_path]) for path in alert["lost"]):
            raise AntidriftError(f"alert {alert_id} does not name {named_path}")
    lost_versions = {path: version for path, version in alert["lost"].items() if _is_named(path, named_paths or ["."])}
    lost_at = datetime.fromisoformat(alert["at"]).timestamp()
    baselines = Baselines(workspace, source.state_directory)
    replacements, errors = baselines.plan_restore(lost_versions, alert.get("after_loss", {}), lost_at)
    replacements = _mark_confirmed(source.protect_existing_files(replacements), force=force)
    _print_plan(replacements, errors, as_json=as_json)
    selected = [] if dry_run else _filter_confirmed(replacements)
    errors |= execute_replacements(workspace, selected)
    _report_result(replacements, selected, errors, dry_run=dry_run, as_json=as_json, can_undo=True)


def _restore_backup(
    source: RestoreSource, alert: AlertDocument, named_paths: list[str], *, dry_run: bool, force: bool, as_json: bool
) -> None:
    from antidrift.recovery.backup_restore import BackupRestore
    from antidrift.recovery.replacements import execute_replacements

    workspace = source.workspace
    restore = BackupRestore(
        workspace, alert["backup"], lambda path: _is_named(path, named_paths or ["."]), source.state_directory
    )
    if restore.is_empty:
        raise AntidriftError(f"alert {alert['id']} does not name {', '.join(named_paths)}")
    replacements, errors = restore.plan_files()
    replacements = _mark_confirmed(source.protect_existing_files(replacements), force=force)
    _print_plan(replacements, errors, as_json=as_json)
    selected = [] if dry_run else _filter_confirmed(replacements)
    errors |= execute_replacements(workspace, selected)
    git_results = [f"bring back {item.label}" for item in restore.git_items]
    git_failures: dict[str, str] = {}
    if not dry_run:
        git_results, git_failures = restore.restore_git_items()
        errors |= git_failures
    if selected == replacements and not (errors or dry_run or named_paths or source.is_removed):
        with suppress(AntidriftError):  # the content is back even if no daemon can resolve the alert
            send_user_command(workspace, "note restore", alert=alert["id"])
    for label, reason in git_failures.items():
        print_text(f"antidrift: {format_line(label)} was not restored: {reason}", err=True)
    _report_result(
        replacements, selected, errors, dry_run=dry_run, as_json=as_json, can_undo=True, git_results=git_results
    )
    if git_failures:
        sys.exit(1)


def _undo_last_revert(workspace: Workspace, named_paths: list[str], *, dry_run: bool, as_json: bool) -> None:
    from antidrift.recovery import saves
    from antidrift.recovery.replacements import execute_replacements

    def is_requested(replacement: FileReplacement) -> bool:
        if replacement.confirmation_reason:
            return replacement.path in named_paths
        return _is_named(replacement.path, named_paths or ["."])

    save = saves.find_latest_save(workspace, is_requested)
    errors: dict[str, str] = {}
    _print_plan(save.replacements, errors, as_json=as_json)
    selected = [] if dry_run else list(filter(is_requested, save.replacements))
    changed_since_revert = [replacement for replacement in selected if replacement.confirmation_reason]
    errors |= execute_replacements(workspace, selected, to_save=changed_since_revert)
    if selected == save.replacements and not errors and not dry_run:
        save.mark_undone()
    if context := save.read_context():
        undone_paths = {replacement.path for replacement in selected} - errors.keys()
        if files := {path: context["files"][path] for path in undone_paths & context["files"].keys()}:
            send_user_command(workspace, "note undo", full_scan=True, task=context["task"], files=files)
    _report_result(save.replacements, selected, errors, dry_run=dry_run, as_json=as_json, can_undo=False)


def _resolve_paths(workspace: Workspace, paths: tuple[str, ...]) -> list[str]:
    if "" in paths:
        raise click.UsageError("PATH must not be empty")
    return [os.path.relpath(path, workspace.root) for path in paths]


def _is_named(path: str, named_paths: list[str]) -> bool:
    return any(named_path == "." or is_within(path, named_path) for named_path in named_paths)


def _mark_confirmed(replacements: list[FileReplacement], *, force: bool) -> list[FileReplacement]:
    """Clear each `confirmation_reason`, except without `force`, that of a replacement that `requires_force`."""
    marked_replacements = []
    for replacement in replacements:
        if force or not replacement.requires_force:
            replacement = replacement._replace(confirmation_reason="")
        marked_replacements.append(replacement)
    return marked_replacements


def _filter_confirmed(replacements: list[FileReplacement]) -> list[FileReplacement]:
    return [replacement for replacement in replacements if not replacement.confirmation_reason]


def _prompt_for_replacements(replacements: list[FileReplacement]) -> list[FileReplacement]:
    """Return the replacements that the user accepts. Each one with a `confirmation_reason` has its own prompt."""
    confirmed_count = len(_filter_confirmed(replacements))
    if confirmed_count and not _confirm_action(f"Revert {format_count(confirmed_count, 'file')}?"):
        return []
    selected = []
    for replacement in replacements:
        question = f"{replacement.action.title()} {format_line(replacement.path)}?"
        if not replacement.confirmation_reason or _confirm_action(question):
            selected.append(replacement)
    return selected


def _confirm_action(question: str) -> bool:
    try:
        return click.confirm(question)
    except click.Abort:
        raise AntidriftError("nothing was changed; without interactive input, specify --yes or paths") from None


def _print_plan(replacements: list[FileReplacement], errors: dict[str, str], *, as_json: bool) -> None:
    if as_json:
        return
    for replacement in replacements:
        line = f"{replacement.action} {format_line(replacement.path)}"
        if replacement.index_update:
            line += " and its index entry"
        if not replacement.confirmation_reason:
            print_text(line)
        elif replacement.requires_force:
            print_text(
                f"{line} (only if the user confirms or uses --force: {replacement.confirmation_reason})", "yellow"
            )
        else:
            print_text(f"{line} (only if you confirm or name it: {replacement.confirmation_reason})", "yellow")
    for path, reason in errors.items():
        print_text(f"leave {format_line(path)}: {reason}", "yellow")


def _report_result(
    replacements: list[FileReplacement],
    selected: list[FileReplacement],
    errors: dict[str, str],
    *,
    dry_run: bool,
    as_json: bool,
    can_undo: bool,
    git_results: Sequence[str] = (),
) -> None:
    """Print which of `replacements` were executed, and exit with code 1 if one of `selected` failed."""
    selected_paths = {replacement.path for replacement in selected}
    failed_paths = selected_paths & errors.keys()
    replaced_paths = selected_paths - failed_paths
    if git_results and not as_json:
        print_text("\n".join(map(format_line, git_results)))
    if as_json:
        documents = [_build_replacement_document(replacement, replaced_paths) for replacement in replacements]
        print_json({"files": documents, "refused": errors} | ({"git": git_results} if git_results else {}))
    elif not replacements and not git_results:
        print_text("Nothing to put back.")
    elif replacements and not dry_run:
        for path in sorted(failed_paths):
            print_text(f"antidrift: {format_line(path)} was left as it is: {errors[path]}", err=True)
        summary = f"Changed {len(replaced_paths)} of {format_count(len(replacements), 'file')}."
        if replaced_paths and can_undo:
            summary += " `antidrift task revert --undo` takes this back."
        print_text(summary)
    if failed_paths:
        sys.exit(1)


def _build_replacement_document(replacement: FileReplacement, replaced_paths: set[str]) -> dict[str, object]:
    return {
        "path": replacement.path,
        "action": replacement.action,
        "doubt": replacement.confirmation_reason or None,
        "done": replacement.path in replaced_paths,
    }
