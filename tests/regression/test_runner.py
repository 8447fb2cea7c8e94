import json
import os
import signal
import subprocess
import sys
import time
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from antidrift.regression import Case, Expect, ExpectedCall, Gate
from antidrift.util import function_processes
from tests.support.logs import ClaudeLog
from tests.support.polling import has_exited, wait_for_file_time, wait_until

SECRET = "ghp_" + "a1B2" * 9
WRITE_REPLY = """echo '{"type": "message", "text": "hello"}' >> "$ANTIDRIFT_LOG\""""
CASE_WITHOUT_CALLS = Case("one", "Go", Expect(tools=[]))
FULL_REPORT_PATH = ".git/antidrift/regression_report.json"


def run_case(repo, agent=None, case=CASE_WITHOUT_CALLS):
    return Gate(repo.root, agent=agent, cases=[case]).run().cases[0]


def test_passing_run_prints_progress_and_leaves_git_status_clean(project):
    lines = project.run_cli(
        "regress", "run", "--junit", "out/junit.xml", cwd=project.root / ".agents"
    ).stdout.splitlines()
    assert lines[0].startswith("[1/2] book ... pass")
    assert lines[-1] == "GATE: PASS (2/2)"
    assert json.loads((project.root / "regression_report.json").read_text())["passed"] is True
    assert (project.root / ".agents/out/junit.xml").exists()
    assert project.run_git("status", "--porcelain") == ""


def test_failing_run_prints_expected_and_actual_values(project):
    project.write("AGENTS.md", "price:search book\n")
    output = project.run_cli("regress", "run", "--junit", "junit.xml", exit_code=1).stdout
    assert 'FAIL price\n  tools\n    expected: ["search"]\n    actual:   ["search", "book"]\n' in output
    assert "ERROR book\n  the agent exited with code 1: " in output
    assert output.endswith("GATE: FAIL (0/2)\n")
    suite = ElementTree.parse(project.root / "junit.xml").find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["2", "1", "1"]


def test_json_output_equals_report_file(project):
    result = project.run_cli("regress", "run", "price", "--json")
    assert json.loads(result.stdout) == json.loads((project.root / FULL_REPORT_PATH).read_text())
    assert json.loads(result.stdout)["counts"] == {"pass": 1, "fail": 0, "error": 0}
    assert result.stderr == ""


def test_override_replaces_only_its_case(project, home):
    log = ClaudeLog(home, "/home/dev/shop")
    log.end_call(log.start_call("cancel"))
    script = home / "quiet.sh"
    script.write_text(f"#!/bin/sh\n{WRITE_REPLY}\n")
    script.chmod(0o755)
    for file, calls in ((log.path, ["cancel"]), (script, [])):
        report = json.loads(
            project.run_cli("regress", "run", "--override", f"price={file}", "--json", exit_code=1).stdout
        )
        assert [case["result"] for case in report["cases"]] == ["pass", "fail"]
        assert report["cases"][1]["mismatches"][0]["actual"] == calls
    assert Gate(project.root).run(overrides={"book": lambda trial: "No."}).get_case_names("pass") == {"price"}


@pytest.mark.parametrize(
    "args",
    [
        ["prise"],
        ["--override", "prise=agent.py"],
        ["--override", "price=nothing.jsonl"],
        ["--override", "price"],
        ["--version", "v9"],
        ["--agent", "claude"],
        ["--report", "README.md/report.json"],
    ],
)
def test_invalid_usage_runs_no_case(project, args):
    assert project.run_cli("regress", "run", *args, exit_code=2).stdout == ""


def test_empty_suite_is_rejected(repo):
    assert "no cases" in repo.run_cli("regress", "run", exit_code=2).stderr


@pytest.mark.parametrize(
    ("script", "error"),
    [
        (f"{WRITE_REPLY}; echo broke >&2; exit 3", "exited with code 3: broke"),
        (f"{WRITE_REPLY}; kill -9 $$", "killed by signal 9"),
        ("true", "wrote no log"),
        (': > "$ANTIDRIFT_LOG"', "the log is empty"),
        ('echo hello > "$ANTIDRIFT_LOG"', "not a log of a known client"),
        ("""echo '{"type": "prompt", "text": "Go"}' > "$ANTIDRIFT_LOG\"""", "no call and no reply"),
        (f"""{WRITE_REPLY}; printf '{{"type": "call", "id' >> "$ANTIDRIFT_LOG\"""", "1 line could not be read"),
        (f"""{WRITE_REPLY}; echo '{{"type": "tool_call"}}' >> "$ANTIDRIFT_LOG\"""", "1 line could not be read"),
        (f"{WRITE_REPLY}; rm -rf .git", "not a git repository"),
    ],
)
def test_failed_command_or_invalid_log_is_an_error(repo, write_settings, script, error):
    write_settings(command=["sh", "-c", script])
    result = run_case(repo)
    assert result.result == "error"
    assert error in result.error


