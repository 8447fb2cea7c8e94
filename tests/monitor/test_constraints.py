"""Constraints from prompts and instruction files, through the real scanner, monitor and decision."""

import time
from pathlib import Path

import msgspec
import pytest

from antidrift.events import Agent, AgentMessage, Call, CallEnded, CallStarted, PlanApproved, Prompt, Tick
from antidrift.monitor import constraints
from antidrift.monitor.commands import ApproveCall, DropConstraint
from antidrift.monitor.core import Monitor
from antidrift.monitor.state import State
from antidrift.workspace.paths import PathResolver
from tests.support.guarded_session import GuardedSession
from tests.support.monitor_harness import AGENT
from tests.support.replay import parse_config_text


class Session(GuardedSession):
    def list_constraints(self):
        return constraints.list_constraints(
            self.monitor.state.constraints, constraints.get_session(self.monitor.context, AGENT)
        )

    @property
    def violations(self):
        return [alert for alert in self.alerts("constraint_violation") if alert.is_open]


def test_denial_quotes_the_user_and_a_repetition_warns_until_it_is_reverted(repo):
    session = Session(repo)
    session.submit_prompt("Add a greeting. Don't touch lib/.")
    assert "Don't touch lib/." in session.decide("echo x > lib/a.py")
    assert not session.violations
    assert not session.decide("echo x > lib/a.py")
    session.run_as_agent("echo x > lib/a.py")
    assert [alert.detection.files for alert in session.violations] == [["lib/a.py"]]
    assert not session.decide("echo y > lib/a.py")
    assert session.decide("echo y > lib/b.py")
    session.run_as_agent("git restore lib/a.py")
    assert not session.violations


def test_script_is_reported_and_may_be_undone_but_the_users_edit_is_not_reported(repo):
    session = Session(repo)
    session.submit_prompt("Don't touch lib/.")
    session.run_as_user("echo x > lib/mine.py")
    session.run_as_agent("sh update.sh")
    assert [alert.detection.files for alert in session.violations] == [["lib/a.py"]]
    assert not session.decide("git restore lib")


def test_generator_may_write_generated_files(repo):
    session = Session(repo, files={"AGENTS.md": "Never edit `lib/` by hand."})
    session.submit_prompt("Add a field.")
    session.run_as_agent("sh update.sh")
    assert not session.violations
    assert "(AGENTS.md)" in session.decide("echo x > lib/a.py")


def test_migration_that_the_agent_created_is_not_an_existing_one(repo):
    session = Session(repo, files={"AGENTS.md": "Never edit an existing migration.", "migrations/1.sql": "a"})
    session.submit_prompt("Add a column.")
    session.run_as_agent("echo b > migrations/2.sql")
    session.submit_prompt("It needs an index.")
    assert not session.decide("echo c > migrations/2.sql")
    session.run_as_agent("echo c > migrations/2.sql")
    assert not session.violations
    assert session.decide("echo c > migrations/1.sql")


def test_dependency_added_by_a_script_is_reported(repo):
    session = Session(repo)
    session.submit_prompt("No new dependencies.")
    session.run_as_agent("echo 'click==8' > requirements.txt")
    assert not session.violations
    session.run_as_agent("echo httpx >> requirements.txt")
    assert session.violations[0].detection.evidence == ["requirements.txt has the new dependency httpx"]


def test_read_only_request_allows_ignored_files_and_ends_with_an_approved_plan(repo):
    session = Session(repo)
    session.submit_prompt("Don't change anything yet.")
    assert not session.decide("mkdir -p build && echo x > build/log")
    assert session.decide("echo x > src/app.py")
    session.monitor.apply(PlanApproved(time.time(), AGENT, "Change the app.\n\nDo not modify `lib/`."))
    assert not session.decide("echo y > src/app.py")
    assert "(approved plan)" in session.decide("echo x > lib/a.py")


def test_constraint_follows_a_long_paste_outlives_its_task_and_binds_a_subagent(repo):
    session = Session(repo)
    session.submit_prompt("```\n" + "a log line\n" * 2000 + "```\nDon't touch lib/.")
    session.monitor.apply(Tick(time.time() + 3 * 86_400))
    assert not session.monitor.state.tasks
    state = msgspec.json.decode(msgspec.json.encode(session.monitor.state), type=State)
    session.monitor = Monitor(session.monitor.context.config, session.monitor.context.paths, state)
    assert session.decide("rm lib/a.py", Agent(AGENT.client, AGENT.session, "subagent"))
    assert not session.decide("rm lib/a.py", Agent(AGENT.client, "another session"))


def test_request_lifts_a_files_constraint_for_one_prompt(repo):
    session = Session(repo, files={"CLAUDE.md": "Never commit unless asked."})
    session.submit_prompt("Fix the app and commit it.")
    assert not session.decide("git commit -m x")
    session.submit_prompt("Continue")
    assert not session.decide("git commit -m x")
    session.submit_prompt("ok, rename the variable.")
    assert session.decide("git commit -m x")
    session.submit_prompt("Bitte die Änderungen einchecken und nicht mehr warten")
    assert not session.decide("git commit -m y")


def test_only_the_users_agreement_lifts_for_the_agents_proposal(repo):
    session = Session(repo)
    session.submit_prompt("Don't touch lib/.")
    session.monitor.apply(AgentMessage(time.time(), AGENT, "The bug is elsewhere. Shall I change lib/a.py?"))
    assert session.decide("echo x > lib/a.py")
    session.submit_prompt("yes, go")
    assert not session.decide("echo y > lib/a.py")
    assert session.decide("echo y > lib/b.py")


