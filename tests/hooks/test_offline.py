"""Constraints and guards hold while no daemon responds."""

import fcntl
import json
import os
import shutil
import signal
import socket
import threading
import uuid
from contextlib import chdir, closing

import pytest

from antidrift.config import Config
from antidrift.daemon import control
from antidrift.daemon.core import Daemon
from antidrift.daemon.hooks import fallback, offline
from antidrift.daemon.hooks.request import decode_request
from antidrift.errors import AntidriftError
from antidrift.monitor import constraints
from antidrift.rules.policy import Policy
from antidrift.workspace import LOCK_FILE, SOCKET_FILE, Workspace
from tests.support.hooks import HookClient, NonWaitingHookClient
from tests.support.polling import wait_until
from tests.support.secrets import PlantedSecrets

PROMPT = "Fix the parser. Don't touch tests/."


class OfflineClient(HookClient):
    """Runs the fallback in this process, after a failed start, so that it starts no daemon."""

    def __init__(self, repo):
        settings_file = repo.root.with_name("settings.json")
        settings_file.write_text('{"hooks": {"PreToolUse": [{"hooks": [{"command": ""}]}]}}')
        super().__init__(repo, settings_file=settings_file)
        self.workspace = Workspace.find(repo.root)
        self.workspace.create_state_directory()

    def send_payload(self, payload):
        control.record_start_error(self.workspace, "the disk is full")
        response = fallback.handle_request(str(self.repo.root), "FileNotFoundError", b"hook\0claude-code\n" + payload)
        return json.loads(response[1:] or "{}")


@pytest.fixture
def agent(repo):
    repo.write("tests/test_a.py", "def test_a(): ...\n")
    repo.commit()
    return OfflineClient(repo)


def test_constraint_of_a_prompt_denies_once_until_a_prompt_lifts_it(agent):
    agent.submit_prompt(PROMPT)
    assert agent.write_file("parser.py") is None
    assert "Don't touch tests/" in agent.write_file("tests/test_a.py")
    assert agent.write_file("tests/test_a.py") is None
    assert agent.write_file("tests/test_b.py")
    agent.submit_prompt("You may edit tests/ now.")
    assert agent.write_file("tests/test_c.py") is None


def test_constraint_of_an_instruction_file_holds_without_a_prompt(repo, agent):
    repo.write("CLAUDE.md", "- Never run `make deploy`.\n")
    assert "Never run" in agent.run_command("make deploy", output="")
    assert agent.run_command("make test", output="") is None


@pytest.mark.parametrize(("prompt", "is_denied"), [("Fix the parser", True), ("Fix the parser and push it", False)])
def test_push_needs_a_request(repo, agent, prompt, is_denied):
    repo.run_git("remote", "add", "origin", repo.root.with_name("remote.git"))
    agent.submit_prompt(prompt)
    assert bool(agent.run_command("git push origin main", output="")) == is_denied


def test_repetition_does_not_replace_an_approval(repo, agent):
    repo.write_config('[anti_drift]\nmode = "enforce"')
    agent.submit_prompt(PROMPT)
    for _ in range(2):
        assert "daemon is down" in agent.write_file("tests/test_a.py")
    assert agent.write_file("parser.py") is None, "no log is read, so the agent cannot declare a plan"


@pytest.mark.parametrize(
    ("command", "has_ignored_file", "is_deferred"),
    [("./clean", False, False), ("./clean", True, True), ("ls", True, False), ("git commit -m Work", False, True)],
)
def test_call_awaits_a_starting_daemon_only_for_copies_or_a_gate(repo, agent, command, has_ignored_file, is_deferred):
    repo.write(".gitignore", ".env\n")
    if has_ignored_file:
        repo.write(".env", "REGION=north\n")
    payload = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}}
    request = decode_request(["hook", "claude-code"], json.dumps({**payload, "cwd": agent.cwd}).encode(), 1.0)
    call = request.invocation.call
    decision = offline.decide_offline(agent.workspace, Policy(Config()), request, call, can_defer=True)
    assert (decision is None) == is_deferred


