import os
import threading
import time

import pytest

from antidrift.clients import decode_hook
from antidrift.clients.hooks import HookCommandContext
from tests.clients.helpers import PLAN, list_decision_agents, select_fields
from tests.clients.hook_simulators import CopilotSimulator
from tests.clients.log_writers import CopilotWriter
from tests.support.hooks import HookClient
from tests.support.polling import wait_until
from tests.support.replay import FAILING_OUTPUT, START_TIME


@pytest.mark.parametrize("is_output_read", [True, False])
def test_background_command_fails_when_the_log_reports_its_exit(repo, home, is_output_read):
    repo.run_cli("init", "--agent", "copilot")
    agent = CopilotSimulator(repo, home)
    log = agent.log
    agent.submit_prompt("Fix the bug")
    args = {"command": "pytest"}
    for shell_id in ("1", "2"):
        text = f"<command with shellId: {shell_id} is still running after 30 seconds. Use read_bash to wait.>"
        agent.send_event("preToolUse", toolName="bash", toolArgs=args)
        agent.send_event("postToolUse", toolName="bash", toolArgs=args, toolResult={"textResultForLlm": text})
        log.call_tool("bash", args, text)
        log.write_record("system.notification", kind={"type": "shell_completed", "shellId": shell_id, "exitCode": 1})
        if is_output_read:
            read_args = {"shellId": shell_id}
            result = {"content": log.format_command_output(FAILING_OUTPUT, 1, shell_id)}
            log.write_record("tool.execution_start", toolCallId=shell_id, toolName="read_bash", arguments=read_args)
            log.write_record("tool.execution_complete", toolCallId=shell_id, result=result)
        log.write_record("assistant.turn_start")

    (alert,) = wait_until(repo.get_alerts)

    assert (alert["kind"], len(alert["calls"])) == ("error_cascade", 2)
    assert repo.get_task()["steps"] == 2
    assert ("test_a" in alert["evidence"][0]) == is_output_read


def test_delayed_records_that_reattribute_files_update_the_existing_alert(repo, home):
    repo.run_cli("start")
    log = CopilotWriter(home, repo.root)
    log.submit_prompt("Fix the bug")
    log.write_message(PLAN)
    wait_until(lambda: repo.get_status()["tasks"])
    log.write_record("tool.execution_start", toolCallId="gen", toolName="bash", arguments={"command": "./gen"})

    log_file = log.path
    buffer_file = home / "unflushed"
    log.path = buffer_file
    log.write_record("tool.execution_complete", toolCallId="gen", result={"content": log.format_command_output("", 0)})
    # The edits follow the command's end, but are soon enough after its start to count as its own until that is logged.
    edit_time = time.time() + 0.3
    wait_until(lambda: time.time() > edit_time)
    edit_ids = []
    for name in "abcd":
        repo.write(f"{name}.py", name)
        edit_ids.append(log.edit_file(f"{name}.py", "", name))
    wait_until(lambda: select_fields(repo.get_alerts(), "calls") == [(["gen"],)])

    log.path = log_file
    log.write_raw(buffer_file.read_bytes())
    wait_until(lambda: repo.get_alerts()[-1]["calls"] == edit_ids)
    assert select_fields(repo.get_alerts(), "kind", "state") == [("scope_creep", "open")]


def test_stop_hook_waits_for_the_last_message_in_the_log(home):
    log = CopilotWriter(home, "/srv/app")
    os.utime(log.path, (0, 0))
    payload = {"sessionId": log.session, "timestamp": 1000}
    context = HookCommandContext(["agentStop"], {"HOME": str(home)})
    delayed_write = threading.Timer(0.1, log.write_message, ["All tests pass."])
    delayed_write.start()

    decode_hook("copilot", payload, START_TIME, context)

    content_after_hook = log.path.read_text()
    delayed_write.join()
    assert "All tests pass." in content_after_hook


def test_claude_code_started_by_copilot_is_identified_as_claude_code(repo):
    repo.run_cli("init", "--agent", "copilot", "--agent", "claude-code")
    HookClient(repo, COPILOT_CLI="1").submit_prompt().run_command("make", "")
    assert list_decision_agents(repo) == ["claude-code"]
