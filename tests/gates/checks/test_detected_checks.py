"""Detected checks in the post-execute gate."""

import json
import shutil
import subprocess
import sys

import pytest

from antidrift.config.check_trust import accept_checks
from antidrift.daemon.check_listing import count_waiting_checks, list_checks
from antidrift.gates import command_runs
from antidrift.gates.progress import Progress
from antidrift.workspace import Workspace
from tests.gates.helpers import build_config, run_check
from tests.support.polling import has_exited, wait_until
from tests.support.repo import Repo

FIND_BUGS = "! grep -r --include=*.py BUG . | sed 's/^/FAIL /' | grep ."


def commit_makefile(repo, recipe, directory="."):
    repo.write(f"{directory}/Makefile", f"test:\n\t@{recipe}\n")
    repo.commit()


def accept_all(repo):
    workspace = Workspace.find(repo.root)
    accept_checks(workspace, {check.fingerprint: check.name for check in list_checks(workspace, build_config())})


def run_gate(repo, config_text=""):
    """Return the result of the `test` check, and the status of each command."""
    progress = Progress()
    result = run_check(repo, "post-execute", "test", config_text, progress=progress)
    return result, {outcome.name: outcome.status for outcome in progress.outcomes}


def test_check_runs_only_while_its_recipe_is_the_accepted_one(repo, home):
    commit_makefile(repo, f"touch {home}/first")
    repo.write("app.py")
    assert run_gate(repo)[1] == {}
    assert not (home / "first").exists()
    accept_all(repo)
    assert run_gate(repo)[1] == {"test": "passed"}
    assert count_waiting_checks(Workspace.find(repo.root)) == 0

    repo.write("Makefile", f"test:\n\ttouch {home}/second\n")
    assert run_gate(repo)[1] == {"test": "not_started"}
    assert not (home / "second").exists()
    assert count_waiting_checks(Workspace.find(repo.root)) == 1


def test_only_packages_with_changed_code_are_checked(repo):
    commit_makefile(repo, "true", "api")
    commit_makefile(repo, "false", "web")
    accept_all(repo)
    repo.write("web/README.md")
    assert run_gate(repo)[1] == {}
    repo.write("api/app.py")
    assert run_gate(repo)[1] == {"api:test": "passed"}


def test_recipe_finds_a_tool_in_the_virtual_environment(repo):
    repo.write(".gitignore", ".venv/\n")
    repo.write(".venv/bin/project-tool", '#!/bin/sh\ntest "$CI" = true').chmod(0o755)
    commit_makefile(repo, "project-tool")
    accept_all(repo)
    repo.write("app.py")
    assert run_gate(repo)[1] == {"test": "passed"}


def test_configured_command_replaces_the_detected_one(repo):
    commit_makefile(repo, "false")
    accept_all(repo)
    repo.write("app.py")
    assert run_gate(repo, "anti_drift.gates.commands.test = 'true'")[0].message == "`true` passed"


def test_only_the_new_failure_is_reported_and_the_repository_is_unchanged(repo):
    repo.write("old.py", "BUG\n")
    commit_makefile(repo, FIND_BUGS)
    accept_all(repo)
    repo.write("staged.py")
    repo.run_git("add", "staged.py")
    assert run_gate(repo)[1] == {"test": "preexisting"}

    repo.write("new.py", "BUG\n")

    def read_file_states():
        paths = [path for path in repo.root.rglob("*") if path.is_file()]
        return {path: path.stat().st_mtime_ns for path in paths if not path.is_relative_to(repo.state_directory)}

    repo.write("other.py")
    repo.run_git("add", "other.py")
    repo.run_git("commit", "-m", "Give the baseline new content", "other.py")
    file_states = read_file_states()
    result, statuses = run_gate(repo)
    assert statuses == {"test": "failed"}
    assert result.message == "`make test` exited with code 2:\nFAIL ./new.py:BUG"
    assert read_file_states() == file_states


