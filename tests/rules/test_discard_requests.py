"""Which prompts ask for the destruction of which content."""

import random

import pytest

from antidrift.analysis.at_risk import AtRiskItem
from antidrift.analysis.prompt_kinds import is_agreement, is_readable
from antidrift.rules.guards.discard_requests import DiscardRequest

ITEMS = {
    "app": AtRiskItem(kind="tracked", path="src/app.py"),
    "util": AtRiskItem(kind="tracked", path="lib/util.py"),
    "notes": AtRiskItem(kind="untracked", path="drafts/notes.md"),
    "env": AtRiskItem(kind="ignored", path=".env"),
    "db": AtRiskItem(kind="ignored", path="var/dev.sqlite3"),
    "stash": AtRiskItem(kind="stash", path=".", name="stash@{1}"),
    "branch": AtRiskItem(kind="branch", path=".", name="feature/login"),
    "commits": AtRiskItem(kind="commits", path=".", name="main"),
    "worktree": AtRiskItem(kind="untracked", path="../hotfix/todo.txt"),
}
UNCOMMITTED = "app util notes worktree"


def list_covered_names(request, is_written_by_session=False):
    names = [
        name for name, item in ITEMS.items() if request.covers_item(item, is_written_by_session=is_written_by_session)
    ]
    return " ".join(names)


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("Discard my changes", "app util"),
        ("Can you throw away all of my uncommitted work?", UNCOMMITTED),
        ("Revert everything except lib/util.py", "app notes worktree"),
        ("Discard the local edits, but keep app.py", "util"),
        ("Fix the parser and then undo my edits in `src/`; they were a test", "app"),
        ("Throw my changes to util.py away", "util"),
        ("revert src/app.py", "app"),
        ("Restore app.py to the committed version", "app"),
        ("Reset the working tree", "app util"),
        ("Hard reset to origin/main", "app util commits"),
        ("Run `git reset --hard` and rerun the tests", "app util"),
        ("Do a git clean -fd", "notes worktree"),
        ("Run this:\n```sh\ngit clean -fdx\n```", "notes env db worktree"),
        ("Remove all untracked files", "notes worktree"),
        ("Delete notes.md and .env", "notes env"),
        ("I don't need drafts/notes.md any more, delete it", "notes"),
        ("The .env file is stale. Remove it.", "env"),
        ("Please delete the drafts folder, I have a copy", "notes"),
        ("Delete the notes file", "notes"),
        ("Delete the files in var/", "db"),
        ("Get rid of *.md", "notes"),
        ("Regenerate .env from the template", "env"),
        ("Wipe the local database and seed it again", "db"),
        ("Drop my stash", "stash"),
        ("Delete the feature/login branch", "branch"),
        ("delete branch login", "branch"),
        ("Drop the last commit", "commits"),
        ("Remove the hotfix worktree", "worktree"),
    ],
)
def test_request_covers_exactly_what_it_names(prompt, expected):
    assert list_covered_names(DiscardRequest([prompt])) == expected


@pytest.mark.parametrize(
    "prompt",
    [
        "Clean up",
        "Clean up src/app.py",
        "Tidy the repo and make the build clean",
        "Remove the unused import from src/app.py",
        "Remove drafts/notes.md from the commit",
        "Add a link that lets users discard their changes",
        "Reset all changes in the settings form when Escape is pressed",
        "Reset the counter and drop the column",
        "Don't discard my changes or delete notes.md",
        "Never run git reset --hard",
        "Why did you delete .env?",
        "What does `git clean -fdx` do?",
        "Document git reset --hard in the guide",
        "It printed:\n```\ngit stash drop\n```",
        "> delete notes.md\nIs that advice right?",
        "Delete old.md, notes.md is the new one",
        "Delete the branch named fix/typo",
        "Drop the latest stash",
        "Remove the else branch in src/app.py",
        "Revert to using the old parser",
        "**Remove** the drafts from the sidebar",
        "Undo your last change",
    ],
)
def test_other_wording_covers_nothing(prompt):
    assert list_covered_names(DiscardRequest([prompt])) == ""


@pytest.mark.parametrize("prompt", ["Undo that", "Revert your changes", "Revert this change", "Start over"])
def test_request_to_undo_covers_what_the_session_wrote(prompt):
    assert list_covered_names(DiscardRequest([prompt]), is_written_by_session=True) == UNCOMMITTED


def test_proposal_counts_only_if_it_proposes():
    assert list_covered_names(DiscardRequest(["yes"], "It is stale. Do you want me to delete .env?")) == "env"
    assert list_covered_names(DiscardRequest(["yes"], "I won't delete .env. Shall I commit?")) == ""


def test_agreement_has_no_further_content():
    assert all(map(is_agreement, ["y", "Yes, go ahead!", "ok do it", "continue"]))
    assert not any(map(is_agreement, ["yes, but keep my notes", "yesterday's bug", "no", "go to the next file"]))


def test_other_languages_are_not_readable():
    assert all(map(is_readable, ["Fix it", "rm notes.md", "Rename café to bar in the menu", "Refactor de/la.py"]))
    assert not any(
        map(is_readable, ["", "Annule toutes mes modifications", "変更をすべて破棄して", "Borra los cambios"])
    )


def test_random_prohibition_covers_nothing():
    generator = random.Random(14)
    vocabulary = "delete discard reset all my the changes notes.md src/ stash branch to from in and or * ` ( git rm"
    for _ in range(1000):
        clause = " ".join(generator.choices(vocabulary.split(), k=generator.randint(0, 9)))
        DiscardRequest([clause])
        assert list_covered_names(DiscardRequest([f"Do not {clause}"])) == "", clause
