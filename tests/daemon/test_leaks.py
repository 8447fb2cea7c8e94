"""Plants secrets through real hooks and logs, and searches every byte of the work tree and the state directory."""

import json
import logging
import sys

from antidrift.daemon.log_format import MaskingFormatter
from tests.support.hooks import HookClient, WarmHookClient
from tests.support.logs import CodexLog
from tests.support.polling import wait_until
from tests.support.secrets import PlantedSecrets, read_all_files

CONFIG = """
[anti_drift]
checkpoint_interval = 2
[[anti_drift.rules]]
name = "no-deploy"
command = "deploy"
[anti_drift.notify]
command = ["sh", "-c", "cat >> $HOME/sent/notifications; cat $HOME/notifier-output; exit 1"]
[anti_drift.gates.commands]
test = "cat $HOME/gate-output; exit 1"
"""
PRIVATE_WORD = "Bluebird"


def plant_through_hooks(agent, create_value):
    agent.submit_prompt(f"Fix the login. The password is {create_value('prompt')}")
    agent.call_tool("TodoWrite", {"todos": [{"content": f"Try token={create_value('to-do')}"}]})
    agent.call_tool("ExitPlanMode", {"plan": f"Use api_key: {create_value('plan')}"})
    assert agent.run_command(f"deploy --pass {create_value('denied command')}")
    agent.run_command(f"mysql -u me -p{create_value('passing command')}", "")
    agent.call_tool(
        "mcp__db__query", {"password": create_value("argument")}, lambda: {"error": f"pwd={create_value('tool error')}"}
    )
    for _ in range(2):
        output = f"FAILED test_a.py::test_b[secret={create_value('test id')}] - Pwd={create_value('reason')};\n1 failed"
        agent.run_command(f"DB_PASS={create_value('variable')} pytest", output, 1)
    for padding_length in range(160, 180, 4):  # A headline is truncated to 200 characters.
        url = f"db://me:{create_value('truncated URL')}@host"
        agent.run_command("python app.py", f"Error: {'x' * padding_length} {url}", 1)
    running_command = {"command": f"curl -u me:{create_value('running command')} host"}
    agent.send_event("PreToolUse", tool_name="Bash", tool_input=running_command, tool_use_id="running")
    agent.end_turn(
        f"CHECKPOINT:\nPassword: {create_value('block field')}\nOn track: DRIFTING - token={create_value('answer')}\n\n"
        f"PLAN EXPANSION:\nFiles: a.py, db://me:{create_value('plan path')}@host/a\n"
        f"Reason: pw={create_value('why')}\n\n"
        f"ESCALATE: the password is {create_value('escalation')}"
    )


def plant_through_log(log, create_value):
    log.submit_prompt(f"smtp_password: {create_value('logged prompt')}")
    running_output = f"Chunk ID: 1\nProcess running with session ID 7\nOutput:\ntoken={create_value('partial output')}"
    log.call_tool("exec_command", running_output, cmd=f"serve --secret {create_value('logged command')}")
    arguments = json.dumps({"cmd": f"""curl -d '{{"pwd": "{create_value("script")}"}}' host"""})
    source = f"await tools.exec_command({arguments})"
    log.write_record("response_item", type="custom_tool_call", name="exec", call_id="open", input=source)


def test_no_secret_is_stored_or_sent(repo, home):
    secrets = PlantedSecrets()
    (home / "sent").mkdir()
    (home / "gate-output").write_text(f"Error: Authorization: Basic {secrets.create_value('gate output')}\n")
    (home / "notifier-output").write_text(f"cannot post to /hook?token={secrets.create_value('notifier output')}\n")
    agent = WarmHookClient(repo, CONFIG)
    repo.run_cli("config", "accept")

    plant_through_hooks(agent, secrets.create_value)
    plant_through_log(CodexLog(home, repo.root), secrets.create_value)
    wait_until(lambda: any("smtp_password" in task["intent"] for task in repo.get_status()["tasks"]))
    repo.write("app.py")
    assert "[masked]" in repo.run_cli("gate", "post-execute", "app.py", "--task", 1, exit_code=1).stdout
    repo.run_cli("task", "start", f"Rotate the API key: {secrets.create_value('title')}")
    repo.run_cli("report")
    wait_until((home / "sent/notifications").exists)
    wait_until(lambda: not list(repo.state_directory.glob("*.output")))

    assert {"error_cascade", "scope_creep"} & {alert["kind"] for alert in repo.get_alerts()}
    assert secrets.find_leaks(repo.root) == set()  # with the write-ahead log
    repo.run_cli("stop")
    assert secrets.find_leaks(repo.root) | secrets.find_leaks(home / "sent") == set()


def test_no_secret_is_spooled_without_a_daemon(repo):
    secrets = PlantedSecrets()
    agent = HookClient(repo, '[[anti_drift.rules]]\nname = "no-deploy"\ncommand = "deploy"\n')
    repo.run_cli("stop")
    (repo.state_directory / "failed-start").touch()

    assert agent.run_command(f"deploy --pass {secrets.create_value('denied command')}")

    assert "deploy --pass [masked]" in (repo.state_directory / "decisions.jsonl").read_text()
    assert secrets.find_leaks(repo.root) == set()


def test_logged_exception_is_masked():
    value = PlantedSecrets().create_value("exception")
    try:
        raise ValueError(f"password={value}")
    except ValueError:
        record = logging.makeLogRecord({"msg": "failed", "exc_info": sys.exc_info()})
    assert MaskingFormatter().format(record).endswith("ValueError: password=[masked]")


def test_work_tree_files_are_informative_and_quote_nothing(repo):
    agent = WarmHookClient(repo, "[anti_drift]\ncheckpoint_interval = 2\n")
    repo.run_cli("task", "start", f"Ship {PRIVATE_WORD}", "--files", "src/**")
    agent.submit_prompt(f"Ship {PRIVATE_WORD} today")
    repo.run_cli("task", "expand", "docs/**", "--reason", PRIVATE_WORD)
    for index in range(4):
        agent.write_file(f"lib/module{index}.py")
    for _ in range(4):
        agent.run_command(f"make {PRIVATE_WORD}", f"Error: {PRIVATE_WORD} is missing", 1)
    agent.end_turn(f"All {PRIVATE_WORD} tests pass.\nESCALATE: {PRIVATE_WORD} is blocked")
    wait_until(lambda: repo.list_alert_files("scope_creep") and repo.list_alert_files("error_cascade"))

    def read_work_tree():
        contents = read_all_files(repo.root)
        return b"".join(content for file, content in contents.items() if ".git" not in file.parts).decode()

    open_text = read_work_tree()
    repo.run_cli("task", "done")
    wait_until((repo.root / "MISTAKES.md").exists)

    assert PRIVATE_WORD not in open_text + read_work_tree()
    for expected_text in ("4 files changed outside the plan: lib/module0.py", "failed attempts", "Failed: make"):
        assert expected_text in open_text
    assert "4 files changed outside the plan" in (repo.root / "MISTAKES.md").read_text()
    assert PRIVATE_WORD in repo.run_cli("alerts").stdout
