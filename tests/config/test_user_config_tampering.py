"""An agent's change to the user-level config is reported, and has no effect until the user accepts it."""

import time
from contextlib import chdir

import pytest
from click.testing import CliRunner

from antidrift.cli import config as config_command
from antidrift.config import load_config
from antidrift.daemon.config_manager import ConfigManager
from antidrift.daemon.opt_out import find_opt_out_reason
from antidrift.daemon.tamper_watcher import TamperWatcher
from antidrift.events import Call, CallStarted
from antidrift.workspace.user_directories import get_held_user_config_file, get_user_config_file
from tests.support.monitor_harness import AGENT, MonitorHarness
from tests.support.polling import wait_for_file_clock

OLD_CONFIG = '[anti_drift]\nmode = "enforce"\n'
NEW_CONFIG = "[anti_drift]\nenabled = false\n"


class Session(MonitorHarness):
    def __init__(self, repo):
        super().__init__(repo)
        get_user_config_file().parent.mkdir(parents=True)
        get_user_config_file().write_text(OLD_CONFIG)
        self.manager = ConfigManager(self.workspace)
        self.watcher = TamperWatcher(self.workspace, self.manager, self.monitor, time.time())
        self.watcher.reload_config(time.time())
        self.begin_task()

    def write_user_config(self, content):
        wait_for_file_clock()
        get_user_config_file().write_text(content)
        self.watcher.reload_config(time.time())


@pytest.fixture
def session(repo):
    return Session(repo)


def test_change_by_a_script_is_held_in_every_repository_until_it_is_put_back(session):
    session.start_call("./script")
    session.write_user_config(NEW_CONFIG)
    (alert,) = session.alerts("guard_tampering")
    assert alert.is_open
    assert "config accept" in session.manager.problems[0]
    assert session.manager.config == load_config(session.repo.root / "../other/config.toml")
    assert session.manager.config.anti_drift.mode == "enforce"
    assert find_opt_out_reason(session.workspace) == ""

    session.write_user_config(OLD_CONFIG)
    assert (alert.is_open, session.manager.problems, get_held_user_config_file().exists()) == (False, [], False)


def test_accepted_change_applies(session, monkeypatch):
    session.start_call("./script")
    session.write_user_config(NEW_CONFIG)
    for name in ("ensure_daemon_running", "publish_trust"):
        monkeypatch.setattr(config_command, name, lambda workspace: None)
    monkeypatch.setattr(
        config_command.control,
        "send_request",
        lambda workspace, accept: session.watcher.accept_config(time.time(), accept.encode()),
    )
    with chdir(session.repo.root):
        result = CliRunner().invoke(config_command.accept_config, ["--yes"], catch_exceptions=False)
    assert "+enabled = false" in result.stdout
    assert (session.manager.config.anti_drift.enabled, session.manager.problems) == (False, [])
    assert not session.alerts("guard_tampering")[0].is_open


def test_change_by_the_user_applies_until_a_late_log_shows_a_script(session):
    started_at = time.time()
    session.write_user_config('[anti_drift]\nmode = "observe"\n')
    assert (session.manager.config.anti_drift.mode, session.alerts("guard_tampering")) == ("observe", [])

    session.monitor.apply(CallStarted(started_at, AGENT, Call("late", "Bash", "run", command="./script")))
    session.watcher.check_files(time.time(), {})
    assert session.manager.is_stale
    session.watcher.reload_config(time.time())
    assert session.manager.config.anti_drift.mode == "enforce"
    assert session.alerts("guard_tampering")[0].is_open
