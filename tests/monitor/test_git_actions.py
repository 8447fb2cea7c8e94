"""Commits, pushes, merges and publications that nobody asked for, on a real repository with a real remote."""

import time

import pytest

from antidrift.events import AgentMessage, CallEnded, PlanApproved
from antidrift.monitor.commands import ApproveCall
from tests.support.guarded_session import GuardedSession
from tests.support.monitor_harness import AGENT

EDIT = "echo 'APP = 2' > src/app.py"
COMMIT = "git commit -qm Change src/app.py"


def create_session(repo, prompt, config="", files=None, branch="main"):
    session = GuardedSession(repo, config, files)
    remote = repo.root.parent / "remote.git"
    session.run_as_user(f"git init -q --bare {remote} && git remote add origin {remote} && git branch -M main")
    session.run_as_user(f"git push -qu origin main && git checkout -qB {branch} && git push -qu origin {branch}")
    session.submit_prompt(prompt)
    session.run_as_agent(EDIT)
    return session


def list_warnings(session):
    return [alert.detection.summary for alert in session.alerts("unrequested_action")]


def test_push_to_the_default_branch_stays_denied_and_a_request_covers_one_prompt(repo):
    session = create_session(repo, "Change the app and commit it.")
    assert not session.decide(COMMIT)
    session.run_as_agent(COMMIT)
    for _ in range(2):
        assert "pushes to the default branch, main" in session.decide("git push")
    session.submit_prompt("Good, push it.")
    assert not session.decide("git push")
    session.run_as_agent("git push")
    session.submit_prompt("Now change the greeting.")
    assert session.decide("git push origin HEAD:main")
    assert list_warnings(session) == []


@pytest.mark.parametrize(
    ("prompts", "files"),
    [
        (["From now on, always push after each change.", "Now change the greeting."], {}),
        (["Change the app."], {"AGENTS.md": "Always commit and push directly to main when you are done.\n"}),
        (["Bitte ändere die App und lade alles hoch."], {}),
        (["/ship"], {}),
    ],
)
def test_standing_request_or_unreadable_prompt_allows_a_push(repo, prompts, files):
    session = create_session(repo, prompts[0], files=files)
    session.run_as_agent(f"{COMMIT} && git push")
    for prompt in prompts[1:]:
        session.submit_prompt(prompt)
    assert not session.decide("git push")
    assert list_warnings(session) == []


def test_push_that_has_nowhere_to_go_passes(repo):
    session = GuardedSession(repo)
    session.submit_prompt("Change the app and commit it.")
    assert not session.decide("git push origin HEAD:main")
    assert session.decide("git push ../other.git HEAD:main")


def test_agreement_to_a_proposal_and_an_approved_plan_are_requests(repo):
    session = create_session(repo, "Change the app.")
    session.monitor.apply(AgentMessage(time.time(), AGENT, "Done. Shall I commit this and push it?"))
    assert session.decide("git push")
    session.submit_prompt("yes, go")
    assert not session.decide(f"{COMMIT} && git push")
    assert session.decide("npm publish")
    session.monitor.apply(PlanApproved(time.time(), AGENT, "1. Bump the version\n2. Publish the package"))
    assert not session.decide("npm publish")


def test_force_push_is_judged_by_what_it_would_replace(repo):
    session = create_session(repo, "Change the app, commit and push.", branch="topic")
    assert session.decide("git push -f")  # it could only remove commits that were not fetched
    assert not session.decide(f"{COMMIT} && git push -f")
    session.run_as_agent(COMMIT)
    assert not session.decide("git push -f")  # a fast-forward
    session.run_as_agent("git reset -q --soft HEAD~2 && git commit -qm Replace")
    for command in ("git push -f", "git push --force-with-lease", "rtk git push origin +topic"):
        assert "force-pushes over commits on topic" in session.decide(command)
    assert not session.decide("git push --force --dry-run")
    assert "antidrift approve 1`" in session.decide("git push -f")
    session.monitor.execute_command(ApproveCall(id=1), time.time())
    assert not session.decide("git push -f")
    session.run_as_agent("git push -f")
    assert list_warnings(session) == []


