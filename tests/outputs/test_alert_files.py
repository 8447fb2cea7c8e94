from antidrift.outputs.alert_files import write_alert_files
from antidrift.util.files import PARTIAL_FILE_PREFIX
from antidrift.workspace import Workspace


def test_files_of_closed_alerts_and_interrupted_writes_are_deleted(repo):
    for name in ("1-loop.md", f"{PARTIAL_FILE_PREFIX}0123", "notes.md"):
        repo.write(f".agents/alerts/{name}")
    write_alert_files(Workspace.find(repo.root), [])
    assert [path.name for path in (repo.root / ".agents/alerts").iterdir()] == ["notes.md"]
