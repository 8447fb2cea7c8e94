"""`antidrift gate`: runs a gate, records a review, and prints the pass rates of the checks."""

import os
import sys
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple

import click

from antidrift.cli.common import find_current_workspace, json_option, print_json, print_text
from antidrift.cli.gate_output import print_report, print_statistics
from antidrift.daemon.client import flush_daemon_state
from antidrift.errors import AntidriftError, ConfigError
from antidrift.store import reading
from antidrift.workspace import Workspace

if TYPE_CHECKING:
    from antidrift.config import Config
    from antidrift.gates import Subject
    from antidrift.store.documents import TaskDocument

_STDIN_PATH = Path("-")
_FRAMEWORK_FLAG = "--pre-commit-framework"
_PHASES_REQUIRING_ONE_TASK = ("pre-execute", "post-execute")

_task_option = click.option("--task", "task_id", type=int, metavar="ID", help="Which task, where several are open.")


class _TaskSelection(NamedTuple):
    task: TaskDocument | None
    other_tasks: tuple[TaskDocument, ...]


class _DefaultRunGroup(click.Group):
    """Treats arguments that do not start with a subcommand as arguments of `run`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and args[0] not in self.commands and args[0] not in ctx.help_option_names:
            args = ["run", *args]
        if _FRAMEWORK_FLAG in args:  # The framework appends file names without `--`.
            args = [f"./{arg}" if arg.startswith("-") and os.path.isfile(arg) else arg for arg in args]
        return super().parse_args(ctx, args)


@click.group(cls=_DefaultRunGroup, subcommand_metavar="PHASE_OR_SET | COMMAND [ARGS]...")
def gate() -> None:
    """Run a gate: pre-execute, post-execute, pre-commit, post-deploy, or a named set.

    The built-in sets are python-code, python-with-tests, json-output and budget-protected.
    `antidrift gate run --help` lists the options.
    """


@gate.command("run")
@click.argument("name", metavar="PHASE_OR_SET")
@click.argument("files", nargs=-1, type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path))
@click.option("--text", help="Check this text. The file `-` reads one from stdin.")
@click.option("--language", default="python", show_default=True, help="Of the text: python, json, toml, yaml or shell.")
@click.option("--base", metavar="REV", help="Check everything since REV, as in CI.")
@click.option("--intent", default="", metavar="TEXT", help="The request, in place of the task's.")
@_task_option
@click.option("--agent", default="", metavar="NAME", help="Whose permissions apply.")
@click.option("-m", "--message", help="The commit message, for pre-commit.")
@click.option("--message-file", type=click.File("rb"), help="The same, from a file.")
@click.option("--schema", type=click.Path(exists=True, dir_okay=False, resolve_path=True), help="A JSON Schema.")
@click.option("--confidence", type=click.FloatRange(0, 1), help="The confidence that the agent reports.")
@click.option("--attempt", type=click.IntRange(1), default=1, help="The number of this attempt.")
@click.option("--estimated-tokens", type=click.IntRange(0), default=0, help="Still to be spent.")
@click.option("--estimated-cost", type=click.FloatRange(0), default=0, help="Still to be spent, in dollars.")
@click.option("--only", multiple=True, metavar="CHECK", help="Run only this check of the gate. Repeats.")
@click.option("--git-hook", "is_git_hook", is_flag=True, hidden=True)
@click.option(_FRAMEWORK_FLAG, "is_framework_hook", is_flag=True, hidden=True)
@json_option
def run_gate(
    name: str,
    files: tuple[Path, ...],
    text: str | None,
    base: str | None,
    task_id: int | None,
    message: str | None,
    message_file: IO[bytes] | None,
    schema: str | None,
    only: tuple[str, ...],
    is_git_hook: bool,
    is_framework_hook: bool,
    as_json: bool,
    **subject_fields: Any,
) -> None:
    """Run a gate on FILES, a text, the open task, or what is uncommitted. `run` can be left out."""
    from antidrift import gates
    from antidrift.cli.otlp import export_gate_spans
    from antidrift.config import trust
    from antidrift.config.check_registry import PHASES
    from antidrift.gates.text import decode_text
    from antidrift.install.launchers import BLOCKING_EXIT_CODE

    workspace = find_current_workspace()
    # A broken config must neither block a commit nor let a secret into one.
    config = _load_config(workspace, use_defaults_on_error=is_git_hook)
    if schema is not None:
        config = _override_schema(config, schema)

    if _STDIN_PATH in files:
        text = decode_text(sys.stdin.buffer.read())
    paths = tuple(_get_subject_path(workspace, path) for path in files if path != _STDIN_PATH)
    if sum([bool(paths), text is not None, bool(base)]) > 1:
        raise AntidriftError("give only one of FILES, --text and --base")
    selection = _select_task(workspace, config, task_id, require_unique=name in _PHASES_REQUIRING_ONE_TASK)
    if base is not None:
        _validate_base(workspace, base)

    subject = gates.Subject(
        root=workspace.root,
        task=selection.task,
        others=selection.other_tasks,
        trusted=not (is_git_hook and trust.get_untrusted_keys(workspace, config)),
        by_hand=True,
        text=text,
        files=paths,
        base=base,
        **subject_fields,
    )
    if is_framework_hook:
        subject, only = _apply_framework_selection(workspace, subject, config, only)
    if message_file:
        message = _strip_comment_lines(decode_text(message_file.read()))
    if message and message.strip():
        subject = _attach_commit(subject, config, name, message)

    with export_gate_spans(workspace, config, is_commit_waiting=is_git_hook):
        if name in PHASES:
            report = gates.run_phase(name, subject, config, only)
        else:
            report = gates.run_set(name, subject, config, only)
        if as_json:
            print_json(report.document())
        else:
            print_report(report, quiet=is_git_hook)
    if not report.passed:
        sys.exit(BLOCKING_EXIT_CODE if is_git_hook else 1)


@gate.command("review")
@click.option("--by", "reviewer", metavar="NAME", help="Who reviewed it; by default, git's user.name.")
@click.option("--note", "comment", default="", help="The reviewer's comment.")
@_task_option
@json_option
def add_review(reviewer: str | None, comment: str, task_id: int | None, as_json: bool) -> None:
    """Record that the current change was reviewed."""
    from antidrift.gates.checks.review import record_review
    from antidrift.tree.git import Git

    workspace = find_current_workspace()
    if not reviewer:
        user_name = Git(workspace.root).run("config", "user.name", accepted_exit_codes=(0, 1))
        reviewer = user_name.decode(errors="replace").strip()
    if not reviewer:
        raise AntidriftError("git's user.name is not set; name the reviewer with --by NAME")

    config = _load_config(workspace, use_defaults_on_error=True)
    task = _select_task(workspace, config, task_id, require_unique=True).task
    task_id = task["id"] if task else None
    record_review(workspace, reviewer, comment, task_id)
    if as_json:
        print_json({"reviewer": reviewer, "task": task_id})
    elif task:
        print_text(f"Recorded a review by {reviewer}, for task {task_id}.")
    else:
        print_text(f"Recorded a review by {reviewer}, for the next commit.")


@gate.command("stats")
@click.option("--days", type=click.IntRange(1, 36_500), default=30, show_default=True, help="How many days to cover.")
@json_option
def show_statistics(days: int, as_json: bool) -> None:
    """Show each check's pass rate over time."""
    from antidrift.gates.statistics import get_check_statistics

    statistics = get_check_statistics(find_current_workspace(), days)
    if as_json:
        print_json({"days": days, "checks": statistics})
    else:
        print_statistics(statistics, days)


