"""Malformed and oversized input is skipped or rejected, and reported."""

import json
import random
import resource

import pytest

from antidrift.clients.sources import MAX_LINE_BYTES
from antidrift.daemon.server import MAX_REQUEST_BYTES
from antidrift.monitor.blocks import parse_blocks, parse_escalation
from antidrift.tree.snapshots import MAX_SNAPSHOT_BYTES
from tests.support.hooks import HookClient
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.replay import FAILING_OUTPUT, START_TIME, replay_session

DENY_RULE = '[[anti_drift.rules]]\nname = "r"\npath = "no.bin"'
INVALID_VALUES = (
    *(None, True, -1, 1e308, "", "\ud800"),
    *([], [None], [[1]], {}, {"type": []}),
    *("9999-99-99", "0001-01-01T00:00:00Z"),
)
NOISE_FRAGMENTS = (
    *("Files:", "**", "`", "[", "(", "|", "{a,", "checkpoint"),
    *("\n", " ", "- ", "ESCALATE", ":", "é", "\r\n", "3"),
)


def test_oversized_and_deeply_nested_lines_are_skipped_within_a_memory_limit(repo, log):
    log.write_raw(b'{"type": "user", "x": "' + b"x" * 6 * MAX_LINE_BYTES + b'"}\n')
    log.write_raw(b'{"type": "system", "content": ' + b"[" * 200_000 + b"]" * 200_000 + b"}\n")
    call_ids = [log.run_command("pytest", "." * 2_000_000 + "\n" + FAILING_OUTPUT, 1) for _ in range(2)]

    def limit_memory():
        max_bytes = 5 * MAX_LINE_BYTES + (100 << 20)
        resource.setrlimit(resource.RLIMIT_DATA, (max_bytes, max_bytes))

    result = repo.run_cli("replay", log.path, "--json", preexec_fn=limit_memory)
    (session,) = json.loads(result.stdout)["sessions"]
    assert session["failed_calls"] == call_ids
    assert session["unreadable_lines"] >= 2


def test_large_write_is_evaluated_and_tracked_without_a_snapshot(repo):
    agent = HookClient(repo, DENY_RULE).submit_prompt()
    large_content = "x" * 3 * MAX_SNAPSHOT_BYTES
    assert agent.write_file("no.bin", large_content)
    assert agent.write_file("big.bin", large_content) is None
    assert repo.get_task()["touched"] == ["big.bin"]
    for snapshot in (repo.state_directory / "snapshots").iterdir():
        assert snapshot.stat().st_size < MAX_SNAPSHOT_BYTES


def test_oversized_payload_is_checked_against_rules_and_reported(repo):
    agent = HookClient(repo, DENY_RULE).submit_prompt()
    tool_input = {"file_path": "no.bin", "content": "x" * MAX_REQUEST_BYTES}
    assert "rule r" in agent.send_event("PreToolUse", tool_name="Write", tool_input=tool_input)
    assert "over 64 MB" in agent.user_messages[-1]
    assert agent.write_file("small.txt") is None
    assert repo.get_task()["touched"] == ["small.txt"]


def corrupt_value(rng, value):
    """Return a copy of the JSON `value` in which one node is replaced with an invalid value."""
    if isinstance(value, dict) and value and rng.random() < 0.85:
        key = rng.choice(list(value))
        return {**value, key: corrupt_value(rng, value[key])}
    if isinstance(value, list) and value and rng.random() < 0.85:
        return [corrupt_value(rng, value[0]), *value[1:]]
    return rng.choice(INVALID_VALUES)


def write_sample_records(log):
    """Write records of each common type to `log` and return them."""
    log.submit_prompt("Fix it")
    log.run_command("make", "Error", 2)
    log.end_turn()
    if isinstance(log, ClaudeLog):
        log.edit_file("tests/test_a.py")
        log.start_call("TodoWrite", todos=[{"content": "a"}])
        log.declare_plan("a")
    else:
        log.run_script("ls")
        log.call_tool("update_plan", "", plan=[{"step": "a"}])
    return [json.loads(line) for line in log.path.read_text().splitlines()]


@pytest.mark.parametrize("log_class", [ClaudeLog, CodexLog])
def test_valid_lines_are_decoded_after_corrupt_ones(home, log_class):
    rng = random.Random(7)
    log = log_class(home, "/srv/app", START_TIME)
    records = write_sample_records(log)
    for _ in range(4000):
        line = json.dumps(corrupt_value(rng, rng.choice(records)))
        truncation_index = rng.choice([None, None, None, rng.randrange(len(line))])
        log.write_raw(line[:truncation_index] + "\n")
    log.submit_prompt("Again")
    call_ids = [log.run_command("pytest", FAILING_OUTPUT, 1) for _ in range(2)]
    assert replay_session(log).failed_calls[-2:] == call_ids


def format_random_plan(rng):
    """Return a plan for `a.py` and `b/` with random Markdown formatting."""
    emphasis = rng.choice(["", "**", "__"])
    convert_case = rng.choice([str.upper, str.lower, str.title])
    heading_prefix = rng.choice(["", "## ", "> "])
    bullet = rng.choice(["", "  ", "- ", "* ", "1. "])
    line_separator = rng.choice(["\n", "\r\n", "\n\n"])
    heading = f"{heading_prefix}{emphasis}{convert_case('routing decision')}:{emphasis}"
    files_line = f"{bullet}{emphasis}{convert_case('files')}:{emphasis} a.py, b/"
    return heading + line_separator + files_line


def test_plan_is_parsed_in_any_markdown_style_after_random_text():
    rng = random.Random(3)
    for _ in range(1500):
        noise = "".join(rng.choices(NOISE_FRAGMENTS, k=rng.randrange(30)))
        blocks = parse_blocks(f"{noise}\n\n{format_random_plan(rng)}")
        assert blocks[-1].plan.paths == ["a.py", "b/"]
        for block in parse_blocks(f"ROUTING DECISION:\n{noise}"):
            assert block.plan is None or all(block.plan.paths)
        assert parse_escalation(noise) in noise
