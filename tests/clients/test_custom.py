from tests.support.logs import LogWriter
from tests.support.replay import FAILING_OUTPUT, replay_alerts


def test_minimal_custom_log_raises_error_cascade(tmp_path):
    log = LogWriter(tmp_path / "bot.jsonl", tmp_path)
    log.write_json({"type": "prompt", "text": "Go"})
    for call_id in (1, 2):
        log.write_json({"type": "call", "id": call_id, "tool": "sh", "command": "pytest"})
        log.write_json({"type": "result", "id": call_id, "exit_code": 1, "output": FAILING_OUTPUT})
    (alert,) = replay_alerts(log)
    assert (alert.kind, alert.calls) == ("error_cascade", ["1", "2"])
