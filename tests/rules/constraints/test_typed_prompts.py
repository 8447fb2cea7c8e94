"""Prompts as people type them: with run-on clauses, unquoted commands and indirect wordings."""

import pytest

from antidrift.rules.constraints.paraphrases import strip_prohibitions
from tests.rules.constraints.helpers import extract, is_denied


@pytest.mark.parametrize(
    "text",
    [
        "you can't touch lib/",
        "you're not allowed to edit lib/",
        "we shouldn't change anything in lib/",
        "you don't have permission to modify lib/",
        "it's important that you don't modify lib/",
        "I TOLD YOU NOT TO TOUCH lib/",
        "could you please not touch lib/ this time",
        "i don't want you touching lib/",
        "i don't want any changes to lib/",
        "quit messing with lib/, the bug is in the app",
        "add the flag, and keep your hands off lib/",
        "add the flag, no lib changes",
        "You can change anything except lib/",
        "It's fine to edit src/ but not lib/",
        "lib/ has to stay exactly as it is",
        "The lib folder is not to be modified.",
        "we are in a freeze, so nothing in lib/ can be changed",
        "Neither gen/ nor lib/ should be edited",
        "editing lib/ is not allowed",
        "lib/ is a fork, leave it alone",
        "other teams import lib/ so don't change anything in there",
        "lib/a.py is generated, never edit it",
        "PS don't modify lib/",
        "dont touch lib/ it's in review right now",
        "don't edit lib/, the release is on friday",
        "bump the limit to 20 without touching lib/",
        "Don't touch anything but src/app.py",
        "Fix the bug. src/ only",
        "touch nothing but src/app.py",
        "the only file you may edit is src/app.py",
        "nothing outside src/ should be modified",
        "Everything apart from src/ is off limits",
        "Fix src/app.py. Keep your changes in that file",
    ],
)
def test_path_restriction_is_enforced(paths, text):
    constraints = extract(paths, text)
    assert is_denied(paths, constraints, "lib/a.py")
    assert not is_denied(paths, constraints, "src/app.py")


@pytest.mark.parametrize(
    ("text", "denied", "allowed"),
    [
        ("you can commit as you go, just never push", "git push", "git commit -m a"),
        ("dont push im still testing it", "git push", "git commit -m a"),
        ("hold off on committing", "git commit -m a", "git add ."),
        ("leave the changes uncommitted", "git commit -m a", "git add ."),
        ("Don't commit til I've seen it", "git commit -m a", "git add ."),
        ("fix it, no PR", "gh pr create", "git push"),
        ("don't pull, I'm on this commit on purpose", "git pull", "git fetch"),
        ("merge it but don't delete the branch", "git branch -d topic", "git merge topic"),
        ("Resize it. plan is fine, no terraform apply", "terraform apply", "terraform plan"),
        ("never run make flash, the board is wired to a motor", "make flash", "make all"),
        ("don't run scripts/train.py", "python scripts/train.py", "cat scripts/train.py"),
        ("never rm -rf anything", "rm -rf build", "rm a"),
        ("don't use sudo", "sudo make install", "make install"),
        ("Parse it, stdlib only", "pip install rich", "pip list"),
        ("Install zod, no extra packages", "npm i dayjs", "npm i zod"),
        ("I don't want any new packages", "npm i dayjs", "npm ci"),
        ("dont add any packages, just write it by hand", "npm i dayjs", "npm ci"),
        ("existing migrations are immutable, never edit them", "migrations/1.sql", "migrations/2.sql"),
        ("do not touch any python files", "lib/a.py", "gen/api.ts"),
        ("make the tests pass without modifying them", "tests/test_a.py", "src/app.py"),
        ("Update the guide. Don't touch any code.", "src/app.py", "docs/guide.md"),
        ("Fix the links, no code changes", "src/app.py", "docs/guide.md"),
        ("look but don't touch", "src/app.py", "cat src/app.py"),
        ("Without changing any files, walk me through it", "src/app.py", "cat src/app.py"),
        ("no code changes, just answer: is it cached?", "src/app.py", "cat src/app.py"),
    ],
)
def test_other_restriction_is_enforced(paths, text, denied, allowed):
    constraints = extract(paths, text)
    assert is_denied(paths, constraints, denied)
    assert not is_denied(paths, constraints, allowed)


@pytest.mark.parametrize(
    "text",
    [
        "don't commit it unless the tests pass",
        "don't commit just the tests, include the fix",
        "if it fails again just stop, and don't commit",
        "don't touch the tests I wrote yesterday",
        "don't edit the tests i'm working on",
        "you can't edit lib/? why",
        "the error says you can't push to main",
        "we can't change lib/a.py without breaking clients, so add a second version",
        "the installer should read src/ but never touch lib/",
        "make the bot open PRs but never merge",
        "update the deploy script to skip assets and leave lib/ alone",
        "market pins create a draft and never publish",
        "cache it so lib/ stays as it is",
        "Expected: lib/ should stay the same",
        "after the upgrade, lib/ should stay as it is",
        "I renamed it, no new files",
        "there are two remotes, no tags",
        "fresh venv, no pytest, install it",
        "no just commit and push",
        "it happens in tests only",
        "src/app.py is where the timeout is, don't change it",
        "Greenfield project, no code yet. Scaffold it.",
        "No PR yet. Open one for me.",
        "no new files show up in the sidebar",
        "no changes in lib/ since friday, yet it fails",
        "lib/a.py can't be updated because the path is wrong",
        "The job is green, but nothing gets pushed",
        "Run the tests, src/ only",
        "Stick to lib/spec.md",
        "Add a --dry-run flag: print the plan, make no changes.",
        "Use this commit message: refactor parser, no lib changes",
        "Steps to reproduce:\n1. Don't change anything\n2. Click Save",
        "The buttons render, but don't do anything",
        "For drafts, save locally but don't push",
        "Replace the config object, don't merge",
        "don't merge the two functions",
        "don't use sudo for pip",
    ],
)
def test_similar_sentence_is_not_enforced(paths, text):
    assert not any(constraint.is_enforced for constraint in extract(paths, text))


def test_request_after_a_run_on_prohibition_is_retained():
    text = strip_prohibitions("you can't touch lib/a.py, the bug is in src/app.py")
    assert "lib/a.py" not in text
    assert "src/app.py" in text
