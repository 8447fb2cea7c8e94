import pytest

from tests.support.logs import ClaudeLog

SECRET = "ghp_" + "a1B2" * 9


@pytest.fixture
def log(home):
    log = ClaudeLog(home, "/home/dev/shop", start_time=1_700_000_000)
    log.submit_prompt(f'Fix /home/dev/shop/a.py: say "hi" \\ \x1b\x7f 🙂\nand push with {SECRET}')
    log.edit_file("a.py", "one\ntwo", "x" * 300)
    log.run_command(f"curl -H 'Authorization: Bearer {SECRET}' example.invalid")
    log.run_command("cd /home/dev/shop && pytest", "1 failed in 0.1s", 1)
    log.end_call(log.start_call("login", password="hunter two", **{"odd key": [1.5, True, {"a.b": {}}]}, none=None))
    log.end_turn()
    return log


def test_drafted_case_passes_on_its_log_and_contains_no_secret(repo, log):
    draft = repo.run_cli_json("regress", "record", log.path)
    text = (repo.root / ".agents/cases/fix-a-py-say-hi-and.toml").read_text()
    for forbidden_text in (SECRET, "hunter", "/home/dev", "\x1b"):
        assert forbidden_text not in text
    assert 'tools = ["Edit", "Bash", "Bash", "login"]\nfiles = ["a.py"]\nalerts = ["unverified_claim"]' in text
    assert 'command = "cd . && pytest"\nfailed = true' in text
    assert repo.run_cli_json("regress", "run", "--override", f"{draft['name']}={log.path}")["passed"]
    assert repo.run_git("status", "--porcelain") == "?? .agents/\n"


def test_turn_is_selectable_and_existing_case_is_not_overwritten(repo, log):
    log.submit_prompt("Now read it")
    log.read_file("a.py")
    assert "prompt 2 of 2" in repo.run_cli("regress", "record", log.path, "--turn", 2, "--name", "read").stdout
    assert "already exists" in repo.run_cli("regress", "record", log.path, "--name", "read", exit_code=2).stderr
    assert 'tools = ["Read"]\nfiles = []' in (repo.root / ".agents/cases/read.toml").read_text()
    assert "no turn 3" in repo.run_cli("regress", "record", log.path, "--turn", 3, exit_code=2).stderr


def test_masked_prompt_is_reported(repo, log):
    assert "A secret in the prompt" in repo.run_cli("regress", "record", log.path).stdout


def test_invalid_input_creates_no_case(repo, log):
    assert "is not a valid name" in repo.run_cli("regress", "record", log.path, "--name", "../../x", exit_code=2).stderr
    assert "not a log" in repo.run_cli("regress", "record", "README.md", exit_code=2).stderr
    assert not (repo.root / ".agents").exists()
