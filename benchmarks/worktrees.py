"""Measures the `--global` commands over 30 worktrees that each have a year of history, without and with daemons."""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

from antidrift.clients import HOOK_ADAPTERS
from antidrift.daemon import control
from antidrift.daemon.check_listing import count_waiting_checks
from antidrift.store.connection import connect_database
from antidrift.workspace import DATABASE_FILE, Workspace, registry
from benchmarks.commands import CONFIG
from benchmarks.common import create_project, measure_commands
from benchmarks.year import SESSION_COUNT, SESSIONS_PER_DAY, simulate_year
from tests.support.repo import Repo

REPOSITORY_COUNT = 2
LINKED_WORKTREE_COUNT = 14  # in each repository
REPEAT_COUNT = 7
COMMANDS = (
    "status --global",
    "review --global",
    "alerts --global",
    "top --global",
    "task list --global",
)


def create_database(home):
    """Return a database with a year of history, and an open task that has escalated."""
    with create_project(home, name="template") as repo:
        repo.write_config(CONFIG)
        simulate_year(home, repo)
        repo.run_cli("task", "start", "Fix the parser")
        repo.run_cli("task", "escalate", "Which grammar?")
    database = repo.state_directory / DATABASE_FILE
    with connect_database(database) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    database = database.move_into(home.parent)
    shutil.rmtree(repo.root)
    return database


def create_workspaces(home, database):
    """Return registered workspaces, each with a config, a detected check and a copy of `database`."""
    workspaces = []
    for repository_number in range(REPOSITORY_COUNT):
        repo = Repo(home.parent / f"project{repository_number}")
        repo.write_config(CONFIG)
        repo.write("Makefile", "test:\n\tpytest\n")
        repo.commit()
        for number in range(LINKED_WORKTREE_COUNT):
            repo.add_worktree(f"branch{repository_number}-{number}")
        workspaces += Workspace.find(repo.root).list_worktrees()
    for workspace in workspaces:
        registry.register_worktrees(workspace)
        shutil.copy(database, workspace.database)
        count_waiting_checks(workspace)
    return workspaces


def measure_views(title):
    commands = {"(empty Python)": [sys.executable, "-c", "pass"]}
    commands |= {command: ["antidrift", *command.split()] for command in COMMANDS}
    measure_commands(title, commands, REPEAT_COUNT)


def assert_statuses(home, workspaces, *, is_running):
    prompts = Repo.open_existing(home).run_cli_json("review", "--global")["prompts"]
    assert len(prompts) >= SESSIONS_PER_DAY * len(workspaces)
    statuses = Repo.open_existing(home).run_cli_json("status", "--global")["worktrees"]
    states = [(status["running"], status["state"]) for status in statuses]
    assert states == [(is_running, "escalated")] * len(workspaces)


def measure_with_daemons(home, workspaces):
    try:
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda workspace: control.ensure_running(workspace, lambda: None), workspaces))
        assert_statuses(home, workspaces, is_running=True)
        measure_views("With a daemon in each")
    finally:
        for workspace in workspaces:
            control.stop_daemon(workspace)


def run_benchmark(home, options):
    workspaces = create_workspaces(home, create_database(home))
    Repo.open_existing(home).run_cli("init", "--global", *(f"--agent={client}" for client in HOOK_ADAPTERS))
    assert_statuses(home, workspaces, is_running=False)
    measure_views(f"{len(workspaces)} worktrees of {SESSION_COUNT:,} tasks each, without daemons")
    measure_with_daemons(home, workspaces)
