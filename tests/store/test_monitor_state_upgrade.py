"""In the fixture, every field of format 1 has a value that is not its default, and each string names its field."""

import json
from collections import Counter
from pathlib import Path

import msgspec
import pytest

from antidrift.monitor import detectors
from antidrift.monitor.state import JournalEntry, State, Task
from antidrift.store.upgrades import upgrade_value

FORMAT_1 = json.loads(Path(__file__).with_name("format_1_monitor_state.json").read_text())
# The time of the last unrecognised command, which no detector reads, and a finding that is recomputed.
OBSOLETE_VALUES = {FORMAT_1["state"]["tasks"]["1"]["testing"]["other_at"], "Round.weakened"}
# The interval between interrupting checkpoints is now active time, which a timestamp does not give.
OBSOLETE_VALUES.add(FORMAT_1["state"]["tasks"]["1"]["round"]["interrupted_at"])
# No detector reads the last passing run.
OBSOLETE_VALUES |= {FORMAT_1["state"]["tasks"]["1"]["testing"]["green_at"], "Testing.green_call"}
# Format 1 stored a summary of each edit of a test. The analysis now derives it from the stored file versions.
TEST_EDIT_VALUES = {"TestEdit.added", "TestEdit.removed", True}


@pytest.fixture
def state():
    state = msgspec.convert(upgrade_value("monitor", FORMAT_1["state"], 1), State, str_keys=True)
    detectors.decode_states(state)
    return state


def count_scalars(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return sum(map(count_scalars, value), Counter())
    return Counter([value])


def find_lost_scalars(old_value, new_value):
    return set(count_scalars(old_value) - count_scalars(msgspec.to_builtins(new_value)))


def test_state_loses_only_values_that_were_renamed_or_moved_to_tables(state):
    counters = FORMAT_1["state"]["counters"]
    moved_values = {"unsure", "Said", counters["decisions"], counters["moments"]}
    assert find_lost_scalars(FORMAT_1["state"], state) == moved_values | OBSOLETE_VALUES | TEST_EDIT_VALUES | {138, 139}
    assert state.agents["key"].activity.state == "unknown"
    assert state.agents["key"].dedup.texts[0].event_name == "AgentMessage"


def test_fields_move_to_their_new_parts(state):
    old_task = FORMAT_1["state"]["tasks"]["1"]
    task = state.tasks[1]
    assert task.assignment.predecessor_id == old_task["after"]
    assert task.unit.timer.seconds == old_task["round"]["active"]
    assert task.unit.plan.declared.base_directory == "Plan.folder"
    assert task.unit.changes.files["key"].confirmation_reason == "Touch.doubt"
    assert task.detector_states["inferred_scope"].reasons == {"key": "Round.guessed"}
    assert state.agents["key"].detector_states["error_cascade"].cascades[0].alert_key == "Cascade.episode"
    delivery = state.alerts["key"].delivery
    assert (delivery.agent_levels, delivery.user_level) == ({"key": "escalated"}, "warning")


def test_journal_loses_only_the_test_edit_summary():
    entries = msgspec.convert(upgrade_value("journal", FORMAT_1["journal"], 1), list[JournalEntry])
    assert find_lost_scalars(FORMAT_1["journal"], entries) == {176, 177} | TEST_EDIT_VALUES


def test_task_with_unwritten_mistakes_loses_no_value():
    old_task = FORMAT_1["state"]["tasks"]["1"]
    assert find_lost_scalars(old_task, msgspec.convert(upgrade_value("mistakes", old_task, 1), Task)) == OBSOLETE_VALUES