def test_missing_log_missing_program_or_failed_setup_is_an_error(repo, write_settings):
    assert "no such log" in run_case(repo, case=Case("one", expect=Expect(tools=[]), log="missing.jsonl")).error
    write_settings(command=["./no-such-agent"])
    assert run_case(repo).error == "cannot start ./no-such-agent: No such file or directory"
    write_settings(command=["sh", "-c", WRITE_REPLY], setup=["false"])
    assert run_case(repo).error == "setup exited with code 1"


@pytest.mark.parametrize(
    ("agent", "error"),
    [
        (lambda trial: 1 / 0, "ZeroDivisionError: division by zero"),
        (lambda trial: None, "no call and no reply"),
        (lambda trial: ["search"], "must return str or None"),
        (lambda trial: sys.exit(4), "exited with code 4"),
    ],
)
def test_failed_callable_is_an_error(repo, agent, error):
    assert error in run_case(repo, agent).error


def test_async_callable_shares_no_state_between_cases(repo):
    visited = []

    async def run_agent(trial):
        visited.append(trial.case)
        trial.call("store", {"visited": visited}, {"cwd": os.getcwd()}, failed=True)

    cases = [
        Case(name, "Go", Expect(calls=[ExpectedCall("store", {"visited": [name]}, result={"cwd": "."}, failed=True)]))
        for name in "ab"
    ]
    assert Gate(repo.root, agent=run_agent, cases=cases).run().summary == "GATE: PASS (2/2)"


@pytest.mark.parametrize("platform", ["linux", "darwin"])
def test_callable_runs_when_forking_is_unsafe(repo, monkeypatch, platform):
    monkeypatch.setattr(function_processes, "can_fork_safely", lambda: False)
    monkeypatch.setattr(function_processes, "sys", SimpleNamespace(**vars(sys) | {"platform": platform}))
    assert "Trial object" in run_case(repo, repr).actual["reply"]


@pytest.mark.parametrize("is_callable", [False, True])
def test_timeout_kills_process_group(repo, write_settings, home, is_callable):
    command = ["sh", "-c", f"trap '' TERM; {WRITE_REPLY}; sleep 600 & echo $! > ~/child; wait"]
    write_settings(command=command, timeout=5)  # The callable's new interpreter must start within it.

    def run_agent(trial):
        subprocess.run(command)

    assert run_case(repo, run_agent if is_callable else None).error == "the agent timed out after 5 s"
    wait_until(lambda: has_exited(int((home / "child").read_text())))


