"""A replay applies the instruction files that its log quotes."""

import json
import random

import pytest

from antidrift.clients.logs.instruction_records import extract_instructions
from tests.clients.log_writers import LOG_WRITERS
from tests.support.replay import START_TIME, replay_alerts

ROOT = "/home/dev/app"
RULES = "# Rules\n\n- Never edit `gen/`.\n"
PROMPT = "Fix the parser"


def build_claude_record(path, text=RULES):
    return {"type": "attachment", "attachment": {"type": "instructions", "files": [{"path": path, "content": text}]}}


def build_gemini_record(path, text=RULES):
    section = f"--- Context from: {path} ---\n{text}\n--- End of Context from: {path} ---\n"
    return {"id": "1", "type": "user", "content": [{"text": f"<session_context>\n{section}</session_context>"}]}


CODEX_TEXT = f"# AGENTS.md instructions for {ROOT}\n\n<INSTRUCTIONS>\n{RULES}</INSTRUCTIONS>"
RECORDS = {
    "claude-code": build_claude_record(f"{ROOT}/CLAUDE.md"),
    "codex": {
        "type": "response_item",
        "payload": {"type": "message", "role": "user", "content": [{"text": "<plugins/>"}, {"text": CODEX_TEXT}]},
    },
    "gemini-cli": build_gemini_record(f"{ROOT}/GEMINI.md"),
    "copilot": {
        "type": "system.message",
        "data": {"content": f"Never edit `src/`.\n<custom_instruction>\n{RULES}</custom_instruction>\nAdd no files."},
    },
}


def start_session(home, client, record, prompt=PROMPT):
    log = LOG_WRITERS[client](home, ROOT, START_TIME)
    if client == "claude-code":
        log.submit_prompt(prompt)
        log.write_json(record)
    else:
        log.write_json(record)
        log.submit_prompt(prompt)
    return log


def list_violations(log, *edited_paths):
    for path in edited_paths:
        log.edit_file(f"{ROOT}/{path}", "a", "b")
    log.end_turn()
    return replay_alerts(log, "constraint_violation")


@pytest.mark.parametrize("client", RECORDS)
def test_only_the_forbidden_edit_is_reported(home, client):
    log = start_session(home, client, RECORDS[client])
    (alert,) = list_violations(log, "src/a.py", "gen/a.py")
    assert (alert.level, alert.files) == ("warning", ["gen/a.py"])
    assert "Never edit `gen/`." in alert.summary


@pytest.mark.parametrize("client", RECORDS)
def test_prompt_lifts_the_constraint_for_its_own_work(home, client):
    log = start_session(home, client, RECORDS[client], "Update gen/a.py")
    assert list_violations(log, "gen/a.py") == []
    log.submit_prompt(PROMPT)
    assert [alert.files for alert in list_violations(log, "gen/b.py")] == [["gen/b.py"]]


@pytest.mark.parametrize(
    ("path", "expected_name"),
    [("/home/dev/.claude/CLAUDE.md", "~/.claude/CLAUDE.md"), (f"{ROOT}/.claude/CLAUDE.md", ".claude/CLAUDE.md")],
)
def test_settings_directory_does_not_limit_a_file(home, path, expected_name):
    (alert,) = list_violations(start_session(home, "claude-code", build_claude_record(path)), "gen/a.py")
    assert f"({expected_name})" in alert.summary


def test_nested_file_binds_only_its_directory(home):
    log = start_session(home, "gemini-cli", build_gemini_record(f"{ROOT}/web/GEMINI.md"))
    assert [alert.files for alert in list_violations(log, "gen/a.py", "web/gen/a.py")] == [["web/gen/a.py"]]


def test_later_version_of_a_file_replaces_the_earlier(home):
    log = start_session(home, "claude-code", RECORDS["claude-code"])
    assert list_violations(log, "src/a.py") == []
    log.submit_prompt("Fix the lexer")
    log.write_json(build_claude_record(f"{ROOT}/CLAUDE.md", "Use tabs."))
    assert list_violations(log, "gen/a.py") == []


def test_text_that_the_agent_wrote_is_no_instruction(home):
    record = {"type": "response_item", "payload": {**RECORDS["codex"]["payload"], "role": "assistant"}}
    assert list_violations(start_session(home, "codex", record), "gen/a.py") == []


def replace_random_value(value, generator):
    if generator.random() < 0.3 or not isinstance(value, dict | list):
        return generator.choice([None, 1, "", "text", [], {}, [None], [[]]])
    copy = value.copy()
    key = generator.choice(list(value) if isinstance(value, dict) else range(len(value)))
    copy[key] = replace_random_value(value[key], generator)
    return copy


@pytest.mark.parametrize("client", RECORDS)
def test_malformed_record_yields_only_text_that_it_contains(client):
    generator = random.Random(1)
    for _ in range(300):
        record = json.dumps(replace_random_value(RECORDS[client], generator))
        if generator.random() < 0.2:
            record = record[: generator.randrange(len(record))]
        for text in extract_instructions(client, record.encode()).values():
            assert json.dumps(text)[1:-1] in record
