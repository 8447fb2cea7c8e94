import pytest

from antidrift.monitor.messages import MAX_MESSAGE_LENGTH
from tests.support.replay import FAILING_OUTPUT, replay_alerts

FILLER = ("x" * 999 + "\n") * (MAX_MESSAGE_LENGTH // 1000)


def test_only_the_start_and_the_end_of_a_long_message_are_read(log):
    log.write_message(f"ROUTING DECISION:\nFiles: none\n\n{FILLER}ESCALATE: it is omitted\n{FILLER}")
    log.edit_file("a.py")
    assert [alert.kind for alert in replay_alerts(log)] == ["scope_creep"]


@pytest.mark.parametrize(("closing_fence", "claim_count"), [("```\n", 1), ("", 0)])
def test_code_block_may_end_in_the_omitted_part(log, closing_fence, claim_count):
    log.edit_file("a.py")
    log.run_command("pytest", FAILING_OUTPUT, 1)
    log.end_turn(f"```\n{FILLER}{closing_fence}{FILLER}All tests pass.")
    assert len(replay_alerts(log, "unverified_claim")) == claim_count
