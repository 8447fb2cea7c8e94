"""`antidrift report`."""

import os
from pathlib import Path

import click

from antidrift.cli.common import EXISTING_FILE, find_current_workspace, print_text
from antidrift.cli.worktrees import QualifiedId, parse_id
from antidrift.daemon.client import try_flush_daemon_state
from antidrift.errors import AntidriftError, GitError
from antidrift.workspace import Workspace

_DEFAULT_TASK_COUNT = 20


@click.command("report")
@click.argument("logs", metavar="[LOG]...", nargs=-1, type=EXISTING_FILE)
@click.option(
    "-o",
    "--output",
    "output_file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="By default, in the git directory.",
)
@click.option(
    "--task", "task_ids", metavar="ID", type=parse_id, multiple=True, help="Only this stored task. Repeatable."
)
@click.option(
    "--last",
    "task_count",
    metavar="N",
    type=click.IntRange(min=1),
    help=f"The number of stored tasks; by default, {_DEFAULT_TASK_COUNT}.",
)
@click.option("--config", "config_file", type=EXISTING_FILE, help="Evaluate the logs with this config.")
@click.option("--open", "open_in_browser", is_flag=True, help="Open the report in the browser.")
def write_report(
    logs: tuple[Path, ...],
    output_file: Path | None,
    task_ids: tuple[QualifiedId, ...],
    task_count: int | None,
    config_file: Path | None,
    open_in_browser: bool,
) -> None:
    """Write one HTML page on the stored tasks, or on logs."""
    from antidrift.config import Config, load_config
    from antidrift.sessions.report import build_report_from_logs, build_report_from_store, render_report

    if (logs and (task_ids or task_count)) or (config_file and not logs):
        raise click.UsageError("--task and --last are for stored tasks, and --config is for logs")
    if output_file and output_file.exists():
        for log in logs:
            if output_file.samefile(log):
                raise AntidriftError(f"--output would overwrite the log {output_file}")

    if logs:
        workspace = _find_optional_workspace(Path.cwd())
        config = load_config(config_file) if config_file else Config()
        report = build_report_from_logs(list(logs), config)
    else:
        workspace = find_current_workspace()
        is_watched = try_flush_daemon_state(workspace, prompt_details=True)
        report = build_report_from_store(
            workspace, set(map(str, task_ids)), task_count or _DEFAULT_TASK_COUNT, is_watched
        )

    file = Path(os.path.abspath(output_file or _prepare_default_output_file(workspace)))
    page = render_report(report)
    _exclude_new_file(file)
    file.write_text(page, encoding="utf-8")
    print_text(f"Wrote {file}")
    if open_in_browser:
        click.launch(file.as_uri())


def _find_optional_workspace(directory: Path) -> Workspace | None:
    try:
        return Workspace.find(directory)
    except GitError:
        return None


def _prepare_default_output_file(workspace: Workspace | None) -> Path:
    if workspace is None:
        return Path("antidrift-report.html")
    workspace.create_state_directory()
    return workspace.state_directory / "report.html"


def _exclude_new_file(file: Path) -> None:
    """If `file` would be new in a work tree, exclude it, so that neither git nor the daemon reports it as a change."""
    from antidrift.workspace import excludes

    if file.exists():
        return
    workspace = _find_optional_workspace(file.parent)
    if workspace:
        relative_path = file.resolve().relative_to(workspace.root)
        excludes.exclude_paths(workspace, str(relative_path))