def test_baseline_has_generated_files_and_a_file_list(repo):
    repo.write(".gitignore", "generated/\n")
    repo.write("generated/version", "1\n")
    repo.write("old.py", "BUG\n")
    commit_makefile(repo, "cat generated/version && ! git ls-files '*.py' | xargs grep BUG")
    accept_all(repo)
    repo.write("app.py")
    assert run_gate(repo)[1] == {"test": "preexisting"}


def test_baseline_does_not_reach_changed_code_through_a_workspace_link(repo):
    repo.write(".gitignore", "node_modules\n")
    repo.write("core/index.js", "fine\n")
    (repo.root / "node_modules/@shop").mkdir(parents=True)
    (repo.root / "node_modules/@shop/core").symlink_to("../../core")
    commit_makefile(repo, "! grep BUG node_modules/@shop/core/index.js")
    accept_all(repo)
    repo.write("core/index.js", "BUG\n")
    assert run_gate(repo)[1] == {"test": "failed"}


@pytest.mark.parametrize(("bug_path", "expected"), [("app.py", "failed"), ("Makefile", "inconclusive")])
def test_hanging_check_is_killed_with_a_child_in_another_session(repo, home, bug_path, expected):
    start_child = "import subprocess; p = subprocess.Popen(['sleep', '600'], start_new_session=True); print(p.pid)"
    repo.write("hang.py", f"{start_child}\nimport sys; sys.stdout.flush(); p.wait()\n")
    commit_makefile(repo, f"test ! -e {bug_path} || python -S hang.py >> {home}/pids")
    accept_all(repo)
    repo.write("app.py")
    result, statuses = run_gate(repo, "anti_drift.gates.timeout = 2")
    assert statuses == {"test": expected}
    assert "timed out after 2" in result.message
    pids = (home / "pids").read_text().split()
    assert pids
    wait_until(lambda: all(map(has_exited, pids)))


def test_check_that_floods_its_output_is_stopped(repo, monkeypatch):
    monkeypatch.setattr(command_runs, "_MAX_WRITTEN_BYTES", 1 << 20)
    commit_makefile(repo, "test ! -e app.py || yes retrying")
    accept_all(repo)
    repo.write("app.py")
    result, statuses = run_gate(repo)
    assert statuses == {"test": "failed"}
    assert result.message.startswith("`make test` was stopped after it wrote 1 MB of output:\nretrying\n")


def test_missing_tool_is_named(repo, monkeypatch, tmp_path):
    repo.write("package.json", json.dumps({"packageManager": "bun@1", "scripts": {"test": "jest"}}))
    repo.commit()
    accept_all(repo)
    repo.write("app.js")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    result, statuses = run_gate(repo)
    assert statuses == {"test": "not_started"}
    assert result.message == "`bun run test` cannot start: bun is not installed."


def test_missing_tool_behind_a_task_runner_is_named(repo):
    commit_makefile(repo, "no-such-runner tests")
    accept_all(repo)
    repo.write("app.py")
    result, statuses = run_gate(repo)
    assert statuses == {"test": "not_started"}
    assert "no-such-runner" in result.message


def test_baseline_run_does_not_write_to_a_nested_repository(repo):
    Repo(repo.root / "engine").write("source.c")
    Repo.open_existing(repo.root / "engine").commit()
    commit_makefile(repo, "test -e app.py || touch engine/output; false")
    accept_all(repo)
    repo.write("app.py")
    assert run_gate(repo)[1] == {"test": "preexisting"}
    assert not (repo.root / "engine/output").exists()


def test_command_is_killed_when_its_supervisor_is(home):
    code = (
        "from pathlib import Path; from antidrift.util.processes import *;"
        "run_command(ProcessSpec('a', Path.cwd(), {}, 600), ['sh', '-c', 'sleep 0.5; echo $$ > pid; sleep 600'])"
    )
    pid_file = home / "pid"
    with subprocess.Popen([sys.executable, "-c", code], cwd=home) as supervisor:
        wait_until(lambda: pid_file.exists() and pid_file.read_text())
        supervisor.kill()
    wait_until(lambda: has_exited(int(pid_file.read_text())))