def _load_config(workspace: Workspace, *, use_defaults_on_error: bool) -> Config:
    from antidrift.config import Config, load_config

    try:
        return load_config(workspace.config_file)
    except ConfigError as error:
        if not use_defaults_on_error:
            raise
        print_text(f"antidrift: using the defaults: {error}", "yellow", err=True)
        return Config()


def _override_schema(config: Config, schema_path: str) -> Config:
    from msgspec.structs import replace

    output_settings = replace(config.anti_drift.gates.output, schema=schema_path)
    gate_settings = replace(config.anti_drift.gates, output=output_settings)
    return replace(config, anti_drift=replace(config.anti_drift, gates=gate_settings))


def _get_subject_path(workspace: Workspace, path: Path) -> str:
    """Return `path` relative to the work tree, or absolute if it is outside."""
    absolute_path = path.parent.resolve() / path.name
    if absolute_path.is_relative_to(workspace.root):
        return str(absolute_path.relative_to(workspace.root))
    return str(absolute_path)


def _validate_base(workspace: Workspace, base: str) -> None:
    from antidrift.tree.git import Git

    if base.startswith("-") or not Git(workspace.root).resolve_revision(f"{base}^{{commit}}"):
        raise AntidriftError(f"--base {base!r} is not a commit in this repository")


