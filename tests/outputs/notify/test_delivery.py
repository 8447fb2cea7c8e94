import json
import os
import shutil
import sys

import pytest

from antidrift.daemon.config_manager import ConfigManager
from antidrift.daemon.notifier import Notifier
from antidrift.monitor.state import Alert, Detection
from antidrift.outputs.notify.channels import build_desktop_command
from antidrift.store.writing import Store
from antidrift.workspace import Workspace
from tests.support.hooks import WarmHookClient
from tests.support.logs import ClaudeLog
from tests.support.polling import wait_until
from tests.support.replay import FAILING_OUTPUT

DESKTOP_PROGRAM = build_desktop_command("", "", is_urgent=False)[0]


def test_desktop_program_is_stubbed_in_tests():
    assert shutil.which(DESKTOP_PROGRAM).endswith(f"tests/support/bin/{DESKTOP_PROGRAM}")


class RecordingProgram:
    """An executable that records its arguments and stdin, one JSON line per call."""

    def __init__(self, program):
        self.program = program
        self._file = program.with_suffix(".calls")
        program.parent.mkdir(exist_ok=True)
        statement = f"print(json.dumps([sys.argv[1:], sys.stdin.read()]), file=open({str(self._file)!r}, 'a'))"
        program.write_text(f"#!{sys.executable}\nimport json, sys\n{statement}\n")
        program.chmod(0o755)

    def wait_for_calls(self, count):
        def read_calls():
            if not self._file.exists():
                return []
            return self._file.read_text().split("\n")[:-1]  # The last line may be incomplete.

        wait_until(lambda: len(read_calls()) >= count)
        return [json.loads(call) for call in read_calls()]

    def wait_for_alerts(self, count):
        return [json.loads(stdin) for _, stdin in self.wait_for_calls(count)]


@pytest.fixture
def desktop(home, monkeypatch):
    monkeypatch.setenv("PATH", str(home / "bin"), prepend=os.pathsep)
    return RecordingProgram(home / "bin" / DESKTOP_PROGRAM)


@pytest.fixture
def command(repo, home):
    recorder = RecordingProgram(home / "notify")
    repo.write_config(f"[anti_drift.notify]\ncommand = ['{recorder.program}']\n")
    return recorder


def trigger_scope_creep(repo, name="a.py"):
    task = repo.run_cli_json("task", "start", "Explain it", "--read-only", "--agent", "codex")["task"]
    repo.write(name)
    repo.run_cli("task", "done", "--task", task)


def test_warning_is_sent_to_the_desktop_by_default(repo, desktop):
    trigger_scope_creep(repo, "$(id).py")
    ((argv, _),) = desktop.wait_for_calls(1)
    assert argv[-2] == "antidrift: scope creep in project"
    summary, user_advice = argv[-1].splitlines()
    assert summary == "1 file changed under a read-only plan: $(id).py"
    assert "`antidrift task revert --task 1`" in user_advice


def test_alert_is_sent_once_per_level_across_restarts(repo, home, command):
    repo.run_cli("config", "accept")
    log = ClaudeLog(home, repo.root)
    log.submit_prompt("Fix the bug")
    for _ in range(3):
        log.run_command("pytest", FAILING_OUTPUT, 1)
        repo.run_cli("status")
    command.wait_for_calls(1)
    repo.run_cli("stop")
    repo.run_cli("start")
    for _ in range(4):
        log.run_command("pytest", FAILING_OUTPUT, 1)
        repo.run_cli("status")
    repo.run_cli("stop")
    trigger_scope_creep(repo)
    sent_alerts = command.wait_for_alerts(3)
    assert [(alert["kind"], alert["level"]) for alert in sent_alerts] == [
        ("error_cascade", "warning"),
        ("error_cascade", "escalated"),
        ("scope_creep", "warning"),
    ]
    assert (sent_alerts[0]["id"], sent_alerts[0]["root"]) == (sent_alerts[1]["id"], str(repo.root))
    assert repo.get_alerts("checkpoint")


def test_command_from_a_cloned_config_requires_accept(repo, command, desktop):
    repo.commit()
    agent = WarmHookClient(repo).submit_prompt()
    agent.run_command("pytest", FAILING_OUTPUT, 1)
    agent.run_command("pytest", FAILING_OUTPUT, 1)
    agent.end_turn()
    desktop.wait_for_calls(1)
    assert repo.run_cli_json("status")["notifies"] == ["desktop"]
    repo.run_cli("config", "accept")
    trigger_scope_creep(repo)
    assert [alert["kind"] for alert in command.wait_for_alerts(1)] == ["scope_creep"]


def test_pending_alerts_survive_a_restart(repo, command):
    repo.write_config(f"[anti_drift.notify]\ncommand = ['{command.program}']\nper_minute = 1\n")
    repo.run_cli("config", "accept")
    for name in "abc":
        trigger_scope_creep(repo, name)
    repo.run_cli("stop")
    repo.run_cli("start")
    sent_alerts = command.wait_for_alerts(2)
    assert [alert["files"] for alert in (*sent_alerts, *sent_alerts[1]["held_back"])] == [["a"], ["b"], ["c"]]


def test_pending_alert_is_due_after_one_minute(repo, desktop):
    workspace = Workspace.find(repo.root)
    workspace.create_state_directory()
    store = Store(workspace.database)
    notifier = Notifier(workspace, store, ConfigManager(workspace))
    for alert_id in range(4):
        new_alerts = [Alert(id=alert_id, timestamp=0, detection=Detection(kind="loop", summary=f"Alert {alert_id}"))]
        notifier.queue_alerts(new_alerts, new_alerts, now=alert_id)
    assert (notifier.is_due(59), notifier.is_due(60)) == (False, True)
    notifier.queue_alerts([], [], now=60)
    notifier.send_notifications()
    store.close()
    assert desktop.wait_for_calls(4)[-1][0][-1].splitlines()[0] == "Alert 3"


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ("command = ['sh', '-c', 'echo no route >&2; exit 3']", "sh exited with code 3: no route"),
        ("command = ['./absent']", "cannot start ./absent"),
        ("command = ['sleep', '600']\ntimeout = 0.2", "sleep timed out"),
    ],
)
def test_channel_failure_is_in_status_until_settings_change(repo, desktop, settings, problem):
    repo.write_config(f"[anti_drift.notify]\n{settings}")
    repo.run_cli("config", "accept")
    trigger_scope_creep(repo)
    assert problem in wait_until(lambda: repo.run_cli_json("status")["problems"])[0]
    assert len(desktop.wait_for_calls(1)) == 1
    repo.write_config("")
    wait_until(lambda: not repo.run_cli_json("status")["problems"])


def test_hanging_command_blocks_nothing_else(repo, home, desktop):
    script = f"touch {home}/started; until [ -e {home}/released ]; do sleep 0.05; done"
    repo.write_config(f"[anti_drift.notify]\ncommand = ['sh', '-c', '{script}']\ntimeout = 100")
    repo.run_cli("config", "accept")
    try:
        trigger_scope_creep(repo)
        wait_until((home / "started").exists)
        trigger_scope_creep(repo, "b.py")
        assert len(desktop.wait_for_calls(2)) == 2
        assert repo.run_cli_json("status")["problems"] == []
    finally:
        (home / "released").touch()
