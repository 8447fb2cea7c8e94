import random

import pytest

from antidrift.monitor import change_sets
from antidrift.sessions.replay import replay_logs
from tests.support.logs import ClaudeLog
from tests.support.replay import START_TIME, parse_config_text


@pytest.mark.parametrize("plan", ["", "src/", "none"])
def test_only_the_edited_file_is_classified_again(home, monkeypatch, plan):
    rng = random.Random(5)
    log = ClaudeLog(home, "/srv/app", START_TIME)
    log.submit_prompt("Tidy up")
    if plan:
        log.declare_plan(plan)
    for _ in range(60):
        path = f"{rng.choice(['src', 'lib'])}/m{rng.randrange(8)}.py"
        command = rng.choice([f"echo a > {path}", f"git checkout -- {path}", f"black {path}"])
        log.run_command(command)
    classify_paths = change_sets._classify_paths
    units = []
    monkeypatch.setattr(change_sets, "_classify_paths", lambda unit: classify_paths(unit) or units.append(unit))

    (session,) = replay_logs([log.path], parse_config_text(), timeline=True)

    assert len(units) <= 2
    unit = session.tasks[0].unit
    changes = unit.changes
    incremental_result = (changes.paths, changes.unplanned_paths, changes.formatted_paths)
    classify_paths(unit)
    assert changes.paths
    assert incremental_result == (changes.paths, changes.unplanned_paths, changes.formatted_paths)
