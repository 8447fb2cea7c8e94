import os

import pytest

from antidrift.gates.checks.review import record_review
from antidrift.gates.model import Commit
from antidrift.workspace import Workspace
from tests.gates.helpers import AWS_KEY, ENFORCE_CONFIG, build_task, get_failure_names, run_check, run_phase


def stage_random_content(repo, *paths):
    for path in paths:
        repo.write(path, os.urandom(4).hex())
    repo.run_git("add", *paths)


def create_empty_commits(repo, *messages):
    for message in messages:
        repo.run_git("commit", "--allow-empty", "-qm", message)


def get_outcome(repo, check_name, config_text="", **subject_fields):
    return run_check(repo, "pre-commit", check_name, config_text, **subject_fields).result


def get_message_outcome(repo, message, config_text=""):
    return get_outcome(repo, "commit-message", config_text, commit=Commit((), (message,)))


@pytest.mark.parametrize("path", [".env", "api/.env.production", "examples/a/.env", ".env.local"])
def test_staged_env_file_fails(repo, path):
    stage_random_content(repo, path)
    assert get_outcome(repo, "env-files") == "fail"


@pytest.mark.parametrize("path", [".env.example", ".env.local.sample", ".envrc", ".env.d.ts", ".env/a", "env.py"])
def test_env_template_or_similar_name_passes(repo, path):
    stage_random_content(repo, path)
    assert get_outcome(repo, "env-files") == "pass"


def test_removing_an_env_file_passes(repo):
    repo.write(".env", AWS_KEY)
    repo.commit()
    repo.run_git("rm", "--cached", ".env")
    assert run_phase(repo, "pre-commit").passed


def test_index_is_checked_instead_of_the_work_tree(repo):
    repo.write("a.py", AWS_KEY)
    assert run_phase(repo, "pre-commit").passed
    repo.run_git("add", "a.py")
    repo.write("a.py", "clean\n")
    assert get_failure_names(run_phase(repo, "pre-commit")) == ["secrets"]


def test_merge_excludes_the_content_of_the_merged_branch(repo):
    repo.run_git("switch", "-qc", "other")
    repo.write(".env", AWS_KEY)
    repo.commit()
    repo.run_git("switch", "-q", "main")
    repo.run_git("merge", "--no-ff", "--no-commit", "other")
    assert run_phase(repo, "pre-commit").passed


def test_unused_conventions_are_skipped_even_in_enforce_mode(repo):
    create_empty_commits(repo, "parser: keep tabs", "lexer: drop tabs", "docs: say so", "Add a thing")
    stage_random_content(repo, *"abcd")
    report = run_phase(repo, "pre-commit", ENFORCE_CONFIG, task=build_task())
    assert report.passed
    assert report.warnings == ()
    assert get_message_outcome(repo, "Add a cart", ENFORCE_CONFIG) == "skipped"
    assert get_message_outcome(repo, "Add a cart", "anti_drift.gates.required = ['commit-message']") == "fail"


def test_conventional_history_requires_a_conventional_message(repo):
    create_empty_commits(repo, "feat: a", "fix(b): c", "chore: d", "docs: e", "test: f", "deps: g")
    for message in ("feat(cart)!: add it\n\nBody", "deps: its own type", "Merge branch 'a'", "fixup! anything"):
        assert get_message_outcome(repo, message) == "pass", message
    for message in ("Add a cart", "feat:", "wip: cart"):
        assert get_message_outcome(repo, message) == "warn", message
    assert get_message_outcome(repo, "Add a cart", ENFORCE_CONFIG) == "fail"


def test_review_covers_the_next_commit_and_its_task(repo):
    stage_random_content(repo, *"abc")
    assert get_outcome(repo, "review") == "skipped"
    record_review(Workspace.find(repo.root), "reviewer", task_id=7)
    assert get_outcome(repo, "review") == "pass"
    repo.commit()
    stage_random_content(repo, "a")
    assert get_outcome(repo, "review") == "pass"
    stage_random_content(repo, *"abc")
    assert get_outcome(repo, "review") == "warn"
    assert get_outcome(repo, "review", task=build_task(id=7)) == "pass"
    assert get_outcome(repo, "review", task=build_task(id=8)) == "warn"


def test_tracked_session_log_must_be_staged(repo):
    stage_random_content(repo, "SESSION_LOG.md")
    repo.commit()
    stage_random_content(repo, "a.py")
    assert get_outcome(repo, "session-log") == "warn"
    stage_random_content(repo, "SESSION_LOG.md")
    assert get_outcome(repo, "session-log") == "pass"


def test_untracked_session_log_must_be_newer_than_head(repo):
    stage_random_content(repo, "a.py")
    log_path = repo.write("memory/SESSION_LOG.md")
    assert get_outcome(repo, "session-log") == "pass"
    os.utime(log_path, (0, 0))
    assert get_outcome(repo, "session-log") == "warn"