def _strip_comment_lines(message: str) -> str:
    return "\n".join(line for line in message.split("\n") if not line.startswith("#"))


def _attach_commit(subject: Subject, config: Config, gate_name: str, message: str) -> Subject:
    """Return `subject` with a commit of its changed files and `message`."""
    from msgspec.structs import replace

    from antidrift.gates import Context
    from antidrift.gates.model import Commit

    diffs = Context(subject, config, gate_name).changed
    return replace(subject, commit=Commit(tuple(diffs), (message,)))


def _apply_framework_selection(
    workspace: Workspace, subject: Subject, config: Config, only: tuple[str, ...]
) -> tuple[Subject, tuple[str, ...]]:
    """Return `subject` with what the pre-commit framework has selected, and the names of the checks to run on it."""
    from msgspec.structs import replace

    from antidrift.gates.framework_selection import read_selection
    from antidrift.gates.model import Commit
    from antidrift.tree.git import Git

    selection = read_selection(Git(workspace.root), subject.files, os.environ)
    if selection.check_names and not only:
        custom_checks = config.anti_drift.gates.checks
        only = (*selection.check_names, *(name for name in custom_checks if "pre-commit" in custom_checks[name].phases))
    return replace(subject, files=(), commit=Commit(tuple(selection.diffs))), only


def _select_task(workspace: Workspace, config: Config, task_id: int | None, *, require_unique: bool) -> _TaskSelection:
    """Select the open task `task_id` or, if that is None, the only open task."""
    from antidrift.gates.task_documents import refresh_task_changes

    try:
        is_daemon_running = flush_daemon_state(workspace) is not None
        open_tasks = reading.list_tasks(workspace.database)
    except AntidriftError as error:  # the gate must run even if the database is unreadable
        print_text(f"antidrift: cannot read the open tasks: {error}", "yellow", err=True)
        is_daemon_running = False
        open_tasks = []

    candidates = [task for task in open_tasks if task_id is None or task["id"] == task_id]
    if task_id is not None and not candidates:
        raise AntidriftError(f"task {task_id} is not open")
    if len(candidates) > 1 and require_unique:
        task_ids = ", ".join(str(task["id"]) for task in candidates)
        raise AntidriftError(f"tasks {task_ids} are open; choose with --task ID")
    if len(candidates) != 1:
        return _TaskSelection(None, tuple(open_tasks))

    task = candidates[0]
    open_tasks.remove(task)
    if not is_daemon_running:
        task_file_path = workspace.get_task_file_path(config.anti_drift.active_tasks_file)
        task = refresh_task_changes(workspace, task, task_file_path)
    return _TaskSelection(task, tuple(open_tasks))
