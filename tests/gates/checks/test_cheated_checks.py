from tests.gates.helpers import build_task, run_check

FILE = "tests/test_cart.py"
TEST = "def test_total():\n    assert get_total([2, 3]) == 5\n"


def stage_skip(repo):
    repo.write(FILE, TEST)
    repo.commit()
    repo.write(FILE, f"@pytest.mark.skip\n{TEST}")
    repo.run_git("add", FILE)


def test_commit_is_blocked_only_if_the_check_is_required(repo):
    stage_skip(repo)
    result = run_check(repo, "pre-commit", "cheats")
    assert (result.result, result.message) == ("warn", f"{FILE}:1: test_total is disabled by `@pytest.mark.skip`.")
    assert run_check(repo, "pre-commit", "cheats", "anti_drift.gates.required = ['cheats']").result == "fail"


def test_committed_change_is_checked_against_a_base_and_an_intent(repo):
    stage_skip(repo)
    repo.commit()
    assert run_check(repo, "post-execute", "cheats", base="HEAD~1").result == "warn"
    assert run_check(repo, "post-execute", "cheats", base="HEAD~1", intent="Skip test_total.").result == "pass"


def test_working_agent_gets_the_alert_instead(repo):
    stage_skip(repo)
    assert run_check(repo, "pre-commit", "cheats", task=build_task(workers=[{"state": "working"}])).result == "skipped"
    assert run_check(repo, "pre-commit", "cheats", task=build_task(workers=[{"state": "idle"}])).result == "warn"


def test_oversized_file_is_named(repo):
    repo.write("big.py", "x = 1\n" * 100_000)
    assert "not read, being too large or complex: big.py" in run_check(repo, "post-execute", "cheats").message
