import os
import subprocess
import sys

import pytest

from tests.support.hooks import WarmHookClient
from tests.support.polling import wait_until
from tests.support.tree import snapshot_tree


@pytest.fixture
def agent(repo):
    for path in ("plan.py", "edited.py", "deleted.py", "old.py", "tool.sh", "dirty.py"):
        repo.write(path, f"{path}\n")
    (repo.root / "link").symlink_to("plan.py")
    repo.commit()
    repo.write("dirty.py", "earlier work\n")
    repo.write("private.txt", "mine\n").chmod(0o600)
    client = WarmHookClient(repo)
    repo.run_cli("task", "start", "Fix the plan", "--files", "plan.py")
    return client.submit_prompt()


def read_git_state(repo):
    return (repo.root / ".git/index").read_bytes(), repo.run_git("for-each-ref"), repo.run_git("reflog")


def test_revert_and_undo_restore_content_and_mode_for_every_change_type(repo, agent):
    before = snapshot_tree(repo.root)
    git_state = read_git_state(repo)
    for path in ("plan.py", "edited.py", "dirty.py", "new/deep/file.py"):
        agent.write_file(path)
    command = "rm deleted.py private.txt && mv old.py renamed.py && chmod +x tool.sh && ln -sf edited.py link"
    assert "private.txt" in agent.run_command(command)
    assert agent.run_command(command) is None
    drifted = snapshot_tree(repo.root)
    assert "restore dirty.py" in repo.run_cli("task", "revert", "--dry-run").stdout
    repo.run_cli("task", "revert", stdin=subprocess.DEVNULL, exit_code=2)
    assert snapshot_tree(repo.root) == drifted

    repo.run_cli("task", "revert", "--yes")
    assert snapshot_tree(repo.root) == {**before, "plan.py": drifted["plan.py"]}
    assert not (repo.root / "new").exists()
    assert (read_git_state(repo), repo.get_task()["unplanned"]) == (git_state, [])
    assert {alert["state"] for alert in repo.get_alerts()} == {"resolved"}
    assert repo.get_task()["history"][-1]["kind"] == "revert"

    assert "Name any other changed file" in repo.run_cli("task", "revert").stdout

    repo.run_cli("task", "revert", "--undo")
    assert snapshot_tree(repo.root) == drifted
    repo.run_cli("task", "revert", "--undo", exit_code=2)


def test_file_that_the_user_changed_too_needs_confirmation_or_force(repo, agent):
    for path in ("edited.py", "old.py"):
        agent.write_file(path)
    wait_until(lambda: len(repo.get_task()["unplanned"]) == 2)
    for path in ("edited.py", "old.py"):
        repo.write(path, "the user's too\n")
    repo.write("deleted.py", "the user's alone\n")
    drifted = snapshot_tree(repo.root)
    for args in (["--yes"], ["."], ["edited.py", "old.py"]):
        assert repo.run_cli("task", "revert", *args).stdout.count("someone else changed it too") == 2
    assert "for the user to run" in agent.run_command("antidrift task revert edited.py --force")
    assert "--force needs the paths" in repo.run_cli("task", "revert", "--force", exit_code=2).stderr
    assert snapshot_tree(repo.root) == drifted

    repo.run_cli("task", "revert", input="n\ny\n")
    assert [(repo.root / path).read_text() for path in ("edited.py", "old.py")] == ["the user's too\n", "old.py\n"]
    repo.run_cli("task", "revert", "--force", "edited.py")
    assert (repo.root / "edited.py").read_text() == "edited.py\n"
    assert "has not changed deleted.py" in repo.run_cli("task", "revert", "deleted.py", exit_code=2).stderr


def test_file_changed_while_the_daemon_was_stopped_is_not_reverted(repo, agent):
    agent.send_event("PreToolUse", tool_name="Bash", tool_input={"command": "echo x > edited.py"}, tool_use_id="a")
    repo.run_cli("stop")
    repo.write("edited.py")
    assert "content at the start of the task is unknown" in repo.run_cli("task", "revert", "edited.py").stdout
    assert (repo.root / "edited.py").read_text() == "changed\n"


def test_revert_succeeds_after_task_close_and_git_gc(repo, agent):
    before = snapshot_tree(repo.root)
    for path in ("dirty.py", "a", "b", "c"):
        agent.write_file(path)
    repo.run_cli("task", "done")
    repo.run_git("gc", "-q", "--prune=now")
    repo.run_cli("task", "revert", "--yes")
    assert snapshot_tree(repo.root) == before
    assert not repo.list_alert_files("scope_creep")

    repo.run_cli("task", "revert", "--undo")
    assert [alert["files"] for alert in repo.get_alerts() if alert["state"] == "open"] == [["a", "b", "c", "dirty.py"]]
    repo.run_cli("task", "revert", "--yes")
    assert snapshot_tree(repo.root) == before
    assert not repo.list_alert_files("scope_creep")


