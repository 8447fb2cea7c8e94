"""Ignored and large files have no snapshot, yet what a program or a tool destroys of them is restorable."""

import random
import shlex
import sqlite3
import stat
import time
from contextlib import closing

import pytest
from msgspec import structs

from antidrift.clients.claude_code.tools import build_call
from antidrift.events import Call, CallEnded
from antidrift.recovery import backup_limits
from antidrift.tree import snapshots
from antidrift.tree.at_risk.copies import is_file_retained
from tests.support.guard_harness import GuardHarness
from tests.support.monitor_harness import AGENT
from tests.support.repo import Repo

ENV = "REGION=north\nPORT=80\n"


@pytest.fixture
def project(repo):
    repo.write(".gitignore", ".env\n*.db*\n*.csv\ndist/\n.claude/\n")
    repo.commit()
    repo.write(".env", ENV).chmod(0o640)
    return repo


def run_program(harness, command):
    """Run the shell `command` in a call whose command line does not show it."""
    call = Call(harness.create_call_id(), "Bash", "run", {}, str(harness.repo.root), "./program")
    assert harness.run_call(call, lambda: harness.shell(command)) is None


def write_with_tool(harness, path, content):
    call = build_call(
        harness.create_call_id(), "Write", {"file_path": path, "content": content}, str(harness.repo.root)
    )
    return harness.run_call(call, lambda: harness.repo.write(path, content))


def restore_only_loss(harness, paths, level="warning"):
    (alert,) = [alert for alert in harness.alerts("work_lost") if alert.is_open]
    assert (alert.level, alert.detection.files) == (level, paths)
    assert harness.restore_backup(alert) == {}


def list_copies(repo):
    return list(repo.state_directory.glob("preemptive/*"))


@pytest.mark.parametrize(
    "command", ["rm .env", ": > .env", "echo A=1 > .env", "rm .env; ln -s README.md .env", "rm .env; printf %21s > new"]
)
def test_ignored_file_that_a_program_destroys_is_restored(project, command):
    harness = GuardHarness(project)
    run_program(harness, command)
    restore_only_loss(harness, [".env"])
    assert (project.root / ".env").read_text() == ENV
    assert stat.S_IMODE((project.root / ".env").lstat().st_mode) == 0o640


def start_server(harness):
    harness.run_call(Call("server", "Bash", "run", {}, str(harness.repo.root), "./serve"), list, outcome="background")


def end_server(harness):
    harness.end_call(CallEnded(time.time(), AGENT, "server", "ok", "", 0))


@pytest.mark.parametrize("command", ["rm .env", ": > .env", "echo A=1 > .env"])
@pytest.mark.parametrize(
    "send_next_event",
    [lambda harness: run_program(harness, "true"), lambda harness: harness.submit_prompt("Go on"), end_server],
    ids=["call", "prompt", "end"],
)
def test_loss_during_a_background_command_is_a_restorable_notice(project, command, send_next_event):
    harness = GuardHarness(project)
    start_server(harness)
    harness.run_as_user(command)
    send_next_event(harness)
    assert harness.alerts("work_lost")[0].detection.summary.endswith("while a background command ran: .env")
    restore_only_loss(harness, [".env"], "notice")
    assert (project.root / ".env").read_text() == ENV


def test_loss_by_a_background_command_that_was_backed_up_is_reported_once(project):
    project.write("clean.sh", "sleep 5; rm .env\n")
    harness = GuardHarness(project)
    harness.run_call(Call("clean", "Bash", "run", {}, str(project.root), "sh clean.sh"), list, outcome="background")
    harness.run_as_user("rm .env")
    run_program(harness, "true")
    restore_only_loss(harness, [".env"])


def test_edit_during_a_background_command_is_no_loss_and_is_copied(project):
    harness = GuardHarness(project)
    start_server(harness)
    harness.run_as_user("echo USER=1 >> .env")
    run_program(harness, "rm .env")
    restore_only_loss(harness, [".env"])
    assert (project.root / ".env").read_text() == f"{ENV}USER=1\n"


def test_file_that_a_background_command_keeps_replacing_is_reported_once_and_stays_guarded(project):
    harness = GuardHarness(project)
    start_server(harness)
    for number in range(3):
        harness.run_as_user(f"echo A={number} > .env")
        run_program(harness, "true")
    harness.run_as_user("echo A=last > .env")
    run_program(harness, "rm .env")
    notice, warning = harness.alerts("work_lost")
    assert (notice.level, warning.level) == ("notice", "warning")
    assert harness.restore_backup(warning) == {}
    assert (project.root / ".env").read_text() == "A=last\n"


def test_replacement_without_a_background_command_is_the_users(project):
    harness = GuardHarness(project)
    start_server(harness)
    end_server(harness)
    harness.run_as_user("echo A=1 > .env")
    run_program(harness, "true")
    harness.submit_prompt("Go on")
    assert harness.alerts("work_lost") == []


