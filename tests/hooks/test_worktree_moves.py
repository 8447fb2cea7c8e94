"""A session that moves to another worktree takes its task, plan and constraints with it."""

import pytest

from tests.support.hooks import HookClient
from tests.support.logs import ClaudeLog
from tests.support.replay import FAILING_OUTPUT
from tests.support.repo import Repo

PROMPT = "Fix the bug. Don't touch lib/."
RULES = 'anti_drift.rules = [{ name = "no-marks", path = "/marks/**" }]'


class MovingSession:
    def __init__(self, repo, home):
        self.repo = repo
        self.home = home
        self.client = HookClient(repo, RULES)
        self.log = ClaudeLog(home, repo.root, session=self.client.session)
        self.worktree = Repo.open_existing(repo.root / ".claude/worktrees/trial")
        repo.run_git("worktree", "add", "-q", self.worktree.root)
        repo.run_cli("start")
        self.worktree.run_cli("start")
        self.client.submit_prompt(PROMPT)
        self.log.submit_prompt(PROMPT)

    def move(self, tool, root, before_result=lambda: None):
        def execute():
            before_result()
            new_path = ClaudeLog(self.home, root, session=self.client.session).path
            new_path.parent.mkdir(parents=True, exist_ok=True)
            self.log.path = self.log.path.rename(new_path)
            self.log.cwd = str(root)
            self.client.cwd = str(root)
            return {"tool_response": {"worktreePath": str(self.worktree.root)}}

        assert self.client.call_tool(tool, {}, execute) is None


@pytest.fixture
def session(repo, home):
    moving_session = MovingSession(repo, home)
    yield moving_session
    if moving_session.worktree.root.exists():
        moving_session.worktree.stop_daemon()


def test_rules_and_plan_apply_in_the_entered_worktree(session):
    client = session.client
    # The log lags, so the plan is written after the hook that precedes the move.
    session.move("EnterWorktree", session.worktree.root, lambda: session.log.declare_plan("src/"))
    assert "no-marks" in client.write_file("marks/a.txt")
    assert "belongs to the monitor" in client.write_file(".agents/config.toml")
    assert "belongs to the monitor" in client.write_file(session.repo.root / ".claude/settings.local.json")
    assert "Don't touch lib/" in client.write_file("lib/a.py")
    for path in ("src/a.py", "a.py", "b.py", "c.py", "d.py"):
        assert client.write_file(path) is None

    (alert,) = session.worktree.get_alerts("scope_creep")
    assert alert["files"] == ["a.py", "b.py", "c.py", "d.py"]
    assert session.worktree.get_task()["intent"].endswith(PROMPT)
    assert session.repo.get_status()["alerts"] == []
    assert [agent["state"] for agent in session.repo.get_task()["workers"]] == ["idle"]


def test_session_returns_with_what_the_user_said_in_the_removed_worktree(session):
    session.move("EnterWorktree", session.worktree.root)
    session.client.submit_prompt("Now update lib/. Don't touch docs/.")
    for _ in range(2):
        session.log.run_command("pytest", FAILING_OUTPUT, exit_code=1)
    assert len(session.worktree.get_alerts("error_cascade")) == 1

    def remove_worktree():
        session.worktree.stop_daemon()
        session.repo.run_git("worktree", "remove", "--force", session.worktree.root)

    session.move("ExitWorktree", session.repo.root, remove_worktree)
    assert session.client.write_file("lib/a.py") is None
    assert "Don't touch docs/" in session.client.write_file("docs/a.md")
    assert "no-marks" in session.client.write_file("marks/a.txt")
    assert session.repo.get_status()["alerts"] == []


def test_new_worktree_does_not_activate_an_agents_change_to_the_config(repo):
    client = HookClient(repo, RULES)
    repo.run_cli("start")
    repo.stop_daemon()
    repo.write_config("")
    (repo.state_directory / "config-held").touch()
    worktree = repo.add_worktree("linked")
    worktree.run_cli("start")
    client.cwd = str(worktree.root)
    assert "no-marks" in client.write_file("marks/a.txt")
