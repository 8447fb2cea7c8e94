"""Configured commands, their cached results, and pre-existing failures."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from antidrift import gates
from tests.gates.helpers import (
    AWS_KEY,
    ENFORCE_CONFIG,
    TWILIO_KEY,
    build_task,
    get_failure_names,
    run_check,
    run_phase,
)
from tests.support.polling import has_exited, wait_until

PYTEST_CONFIG = "anti_drift.gates.commands.test = 'pytest -q -p no:cacheprovider'"


def format_command_config(command_line, check_name="test"):
    return f"anti_drift.gates.commands.{check_name} = '''{command_line} '''\n"


def run_test_check(repo, config_text, **subject_fields):
    return run_check(repo, "post-execute", "test", config_text, **subject_fields)


def replace_in_calc(repo, old, new):
    repo.write("calc.py", (repo.root / "calc.py").read_text().replace(old, new))


def break_add_function(repo):
    replace_in_calc(repo, "a + b", "a * b * 9")


@pytest.fixture
def project(repo):
    """A repository with calc.py and two passing tests."""
    repo.write(".gitignore", "__pycache__/\nnode_modules/\n")
    repo.write("calc.py", "def add(a, b): return a + b\ndef neg(a): return -a\n")
    tests = "def test_add(): assert calc.add(1, 2) == 3\ndef test_neg(): assert calc.neg(1) == -1\n"
    repo.write("test_calc.py", f"import calc\n{tests}")
    repo.commit()
    return repo


@pytest.mark.parametrize("check_name", ["build", "lint", "types", "test"])
def test_command_passes_fails_or_is_skipped(repo, check_name):
    def run_with_config(config_text):
        return run_check(repo, "post-execute", check_name, config_text, by_hand=True)

    assert run_with_config(format_command_config("test -f README.md", check_name)).result == "pass"
    failure = run_with_config(format_command_config("echo because; exit 4", check_name))
    assert failure.result == "fail"
    assert failure.hard is True
    assert failure.message.endswith("exited with code 4:\nbecause")
    assert run_with_config("").result == "skipped"


@pytest.mark.parametrize(
    ("command_line", "expected"),
    [("no-such-linter .", "skipped"), ("python -m no_such_linter", "skipped"), ("./deleted.sh", "fail")],
)
def test_missing_tool_is_skipped_but_missing_script_fails(repo, command_line, expected):
    assert run_test_check(repo, format_command_config(command_line), by_hand=True).result == expected


def test_failing_run_in_a_pipeline_fails(project):
    break_add_function(project)
    assert run_test_check(project, format_command_config("pytest -q | tail -5"), by_hand=True).result == "fail"


def test_timeout_kills_the_process_group(repo):
    config_text = format_command_config("sleep 600 & echo $! > child; wait") + "anti_drift.gates.timeout = 1"
    result = run_test_check(repo, config_text, by_hand=True)
    assert result.result == "fail"
    assert "timed out" in result.message
    child_pid = int((repo.root / "child").read_text())
    try:
        wait_until(lambda: has_exited(child_pid))
    except AssertionError:
        os.kill(child_pid, signal.SIGKILL)
        raise


def test_command_does_not_start_after_the_deadline(repo):
    result = run_test_check(repo, format_command_config("touch ran"), by_hand=True, deadline=time.monotonic())
    assert result.result == "fail"
    assert result.message == "the gate's deadline has passed."
    assert not (repo.root / "ran").exists()


def test_secrets_in_output_are_neither_shown_nor_stored(repo):
    repo.write("keys", f"{AWS_KEY}\n{TWILIO_KEY}\n")
    result = run_test_check(repo, format_command_config("cat keys; false"), by_hand=True)
    assert result.message.endswith("[masked]\n[masked]")
    database_bytes = b"".join(path.read_bytes() for path in repo.state_directory.glob("*.db*"))
    assert AWS_KEY.encode() not in database_bytes
    assert TWILIO_KEY.encode() not in database_bytes


def test_result_is_cached_until_the_content_changes(repo, home):
    config_text = format_command_config(f"echo >> {home}/runs")
    task = build_task(touched=["a.py"], baselines={"a.py": ""})

    def run_and_count(*, by_hand=False):
        run_test_check(repo, config_text, task=task, by_hand=by_hand)
        return (home / "runs").read_text().count("\n")

    repo.write("a.py", "one\n")
    assert run_and_count() == 1
    assert run_and_count() == 1
    repo.commit()
    repo.write("ACTIVE_TASKS.md", "managed\n")
    assert run_and_count() == 1
    repo.write("a.py", "two\n")
    assert run_and_count() == 2
    (repo.root / "a.py").chmod(0o755)
    assert run_and_count() == 3
    assert run_and_count(by_hand=True) == 4


def test_command_is_skipped_if_no_file_changed(repo):
    assert run_test_check(repo, format_command_config("touch ran"), task=build_task()).result == "skipped"
    assert not (repo.root / "ran").exists()


def test_cached_failure_is_recorded_on_every_run(project):
    break_add_function(project)
    with ThreadPoolExecutor() as executor:
        first_report = executor.submit(run_phase, project, "post-execute", PYTEST_CONFIG).result()
        second_report = executor.submit(run_phase, project, "post-execute", PYTEST_CONFIG).result()
    assert get_failure_names(first_report) == ["test"]
    assert "test_calc.py::test_add" in first_report.failures[0].message
    assert "not run again" in second_report.failures[0].message
    failure_counts = {check["name"]: check["fail"] for check in project.run_cli_json("gate", "stats")["checks"]}
    assert failure_counts["test"] == 2


def test_preexisting_failure_warns_and_new_failure_fails(project):
    break_add_function(project)
    project.commit()
    project.write("notes.py", "x = 1\n")
    result = run_test_check(project, ENFORCE_CONFIG + PYTEST_CONFIG)
    assert result.result == "warn"
    assert "fails as it did before" in result.message
    assert run_test_check(project, PYTEST_CONFIG, by_hand=True).result == "fail"
    replace_in_calc(project, "-a", "a")
    assert run_test_check(project, PYTEST_CONFIG).result == "fail"


def test_cached_result_serves_as_the_baseline_without_a_copy(repo, home):
    config_text = format_command_config(f"pwd >> {home}/directories; echo 'error: always'; false")
    repo.write("a.py")
    run_test_check(repo, config_text, by_hand=True)
    repo.commit()
    repo.write("b.py")
    assert run_test_check(repo, config_text).result == "warn"
    assert (home / "directories").read_text().splitlines() == [str(repo.root)] * 2


def test_subset_of_preexisting_failures_warns(project):
    project.write("calc.py", "def add(a, b): return 0\ndef neg(a): return 0\n")
    project.commit()
    replace_in_calc(project, "b): return 0", "b): return a + b")
    assert run_test_check(project, PYTEST_CONFIG).result == "warn"


def test_uncommitted_failure_outside_the_task_is_preexisting(project):
    break_add_function(project)
    project.write("notes.py", "x = 1\n")
    task = build_task(touched=["notes.py"], baselines={"notes.py": ""})
    assert run_test_check(project, PYTEST_CONFIG, task=task).result == "warn"


def test_failure_committed_during_the_task_is_new(project):
    baseline = project.run_git("rev-parse", "HEAD:calc.py").strip()
    break_add_function(project)
    project.commit()
    task = build_task(touched=["calc.py"], baselines={"calc.py": baseline})
    assert run_test_check(project, PYTEST_CONFIG, task=task).result == "fail"


def test_baseline_copy_takes_precedence_over_an_editable_install(project, monkeypatch):
    (project.root / "src").mkdir()
    project.run_git("mv", "calc.py", "src")
    project.commit()
    monkeypatch.setenv("PYTHONPATH", str(project.root / "src"))
    project.write("src/calc.py", "def add(a, b): return 0\ndef neg(a): return -a\n")
    assert run_test_check(project, PYTEST_CONFIG).result == "fail"


def test_baseline_copy_links_installed_dependencies(project):
    project.write("node_modules/tool", "echo 'error: always'; exit 1")
    project.write("notes.py")
    assert run_test_check(project, format_command_config("sh node_modules/tool")).result == "warn"


def test_corrupt_database_does_not_change_the_outcome(project):
    project.write(".git/antidrift/antidrift.db", "not a database" * 100)
    project.write("notes.py", "x = 1\n")
    report = run_phase(project, "post-execute", PYTEST_CONFIG)
    assert report.passed
    assert report.results[-1].result == "pass"
    assert report.storage_error.startswith("results not stored")
    assert report.document()["problem"] == report.storage_error


def test_text_is_passed_on_stdin_without_shell_expansion(repo):
    text = "$(touch expanded); 'quoted'"
    assert gates.run([gates.checks.command("copy", "cat > received")], gates.Subject(repo.root, text=text)).passed
    assert (repo.root / "received").read_text() == text
    assert not (repo.root / "expanded").exists()
