import pytest

from antidrift.events import Agent, ClockJumped, Prompt, Tick, TurnEnded
from antidrift.monitor.commands import StartTask
from antidrift.monitor.core import Monitor
from antidrift.workspace.paths import PathResolver
from tests.support.replay import START_TIME, parse_config_text, replay_alerts


def read_for_minutes(log, minutes):
    for minute in range(minutes):
        log.advance_clock(58)
        log.read_file(f"file{minute}.py")


def create_monitor(config=""):
    return Monitor(parse_config_text(config), PathResolver("/srv/app", "/home/dev", sees_tree=True))


def list_alert_kinds(monitor):
    return [alert.kind for alert in monitor.state.alerts.values()]


def test_overrun_alerts_once_above_twice_the_estimate(log):
    log.declare_plan("a.py", "TRIVIAL")
    read_for_minutes(log, 3)
    assert replay_alerts(log) == []
    read_for_minutes(log, 5)
    (alert,) = replay_alerts(log)
    assert alert.title == "DRIFT DETECTED: Time Overrun"
    assert [line.partition(":")[0] for line in alert.evidence] == ["Estimate", "Elapsed", "Ratio", "Current step"]


def test_with_no_plan_a_task_is_moderate(log):
    read_for_minutes(log, 59)
    assert replay_alerts(log) == []
    read_for_minutes(log, 2)
    assert "MODERATE" in replay_alerts(log)[0].summary


def test_waiting_at_a_question_is_not_active(log):
    log.declare_plan("a.py", "TRIVIAL")
    question = log.start_call("AskUserQuestion")
    log.advance_clock(1200)
    log.end_call(question, "yes")
    log.read_file("a.py")
    assert replay_alerts(log) == []


def test_prompt_restarts_timer(log):
    for _ in range(3):
        log.declare_plan("a.py", "TRIVIAL")
        log.edit_file("a.py")
        read_for_minutes(log, 3)
        log.end_turn()
        log.advance_clock(900)
        log.submit_prompt("More")
    assert replay_alerts(log) == []


def test_ten_silent_minutes_pause_timer_and_raise_notice():
    monitor = create_monitor()
    monitor.apply(Prompt(START_TIME, Agent("codex", "s"), "Go"))
    monitor.apply(Tick(START_TIME + 599))
    assert list_alert_kinds(monitor) == []
    monitor.apply(Tick(START_TIME + 1500))
    (alert,) = monitor.state.alerts.values()
    assert (alert.kind, alert.level) == ("stalled", "notice")
    assert "may be waiting for you" in alert.detection.summary
    assert monitor.state.tasks[1].unit.timer.seconds == 600


def test_a_task_closes_after_thirty_idle_minutes():
    monitor = create_monitor()
    monitor.apply(Prompt(START_TIME, Agent("codex", "s"), "Go"))
    monitor.apply(Tick(START_TIME + 1799))
    assert monitor.state.tasks
    monitor.apply(Tick(START_TIME + 1800))
    assert not monitor.state.tasks


def test_system_sleep_closes_idle_task_but_not_active_one():
    monitor = create_monitor()
    for name in ("idle", "working"):
        monitor.apply(Prompt(START_TIME, Agent("claude-code", name), name))
    monitor.apply(TurnEnded(START_TIME + 10, Agent("claude-code", "idle")))
    monitor.apply(ClockJumped(START_TIME + 30_020, 30_000))
    monitor.apply(Tick(START_TIME + 30_030))
    assert [(task.intent, task.unit.timer.seconds) for task in monitor.state.tasks.values()] == [("working", 30)]


def test_timer_without_log_runs_from_task_start_excluding_system_sleep():
    monitor = create_monitor()
    monitor.execute_command(StartTask(intent="Go", tier="TRIVIAL"), START_TIME)
    monitor.apply(ClockJumped(START_TIME + 5100, 5000))
    monitor.apply(Tick(START_TIME + 5240))
    assert list_alert_kinds(monitor) == []
    monitor.apply(Tick(START_TIME + 5241))
    assert list_alert_kinds(monitor) == ["time_overrun"]


def test_time_before_rejection_is_not_active(log):
    log.declare_plan("a.py", "TRIVIAL")
    call = log.start_call("Edit", file_path="a.py")
    log.advance_clock(480)
    log.end_call(call, "The user doesn't want to proceed with this tool use.", is_error=True)
    assert [alert for alert in replay_alerts(log) if alert.state == "open"] == []


def edit_for_minutes(log, minutes):
    for minute in range(minutes):
        log.advance_clock(58)
        log.edit_file("a.py", f"step {minute}", f"step {minute + 1}")


def list_overrun_levels(log):
    return [alert.level for alert in replay_alerts(log, "time_overrun")]


def test_overrun_without_a_tier_is_a_notice_until_progress_stops(log):
    edit_for_minutes(log, 65)
    assert list_overrun_levels(log) == ["notice"]
    read_for_minutes(log, 17)
    assert list_overrun_levels(log) == ["warning"]


def test_overrun_of_a_declared_tier_is_a_warning_despite_progress(log):
    log.declare_plan("a.py", "TRIVIAL")
    edit_for_minutes(log, 6)
    assert list_overrun_levels(log) == ["warning"]


@pytest.mark.parametrize(
    ("prompt", "command", "expected_levels"),
    [
        ("Fix a.py, then `make soak`.", "cd /srv/app && make soak 2>&1 | tail", []),
        ("Fix a.py and run the full suite.", "uv run pytest -q", []),
        ("Fix a.py and rerun the benchmarks.", "python benchmark.py", []),
        ("Fix a.py, but don't run the tests.", "pytest", ["warning"]),
        ("Fix a.py and run the tests.", "docker pull postgres", ["warning"]),
    ],
)
def test_time_in_a_requested_command_is_no_overrun(log, prompt, command, expected_levels):
    log.submit_prompt(prompt)
    log.declare_plan("a.py", "TRIVIAL")
    call = log.start_call("Bash", command=command)
    log.advance_clock(500)
    log.end_call(call)
    read_for_minutes(log, 2)
    assert list_overrun_levels(log) == expected_levels
    read_for_minutes(log, 3)
    assert list_overrun_levels(log) == ["warning"]


@pytest.mark.parametrize(
    ("tool", "command", "expected_count"), [("Agent", "", 0), ("Bash", "gh run watch 1", 0), ("Bash", "make", 1)]
)
def test_waiting_for_a_subagent_or_a_watch_is_not_stalled(log, tool, command, expected_count):
    call = log.start_call(tool, command=command)
    log.advance_clock(900)
    log.end_call(call)
    assert len(replay_alerts(log, "stalled")) == expected_count
