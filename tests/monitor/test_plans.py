"""Without a work tree, as in a replay, the changed files are derived from the calls."""

from tests.support.replay import replay_alerts


def edit_unplanned_files(log, count=4, directory="lib"):
    for number in range(count):
        log.edit_file(f"{directory}/{number}.py")


def test_a_read_only_plan_alerts_at_the_first_edit(log):
    log.declare_plan("none")
    log.edit_file("a.py")
    assert [(alert.kind, alert.files) for alert in replay_alerts(log)] == [("scope_creep", ["a.py"])]


def test_a_plan_by_count_alerts_on_the_excess(log):
    log.declare_plan("2 files")
    edit_unplanned_files(log, 5)
    assert replay_alerts(log) == []
    log.edit_file("six.py")
    assert len(replay_alerts(log)[0].files) == 4


def test_an_expansion_needs_a_reason_and_resolves_the_alert(log):
    log.declare_plan("a.py")
    edit_unplanned_files(log)
    log.write_message("PLAN EXPANSION:\n  Files: lib/")
    assert [alert.state for alert in replay_alerts(log)] == ["open"]
    log.write_message("PLAN EXPANSION:\n  Files: lib/\n  Reason: the callers must follow")
    assert [alert.state for alert in replay_alerts(log)] == ["resolved"]


def test_a_second_routing_decision_is_shown_as_an_expansion(log):
    log.declare_plan("a.py")
    edit_unplanned_files(log, 3)
    log.declare_plan("b.py")
    log.edit_file("c.py")
    (alert,) = replay_alerts(log)
    assert "Expanded: b.py (new routing decision)" in alert.evidence


def test_a_plan_binds_the_next_prompt_if_that_was_its_approval(log):
    log.declare_plan("a.py")
    log.end_turn("Shall I?")
    log.submit_prompt("yes")
    edit_unplanned_files(log)
    assert len(replay_alerts(log)) == 1


def test_executed_plan_does_not_bind_next_prompt(log):
    log.declare_plan("a.py")
    log.edit_file("a.py")
    log.end_turn()
    log.submit_prompt("Now something else")
    edit_unplanned_files(log)
    assert replay_alerts(log) == []


def test_outside_edits_count_except_temporary_and_named_paths(log, home):
    log.submit_prompt("Also update /srv/shared/notes.md")
    log.declare_plan("none")
    for allowed_path in ("/tmp/scratch.py", home / ".claude/plans/p.md", "/srv/shared/notes.md", "/srv/extra/x"):
        log.edit_file(allowed_path)
    config = "[anti_drift]\nextra_roots = ['/srv/extra']"
    assert replay_alerts(log, config=config) == []
    log.edit_file("../elsewhere/x")
    assert replay_alerts(log, config=config)[0].files == ["../elsewhere/x"]
