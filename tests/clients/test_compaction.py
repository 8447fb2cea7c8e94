"""Clients that run no hook after a compaction get the briefing with the next prompt."""

import pytest

from tests.clients.hook_simulators import SIMULATORS


def compact_copilot(log, *, is_successful):
    log.write_record("session.compaction_complete", success=is_successful)


def compact_gemini(log, *, is_successful):
    timestamp = log.generate_timestamp()
    log.write_json({"id": "notice", "timestamp": timestamp, "type": "info", "content": ""})
    if is_successful:
        summary = "Summary:\n<state_snapshot>Now update lib/</state_snapshot>"
        log.write_json({"id": "summary", "timestamp": timestamp, "type": "user", "content": [{"text": summary}]})
        log.write_json({"$patch": {"removeIds": ["first-prompt", "notice"]}})
    else:
        log.write_json({"$patch": {"removeIds": ["notice"], "updates": []}})


def compact_opencode(log, *, is_successful):
    message = log._create_message("assistant")
    message["summary"] = True
    if not is_successful:
        message["error"] = {"name": "APIError"}
    log._complete_message(message, "stop")


COMPACTORS = {"copilot": compact_copilot, "gemini-cli": compact_gemini, "opencode": compact_opencode}


@pytest.mark.parametrize("client_name", COMPACTORS)
def test_briefing_and_constraints_are_repeated_once_after_a_compaction(repo, home, client_name):
    repo.run_cli("init", "--agent", client_name)
    repo.run_cli("start")
    client = SIMULATORS[client_name](repo, home)
    client.start_session()
    client.submit_prompt("Fix the bug. Don't touch lib/.")

    def read_next_context(prompt):
        client.agent_contexts.clear()
        client.submit_prompt(prompt)
        return "".join(client.agent_contexts)

    COMPACTORS[client_name](client.log, is_successful=False)
    assert read_next_context("Continue") == ""
    COMPACTORS[client_name](client.log, is_successful=True)
    context = read_next_context("Continue with the parser")
    assert "ROUTING DECISION" in context
    assert "- Don't touch lib/" in context
    assert read_next_context("Continue with the lexer") == ""
