"""`decide_call` is a query: it returns a decision or what it awaits, and leaves the state unchanged."""

import msgspec

from antidrift.events import Agent, AgentMessage, Call, Prompt
from antidrift.monitor.commands import ApproveCall
from antidrift.monitor.control_events import GateResult
from antidrift.monitor.core import Monitor
from antidrift.monitor.decisions.calls import CallRequest, DiskFacts, Pending, decide_call
from antidrift.rules.effects import CallEffects
from antidrift.rules.policy import Policy
from antidrift.workspace.paths import PathResolver
from tests.support.replay import START_TIME, parse_config_text

AGENT = Agent("claude-code", "session")
ROOT = "/srv/app"
ENFORCE_MODE = "[anti_drift]\nmode = 'enforce'\n"
APPROVAL_RULE = "[[anti_drift.rules]]\nname = 'deploy'\ncommand = 'make deploy'\naction = 'approve'\n"
EDIT = Call("edit", "Write", "edit", paths=(f"{ROOT}/a.py",))
DEPLOY = Call("deploy", "Bash", "run", command="make deploy")


def create_monitor(config="", plan=""):
    monitor = Monitor(parse_config_text(config), PathResolver(ROOT, "/home/dev", sees_tree=True))
    monitor.apply(Prompt(START_TIME, AGENT, "Fix the cart"))
    if plan:
        monitor.apply(AgentMessage(START_TIME, AGENT, f"ROUTING DECISION:\nFiles: {plan}"))
    return monitor


def decide_without_state_change(monitor, call, agent=AGENT, **fields):
    effects = CallEffects(call, ROOT, "/home/dev")
    request = CallRequest(
        timestamp=START_TIME, agent=agent, effects=effects, policy=Policy(monitor.context.config), **fields
    )
    state_before = msgspec.json.encode(monitor.state)
    result = decide_call(monitor.context, request)
    assert msgspec.json.encode(monitor.state) == state_before
    return result


def test_unknown_agent_is_not_added_to_state():
    decision = decide_without_state_change(create_monitor(), DEPLOY, Agent("codex", "other", "subagent"))
    assert decision.denial is None


def test_scope_denial_awaits_disk_facts_and_then_log():
    monitor = create_monitor(ENFORCE_MODE, plan="none")
    disk_facts = DiskFacts(restores_baselines=False, ignored_paths=set())
    assert decide_without_state_change(monitor, EDIT) == Pending("disk")
    assert decide_without_state_change(monitor, EDIT, disk_facts=disk_facts) == Pending("log")
    decision = decide_without_state_change(monitor, EDIT, disk_facts=disk_facts, has_timed_out=True)
    assert "outside its plan" in decision.denial.reason


def test_first_edit_awaits_pre_execute_gate_and_runs_it_again_after_plan_change():
    monitor = create_monitor(plan="a.py")
    (request,) = decide_without_state_change(monitor, EDIT).gate_requests
    assert (request.phase, request.files) == ("pre-execute", ("a.py",))
    results = [GateResult(request, "pre-execute: FAIL", {"task": "task: no plan"}, [])]
    decision = decide_without_state_change(monitor, EDIT, gate_results=results, has_timed_out=True)
    assert decision.denial.rule == "pre-execute gate"
    monitor.apply(AgentMessage(START_TIME, AGENT, "PLAN EXPANSION:\nFiles: b.py\nReason: it calls a.py"))
    assert decide_without_state_change(monitor, EDIT, gate_results=results, has_timed_out=True).awaits == "gate"


def test_approval_is_requested_and_consumed_only_by_applying_the_event():
    monitor = create_monitor(APPROVAL_RULE)
    decision = decide_without_state_change(monitor, DEPLOY)
    assert "antidrift approve 1" in decision.denial.remediation
    monitor.apply(decision.event)
    monitor.execute_command(ApproveCall(id=1), START_TIME)
    assert decide_without_state_change(monitor, DEPLOY).is_approved
    monitor.apply(decide_without_state_change(monitor, DEPLOY).event)
    assert "antidrift approve 2" in decide_without_state_change(monitor, DEPLOY).denial.remediation