def test_loss_is_found_for_a_client_whose_hooks_have_no_call_id(project):
    harness = GuardHarness(project)
    call = Call("", "shell", "run", {}, str(project.root), "./program", fingerprint="abc")
    harness.run_call(call, (project.root / ".env").unlink)
    restore_only_loss(harness, [".env"])


@pytest.mark.parametrize("max_hashed_bytes", [1 << 30, 0])
@pytest.mark.parametrize("command", ["rm survey.bin", "echo header > survey.bin"])
def test_large_untracked_file_is_reported_once_and_restored(project, monkeypatch, command, max_hashed_bytes):
    monkeypatch.setattr(snapshots, "MAX_SNAPSHOT_BYTES", 1_000)
    monkeypatch.setattr(snapshots, "_MAX_HASHED_BYTES", max_hashed_bytes or 1_000)
    content = random.Random(1).randbytes(200_000)
    file = project.write("survey.bin", content)
    harness = GuardHarness(project)
    run_program(harness, command)
    restore_only_loss(harness, ["survey.bin"])
    assert file.read_bytes() == content


def test_copy_follows_the_edits_of_the_user_and_the_agent(project):
    harness = GuardHarness(project)
    harness.run_as_user("echo USER=1 > .env")
    run_program(harness, "echo AGENT=1 >> .env")
    assert harness.alerts("work_lost") == []
    harness.advance_file_clock()
    run_program(harness, "rm .env")
    restore_only_loss(harness, [".env"])
    assert (project.root / ".env").read_text() == "USER=1\nAGENT=1\n"


def test_files_are_copied_at_the_first_call_if_no_prompt_was_seen(project):
    harness = GuardHarness(project, prompt="")
    harness.advance_file_clock()
    run_program(harness, "rm .env")
    restore_only_loss(harness, [".env"])


def test_copy_completes_a_backup_that_a_limit_cut_short(project, monkeypatch):
    monkeypatch.setattr(backup_limits, "_MAX_PRECAUTION_BYTES", 1)
    project.write("clean.sh", "rm .env\n")
    harness = GuardHarness(project)
    assert harness.run_command("sh clean.sh") is None
    restore_only_loss(harness, [".env"])
    assert (project.root / ".env").read_text() == ENV


def test_regenerated_output_and_deleted_journal_are_not_losses(project):
    project.write("dist/app.js", "old\n")
    project.write("app.db-wal", "journal\n")
    harness = GuardHarness(project)
    run_program(harness, "echo new > dist/app.js; rm app.db-wal; echo 1 > results.csv")
    harness.submit_prompt("Run it again")
    run_program(harness, "echo 2 > results.csv")
    assert harness.alerts("work_lost") == []


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("INSERT INTO notes SELECT hex(randomblob(20)) FROM notes", True),
        ("UPDATE notes SET text = 'edited' WHERE rowid % 10 = 0", True),
        ("DELETE FROM notes; VACUUM", False),
    ],
)
@pytest.mark.parametrize("row_count", [20, 20_000])
def test_database_is_retained_unless_most_of_its_rows_are_gone(tmp_path, row_count, statement, expected):
    rng = random.Random(1)
    with closing(sqlite3.connect(tmp_path / "new.db")) as connection:
        connection.executescript("PRAGMA synchronous = OFF; CREATE TABLE notes (text)")
        connection.executemany("INSERT INTO notes VALUES (?)", [(rng.randbytes(20).hex(),) for _ in range(row_count)])
        connection.commit()
        (tmp_path / "new.db").copy(tmp_path / "old.db")
        connection.executescript(statement)
    assert is_file_retained(str(tmp_path / "old.db"), str(tmp_path / "new.db")) is expected


def test_copies_are_private_outside_git_and_absent_from_the_alert(project):
    harness = GuardHarness(project)
    objects = project.run_git("cat-file", "--batch-all-objects", "--batch-check")
    (copy,) = list_copies(project)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (copy.parent, copy)] == [0o700, 0o600]
    run_program(harness, "rm .env")
    assert "north" not in repr(harness.monitor.state)
    assert project.run_git("cat-file", "--batch-all-objects", "--batch-check") == objects


def test_copies_are_bounded_and_expire(project):
    project.write("large.csv", b"x" * 600_000)
    harness = GuardHarness(project, "[anti_drift.guards]\nmax_backup_megabytes = 1\n")
    (copy,) = list_copies(project)
    harness.submit_prompt("Go on")
    assert list_copies(project) == [copy]
    run_program(harness, "rm large.csv")
    assert "no backup of large.csv" in harness.alerts("work_lost")[0].detection.summary
    harness.clock_offset = 2 * 86_400
    harness.watcher.tick()
    harness.watcher.wait_until_idle()
    assert list_copies(project) == []


