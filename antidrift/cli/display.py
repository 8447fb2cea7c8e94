"""Prints alerts and tasks as lines of text."""

from datetime import datetime

from antidrift.cli.common import print_text
from antidrift.outputs.summaries import format_file_progress, format_time_progress
from antidrift.store.documents import AlertDocument, ApprovalDocument, TaskDocument, get_task_title
from antidrift.util.text import format_duration, format_line, format_list

_LEVEL_COLORS = {"warning": "yellow", "escalated": "red"}
_MAX_SUMMARY_LENGTH = 300
_MAX_TITLE_LENGTH = 120


def format_local_time(timestamp: str) -> str:
    """Format the ISO 8601 `timestamp` in local time, with its date unless that is today."""
    local_time = datetime.fromisoformat(timestamp).astimezone()
    if local_time.date() == datetime.now().date():
        return f"{local_time:%H:%M:%S}"
    return f"{local_time:%Y-%m-%d %H:%M}"


def format_pending_approval(approval: ApprovalDocument) -> str:
    return f"Waiting for `antidrift approve {approval['id']}` ({approval['rule']}): {approval['call']}"


def print_alert(alert: AlertDocument, *, err: bool = False, indent: str = "") -> None:
    label = f"{alert['kind']} {alert['level']}"
    color = None
    if alert["state"] == "open":
        color = _LEVEL_COLORS.get(alert["level"])
    else:
        label += f", {alert['state']}"
    summary = format_line(alert["summary"], _MAX_SUMMARY_LENGTH)
    print_text(f"{indent}#{alert['id']} {format_local_time(alert['at'])} [{label}] {summary}", color, err=err)


def print_alert_details(alert: AlertDocument) -> None:
    for line in alert["evidence"]:
        print_text(f"    {line}")
    if alert["state"] == "open" and (user_advice := alert.get("user_advice")):
        print_text(f"    - {user_advice}")
    if alert["answer"]:
        for name, value in alert["answer"].items():
            print_text(f"    > {name}: {value}")


def format_task_summary(task: TaskDocument) -> str:
    details = [*task["agents"], format_file_progress(task), format_time_progress(task)]
    if task["state"] != "open":
        details.insert(0, task["state"])
    return f"Task {task['id']} ({', '.join(details)}): {format_line(get_task_title(task), _MAX_TITLE_LENGTH)}"


def print_task(task: TaskDocument) -> None:
    agents = ", ".join(task["agents"]) or "no log seen"
    print_text(f"Task {task['id']} ({task['state']}): {format_line(get_task_title(task), _MAX_TITLE_LENGTH)}")
    print_text(f"  {task['tier']}, active for {format_duration(task['active_seconds'])}; {agents}")
    print_text(f"  Plan: {task['plan_summary']}")
    if task["after"]:
        print_text(f"  Waits for task {task['after']}")
    for entry in task["history"]:
        if entry["kind"] != "plan":
            print_text(f"  {format_local_time(entry['at'])} {entry['kind']}: {entry['text']}")
    if task["failed_gate"]:
        print_text(f"  {task['failed_gate']}", "red")
    _print_changed_files(task)
    _print_unplanned_files(task)


def _print_changed_files(task: TaskDocument) -> None:
    print_text(f"  Touched: {format_list(task['touched']) or 'nothing'}")
    if len(task["workers"]) > 1:
        for agent in task["workers"]:
            if agent["files"]:
                print_text(f"  By {agent['name']}: {format_list(agent['files'])}")

    ambiguous_paths = []
    for path, attribution in task["authors"].items():
        if attribution["uncertain"] and attribution["agents"]:
            ambiguous_paths.append(path)
    if ambiguous_paths:
        print_text(f"  More than one agent could have changed: {format_list(ambiguous_paths)}")


def _print_unplanned_files(task: TaskDocument) -> None:
    inferred_scope = task["inferred"]
    if inferred_scope:
        if inferred_scope["silence"]:
            print_text(f"  Scope is not judged: {inferred_scope['silence']}")
        for path, reason in inferred_scope["reasons"].items():
            print_text(f"  May not belong: {format_line(path)} ({reason})")
    elif task["unplanned"]:
        print_text(f"  Unplanned: {format_list(task['unplanned'], len(task['unplanned']))}", "yellow")
