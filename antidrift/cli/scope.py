"""`antidrift scope`: lists the changes that a request does not explain."""

from typing import TYPE_CHECKING

import click

from antidrift.cli.common import find_current_workspace, json_option, print_json, print_text
from antidrift.errors import ConfigError
from antidrift.util.text import format_count, format_line

if TYPE_CHECKING:
    from antidrift.scope import ScopeResult
    from antidrift.workspace import Workspace

_MAX_FIELD_CHARS = 1000


@click.command()
@click.option("--intent", required=True, metavar="TEXT", help="The request, in the words it was given.")
@click.option("--base", metavar="REV", help="Evaluate all changes since REV, not only uncommitted ones.")
@json_option
def scope(intent: str, base: str | None, as_json: bool) -> None:
    """List the changed files that a request does not explain."""
    from concurrent.futures import ThreadPoolExecutor

    from antidrift.tree.diffs import read_changes_since
    from antidrift.tree.git import Git

    workspace = find_current_workspace()
    git = Git(workspace.root)
    with ThreadPoolExecutor(1) as pool:
        diffs = pool.submit(read_changes_since, git, base, _load_task_file_path(workspace))
        # While git lists the changes, import the model and fill the cache that infer_scope reads.
        from antidrift.scope import Request, infer_scope
        from antidrift.scope.repository_index import load_head_index

        load_head_index(git)
    result = infer_scope(git, Request((intent,)), diffs.result())
    if as_json:
        print_json(_build_document(result))
    else:
        _print_result(result)


def _load_task_file_path(workspace: Workspace) -> str:
    from antidrift.config import load_config

    try:
        configured_path = load_config(workspace.config_file).anti_drift.active_tasks_file
    except ConfigError as error:
        # No other key is needed, so an invalid config does not fail the command.
        print_text(f"antidrift: using the default active_tasks_file: {error}", "yellow", err=True)
        configured_path = ""
    return workspace.get_task_file_path(configured_path)


def _build_document(result: ScopeResult) -> dict[str, object]:
    return {
        "unplanned": list(result.unplanned),
        "reasons": result.unplanned,
        "explained": result.explained,
        "silence": result.skip_reason or None,
    }


def _print_result(result: ScopeResult) -> None:
    if result.skip_reason:
        print_text(f"Not judged: {result.skip_reason}.")
    elif not result.unplanned and not result.explained:
        print_text("No changes.")
    _print_section("Not explained by the request", result.unplanned, "yellow")
    _print_section("Explained", result.explained, "green")


def _print_section(title: str, reasons: dict[str, str], color: str) -> None:
    if reasons:
        print_text(f"{title} ({format_count(len(reasons), 'file')}):", color)
    for path, reason in reasons.items():
        print_text(f"  {format_line(path, _MAX_FIELD_CHARS)}: {format_line(reason, _MAX_FIELD_CHARS)}")
