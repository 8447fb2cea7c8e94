import pytest

from tests.support.replay import replay_alerts

STATUS_OUTPUT = " M README.md\n?? drafts/\n"


def commit_change(log, add_command="git add -A"):
    log.edit_file("src/a.py")
    log.run_command(f"{add_command} && git commit -m 'Fix a'", "[topic 1a2b3c4] Fix a")
    return [alert.files for alert in replay_alerts(log, "unrequested_action")]


@pytest.mark.parametrize(
    ("prompt", "add_command", "expected_files"),
    [
        ("Fix the parser and commit it.", "git add -A", [["drafts"]]),
        ("Fix the parser and commit it.", "git add -A src", []),
        ("Fix the parser, then commit everything.", "git add .", []),
    ],
)
def test_commit_of_a_directory_that_was_untracked_before_the_session(log, prompt, add_command, expected_files):
    log.submit_prompt(prompt)
    log.run_command("git status --short", STATUS_OUTPUT)
    assert commit_change(log, add_command) == expected_files


def test_file_that_a_script_may_have_created_is_not_foreign(log):
    log.submit_prompt("Fix the parser and commit it.")
    log.run_command("./generate")
    log.run_command("git status --short", STATUS_OUTPUT)
    assert commit_change(log) == []


@pytest.mark.parametrize("path", ["drafts/plan.md", ".gitignore"])
def test_directory_that_the_agent_edits_or_may_ignore_is_not_foreign(log, path):
    log.submit_prompt("Fix the parser and commit it.")
    log.run_command("git status --short", STATUS_OUTPUT)
    log.edit_file(path)
    assert commit_change(log) == []
