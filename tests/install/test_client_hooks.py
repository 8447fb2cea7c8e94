import json

from tests.support.hooks import HookClient

SETTINGS_PATH = ".claude/settings.local.json"
USER_SETTINGS = {"model": "é", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}}


def test_init_is_idempotent_and_uninstall_preserves_user_settings(repo):
    file = repo.write(SETTINGS_PATH, "\ufeff" + json.dumps(USER_SETTINGS, indent=4).replace("\n", "\r\n"))
    original_content = file.read_bytes()
    repo.run_cli("init", "--agent", "claude-code")
    installed_content = file.read_bytes()
    assert "Kept the claude-code hooks" in repo.run_cli("init", "--agent", "claude-code").stdout
    assert file.read_bytes() == installed_content
    assert json.loads(installed_content)["hooks"]["Stop"][0] == USER_SETTINGS["hooks"]["Stop"][0]
    assert repo.run_git("status", "--porcelain", "-uall") == "?? .agents/config.toml\n"
    repo.run_cli("start")
    repo.run_cli("uninstall")
    assert file.read_bytes() == original_content
    assert not repo.run_cli_json("status")["running"]


def test_uninstall_deletes_a_file_with_only_managed_entries(repo):
    assert "review" in repo.run_cli("init", "--agent", "codex").stdout
    repo.run_cli("uninstall")
    assert not (repo.root / ".codex").exists()
    assert "codex" not in (repo.root / ".git/info/exclude").read_text()


def test_invalid_settings_file_is_not_modified(repo):
    file = repo.write(SETTINGS_PATH, '{"hooks": ')
    result = repo.run_cli("init", "--agent", "claude-code", "--agent", "codex", exit_code=2)
    assert SETTINGS_PATH in result.stderr
    assert file.read_text() == '{"hooks": '
    assert (repo.root / ".codex/hooks.json").exists()


def test_tracked_settings_file_contains_no_absolute_paths(repo):
    file = repo.write(SETTINGS_PATH, "{}")
    repo.write("sub/file")
    repo.commit()
    repo.write_config('[[anti_drift.rules]]\nname = "no-rm"\ncommand = "rm"')
    repo.run_cli("init", "--agent", "claude-code")
    assert str(repo.root.parent) not in file.read_text()
    assert "python" not in file.read_text()
    assert "no-rm" in HookClient(repo, cwd=repo.root / "sub").run_command("rm file")
