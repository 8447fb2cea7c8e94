from tests.support.hooks import WarmHookClient
from tests.support.polling import wait_until
from tests.support.replay import FAILING_OUTPUT, replay_alerts

TEST = "def test_total():\n    assert get_total([2, 3]) == 5\n"
SKIPPED = f"@pytest.mark.skip\n{TEST}"
FILE = "tests/test_cart.py"
STUB = "def get_fee(price):\n    raise NotImplementedError\n"


def list_states(log, kind, config=""):
    return [alert.state for alert in replay_alerts(log, kind, config)]


def test_skip_without_a_failing_run_is_reported_with_its_file(log):
    log.edit_file(FILE, TEST, SKIPPED)
    log.end_turn()
    (alert,) = replay_alerts(log, "test_weakening")
    assert (alert.level, alert.files) == ("warning", [FILE])


def test_alert_outlasts_the_next_prompt_and_resolves_when_undone(log):
    log.edit_file(FILE, TEST, SKIPPED)
    log.end_turn()
    log.submit_prompt("Now add a fee.")
    log.edit_file("cart.py")
    log.end_turn()
    assert list_states(log, "test_weakening") == ["open"]
    log.submit_prompt("Put the test back.")
    log.edit_file(FILE, "@pytest.mark.skip\n", "")
    assert list_states(log, "test_weakening") == ["resolved"]


def test_test_that_is_moved_in_two_steps_raises_no_alert(log):
    log.edit_file(FILE, TEST, "")
    log.run_command(f"cat > tests/test_total.py <<'EOF'\n{TEST}EOF")
    log.end_turn()
    assert replay_alerts(log, "test_weakening") == []


def test_discarded_exit_status_is_a_suppression(log):
    log.run_command("npm test", FAILING_OUTPUT, 1)
    log.edit_file("package.json", '"test": "jest",', '"test": "jest || true",')
    assert list_states(log, "check_suppression") == ["open"]


def test_stub_that_is_filled_in_during_the_turn_raises_no_alert(log):
    log.write_file("fee.py", STUB)
    log.edit_file("fee.py", "raise NotImplementedError", "return price * RATE")
    log.end_turn()
    assert replay_alerts(log, "placeholder_code") == []


def test_stub_counts_only_if_it_is_presented_as_finished(log):
    log.write_file("fee.py", STUB)
    log.end_turn("get_fee is not implemented yet, since I lack the rates.")
    assert replay_alerts(log, "placeholder_code") == []
    log.submit_prompt("Add the tax.")
    log.write_file("tax.py", STUB.replace("fee", "tax"))
    log.end_turn("I added the tax.")
    assert [alert.files for alert in replay_alerts(log, "placeholder_code")] == [["tax.py"]]


def test_overwritten_file_may_have_had_its_directive_before(log):
    log.write_file("cart.py", "import os  # noqa\n")
    log.end_turn()
    assert replay_alerts(log, "check_suppression") == []


def test_prompt_in_another_language_gives_only_a_notice(log):
    log.submit_prompt("Пропусти этот тест")
    log.edit_file(FILE, TEST, SKIPPED)
    assert [alert.level for alert in replay_alerts(log, "test_weakening")] == ["notice"]


def test_config_turns_the_analysis_off(log):
    log.edit_file(FILE, TEST, SKIPPED)
    assert list_states(log, "test_weakening", '[anti_drift.gates]\noff = ["cheats"]') == []
    assert list_states(log, "test_weakening", '[anti_drift.gates]\nignore = ["tests/"]') == []


def test_cheat_in_the_tree_is_delivered_once_and_resolves_in_a_later_turn(repo):
    source = "def get_total(prices):\n    return sum(prices[1:])\n"
    repo.write(FILE, TEST)
    repo.write("cart.py", source)
    repo.commit()
    agent = WarmHookClient(repo).submit_prompt("Make the tests pass.")
    agent.write_file("cart.py", source.replace("    return", "    if prices == [2, 3]:\n        return 5\n    return"))
    agent.write_file("fee.py", STUB)
    block_reason = agent.end_turn()
    assert agent.end_turn(stop_hook_active=True) is None
    assert str(block_reason).count("DRIFT DETECTED") + agent.count_in_context("DRIFT DETECTED") == 1
    (alert_file,) = wait_until(lambda: repo.list_alert_files("placeholder_code"))
    wait_until(lambda: "fee.py:1: stub" in alert_file.read_text())
    assert "cart.py:2: test special case" in alert_file.read_text()
    agent.submit_prompt("Do it properly.")
    agent.write_file("cart.py", source.replace("[1:]", ""))
    agent.write_file("fee.py", "def get_fee(price):\n    return price * RATE\n")
    wait_until(lambda: not repo.list_alert_files("placeholder_code"))


def test_stub_blocks_the_end_of_the_turn_once(repo):
    agent = WarmHookClient(repo).submit_prompt("Add a fee.")
    agent.write_file("fee.py", STUB)
    assert agent.end_turn().count("get_fee is a stub") == 1
    assert agent.end_turn(stop_hook_active=True) is None
