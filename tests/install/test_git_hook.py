import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from antidrift.config import load_config, trust
from antidrift.install.git_hook import install_git_hook, remove_git_hook
from antidrift.workspace import Workspace
from tests.gates.helpers import AWS_KEY

REQUIRED_MESSAGE_CONFIG = "anti_drift.gates.required = ['commit-message']"


@pytest.fixture
def workspace(repo):
    return Workspace.find(repo.root)


def try_commit(repo, path, message="Work"):
    repo.write(path, message)
    repo.run_git("add", path)
    return subprocess.run(["git", "commit", "-qm", message], cwd=repo.root, capture_output=True, text=True)


def test_hook_is_silent_on_success_and_blocks_a_secret(repo, workspace):
    install_git_hook(workspace)
    process = try_commit(repo, "a.py")
    assert process.returncode == 0
    assert process.stdout + process.stderr == ""

    repo.write("a.py", AWS_KEY)
    process = subprocess.run(["git", "commit", "-am", "Leak"], cwd=repo.root, capture_output=True, text=True)
    assert process.returncode == 1
    assert "a.py line 1 holds a secret" in process.stderr
    assert AWS_KEY not in process.stderr


def test_hook_checks_the_commit_message(repo, workspace):
    install_git_hook(workspace)
    repo.write_config(REQUIRED_MESSAGE_CONFIG)
    assert "is not a conventional commit" in try_commit(repo, "a.py", "Add a").stderr
    assert try_commit(repo, "a.py", "feat: add a").returncode == 0


@pytest.mark.parametrize("hooks_directory", [".git/hooks", "my hooks"])
@pytest.mark.parametrize(
    "user_script",
    ["#!/bin/sh\ntouch ran\nexit 7\n", f"#!{sys.executable}\nopen('ran', 'w').close()\nraise SystemExit(7)\n"],
)
def test_user_hook_still_runs_and_is_restored(repo, workspace, hooks_directory, user_script):
    repo.run_git("config", "core.hooksPath", hooks_directory)
    hook_path = repo.write(f"{hooks_directory}/pre-commit", user_script)
    hook_path.chmod(0o755)
    original_paths = sorted(hook_path.parent.iterdir())

    install_git_hook(workspace)
    installed_script = hook_path.read_text()
    install_git_hook(workspace)
    assert hook_path.read_text() == installed_script
    assert try_commit(repo, "a.py").returncode == 1
    assert (repo.root / "ran").exists()
    assert ".env would be committed" in try_commit(repo, ".env").stderr

    remove_git_hook(workspace)
    assert hook_path.read_text() == user_script
    assert sorted(hook_path.parent.iterdir()) == original_paths


def test_non_executable_user_hook_stays_disabled(repo, workspace):
    repo.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n")
    install_git_hook(workspace)
    assert try_commit(repo, "a.py").returncode == 0


@pytest.mark.parametrize("interpreter_script", [None, "#!/bin/sh\nexit 1\n", '#!/bin/sh\n[ "$2" = -c ]\n'])
def test_commit_succeeds_with_a_warning_if_antidrift_is_broken(repo, workspace, home, monkeypatch, interpreter_script):
    interpreter_path = home / "python"
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", str(interpreter_path))
        install_git_hook(workspace)
    if interpreter_script:
        interpreter_path.write_text(interpreter_script)
        interpreter_path.chmod(0o755)
    process = try_commit(repo, ".env")
    assert process.returncode == 0
    assert f"the pre-commit hook did not check this commit, because {interpreter_path} " in process.stderr


def test_invalid_config_falls_back_to_the_defaults(repo, workspace):
    install_git_hook(workspace)
    repo.write_config("[broken")
    assert try_commit(repo, "a.py").returncode == 0
    assert try_commit(repo, ".env").returncode == 1


def test_configured_command_runs_only_after_the_config_is_accepted(repo, workspace):
    install_git_hook(workspace)
    repo.write_config("[anti_drift.gates.checks.mine]\ncommand = 'false'\nphases = ['pre-commit']")
    assert try_commit(repo, "a.py").returncode == 0
    trust.accept_config(workspace, load_config(workspace.config_file))
    assert try_commit(repo, "b.py").returncode == 1


def test_pre_commit_framework_entries_run_the_gate(repo):
    files_hook, message_hook = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())
    files_args = shlex.split(files_hook["entry"])[1:]
    message_args = shlex.split(message_hook["entry"])[1:]
    repo.write_config(REQUIRED_MESSAGE_CONFIG)
    repo.write(".env")
    repo.run_git("add", ".env")
    assert "env-files" in repo.run_cli(*files_args, exit_code=1).stdout.splitlines()[-1]
    repo.run_cli(*message_args, repo.write("message", "# a comment\nfix: it\n"))
    repo.run_cli(*message_args, repo.write("message", "it\n"), exit_code=1)
