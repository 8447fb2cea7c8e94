"""`antidrift restore` brings back every lost file, and overwrites no newer work."""

from antidrift.recovery.baselines import Baselines
from antidrift.recovery.replacements import execute_replacements
from tests.recovery.helpers import SimulatedTask
from tests.support.hooks import WarmHookClient
from tests.support.polling import wait_until
from tests.support.tree import snapshot_tree


def test_more_than_2000_deleted_files_are_restored(repo, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    for index in range(2050):
        repo.write(f"labels/{index}", f"label {index}")
    expected_tree = snapshot_tree(repo.root)
    task = SimulatedTask(repo)
    task.run_as_script("rm -r labels")
    (alert,) = [alert for alert in task.monitor.state.alerts.values() if alert.kind == "work_lost"]
    plan = Baselines(task.workspace).plan_restore(alert.detection.lost_versions, alert.post_loss_versions, 0)
    assert execute_replacements(task.workspace, plan.replacements) == {}
    assert snapshot_tree(repo.root) == expected_tree


def test_newer_work_is_overwritten_only_with_force(repo):
    paths = ("a", "b", "c")
    for path in paths:
        repo.write(path, "committed")
    repo.write("prepare.sh", "git checkout -q -- a b c")
    repo.commit()
    for path in paths:
        repo.write(path, f"lost {path}")
    WarmHookClient(repo).submit_prompt().run_command("sh prepare.sh")
    wait_until(lambda: [alert for alert in repo.get_alerts("work_lost") if len(alert["files"]) == 3])
    (alert,) = repo.get_alerts("work_lost")
    repo.write("a", "newer")
    repo.write("b", "newer and committed")
    repo.run_git("commit", "-qm", "Newer", "b")

    def read_files():
        return [(repo.root / path).read_text() for path in paths]

    assert repo.run_cli("restore", alert["id"]).stdout.count("it has newer work") == 2
    assert read_files() == ["newer", "newer and committed", "lost c"]
    repo.run_cli("restore", alert["id"], "a", "--force")
    assert read_files() == ["lost a", "newer and committed", "lost c"]
    repo.run_cli("task", "revert", "--undo")
    assert read_files() == ["newer", "newer and committed", "lost c"]
    assert "does not name d" in repo.run_cli("restore", alert["id"], "d", exit_code=2).stderr