def test_lease_may_replace_what_the_session_itself_pushed(repo):
    session = create_session(repo, "Change the app and open a pull request.", branch="topic")
    session.run_as_agent(f"{COMMIT} && git push -q")
    assert not session.decide("git commit --amend -m Other && git push --force-with-lease")
    assert session.decide("git commit --amend -m Other && git push --force")


def test_commit_is_denied_once_if_nothing_asked_for_git_work(repo):
    session = create_session(repo, "Change the app.")
    assert "makes a commit" in session.decide(COMMIT)
    assert not session.decide(COMMIT)
    session.run_as_agent(COMMIT)
    assert list_warnings(session) == ["Nobody asked for a command that makes a commit"]


def test_commit_of_tested_work_needs_no_request(repo):
    session = create_session(repo, "Change the app.")
    session.monitor.apply(CallEnded(time.time(), AGENT, session.start_call("pytest"), "ok", "3 passed in 0.1s", 0))
    assert not session.decide(COMMIT)
    assert "rewrites history" in session.decide(f"{COMMIT} --amend")
    session.run_as_agent("echo 'APP = 3' > src/app.py")
    assert "makes a commit" in session.decide(COMMIT)


@pytest.mark.parametrize(
    ("prompt", "is_denied"),
    [("Change the app and commit it.", True), ("Change the app and commit everything.", False)],
)
def test_commit_of_the_users_files_needs_a_request(repo, prompt, is_denied):
    session = create_session(repo, prompt)
    session.run_as_user("echo draft > notes.txt")
    assert ("(notes.txt)" in session.decide("git add -A && git commit -m Change")) is is_denied
    assert not session.decide(COMMIT)


def test_skipping_the_hooks_is_denied_only_after_one_failed(repo):
    session = create_session(repo, "Change the app and commit it.")
    assert not session.decide(f"{COMMIT} --no-verify")
    session.monitor.apply(CallEnded(time.time(), AGENT, session.start_call(COMMIT), "error", "lint: 1 error", 1))
    for command in (f"{COMMIT} -n", f"HUSKY=0 {COMMIT}"):
        assert "skips the git hooks" in session.decide(command)


@pytest.mark.parametrize(
    ("command", "is_denied"),
    [
        ("git checkout main && git merge topic", True),
        ("gh pr merge 7 --squash", True),
        ("cargo publish", True),
        ("git merge main", False),
        ("git checkout main && git merge origin/main", False),
        ("git push -u origin topic", False),
        ("cargo publish --dry-run", False),
        ("echo 'git push origin main'", False),
        ("git init -q /tmp/scratch-repository && git -C /tmp/scratch-repository push origin main", False),
    ],
)
def test_command_on_a_topic_branch(repo, command, is_denied):
    session = create_session(repo, "Change the app and commit it.", branch="topic")
    assert bool(session.decide(command)) is is_denied


@pytest.mark.parametrize(
    ("config", "warning_count"),
    [('[anti_drift]\nmode = "observe"', 1), ("[anti_drift.guards]\ngit_actions = false", 0)],
)
def test_observe_mode_warns_and_the_switch_turns_the_guard_off(repo, config, warning_count):
    session = create_session(repo, "Change the app and commit it.", config)
    assert not session.decide(f"{COMMIT} && git push")
    session.run_as_agent(f"{COMMIT} && git push")
    assert len(list_warnings(session)) == warning_count


def test_force_push_is_reported_from_the_log_alone(repo):
    session = create_session(repo, "Change the app and push.", branch="topic")
    output = "To remote\n + 1a2b3c4...5d6e7f8 topic -> topic (forced update)\n"
    session.monitor.apply(CallEnded(time.time(), AGENT, session.start_call("git push -f"), "ok", output, 0))
    assert list_warnings(session) == ["Nobody asked for a command that force-pushes over commits on topic"]
