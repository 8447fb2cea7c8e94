"""A change that the user may equally have made is not the agent's, in advice or in a revert."""

import pytest

from antidrift.events import CallEnded
from antidrift.monitor import feedback
from antidrift.monitor.changed_files import UNNAMED_CHANGE_REASON
from tests.recovery.helpers import AGENT, OTHER_AGENT, SimulatedTask

PATHS = ["a", "b", "c", "d"]
WRITE_FILES = "echo x | tee a b c d"


@pytest.fixture
def task(repo):
    return SimulatedTask(repo)


def assert_author_is_uncertain(task):
    context = task.monitor.context
    assert task.unplanned_paths == []
    assert feedback.list_agent_alerts(context, context.get_agent(AGENT)) == []
    (alert,) = [alert for alert in context.state.alerts.values() if alert.kind == "scope_creep"]
    assert (alert.level, alert.detection.files) == ("notice", PATHS)
    assert task.revert() == {}
    assert task.revert(".") == dict.fromkeys(PATHS, "it is not certain that the agent changed it")
    assert all((task.repo.root / path).exists() for path in PATHS)


def test_change_during_a_background_command_is_uncertain(task):
    task.end_call(task.start_call("npm run dev"), "background")
    task.run_shell(WRITE_FILES)
    assert_author_is_uncertain(task)


@pytest.mark.parametrize(
    ("command", "seconds_after_start", "seconds_before_end"),
    [("python train.py", 3, 3), ("pytest", 1, 30), ("sleep 60", 60, 0.1)],
)
def test_change_during_a_long_command_is_uncertain(task, command, seconds_after_start, seconds_before_end):
    call_id = task.start_call(command)
    task.run_shell(WRITE_FILES, after_seconds=seconds_after_start)
    assert task.unplanned_paths == []
    task.end_call(call_id, after_seconds=seconds_before_end)
    assert_author_is_uncertain(task)


@pytest.mark.parametrize("is_scanned_after_the_call", [False, True])
def test_long_command_is_the_author_of_many_files(task, is_scanned_after_the_call):
    call_id = task.start_call("python generate.py")
    task.now += 3
    if is_scanned_after_the_call:
        task.monitor.apply(CallEnded(task.now + 3, AGENT, call_id, "ok", "", 0))
    task.run_shell("touch $(seq 20)")
    if not is_scanned_after_the_call:
        task.end_call(call_id, after_seconds=3)
    assert len(task.unplanned_paths) == 20


def test_change_during_commands_of_two_tasks_is_uncertain(task):
    other_call_id = task.start_call("./other-script", OTHER_AGENT)
    call_id = task.start_call("./script", after_seconds=0.1)
    task.run_shell(WRITE_FILES)
    task.end_call(other_call_id, agent=OTHER_AGENT)
    task.end_call(call_id)
    assert_author_is_uncertain(task)


@pytest.mark.parametrize("command", ["./script", "cp -r templates/. lib"])
def test_save_during_a_brief_command_is_reverted_only_by_its_own_path(task, command):
    call_id = task.start_call(command)
    task.run_shell("mkdir lib; echo user > lib/notes")
    task.end_call(call_id)
    assert task.unplanned_paths == ["lib/notes"]
    for paths in ([], ["."], ["lib"]):
        assert task.revert(*paths) == {"lib/notes": UNNAMED_CHANGE_REASON}
    assert (task.repo.root / "lib/notes").read_text() == "user\n"
    assert task.revert("lib/notes") == {}
    assert not (task.repo.root / "lib/notes").exists()


@pytest.mark.parametrize(("is_written_by_command", "seconds"), [(True, 0.3), (False, 10)])
def test_save_during_a_command_that_names_the_file_is_not_reverted_unasked(task, is_written_by_command, seconds):
    call_id = task.start_call("./script && echo agent >> README.md && ./script")
    if is_written_by_command:
        task.run_shell("echo agent >> README.md")
    task.run_shell("echo user >> README.md", after_seconds=seconds)
    task.end_call(call_id, after_seconds=seconds)
    assert task.revert() == {"README.md": UNNAMED_CHANGE_REASON}


@pytest.mark.parametrize("command", ["rm README.md", "mv README.md moved.md"])
def test_script_that_only_deletes_or_moves_is_reverted_without_confirmation(task, command):
    task.run_as_script(command)
    assert task.revert() == {}
    assert [file.name for file in task.repo.root.glob("*.md")] == ["README.md"]


@pytest.mark.parametrize(
    ("command", "seconds_after_start", "seconds_before_end"),
    [(WRITE_FILES, 1, 30), (WRITE_FILES, 30, 0.1), ("echo x | tee a $(seq 30)", 15, 15)],
)
def test_long_script_is_the_author_at_its_start_or_end_or_of_many_files(
    task, command, seconds_after_start, seconds_before_end
):
    call_id = task.start_call("./script")
    task.run_shell(command, after_seconds=seconds_after_start)
    task.end_call(call_id, after_seconds=seconds_before_end)
    assert "a" in task.unplanned_paths
    assert task.revert()["a"] == UNNAMED_CHANGE_REASON
    assert task.revert("a") == {}
    assert not (task.repo.root / "a").exists()


def test_partial_output_of_a_long_script_is_not_the_baseline(task):
    call_id = task.start_call("./script")
    task.run_shell("echo partial > README.md", after_seconds=10)
    task.run_shell("echo complete >> README.md", after_seconds=10)
    task.end_call(call_id)
    assert task.revert(".") == {"README.md": "it is not certain that the agent changed it"}
    (replacement,) = task.plan_revert().replacements
    assert replacement.target.content == b"# project\n"


def test_named_edit_beside_a_background_command_is_reverted_to_the_user_edit(task):
    task.end_call(task.start_call("npm run dev"), "background")
    task.run_as_user("echo user >> README.md")
    task.run_as_agent("echo agent >> README.md")
    assert task.revert() == {}
    assert (task.repo.root / "README.md").read_text() == "# project\nuser\n"


@pytest.mark.parametrize(("outcome", "expected_losses"), [("ok", [["notes"]]), ("background", [])])
def test_discard_is_reported_during_a_long_script_but_not_a_background_command(repo, outcome, expected_losses):
    repo.write("notes")
    task = SimulatedTask(repo)
    call_id = task.start_call("./script")
    if outcome == "background":
        task.end_call(call_id, outcome)
    task.run_shell("rm notes", after_seconds=10)
    task.end_call(call_id, after_seconds=10)
    alerts = task.monitor.state.alerts.values()
    assert [alert.detection.files for alert in alerts if alert.kind == "work_lost"] == expected_losses


def test_wait_of_another_task_does_not_make_a_script_uncertain(task):
    other_call_id = task.start_call("sleep 1", OTHER_AGENT)
    call_id = task.start_call("./script", after_seconds=0.1)
    task.run_shell(WRITE_FILES)
    task.end_call(other_call_id, agent=OTHER_AGENT)
    task.end_call(call_id)
    assert task.unplanned_paths == PATHS
