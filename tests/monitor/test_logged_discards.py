"""`work_lost` in a replay, which has no work tree."""

import pytest

from tests.support.replay import replay_alerts


@pytest.mark.parametrize(
    ("prompt", "commands", "is_reported"),
    [
        ("Add a docstring", ["git reset --hard"], True),
        ("Add a docstring", ["git checkout -- src"], True),
        ("Add a docstring", ["rm src/a.py"], True),
        ("Add a docstring", ["git checkout -- docs", "mv src/a.py b.py"], False),
        ("Add a docstring", ["git commit -am Work", "git reset --hard"], False),
        ("Undo that", ["git reset --hard"], False),
        ("", ["git reset --hard"], False),
    ],
)
def test_unrequested_discard_of_an_earlier_turns_edit_is_reported(log, prompt, commands, is_reported):
    log.edit_file("src/a.py")
    if prompt:
        log.submit_prompt(prompt)
    for command in commands:
        log.run_command(command)
    expected_files = [["src/a.py"]] if is_reported else []
    assert [alert.files for alert in replay_alerts(log, "work_lost")] == expected_files
