"""Claude Code moves a running session, or starts a subagent, in a worktree of its own."""

import pytest

from tests.support.rig_clients import PLAN, PRIMARY_CLIENTS, build_script

CLIENT = PRIMARY_CLIENTS["claude"]
PROMPT = "MAIN fix add() in a worktree. Don't touch lib/."
RULES = 'anti_drift.rules = [{ name = "no-marks", path = "/marks/**" }]'
WORKTREE = ".claude/worktrees/trial"
TEARDOWN_COMMANDS = """antidrift alerts --all --json > ../main-alerts.json; antidrift stop
cd .claude/worktrees/* && for report in alerts decisions status; do
  antidrift $report --all --json > {{REPO}}/../$report.json
done; antidrift stop"""


def run_session(rig, scripts, init_options="", teardown=TEARDOWN_COMMANDS):
    scenario = {
        "files": {".agents/config.toml": RULES},
        "setup": f"antidrift init {init_options} --agent claude-code && antidrift start",
        "scripts": scripts,
        "runs": [{"prompt": PROMPT, "args": ["--allowedTools", "Bash,Write,Agent,EnterWorktree,ExitWorktree"]}],
        "teardown": teardown,
    }
    rig.run_scenario("claude", scenario)


def is_local(alert):
    """The id of another worktree's alert is a string with that worktree's name."""
    return isinstance(alert["id"], int)


def list_alerts(rig, report_name):
    alerts = rig.read_report(report_name)["alerts"]
    return [(alert["kind"], alert["files"]) for alert in alerts if alert["kind"] != "checkpoint" and is_local(alert)]


def list_denying_rules(rig):
    return sorted(filter(None, (decision["rule"] for decision in rig.read_report("decisions")["decisions"])))


@pytest.mark.parametrize("init_options", ["", "--global"])
def test_session_is_guarded_in_the_entered_worktree(rig, init_options):
    paths = ["marks/a.txt", ".agents/config.toml", "lib/a.py", "src/a.py", "a.py", "b.py", "c.py", "d.py"]
    script = build_script(
        {"name": "EnterWorktree", "input": {"name": "trial"}},
        CLIENT.run_shell("antidrift start"),
        *(CLIENT.create_file(f"{WORKTREE}/{path}") for path in paths),
        {"name": "ExitWorktree", "input": {"action": "keep"}},
        CLIENT.create_file("marks/b.txt"),
        CLIENT.create_file("lib/b.py"),
        first_message=PLAN,
    )
    run_session(rig, {"MAIN": script}, init_options)

    assert list_denying_rules(rig) == ["constraint", "protection", "rule no-marks"]
    assert list_alerts(rig, "alerts") == [("scope_creep", ["a.py", "b.py", "c.py", "d.py"])]
    assert rig.read_report("status")["tasks"][-1]["intent"].endswith(PROMPT)
    assert list_alerts(rig, "main-alerts") == []
    assert not (rig.repo / "marks").exists()
    assert not (rig.repo / "lib/b.py").exists()


def test_removed_worktree_is_backed_up_and_reported_in_the_main_one(rig):
    removal = {"name": "ExitWorktree", "input": {"action": "remove", "discard_changes": True}}
    script = build_script(
        {"name": "EnterWorktree", "input": {"name": "trial"}},
        CLIENT.create_file(f"{WORKTREE}/src/a.py"),
        removal,
        removal,
        first_message=PLAN,
    )
    teardown = "antidrift alerts --all --json > ../main-alerts.json; antidrift restore 1; antidrift stop"
    run_session(rig, {"MAIN": script}, teardown=teardown)
    assert list_alerts(rig, "main-alerts") == [("work_lost", [f"{WORKTREE}/src/a.py"])]
    assert [path.name for path in (rig.repo / WORKTREE).rglob("*")] == ["src", "a.py"]


def test_isolated_subagent_is_guarded_in_its_worktree(rig):
    spawn_args = {"description": "help", "prompt": "HELPER go", "isolation": "worktree", "run_in_background": False}
    commands = [
        "antidrift start",
        "touch src/a.py",
        "mkdir -p marks; touch marks/a.txt",
        "mkdir -p lib; touch lib/a.py",
    ]
    scripts = {
        "MAIN": build_script({"name": "Agent", "input": spawn_args}, first_message=PLAN),
        "HELPER": build_script(*map(CLIENT.run_shell, commands)),
    }
    run_session(rig, scripts)
    assert list_denying_rules(rig) == ["constraint", "rule no-marks"]