def test_copies_are_deleted_when_the_daemon_exits(project):
    harness = GuardHarness(project)
    assert list_copies(project)
    harness.watcher.close()
    assert list_copies(project) == []


@pytest.mark.parametrize("is_created_in_turn", [False, True])
def test_write_tool_over_an_ignored_file_is_denied_once_and_restored(project, is_created_in_turn):
    if is_created_in_turn:
        (project.root / ".env").unlink()
    harness = GuardHarness(project)
    if is_created_in_turn:
        harness.run_as_user(f"printf {shlex.quote(ENV)} > .env")
    assert ".env" in write_with_tool(harness, ".env", "A=1\n").reason
    assert write_with_tool(harness, ".env", "A=1\n") is None
    restore_only_loss(harness, [".env"])
    assert (project.root / ".env").read_text() == ENV


def test_edit_tool_that_replaces_most_of_an_ignored_file_is_a_restorable_notice(project):
    harness = GuardHarness(project)
    call = build_call("1", "Edit", {"file_path": ".env", "old_string": ENV, "new_string": "A=1\n"}, str(project.root))
    assert harness.run_call(call, lambda: project.write(".env", "A=1\n")) is None
    restore_only_loss(harness, [".env"], "notice")
    assert (project.root / ".env").read_text() == ENV


@pytest.mark.parametrize(
    ("path", "content"), [("README.md", "new\n"), ("draft.md", "new\n"), ("new.md", "new\n"), (".env", f"{ENV}A=1\n")]
)
def test_ordinary_write_needs_no_inspection(project, path, content):
    project.write("draft.md", "old\n")
    harness = GuardHarness(project)
    call = build_call("1", "Write", {"file_path": path, "content": content}, str(project.root))
    assert not harness.create_check(call).is_needed


def test_worktree_that_the_client_removes_is_restored_from_the_main_one(project):
    project.run_git("worktree", "add", "-b", "trial", ".claude/worktrees/trial")
    worktree = Repo.open_existing(project.root / ".claude/worktrees/trial")
    worktree.write("done.py", "committed\n")
    worktree.commit()
    commit = worktree.run_git("rev-parse", "HEAD")
    main_harness = GuardHarness(project)
    harness = GuardHarness(worktree)
    harness.run_command("echo draft > draft.md")
    call = build_call("exit", "ExitWorktree", {"action": "keep"}, str(worktree.root))
    assert not harness.create_check(call).is_needed

    call = build_call("exit", "ExitWorktree", {"action": "remove", "discard_changes": True}, str(worktree.root))
    assert "trial/draft.md, branch trial" in harness.run_call(structs.replace(call, id="first"), None).reason
    assert harness.decide_call(call).denial is None
    main_harness.run_call(
        call, lambda: project.run_shell(f"git worktree remove -f {worktree.root}; git branch -D trial")
    )
    restore_only_loss(main_harness, [".claude/worktrees/trial/draft.md"])
    assert (worktree.root / "draft.md").read_text() == "draft\n"
    assert project.run_git("rev-parse", "trial") == commit


def test_file_of_a_nested_worktree_is_a_loss_only_with_that_worktree(project):
    project.run_git("worktree", "add", ".claude/worktrees/trial")
    for name in ("first", "second"):
        project.write(f".claude/worktrees/trial/{name}.md", f"{name}\n")
    harness = GuardHarness(project)
    run_program(harness, "rm .claude/worktrees/trial/first.md")
    run_program(harness, "rm -r .claude/worktrees/trial")
    restore_only_loss(harness, [".claude/worktrees/trial/second.md"])


@pytest.mark.parametrize(
    ("config", "prompt", "expected_kinds"),
    [
        ('anti_drift.rules = [{ name = "no-env", path = ".env" }]\n', "Fix the bug", ["guard_tampering"]),
        ("", "Fix the bug. Don't touch .env.", ["constraint_violation"]),
        ("", "Only change src/a.py.", []),
    ],
)
def test_change_of_a_forbidden_ignored_file_by_a_program_is_reported(project, config, prompt, expected_kinds):
    harness = GuardHarness(project, config, prompt)
    alerts = harness.monitor.state.alerts.values()
    run_program(harness, "touch .env")
    assert not alerts
    harness.advance_file_clock()
    run_program(harness, "echo A=1 >> .env")
    assert [(alert.kind, alert.detection.files) for alert in alerts] == [(kind, [".env"]) for kind in expected_kinds]


@pytest.mark.parametrize(
    "setup", ["git add regression_report.json; git commit -m Report", "echo '*.json' >> .gitignore"]
)
def test_regression_report_is_neither_a_change_of_the_agent_nor_a_loss(project, setup):
    project.write("regression_report.json", "old\n")
    project.run_shell(setup)
    harness = GuardHarness(project)
    run_program(harness, "echo new > regression_report.json")
    assert (harness.touched, harness.monitor.state.alerts) == ([], {})
