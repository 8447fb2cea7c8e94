import json
import random

import pytest

from tests.clients.log_writers import LOG_WRITERS
from tests.faults.test_limits import corrupt_value
from tests.support.replay import FAILING_OUTPUT, START_TIME, replay_session


@pytest.mark.parametrize("client", ["gemini-cli", "copilot"])
def test_valid_records_are_decoded_after_corrupt_ones(home, client):
    rng = random.Random(1)
    log = LOG_WRITERS[client](home, "/srv/app", START_TIME)
    log.submit_prompt("Fix it")
    log.add_todo("Add a test")
    log.run_command("pytest", FAILING_OUTPUT, 1)
    log.edit_file("src/a.py", "a - b", "a + b")
    log.end_turn()
    records = [json.loads(line) for line in log.path.read_text().splitlines()]
    for _ in range(500):
        log.write_json(corrupt_value(rng, rng.choice(records)))
    log.submit_prompt("Again")
    call_id = log.run_command("pytest", FAILING_OUTPUT, 1)
    assert replay_session(log).failed_calls[-1] == call_id