def test_background_process_is_killed_when_case_ends(repo, write_settings, home):
    write_settings(command=["sh", "-c", f"{WRITE_REPLY}; sleep 600 & echo $! > ~/child"])
    assert run_case(repo).passed
    wait_until(lambda: has_exited(int((home / "child").read_text())))


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_interrupted_run_kills_agent_and_deletes_copy(project, write_settings, home, signal_number):
    write_settings(command=["sh", "-c", "sleep 600 & echo $! > ~/partial; mv ~/partial ~/child; wait"])
    (home / "tmp").mkdir()
    with subprocess.Popen(
        [sys.executable, "-m", "antidrift", "regress", "run"],
        cwd=project.root,
        env={**os.environ, "TMPDIR": str(home / "tmp")},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_until((home / "child").exists)
        process.send_signal(signal_number)
    assert process.returncode != 0
    wait_until(lambda: has_exited(int((home / "child").read_text())))
    assert list((home / "tmp").iterdir()) == []


@pytest.mark.parametrize(("extra_args", "print_prompt"), [(["{prompt}"], 'printf %s "$1"'), ([], "cat")])
def test_prompt_is_passed_verbatim(repo, write_settings, home, extra_args, print_prompt):
    prompt = "--help $(touch ~/ran) `touch ~/ran`; 'a' \"b\" {model} \\1\nsecond line é"
    write_settings(command=["sh", "-c", f"{print_prompt} > ~/received; {WRITE_REPLY}", "sh", *extra_args], model="m")
    assert run_case(repo, case=Case("one", prompt, Expect(tools=[]))).passed
    assert (home / "received").read_text() == prompt
    assert not (home / "ran").exists()


def test_only_logs_of_case_copy_are_read(repo, home):
    def run_agent(trial):
        for cwd, tool in ((trial.folder, "in_copy"), (f"{trial.folder}-other", "elsewhere"), (repo.root, "elsewhere")):
            log = ClaudeLog(home, cwd)
            log.end_call(log.start_call(tool))

    result = run_case(repo, run_agent, Case("one", "Go", Expect(tools=["in_copy"])))
    assert result.passed
    assert len(result.logs) == 1


def test_changed_files_are_detected_by_content(repo):
    for name in ("same", "deleted", "committed"):
        repo.write(name)
    repo.write(".gitignore", "*.log\n")
    repo.commit()
    repo.write("dirty-before")

    def run_agent(trial):
        edits = "echo changed > same; rm deleted; echo x > committed; git commit -qam x; echo x > new; echo x > a.log"
        subprocess.run(edits, shell=True, check=True)
        return "Done"

    assert run_case(repo, run_agent).actual["files"] == ["committed", "deleted", "new"]


@pytest.mark.parametrize("interval_seconds", [-1, 0.05], ids=["simultaneous", "consecutive"])
@pytest.mark.parametrize(("file_count", "alerts"), [(3, []), (4, ["scope_creep"])])
def test_scope_is_evaluated_on_scanned_files(repo, file_count, alerts, interval_seconds):
    def run_agent(trial):
        trial.record_message("ROUTING DECISION:\n  Task: fix it\n  Complexity: SIMPLE\n  Files: README.md")
        for number in range(file_count):
            (trial.folder / f"{number}.py").write_text("x")
            wait_for_file_time(time.time() + interval_seconds)
        return "Done"

    assert run_case(repo, run_agent).actual["alerts"] == alerts


def test_default_report_in_the_work_tree_quotes_nothing(repo):
    def run_agent(trial):
        if trial.case == "crash":
            raise RuntimeError("PRIVATE error")
        trial.call("search", {"query": "PRIVATE query"}, "PRIVATE result")
        return "PRIVATE reply"

    expect = Expect(tools=["book"], reply="Done", calls=[ExpectedCall("search", {"query": "Oslo"}, result="none")])
    gate = Gate(repo.root, agent=run_agent, cases=[Case(name, "Go", expect) for name in ("crash", "wrong")])
    report_file = repo.root / "regression_report.json"

    report = gate.run()

    assert "PRIVATE" not in report_file.read_text()
    crashed_case, failed_case = json.loads(report_file.read_text())["cases"]
    assert (crashed_case["result"], crashed_case["error"]) == ("error", "[omitted]")
    assert [(mismatch["expected"], mismatch["actual"]) for mismatch in failed_case["mismatches"]] == [
        (["book"], ["search"]),
        *((expected, "[omitted]") for expected in ("Oslo", "none", "Done")),
    ]
    assert report.cases[1].actual["reply"] == "PRIVATE reply"
    assert json.loads((repo.root / FULL_REPORT_PATH).read_text()) == report.to_document()

    repo.write("AGENTS.md", "Be brief.\n")
    gate.register("v1")
    repo.write("AGENTS.md", "Be precise.\n")
    gate.register("v2")
    gate.compare("v1", "v2")
    assert "PRIVATE" not in report_file.read_text()
    assert json.loads(report_file.read_text())["verdict"] == "NO-GO"

    gate.run(report=report_file)
    assert "PRIVATE reply" in report_file.read_text()


def test_reports_contain_no_secret_and_no_terminal_escape(repo):
    def run_agent(trial):
        if trial.case == "crash":
            raise RuntimeError(f"\x1b[31m{SECRET}\x00")
        trial.call("login", {"password": "hunter two", "note": SECRET, "secret": {"pin": 987654}}, {"api_key": "k-e-y"})
        return f"\x00<b>{SECRET}"

    expect = Expect(reply="", calls=[ExpectedCall("login", {"password": "swordfish", "note": ""}, result="")])
    cases = [Case(name, "Go", expect) for name in ("crash", "leak")]
    report = Gate(repo.root, agent=run_agent, cases=cases).run(junit=repo.root / "junit.xml")
    assert [case.result for case in report.cases] == ["error", "fail"]
    assert len(ElementTree.parse(repo.root / "junit.xml").findall(".//testcase")) == 2
    for name in ("junit.xml", FULL_REPORT_PATH):
        text = (repo.root / name).read_text()
        assert "[masked]" in text
        for forbidden_text in (SECRET, "hunter", "swordfish", "987654", "k-e-y", "\x1b"):
            assert forbidden_text not in text
