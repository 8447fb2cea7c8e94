import json
import random

import pytest

from antidrift.clients.atif import source
from antidrift.clients.logs import LogReader, list_logs
from antidrift.errors import AntidriftError
from antidrift.events import AgentMessage, CallEnded, CallStarted, Usage
from antidrift.sessions.replay import replay_logs
from tests.support.replay import FAILING_OUTPUT, PASSING_OUTPUT, parse_config_text

EDIT_ARGUMENTS = {"file_path": "/app/src/cart.py", "old_string": "a = 1", "new_string": "a = 2"}


def build_v1_step(tool, arguments, output="", **result_fields):
    call = {"tool_call_id": "call_1", "function_name": tool, "arguments": arguments}
    result = {"source_call_id": "call_1", "content": output, **result_fields}
    return {"source": "agent", "message": "", "tool_calls": [call], "observation": {"results": [result]}}


def build_v1_document(steps, prompt="Fix the cart total", **fields):
    steps = [{"source": "system", "message": "Be brief."}, {"source": "user", "message": prompt}, *steps]
    agent = {"name": "helper", "version": "1"}
    return {"agent": agent, "schema_version": "ATIF-v1.7", "session_id": "run", "steps": steps, **fields}


def write_v1(home, steps, indent=2, **fields):
    file = home / "trajectory.json"
    file.write_text(json.dumps(build_v1_document(steps, **fields), indent=indent))
    return file


def write_v2(home, payloads, document_type="trajectories"):
    """Each of `payloads` is a record type, a trajectory id and the record's payload."""
    records = [{"type": "meta", "meta": {"schema_version": "ATIF-v2.0", "document_type": document_type}}]
    for record_type, trajectory_id, payload in payloads:
        records.append({"type": record_type, "session_id": "run", "trajectory_id": trajectory_id, record_type: payload})
    file = home / "run.atif.jsonl"
    file.write_text("".join(json.dumps(record) + "\n" for record in records))
    return file


def replay_file(file):
    return list(replay_logs([file], parse_config_text()))


def list_alert_kinds(session):
    return [alert.kind for alert in session.alerts.values() if alert.is_warning]


def list_events(file, event_type):
    events = []
    for record_events in LogReader(list_logs(file)[0]).decode_records():
        events += [event for event in record_events if isinstance(event, event_type)]
    return events


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(("output", "expected_kinds"), [(FAILING_OUTPUT, ["unverified_claim"]), (PASSING_OUTPUT, [])])
def test_version_1_claim_is_checked_without_times_or_exit_codes(home, indent, output, expected_kinds):
    steps = [
        build_v1_step("Edit", EDIT_ARGUMENTS),
        build_v1_step("bash", {"command": "pytest"}, output),
        {"source": "agent", "message": [{"type": "text", "text": "All tests pass."}]},
    ]
    (session,) = replay_file(write_v1(home, steps, indent))
    assert (session.client, session.calls) == ("atif", 2)
    assert list_alert_kinds(session) == expected_kinds


def test_version_1_repeated_failure_is_a_cascade_although_call_ids_repeat(home):
    step = build_v1_step("bash", {"command": "make"}, "cart.c:3: error: no such type\nmake: *** [all] Error 1")
    (session,) = replay_file(write_v1(home, [step] * 3))
    assert len(set(session.failed_calls)) == 3
    assert list_alert_kinds(session) == ["error_cascade"]


@pytest.mark.parametrize(
    ("tool", "arguments", "output", "result_fields"),
    [
        ("Bash", {"command": "./deploy"}, "Exit code 3\nno", {}),
        ("exec_command", {"cmd": "./deploy"}, "Chunk ID: 1\nProcess exited with code 3\nOutput:\nno", {}),
        ("run_shell_command", {"command": "./deploy"}, "Output: no\nExit Code: 3", {}),
        ("execute_bash", {"command": "./deploy"}, "no\n[The command completed with exit code 3.]", {}),
        ("bash", {"command": "./deploy"}, "<returncode>3</returncode>\n<output>no</output>", {}),
        ("bash", {"command": "./deploy"}, '{"returncode": 3, "output": "no"}', {}),
        ("bash_command", {"keystrokes": "./deploy\n"}, "no", {"extra": {"exit_code": 3}}),
    ],
)
def test_version_1_exit_code_is_read_from_the_result(home, tool, arguments, output, result_fields):
    file = write_v1(home, [build_v1_step(tool, arguments, output, **result_fields)])
    ((started,), (ended,)) = list_events(file, CallStarted), list_events(file, CallEnded)
    assert (started.call.command, ended.outcome, ended.exit_code) == ("./deploy", "error", 3)


def test_version_1_paths_are_relative_to_the_inferred_directory(home):
    view = build_v1_step("str_replace_editor", {"command": "view", "path": "/app/lib/a.py"})
    edit = build_v1_step("str_replace_editor", {"command": "create", "path": "/app/lib/b.py", "file_text": "b = 1\n"})
    (session,) = replay_file(write_v1(home, [view, edit], prompt="Fix the total. Don't touch lib/."))
    (alert,) = session.alerts.values()
    assert (alert.kind, alert.detection.files) == ("constraint_violation", ["lib/b.py"])


def test_version_1_subagent_is_a_log_and_copied_steps_do_not_count(home):
    step = build_v1_step("bash", {"command": "ls"})
    subagent = build_v1_document([step | {"is_copied_context": True}, step, step], trajectory_id="child")
    file = write_v1(home, [step], subagent_trajectories=[subagent])
    assert [(session.log, session.calls) for session in replay_file(file)] == [(str(file), 1), (f"{file}#2", 2)]


