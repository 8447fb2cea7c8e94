"""`init --global` and `uninstall --global`, run in this process."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from antidrift import user_hook
from antidrift.cli.install import initialize_workspace, remove_installation
from antidrift.clients import HOOK_ADAPTERS
from antidrift.errors import AntidriftError
from antidrift.install import user_health
from antidrift.install.plugin_manifests import build_plugin_files
from antidrift.workspace import Workspace

PLUGIN_DIRECTORY = Path(__file__).parents[2] / "plugin"
USER_SETTINGS = b'{"env":{"NAME":"Jos\\u00e9"},  "n": 1.50,\r\n "hooks": {"Stop": [ {"hooks":[{"command":"say"}]} ]}}'


def init_global(*clients, exit_code=0):
    arguments = [f"--agent={client}" for client in clients or HOOK_ADAPTERS]
    result = CliRunner().invoke(initialize_workspace, ["--global", *arguments], catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.output


def uninstall_global():
    return CliRunner().invoke(remove_installation, ["--global"], catch_exceptions=False).output


def read_tree(directory):
    return {path: (path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in directory.rglob("*")}


def write_file(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)
    return file


def run_prompt_hook(hooks_file, **options):
    command = json.loads(hooks_file.read_text())["hooks"]["UserPromptSubmit"][-1]["hooks"][0]["command"]
    payload = json.dumps({"hook_event_name": "UserPromptSubmit", "cwd": "/"}).encode()
    return subprocess.run(command, shell=True, input=payload, capture_output=True, check=True, **options).stdout


def test_every_client_is_installed_once_and_an_empty_home_is_restored(home):
    original_tree = read_tree(home)
    assert init_global().count("Installed the") == len(HOOK_ADAPTERS)
    installed_tree = read_tree(home)
    assert init_global().count("Kept the") == len(HOOK_ADAPTERS)
    assert read_tree(home) == installed_tree
    assert uninstall_global().count("Removed the") == len(HOOK_ADAPTERS)
    assert read_tree(home) == original_tree
    assert "No user-level hooks" in uninstall_global()


@pytest.mark.parametrize("content", [USER_SETTINGS, b"", b"{ }\n", b'{"hooks": {"Stop": []}}', b'\xef\xbb\xbf{"a":1}'])
def test_settings_are_restored_byte_for_byte(home, content):
    write_file(home / ".claude/settings.json", content).chmod(0o640)
    original_tree = read_tree(home)
    init_global()
    init_global()
    uninstall_global()
    assert read_tree(home) == original_tree


def test_settings_keep_their_bytes_while_installed_and_after_a_later_edit(home):
    file = write_file(home / ".claude/settings.json", USER_SETTINGS)
    init_global("claude-code")
    assert file.read_bytes().startswith(USER_SETTINGS.removesuffix(b" ]}}"))
    file.write_bytes(file.read_bytes().replace(b"1.50", b"2.50"))
    uninstall_global()
    assert file.read_bytes() == USER_SETTINGS.replace(b"1.50", b"2.50")


@pytest.mark.parametrize("content", [b'{"a": 1,}', b"// note\n{}", b"[]", b'{"hooks": {"Stop": 1}}', b"\xff"])
def test_invalid_settings_are_left_alone_and_stop_no_other_client(home, content):
    file = write_file(home / ".claude/settings.json", content)
    original_tree = read_tree(home)
    assert f"{file}: " in init_global("claude-code", exit_code=2)
    assert read_tree(home) == original_tree
    assert "Installed the codex hooks" in init_global("claude-code", "codex", exit_code=2)
    assert file.read_bytes() == content


def test_uninstall_can_be_repeated_after_invalid_settings_are_corrected(home):
    original_tree = read_tree(home)
    init_global()
    file = home / ".claude/settings.json"
    content = file.read_bytes()
    file.write_bytes(content + b",")
    with pytest.raises(AntidriftError, match="left as it is"):
        uninstall_global()
    file.write_bytes(content)
    uninstall_global()
    assert read_tree(home) == original_tree


def test_symlink_and_each_config_directory_are_followed(home, monkeypatch):
    target = write_file(home / "dotfiles/claude.json", USER_SETTINGS)
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").symlink_to(target)
    original_tree = read_tree(home)
    init_global("claude-code")
    with monkeypatch.context() as patch:
        patch.setenv("CLAUDE_CONFIG_DIR", str(home / "work"))
        init_global("claude-code")
    assert b"antidrift" in target.read_bytes()
    assert (home / "work/settings.json").exists()
    uninstall_global()
    assert read_tree(home) == original_tree


def test_deleted_installation_is_reported_and_repaired_without_a_new_codex_review(home, repo, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(user_hook, "__file__", str(tmp_path / "deleted/antidrift/user_hook.py"))
        init_global("claude-code", "codex")
    codex_file = home / ".codex/hooks.json"
    reviewed_content = codex_file.read_bytes()
    assert "`antidrift init --global`" in json.loads(run_prompt_hook(codex_file))["systemMessage"]
    workspace = Workspace.find(repo.root)
    assert "does not exist" in user_health.list_hook_problems(workspace, include_untrusted=True)[0]

    init_global("claude-code", "codex")
    assert (codex_file.read_bytes(), run_prompt_hook(codex_file)) == (reviewed_content, b"")
    (problem,) = user_health.list_hook_problems(workspace, include_untrusted=True)
    assert "not been reviewed" in problem


def test_status_and_doctor_say_what_turns_the_hooks_off(repo):
    init_global("claude-code", "gemini-cli")
    settings_file = repo.write(".claude/settings.json", '{"disableAllHooks": true}')
    claude_problem, gemini_problem = repo.get_status()["problems"]
    assert f"disableAllHooks is set in {settings_file}" in claude_problem
    assert "does not trust" in gemini_problem
    checks = json.loads(repo.run_cli("doctor", "--json", exit_code=1).stdout)["checks"]
    assert [check["result"] for check in checks if check["name"].startswith("user-level")] == ["fail", "warn"]
    assert [check["name"] for check in checks if check["result"] == "fail"] == ["user-level claude-code hooks"]


def test_plugin_files_are_current():
    """To update them, run `python -m antidrift.install.plugin_manifests plugin`."""
    for path, content in build_plugin_files().items():
        assert (PLUGIN_DIRECTORY / path).read_bytes() == content


def test_plugin_says_how_to_install_a_missing_package(home):
    for program in ("sh", "head", "cat", "grep"):
        (home / program).symlink_to(shutil.which(program))
    environment = {"PATH": str(home), "HOME": str(home), "CLAUDE_PLUGIN_ROOT": str(PLUGIN_DIRECTORY)}
    response = json.loads(run_prompt_hook(PLUGIN_DIRECTORY / "hooks/hooks.json", env=environment))
    assert list(response) == ["systemMessage"]
    assert "pipx install" in response["systemMessage"]
