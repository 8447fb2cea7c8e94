"""`antidrift watch`, `antidrift start` and `antidrift stop`."""

import click

from antidrift.cli.common import find_current_workspace, json_option, print_json, print_text, repair_installation
from antidrift.daemon import control
from antidrift.daemon.client import ensure_daemon_running, validate_config
from antidrift.install.health import list_installation_problems


@click.command("watch")
@click.option("--detached", is_flag=True, hidden=True)
@click.option("--until-idle", is_flag=True, hidden=True)
def watch_work_tree(detached: bool, until_idle: bool) -> None:
    """Watch this work tree in the foreground."""
    from antidrift.daemon import process

    workspace = find_current_workspace()
    if not detached:
        validate_config(workspace)
        repair_installation(workspace)
    process.run_daemon(workspace, detached=detached, until_idle=until_idle)


@click.command("start")
@json_option
def start_daemon(as_json: bool) -> None:
    """Watch this work tree in the background."""
    workspace = find_current_workspace()
    repair_installation(workspace)
    reply = ensure_daemon_running(workspace, is_persistent=True)
    if as_json:
        print_json({"running": True, "pid": reply["pid"], "started": reply["started"]})
        return
    state = "Watching" if reply["started"] else "Already watching"
    print_text(f"{state} {workspace.root} (pid {reply['pid']})")
    for problem in [*reply["health"]["problems"], *list_installation_problems(workspace)]:
        print_text(f"antidrift: {problem}", "red", err=True)


@click.command("stop")
def stop_daemon() -> None:
    """Stop the daemon."""
    if control.stop_daemon(find_current_workspace()):
        print_text("Stopped")
    else:
        print_text("Not running")