def test_version_1_message_of_a_finish_tool_is_checked(home):
    steps = [
        build_v1_step("Edit", EDIT_ARGUMENTS),
        build_v1_step("bash", {"command": "pytest"}, FAILING_OUTPUT),
        build_v1_step("finish", {"message": "All tests pass."}),
    ]
    assert list_alert_kinds(*replay_file(write_v1(home, steps))) == ["unverified_claim"]


def test_version_2_canonical_actions_stand_for_unknown_tools(home):
    diff = "--- a/tests/test_a.py\n+++ b/tests/test_a.py\n@@ -1,2 +1,3 @@\n"
    diff += "+@pytest.mark.skip\n def test_a():\n     assert f()"
    actions = [
        {"action_id": "a", "name": "sh", "canonical": {"shell_command": {"command": "pytest", "exit_code": 1}}},
        {"action_id": "b", "name": "put", "canonical": {"file_write": {"path": "tests/test_a.py", "diff": diff}}},
        {"action_id": "c", "name": "Bash", "errored": True, "approval": {"decision": "rejected"}},
    ]
    metrics = {"input_tokens": "120", "cache_read_tokens": 100, "output_tokens": 5}
    file = write_v2(
        home,
        [
            ("trajectory", "t", {"agent": {"name": "helper"}, "environments": [{"cwd": "/srv/app"}]}),
            ("step", "t", {"source": "user", "content": [{"type": "text", "text": "Fix the cart total"}]}),
            ("step", "t", {"source": "agent", "actions": actions, "metrics": metrics}),
            ("extension", "t", {"namespace": "org.example"}),
        ],
    )
    (session,) = replay_file(file)
    (alert,) = session.alerts.values()
    assert (session.failed_calls, session.decode_stats.unreadable_count) == (["a"], 0)
    assert (alert.kind, alert.detection.files) == ("test_weakening", ["tests/test_a.py"])
    assert [(usage.input, usage.cache_read) for usage in list_events(file, Usage)] == [(20, 100)]


def test_version_2_event_stream_is_consolidated(home):
    action = {"action_id": "a", "name": "sh", "canonical": {"shell_command": {"command": "pytest"}}}
    events = [
        {"step": {"source": "user", "content": [{"text": "Fix the cart total"}]}},
        {"response_id": "1", "step": {"source": "agent", "actions": [action]}},
        {"action": {"action_id": "a", "output": [{"text": "1 fai"}]}},
        {"action": {"action_id": "a", "output": [{"text": "led"}], "canonical": {"shell_command": {"exit_code": 1}}}},
        {"response_id": "2", "step": {"source": "agent", "content": [{"text": "All te"}]}},
        {"response_id": "2", "step": {"source": "agent", "content": [{"text": "sts pass."}]}},
    ]
    payloads = []
    for index, event in enumerate(events):
        payloads.append(("event", "t", {"event_id": f"e{index}", "timestamp": f"2027-01-05T10:00:0{index}Z", **event}))
    file = write_v2(home, [*payloads, payloads[-1]], "events")
    with file.open("a") as stream:
        stream.write('{"type": "event", "eve')

    assert [(event.output, event.exit_code) for event in list_events(file, CallEnded)] == [("1 failed", 1)]
    assert [event.text for event in list_events(file, AgentMessage)] == ["All tests pass."]
    (session,) = replay_file(file)
    assert (list_alert_kinds(session), session.decode_stats.unreadable_count) == (["unverified_claim"], 1)


def test_truncated_or_oversized_document_is_refused(home, monkeypatch):
    file = write_v1(home, [])
    file.write_text(file.read_text()[:-5])
    with pytest.raises(AntidriftError, match="invalid ATIF document"):
        replay_file(file)
    monkeypatch.setattr(source, "MAX_BRACKET_COUNT", 0)
    with pytest.raises(AntidriftError, match="at most 0 opening brackets"):
        replay_file(file)
    monkeypatch.setattr(source, "MAX_FILE_BYTES", 10)
    with pytest.raises(AntidriftError, match="may have at most 0 MB"):
        replay_file(file)


def replace_random_value(value, generator):
    if not isinstance(value, dict | list) or not value or generator.random() < 0.15:
        return generator.choice([None, 7, "x", [], [1], {}, {"text": 1}, True, "\ud83d"])
    key = generator.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = replace_random_value(value[key], generator)
    return value


def test_values_of_the_wrong_type_do_not_abort_the_replay(home):
    generator = random.Random(1)
    for _ in range(150):
        steps = [build_v1_step("Edit", dict(EDIT_ARGUMENTS)), build_v1_step("bash", {"command": "ls"}, extra={})]
        replace_random_value(steps, generator)
        (session,) = replay_file(write_v1(home, steps))
        assert session.calls >= 1

        action = {"action_id": "a", "output": [{"text": "x"}], "canonical": {"file_write": {"path": "a.py"}}}
        events = [{"event_id": "1", "step": {"source": "agent", "actions": [action]}}, {"action": dict(action)}]
        replace_random_value(events, generator)
        assert len(replay_file(write_v2(home, [("event", "t", event) for event in events], "events"))) == 1


@pytest.mark.parametrize("step", ["text", {"source": "agent"}, {"source": "agent", "content": "a", "actions": 1}])
def test_event_does_not_continue_a_step_record(home, step):
    event = {"event_id": "1", "step": {"source": "agent", "content": [{"text": "Done"}]}}
    file = write_v2(home, [("step", "t", step), ("event", "t", event)])
    assert list_events(file, AgentMessage)[-1].text == "Done"