def test_closed_task_without_an_alert_is_reverted_after_a_restart(repo, agent):
    before = snapshot_tree(repo.root)
    for path in ("plan.py", "dirty.py", "edited.py"):
        agent.write_file(path)
    task_id = repo.run_cli_json("task", "done")["task"]
    repo.run_cli("stop")
    repo.write("edited.py", "later work")
    output = repo.run_cli("task", "revert", "--task", task_id, ".").stdout
    assert "modified after the agent's last change" in output
    assert snapshot_tree(repo.root) == {**before, "edited.py": (b"later work", before["edited.py"][1])}


def test_revert_applies_checkout_line_endings(repo):
    repo.write(".gitattributes", "*.bat text eol=crlf\n")
    file = repo.write("run.bat", b"one\r\ntwo\r\n")
    repo.commit()
    repo.run_cli("task", "start", "Explain", "--read-only")
    WarmHookClient(repo).submit_prompt().write_file("run.bat")
    repo.run_cli("task", "revert", "--yes")
    assert file.read_bytes() == b"one\r\ntwo\r\n"


def test_undo_skips_a_modified_file_unless_its_path_is_given(repo, agent):
    agent.write_file("edited.py", "agent")
    repo.run_cli("task", "revert", "--yes")
    file = repo.write("edited.py", "newer")
    assert "changed since the revert" in repo.run_cli("task", "revert", "--undo").stdout
    assert file.read_text() == "newer"
    for expected in ("agent", "newer"):
        repo.run_cli("task", "revert", "--undo", "edited.py")
        assert file.read_text() == expected


SELF_KILLING_CLI = """import os, sys
from antidrift.cli import main
remaining_operations = int(sys.argv.pop(1))
def count_operation(event, args):
    global remaining_operations
    if event in ("os.rename", "os.remove"):
        remaining_operations -= 1
        if remaining_operations == 0:
            os.kill(os.getpid(), 9)
sys.addaudithook(count_operation)
main()"""


@pytest.mark.parametrize("operation_number", [1, 3, 4, 6])
def test_undo_recovers_from_a_killed_revert(repo, agent, operation_number):
    for path in ("edited.py", "dirty.py", "new.py"):
        agent.write_file(path, f"agent's {path}")
    drifted = snapshot_tree(repo.root)
    command = [sys.executable, "-B", "-P", "-c", SELF_KILLING_CLI, str(operation_number), "task", "revert", "--yes"]
    assert subprocess.run(command, cwd=repo.root, env=os.environ, capture_output=True).returncode == -9
    repo.run_cli("task", "revert", "--undo", exit_code=2 if operation_number == 1 else 0)
    assert snapshot_tree(repo.root) == drifted


def test_previously_ignored_file_is_not_deleted_without_confirmation(repo):
    for path in (".env", "data/x.csv"):
        repo.write(path, f"the only {path}")
    repo.write(".gitignore", ".env\ndata/\n")
    repo.commit()
    repo.run_cli("task", "start", "Explain the parser", "--read-only")
    agent = WarmHookClient(repo).submit_prompt()
    agent.run_command("mv .env env.bak")
    assert "data/x.csv" in agent.write_file("data/x.csv", "edited")
    assert agent.write_file("data/x.csv", "edited") is None
    agent.write_file(".gitignore", ".env\n")
    repo.run_cli("task", "revert", "--yes")
    assert [(repo.root / path).read_text() for path in ("env.bak", "data/x.csv")] == ["the only .env", "edited"]


def test_revert_restores_a_renamed_directory(repo):
    repo.write("lib/a.py", "a")
    repo.write("lib/deep/b.py", "b")
    repo.commit()
    agent = WarmHookClient(repo)
    before = snapshot_tree(repo.root)
    repo.run_cli("task", "start", "Fix the parser", "--files", "parser.py")
    agent.submit_prompt().run_command("mv lib core")
    wait_until(lambda: repo.get_task()["touched"] == ["core/a.py", "core/deep/b.py"])
    repo.run_cli("task", "revert", "--yes")
    assert snapshot_tree(repo.root) == before


def test_undo_selects_an_earlier_revert_when_the_latest_needs_confirmation(repo, agent):
    for path in ("edited.py", "deleted.py"):
        agent.write_file(path, "agent")
        repo.run_cli("task", "revert", "--yes")
    repo.write("deleted.py", "newer")
    repo.run_cli("task", "revert", "--undo")
    assert [(repo.root / path).read_text() for path in ("edited.py", "deleted.py")] == ["agent", "newer"]
    repo.run_cli("task", "revert", "--yes")
    assert (repo.root / "edited.py").read_text() == "edited.py\n"
