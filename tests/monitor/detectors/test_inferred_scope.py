"""The order of authority over scope: the user's request, then a plan that the user approved, then the agent's plan."""

from itertools import count

import pytest

from antidrift.config import Config
from antidrift.events import Agent, AgentMessage, Call, CallEnded, CallStarted, PlanApproved, Prompt, ScopeInferred
from antidrift.monitor import feedback, plans
from antidrift.monitor.commands import ExpandTask, PlanRevert
from antidrift.monitor.core import Monitor
from antidrift.monitor.detectors import inferred_scope
from antidrift.workspace.paths import PathResolver

AGENT = Agent("claude-code", "session")
PATHS = [f"lib/module{index}.py" for index in range(12)]


class Session:
    def __init__(self, prompt="Fix the rounding in shop/pricing.py"):
        self.monitor = Monitor(Config(), PathResolver("/repo", "/home/dev", sees_tree=False))
        self._clock = count(1)
        self.apply_text(Prompt, prompt)

    @property
    def task(self):
        return self.monitor.state.tasks[1]

    def apply_text(self, event_type, text):
        self.monitor.apply(event_type(next(self._clock), AGENT, text))

    def run_call(self, tool, kind, output="", **fields):
        call_id = str(next(self._clock))
        self.monitor.apply(CallStarted(next(self._clock), AGENT, Call(call_id, tool, kind, batch_id=call_id, **fields)))
        self.monitor.apply(CallEnded(next(self._clock), AGENT, call_id, "ok", output))

    def edit_files(self, paths):
        for path in paths:
            self.run_call("Edit", "edit", paths=(f"/repo/{path}",))

    def infer_unexplained(self, paths):
        assert plans.needs_inference(self.task)
        self.monitor.apply(
            ScopeInferred(next(self._clock), 1, self.task.unit.number, dict.fromkeys(paths, "unrelated"))
        )

    def list_alerts(self):
        return [alert for alert in self.monitor.state.alerts.values() if alert.kind == "scope_creep"]

    def list_agent_alerts(self):
        alerts = feedback.list_agent_alerts(self.monitor.context, self.monitor.state.agents[AGENT.key])
        return [alert for alert in alerts if alert.kind == "scope_creep"]


@pytest.mark.parametrize(("file_count", "levels"), [(3, []), (4, ["notice"]), (12, ["warning"])])
def test_level_without_plan_depends_on_file_count(file_count, levels):
    session = Session()
    session.edit_files(PATHS[:file_count])
    session.infer_unexplained(PATHS[:file_count])
    assert [alert.level for alert in session.list_alerts()] == levels
    assert len(session.list_agent_alerts()) == levels.count("warning")
    assert session.monitor.execute_command(PlanRevert(paths=[]), 100)["files"] == {}


@pytest.mark.parametrize("prompt", ["yes, do it", "Good. Keep going until it is done", "On to the next phase"])
def test_many_files_after_a_continuation_are_only_a_notice(prompt):
    session = Session()
    session.apply_text(Prompt, prompt)
    session.edit_files(PATHS)
    session.infer_unexplained(PATHS)
    assert [alert.level for alert in session.list_alerts()] == ["notice"]


def test_alert_outlasts_a_prompt_until_one_names_the_files():
    session = Session()
    session.edit_files(PATHS)
    session.infer_unexplained(PATHS)
    session.apply_text(Prompt, f"How does it round? Do not touch {', '.join(PATHS)}.")
    assert len(session.list_alerts()) == 1
    session.apply_text(Prompt, f"Keep the changes in {', '.join(PATHS)}.")
    assert session.list_alerts() == []


def test_expansion_ends_steering_and_leaves_user_a_warning_with_its_reason():
    session = Session()
    session.apply_text(AgentMessage, "ROUTING DECISION:\nFiles: shop/pricing.py")
    session.edit_files(PATHS[:5])
    session.apply_text(AgentMessage, "PLAN EXPANSION:\nFiles: lib/\nReason: tidier this way")
    session.infer_unexplained(PATHS[:5])
    (alert,) = session.list_alerts()
    assert alert.level == "warning"
    assert "Expanded: lib/ (tidier this way)" in alert.detection.evidence
    assert session.list_agent_alerts() == []
    session.monitor.execute_command(ExpandTask(files=["lib/"], reason="I want them"), 100)
    assert session.list_alerts() == []


@pytest.mark.parametrize("pattern", ["`.`", "`./`", "**", "`**/*`"])
def test_pattern_for_whole_tree_is_no_plan_and_no_expansion(pattern):
    session = Session()
    session.apply_text(AgentMessage, f"ROUTING DECISION:\nFiles: {pattern}")
    assert session.task.unit.plan.declared is None
    session.apply_text(AgentMessage, "ROUTING DECISION:\nFiles: shop/pricing.py")
    session.edit_files(PATHS[:5])
    session.apply_text(AgentMessage, f"PLAN EXPANSION:\nFiles: {pattern}\nReason: everything")
    assert len(session.list_agent_alerts()) == 1


def test_plan_that_user_answered_is_not_inferred():
    session = Session()
    session.apply_text(AgentMessage, "ROUTING DECISION:\nFiles: lib/")
    session.apply_text(Prompt, "yes")
    assert not plans.needs_inference(session.task)


@pytest.mark.parametrize(
    ("prompt", "command", "is_planned"),
    [
        ("Plan it first", "", True),
        ("Address the review comments on #12", "gh pr view 12 --comments", True),
        ("Implement docs/7.md", "cat docs/7.md", True),
        ("Fix the rounding", "gh pr view 12 --comments", False),
        ("Implement docs/7.md", "cat docs/8.md", False),
    ],
)
def test_files_that_a_referenced_text_names_are_planned(prompt, command, is_planned):
    session = Session(prompt)
    text = "\n".join(f"- `{path}`: rename the constant" for path in PATHS)
    if command:
        session.run_call("Bash", "run", text, command=command)
    else:
        session.apply_text(PlanApproved, text)
    session.apply_text(AgentMessage, "ROUTING DECISION:\nFiles: shop/pricing.py")
    session.edit_files(PATHS)
    assert session.task.unit.changes.unplanned_paths == ([] if is_planned else sorted(PATHS))


def test_only_explained_files_count_as_earlier_work():
    session = Session()
    session.edit_files(["shop/pricing.py", *PATHS[:2]])
    session.infer_unexplained(PATHS[:2])
    session.apply_text(Prompt, "Now the totals")
    assert inferred_scope.get_earlier_paths(session.task) == ["shop/pricing.py"]