def test_next_daemon_recovers_the_constraints_and_no_secret_is_stored(repo, agent):
    secrets = PlantedSecrets()
    agent.submit_prompt(f"{PROMPT} Use API_TOKEN={secrets.create_value('prompt')}")
    agent.run_command(f"login --password {secrets.create_value('command')}", output="")
    assert not secrets.find_leaks(repo.state_directory)
    with closing(Daemon(agent.workspace)) as daemon:
        daemon.catch_up(os.environ)
    state = daemon.monitor.state.constraints
    (session,) = state.sessions.values()
    (constraint,) = constraints.list_constraints(state, session)
    assert "tests/" in constraint.text


def test_destructive_command_is_denied_if_git_hangs(home, repo, agent, monkeypatch):
    script = home / "bin/git"
    script.parent.mkdir()
    script.write_text(
        f'#!/bin/sh\ncase " $* " in *" status "*) exec sleep 600;; esac\nexec {shutil.which("git")} "$@"\n'
    )
    script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{script.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(offline, "GIT_TIMEOUT_SECONDS", 0.05)
    repo.write("tests/test_a.py", "uncommitted\n")
    assert "took over 0.05 s" in agent.run_command("git reset --hard")


def test_constraint_holds_from_the_first_prompt_and_after_a_kill(repo):
    repo.write("notes.txt", "the user's work\n")
    agent = NonWaitingHookClient(repo).submit_prompt(PROMPT)
    repo.write("notes.txt", "replaced\n")
    assert "Don't touch tests/" in agent.write_file("tests/test_a.py")

    pid = repo.get_status()["pid"]
    assert [path for path in (repo.state_directory / "snapshots").rglob("*") if path.is_file()]
    agent.submit_prompt("Also, don't touch docs/.")
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: control.get_running_pid(Workspace.find(repo.root)) is None)
    call = {"tool_name": "Write", "tool_input": {"file_path": str(repo.root / "docs/a.md"), "content": ""}}
    assert "touch docs/" in agent.send_event("PreToolUse", **call, tool_use_id=str(uuid.uuid4()))
    assert repo.get_status()["running"]
    assert agent.send_event("PreToolUse", **call, tool_use_id=str(uuid.uuid4())) is None, "the denial has reached it"


def serve_until_first_request(listener, lock_file):
    """Act as a daemon that exits without a response. Checks for a listener send no data."""
    with listener, lock_file:
        while True:
            connection, _ = listener.accept()
            with connection:
                if connection.recv(1):
                    listener.close()
                    lock_file.close()
                    return


@pytest.mark.parametrize(("has_predecessor", "expected_spawn_count"), [(True, 2), (False, 1)])
def test_start_is_repeated_only_if_another_daemon_exited(repo, monkeypatch, has_predecessor, expected_spawn_count):
    workspace = Workspace.find(repo.root)
    workspace.create_state_directory()
    lock_path = workspace.state_directory / LOCK_FILE
    commands = []

    def build_watch_command(*_):
        if has_predecessor and not commands:
            lock_file = lock_path.open("wb")
            fcntl.flock(lock_file, fcntl.LOCK_EX)
            listener = socket.socket(socket.AF_UNIX)
            with chdir(workspace.state_directory):
                listener.bind(SOCKET_FILE)
            listener.listen()
            threading.Thread(target=serve_until_first_request, args=(listener, lock_file), daemon=True).start()
            commands.append(["true"])
        else:
            commands.append(["sh", "-c", 'printf $$ > "$0"; echo 12:00:00 Stopped: an error', lock_path])
        return commands[-1]

    monkeypatch.setattr(control, "build_watch_command", build_watch_command)
    with pytest.raises(AntidriftError, match="Stopped: an error"):
        control.ensure_running(workspace, lambda: None)
    assert len(commands) == expected_spawn_count
