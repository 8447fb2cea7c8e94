"""`antidrift task`."""

from typing import Any

import click

from antidrift.cli.common import find_current_workspace, json_option, print_json, print_text, task_option
from antidrift.cli.revert import revert_files
from antidrift.cli.task_list import list_tasks
from antidrift.daemon.client import send_user_command

_TIERS = ("trivial", "simple", "moderate", "complex", "architectural")
# Every reply contains these keys, which describe the daemon and not the command's result.
_DAEMON_REPLY_KEYS = ("pid", "version", "health")


class _NonBlankString(click.ParamType[str]):
    name = "text"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if not value.strip():
            self.fail("must not be empty", param, ctx)
        return value


_NON_BLANK = _NonBlankString()


@click.group("task")
def task_group() -> None:
    """Declare a plan, respond to drift, and end or list tasks."""


task_group.add_command(list_tasks)
task_group.add_command(revert_files)


@task_group.command("start")
@click.argument("intent", type=_NON_BLANK)
@click.option("--tier", type=click.Choice(_TIERS, case_sensitive=False), help="Sets the time estimate.")
@click.option("--files", metavar="GLOB", multiple=True, type=_NON_BLANK, help="A planned path, from the root.")
@click.option("--file-count", type=click.IntRange(min=0), help="The number of files, if their names are not known.")
@click.option("--read-only", is_flag=True, help="No file should change.")
@click.option("--agent", metavar="NAME", help="Only for this agent.")
@click.option("--after", metavar="TASK", type=int, help="Wait until that task is done.")
@json_option
def start_task(intent: str, tier: str | None, as_json: bool, **plan: Any) -> None:
    """Declare a task and its plan."""
    if plan["read_only"] and (plan["files"] or plan["file_count"]):
        raise click.UsageError("--read-only cannot be combined with --files or --file-count")
    if tier:
        tier = tier.upper()
    reply = send_user_command(find_current_workspace(), "task start", intent=intent, tier=tier, **plan)
    state = f"waits for task {reply['after']}" if reply["after"] else "started"
    _print_reply(reply, f"Task {reply['task']} {state} ({reply['tier']}). Plan: {reply['plan']}", as_json=as_json)


@task_group.command("expand")
@click.argument("files", metavar="GLOB...", nargs=-1, required=True, type=_NON_BLANK)
@click.option("--reason", required=True, type=_NON_BLANK, help="Why the plan must grow.")
@task_option
@json_option
def expand_plan(files: tuple[str, ...], reason: str, task_id: int | None, as_json: bool) -> None:
    """Add files to the plan."""
    reply = send_user_command(find_current_workspace(), "task expand", files=files, reason=reason, task=task_id)
    _print_reply(reply, f"Task {reply['task']} expanded", as_json=as_json)


@task_group.command("done")
@task_option
@json_option
def close_task(task_id: int | None, as_json: bool) -> None:
    """End a task."""
    reply = send_user_command(find_current_workspace(), "task done", full_scan=True, task=task_id)
    lines = [f"Task {reply['task']} done"]
    for warning in reply["warnings"]:
        lines.append(f"Recorded in MISTAKES.md: {warning}")
    _print_reply(reply, "\n".join(lines), as_json=as_json)


@task_group.command("approve")
@task_option
@json_option
def approve_plan(task_id: int | None, as_json: bool) -> None:
    """Approve a task's plan."""
    reply = send_user_command(find_current_workspace(), "task approve", task=task_id)
    _print_reply(reply, f"Task {reply['task']} approved. Plan: {reply['plan']}", as_json=as_json)


@task_group.command("escalate")
@click.argument("text", type=_NON_BLANK)
@task_option
@json_option
def escalate_task(text: str, task_id: int | None, as_json: bool) -> None:
    """Escalate a task to the user."""
    reply = send_user_command(find_current_workspace(), "task escalate", text=text, task=task_id)
    _print_reply(reply, f"Task {reply['task']} escalated as alert {reply['alert']}", as_json=as_json)


def _print_reply(reply: dict[str, Any], text: str, *, as_json: bool) -> None:
    if as_json:
        print_json({key: value for key, value in reply.items() if key not in _DAEMON_REPLY_KEYS})
    else:
        print_text(text)
