"""Reading and editing the clients' settings files."""

import json

import pytest

from antidrift.clients import HOOK_ADAPTERS
from antidrift.clients.hook_settings import has_installed_hooks
from antidrift.install.hook_files import remove_managed_hooks

GEMINI_TRUST_FILE = "~/.gemini/trustedFolders.json"
GEMINI_SETTINGS_FILE = "~/.gemini/settings.json"


@pytest.mark.parametrize(
    ("client", "file", "settings", "expected_problem"),
    [
        ("gemini-cli", GEMINI_TRUST_FILE, {"ROOT": "TRUST_FOLDER"}, None),
        ("gemini-cli", GEMINI_TRUST_FILE, {"ROOT/../neighbour": "TRUST_PARENT"}, None),
        ("gemini-cli", GEMINI_TRUST_FILE, {"/": "TRUST_FOLDER", "ROOT": "DO_NOT_TRUST"}, "does not trust"),
        ("gemini-cli", GEMINI_SETTINGS_FILE, {"security": {"folderTrust": {"enabled": False}}}, None),
        ("gemini-cli", GEMINI_SETTINGS_FILE, {"hooksConfig": {"enabled": False}}, "hooksConfig.enabled"),
        ("gemini-cli", GEMINI_SETTINGS_FILE, {"hooksConfig": {"disabled": ["antidrift"]}}, "hooksConfig.disabled"),
        ("copilot", "~/.copilot/config.json", {"trustedFolders": ["ROOT"]}, None),
        ("copilot", "~/.copilot/config.json", {"trustedFolders": ["ROOT-2"]}, "does not trust"),
        ("copilot", ".github/copilot/settings.json", {"disableAllHooks": True}, "disableAllHooks"),
    ],
)
def test_setting_that_disables_hooks_is_reported(repo, home, client, file, settings, expected_problem):
    text = "\ufeff// A comment\r\n" + json.dumps(settings).replace("ROOT", str(repo.root))
    repo.write(file.replace("~", str(home)), text)

    problems = HOOK_ADAPTERS[client].find_problems(repo.root, {"HOME": str(home)})

    if expected_problem is None:
        assert problems == []
    else:
        assert len(problems) == 1
        assert expected_problem in problems[0].problem


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('{"hooks": {"stop": [{"command": "antidrift-hook"}]}}', True),
        ('// A comment\n{"hooks": {"stop": [{"command": "antidrift-hook"}]}}', True),
        ('// antidrift-hook\n{"hooks": {}}', False),
        ('{"hooks": {"stop": [{"command": "antidrift-hook"', False),
    ],
)
def test_hooks_are_installed_if_a_valid_file_has_the_marker_outside_comments(repo, content, expected):
    repo.write(".cursor/hooks.json", content)
    assert has_installed_hooks(".cursor/hooks.json", str(repo.root / "src")) is expected


def test_doctor_probes_each_hook_command_and_reports_untrusted_directories(repo):
    repo.run_cli("init", "--agent=gemini-cli", "--agent=opencode", "--agent=copilot", "--agent=cursor")

    checks = json.loads(repo.run_cli("doctor", "--json", exit_code=1).stdout)["checks"]

    hook_checks = []
    for check in checks:
        if "hooks" in check["name"] and check["result"] != "warn":
            hook_checks.append((check["name"], check["message"]))
    assert hook_checks == [
        ("gemini-cli hooks", "Gemini CLI does not trust this folder"),
        ("opencode hooks", "installed in .opencode/plugins/antidrift.js"),
        ("copilot hooks", "Copilot CLI does not trust this folder"),
        ("cursor hooks", "installed in .cursor/hooks.json"),
    ]


def test_install_and_uninstall_preserve_the_users_settings_and_plugin(repo):
    user_files = {
        ".gemini/settings.json": '{\r\n\t"theme": "dark"\r\n}\r\n',
        ".cursor/hooks.json": json.dumps({"version": 1, "hooks": {"stop": [{"command": "./mine"}]}}, indent=2) + "\n",
        ".opencode/plugins/antidrift.js": "export const Mine = () => ({})\n",
    }
    for path, text in user_files.items():
        repo.write(path, text)

    result = repo.run_cli("init", "--agent=gemini-cli", "--agent=cursor", "--agent=opencode", exit_code=2)
    repo.run_cli("uninstall")

    assert result.stdout.count("Installed") == 2
    assert "left as it is" in result.stderr
    for path, text in user_files.items():
        assert (repo.root / path).read_bytes().decode() == text


@pytest.mark.parametrize("client", HOOK_ADAPTERS)
@pytest.mark.parametrize("directory", ["", "packages/app/"])
def test_installed_hooks_are_removed_from_a_copy(repo, client, directory):
    adapter = HOOK_ADAPTERS[client]
    content = adapter.install(None, lambda *arguments: "true antidrift-hook")
    hook_file = repo.write(directory + adapter.file, content)
    unrelated_file = repo.write("fixtures/hooks.json", content)

    deleted_paths = remove_managed_hooks(repo.root, [directory + adapter.file, "fixtures/hooks.json"])

    assert unrelated_file.read_bytes() == content
    if deleted_paths:
        assert deleted_paths == {directory + adapter.file}
        assert not hook_file.exists()
    else:
        assert "antidrift" not in hook_file.read_text()
