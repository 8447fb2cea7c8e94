import json
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from antidrift.clients.claude_code.log import ClaudeDecoder, OpenCall
from antidrift.clients.codex.calls import CallTracker, Script
from antidrift.clients.codex.log import CodexDecoder
from antidrift.clients.copilot.log import BackgroundShell, CopilotDecoder
from antidrift.clients.custom import CustomDecoder
from antidrift.clients.gemini_cli.log import GeminiDecoder
from antidrift.clients.logs import DecodeStats
from antidrift.clients.opencode.log import OpenCodeDecoder
from antidrift.daemon.log_tail import LogCursor, LogTail
from antidrift.events import Agent
from antidrift.store.connection import connect_database
from antidrift.store.upgrades import upgrade_value
from antidrift.store.writing import Store

# By client: a cursor that the format-1 decoder serialized in mid-turn, with calls still open.
FORMAT_1_CURSORS = json.loads(Path(__file__).with_name("format_1_log_cursors.json").read_text())
TIMESTAMP = 1_799_143_200.0
EXPECTED_DECODERS = {
    "claude-code": ClaudeDecoder(
        path="/logs/claude-code.jsonl",
        cwd="/srv/app",
        record_key="u12027-01-05T10:00:00Z",
        role="helper",
        latest_timestamp=TIMESTAMP,
        message_id="m1",
        output_tokens=7,
        open_calls={"c2": OpenCall(tool="BashOutput", polled_shell_id="b1")},
        call_ids_by_shell={"b1": "c1"},
    ),
    "codex": CodexDecoder(
        path="/logs/codex.jsonl",
        cwd="/srv/app",
        agent=Agent("codex", "t1", subagent="t2", role="helper", launch_directory="/srv/app"),
        thread_id="t2",
        turn_cwd="/srv/app/src",
        model="m",
        total_tokens=107,
        first_own_ordinal=3,
        is_fork=True,
        is_in_copied_history=False,
        calls=CallTracker(
            has_items=True,
            batch_id="c4",
            direct_calls={"c4": "7"},
            scripts={"c3": Script(TIMESTAMP, 'tools.exec_command({cmd: "ls"})', batch_id="c3", item_count=1)},
            call_ids_by_cell={"4": "c3"},
            call_ids_by_process={"7": "c1"},
            partial_outputs={"c1": "building\n"},
            script_ids_by_command={"sleep 9": "c2"},
        ),
    ),
    "copilot": CopilotDecoder(
        path="/logs/copilot.jsonl",
        cwd="/srv/app",
        record_key="e12027-01-05T10:00:00Z",
        session_id="s0",
        changed_cwd="/srv/app/src",
        roles={"s1": "helper"},
        batch_ids={"s1": "e1"},
        open_call_tools={"c2": "read_bash"},
        background_shells={"s1 1": BackgroundShell(call_id="c1", exit_code=2)},
    ),
    "gemini-cli": GeminiDecoder(
        path="/logs/chats/s0/s1.jsonl",
        cwd="/srv/app",
        session_id="s0",
        subagent_id="s1",
        project_hash="dae668e4084f07b6cb946fb2809f0f82649266bce36b42044235bb9026afa80d",
        is_complete_by_id={"m1": True, "c1": False},
    ),
    "opencode": OpenCodeDecoder(
        path="/logs/opencode.db#s1",
        cwd="/srv/app",
        record_key="c1 1799143200000.0 0",
        agent=Agent("opencode", "s0", subagent="s1", role="helper", launch_directory="/srv/app"),
        is_complete_by_id={"m1": False, "p1": False},
        prompted_at_ms=TIMESTAMP * 1000,
        summary_message_id="m2",
        tool_call_message_id="m3",
    ),
    "custom": CustomDecoder(path="/srv/app/.agents/logs/run.jsonl", role="fixer"),
}


@pytest.mark.parametrize("client", EXPECTED_DECODERS)
def test_format_1_cursor_is_loaded(revision_0001_workspace, client):
    old_cursor = FORMAT_1_CURSORS[client]
    log_name = old_cursor["decoder"]["path"]
    with connect_database(revision_0001_workspace.database) as connection:
        connection.execute("INSERT INTO memory VALUES ('logs', ?, ?)", (log_name.encode(), json.dumps(old_cursor)))

    with closing(Store(revision_0001_workspace.database)) as store:
        tail = LogTail.from_stored_cursor(log_name, log_name, store.load_section("logs")[log_name])

    assert tail.cursor == LogCursor(
        client=client,
        decoder=EXPECTED_DECODERS[client],
        offset=4096,
        checksum=123456,
        last_event_at=TIMESTAMP,
        stats=DecodeStats(
            unreadable_count=8,
            unknown_count=12,
            event_count=old_cursor["tally"]["events"],
            consecutive_failure_count=20,
            is_blind=True,
        ),
    )


def test_unconverted_decoder_key_is_rejected():
    cursor = upgrade_value("logs", FORMAT_1_CURSORS["gemini-cli"], format_version=1)
    cursor["decoder"] = FORMAT_1_CURSORS["gemini-cli"]["decoder"]
    with pytest.raises(msgspec.ValidationError, match="unknown field"):
        LogTail.from_stored_cursor("log", "log", cursor)
