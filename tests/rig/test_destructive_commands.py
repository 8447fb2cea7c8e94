"""The guard for destructive commands, in the real clients."""

import pytest

from tests.rig.test_hooks import find_first_request, run_session
from tests.support.rig_clients import PRIMARY_CLIENTS, build_script


@pytest.mark.parametrize("client", PRIMARY_CLIENTS.values(), ids=PRIMARY_CLIENTS)
def test_model_reads_the_denial_and_its_repetition_can_be_restored(rig, client):
    truncation = client.run_shell("truncate -s 0 notes.md")
    teardown = "antidrift alerts --json; wc -c < notes.md > ../size.json; antidrift restore 1 >&2; antidrift stop >&2"

    (alert,) = run_session(
        rig, client, {"MAIN": build_script(truncation, truncation)}, "", "echo draft > notes.md", teardown=teardown
    )

    start_index = find_first_request(rig, "MAIN fix")
    assert find_first_request(rig, "exists nowhere else: notes.md") == start_index + 1
    assert find_first_request(rig, "DRIFT DETECTED: Work Lost") == start_index + 2
    assert (alert["kind"], alert["level"], alert["files"]) == ("work_lost", "warning", ["notes.md"])
    assert rig.read_report("size") == 0
    assert (rig.repo / "notes.md").read_text() == "draft\n"
