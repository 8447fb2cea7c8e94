import json

from tests.support.hooks import HookClient


def test_doctor_reports_missing_hooks(repo):
    repo.run_cli("uninstall")
    assert "antidrift init --agent" in repo.run_cli("doctor", exit_code=1).stdout


def test_doctor_reports_each_failure_with_its_fix(repo):
    def get_failures(exit_code):
        checks = json.loads(repo.run_cli("doctor", "--json", exit_code=exit_code).stdout)["checks"]
        return " ".join(f"{check['message']} {check['fix']}" for check in checks if check["result"] == "fail")

    assert "antidrift start" in get_failures(exit_code=1)
    HookClient(repo).submit_prompt()
    assert get_failures(exit_code=0) == ""
    assert "pass  claude-code hooks: have fired" in repo.run_cli("doctor").stdout
    repo.write(".claude/settings.json", '{"disableAllHooks": true}')
    assert "disableAllHooks" in get_failures(exit_code=1)
    (repo.root / ".claude/settings.local.json").unlink()
    assert "antidrift init --agent claude-code" in get_failures(exit_code=1)
    repo.run_cli("init", "--agent", "codex")
    assert "trust" in get_failures(exit_code=1)


def get_hook_checks(repo, exit_code=0):
    checks = json.loads(repo.run_cli("doctor", "--json", exit_code=exit_code).stdout)["checks"]
    return [f"{check['result']} {check['name']}: {check['message']}" for check in checks if "hooks" in check["name"]]


def test_doctor_in_a_linked_worktree_checks_the_hooks_that_each_client_loads_there(repo):
    repo.write(".cursor/hooks.json", "{}\n")
    repo.commit()
    repo.run_cli("init", "--agent", "claude-code", "--agent", "opencode", "--agent", "cursor")
    repo.commit()
    worktree = repo.add_worktree("feature")
    assert "The next hook starts the daemon" in worktree.run_cli("status").stdout

    repo.run_cli("start")
    worktree.run_cli("start")
    HookClient(repo, cwd=worktree.root).submit_prompt()

    assert set(get_hook_checks(worktree)) == {
        "pass claude-code hooks: installed in ../project/.claude/settings.local.json",
        "pass claude-code hooks: have fired",
        "pass cursor hooks: installed in .cursor/hooks.json",
        "warn cursor hooks: have not fired recently",
        "warn opencode hooks: installed in the main worktree, but not loaded in this one, so no rule is checked",
    }
    worktree.run_cli("explain", "--write", repo.root / ".claude/settings.local.json", exit_code=1)
    repo.write(".claude/settings.local.json", "{}\n")
    (repo.state_directory / "hook").unlink()
    assert {check for check in get_hook_checks(worktree, exit_code=1) if check.startswith("fail")} == {
        "fail claude-code hooks: missing or changed in ../project/.claude/settings.local.json",
        "fail cursor hooks: cannot run, so no rule is checked: their launcher is missing",
    }
