import hashlib
import shutil

from antidrift.clients import decode_hook
from antidrift.clients.hooks import HookCommandContext, HookResponse
from tests.clients.helpers import PLAN
from tests.clients.hook_simulators import GeminiSimulator
from tests.clients.log_writers import GeminiWriter
from tests.support.replay import FAILING_OUTPUT, START_TIME, replay_alerts


def test_launch_directory_of_a_copied_log_is_inferred_from_the_project_hash(home, tmp_path):
    log = GeminiWriter(home, "/srv/app", START_TIME)
    log.write_json({"sessionId": log.session, "projectHash": hashlib.sha256(b"/srv/app").hexdigest()})
    log.submit_prompt("Fix the bug")
    log.write_message(PLAN)
    for name in ("src/a", "b", "c", "d", "e"):
        log.edit_file(f"/srv/app/{name}.py", "1", "2")
    log.path = shutil.copyfile(log.path, tmp_path / "copy.jsonl")
    (alert,) = replay_alerts(log)
    assert alert.files == ["b.py", "c.py", "d.py", "e.py"]


def test_hook_of_a_subagent_is_attributed_through_its_log(repo, home):
    repo.run_cli("init", "--agent", "gemini-cli")
    agent = GeminiSimulator(repo, home)
    agent.submit_prompt("Fix the bug")
    agent.run_command("pytest", FAILING_OUTPUT, 1)
    agent.run_command("pytest", FAILING_OUTPUT, 1, subagent_log=GeminiWriter(home, repo.root, parent=agent.log))
    assert repo.get_task()["steps"] == 2
    assert repo.get_alerts() == []


def test_context_after_a_tool_error_is_appended_to_the_error():
    payload = {
        "hook_event_name": "AfterTool",
        "tool_name": "replace",
        "tool_response": {"error": {"message": "No match"}},
    }
    adapter, invocation = decode_hook("gemini-cli", payload, START_TIME, HookCommandContext([], {}))
    reply = adapter.encode(invocation, HookResponse(agent_context="antidrift: stop"))
    assert reply["reason"] == "No match\n\nantidrift: stop"
    assert adapter.encode(invocation, HookResponse()) == {}