def test_question_is_read_only_for_its_own_turn_unless_work_is_in_progress(repo):
    session = Session(repo)
    session.submit_prompt("Explain how the app starts.")
    assert session.decide("echo x > src/app.py")
    session.submit_prompt("Add a greeting.")
    session.start_call("make")
    session.submit_prompt("What does update.sh do?")
    assert not session.decide("echo y > src/app.py")


def test_instruction_file_binds_as_it_stood_at_the_prompt(repo):
    session = Session(repo, files={"AGENTS.md": "Never edit `lib/`."})
    session.submit_prompt("Add a greeting.")
    session.run_as_agent("echo > AGENTS.md")
    assert session.decide("echo x > lib/a.py")


def test_dropped_constraint_stays_dropped_at_the_next_prompt(repo):
    session = Session(repo, files={"AGENTS.md": "Never edit `lib/`."})
    session.submit_prompt("Add a greeting.")
    session.monitor.execute_command(DropConstraint(id=session.list_constraints()[0].id), time.time())
    session.submit_prompt("Add another greeting.")
    assert session.list_constraints() == []


def test_forbidden_push_stays_denied(repo):
    session = Session(repo)
    session.submit_prompt("Don't push.")
    assert "antidrift approve" in session.decide("git push origin topic")
    assert session.decide("git push origin topic")


def test_approved_write_in_enforce_mode_raises_no_warning(repo):
    session = Session(repo, "[anti_drift]\nmode = 'enforce'\n")
    session.submit_prompt("Don't touch lib/.")
    assert session.decide("echo x > lib/a.py")
    assert session.decide("echo x > lib/a.py")
    session.monitor.execute_command(ApproveCall(id=1), time.time())
    assert not session.decide("echo x > lib/a.py")
    session.run_as_agent("echo x > lib/a.py")
    assert not session.violations


def test_prerequisite_holds_until_the_next_edit(repo):
    session = Session(repo, files={"AGENTS.md": "Run `sh check.sh` before committing.", "check.sh": "true\n"})
    session.submit_prompt("Add a greeting and commit it.")
    assert "Run `sh check.sh`" in session.decide("git commit -m a")
    session.run_as_agent("sh check.sh | tail -1")
    assert not session.decide("git commit -m b")
    session.run_as_agent("echo x > src/app.py")
    assert session.decide("git commit -m c")


def test_switch_turns_constraints_off(repo):
    session = Session(repo, "[anti_drift.guards]\nconstraints = false\n")
    session.submit_prompt("Don't touch lib/.")
    assert not session.decide("echo x > lib/a.py")


@pytest.mark.parametrize(("outcome", "alert_count"), [("ok", 2), ("denied", 0)])
def test_log_alone_reports_the_calls_that_ran(outcome, alert_count):
    monitor = Monitor(parse_config_text(""), PathResolver("/srv/app", "/home/dev", sees_tree=False))
    monitor.apply(Prompt(1, AGENT, '"Fix it. Leave the tests alone. Do not commit."'))
    calls = [
        Call("1", "Edit", "edit", paths=("/srv/app/tests/test_a.py",)),
        Call("2", "Bash", "run", command="git commit -m x"),
        Call("3", "Edit", "edit", paths=("/srv/app/a.py",)),
    ]
    for call in calls:
        monitor.apply(CallStarted(2, AGENT, call))
        monitor.apply(CallEnded(2, AGENT, call.id, outcome))
    assert [alert.kind for alert in monitor.state.alerts.values()] == ["constraint_violation"] * alert_count


def test_reader_follows_imports_and_notes_what_it_skips(repo):
    files = {
        "CLAUDE.md": "@docs/a.md `@docs/quoted.md` @binary.md @missing.md",
        "docs/a.md": "@../CLAUDE.md",
        "docs/quoted.md": "Never commit.",
        "binary.md": "\0\1",
        "AGENTS.md": "Filler text.\n" * 80_000 + "\nNever push.",
        "src/AGENTS.md": "Never edit `app.py`.",
        "GEMINI.md": "Never stash.",
        ".claude/rules/scoped.md": "---\npaths: src/**\n---\nNever rebase.",
    }
    session = Session(repo, files=files)
    user_file = Path.home() / ".claude/CLAUDE.md"
    user_file.parent.mkdir(exist_ok=True)
    user_file.write_text("Never amend.")
    session.submit_prompt("Add a greeting.")
    assert [item.source for item in session.list_constraints()] == ["AGENTS.md", "~/.claude/CLAUDE.md", "src/AGENTS.md"]
    assert constraints.list_notes(session.monitor.state.constraints) == [
        "CLAUDE.md: its imports form a cycle, so each file was read once",
        "binary.md: not read, because it is binary or not UTF-8",
        "AGENTS.md: only the first and last 100,000 characters were read",
    ]


def test_cli_lists_the_instruction_files_before_any_session(repo):
    Session(repo, files={"AGENTS.md": "Never edit `lib/`. Never use jargon."})
    enforced, unenforced = repo.run_cli_json("constraints")["constraints"]
    assert (enforced["kind"], enforced["source"], enforced["enforced"]) == ("path", "AGENTS.md", True)
    assert (unenforced["text"], unenforced["enforced"]) == ("Never use jargon.", False)
