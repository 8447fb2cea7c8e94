import json

from antidrift.outputs.otlp.backlog import create_cursor, iter_pending_batches
from antidrift.workspace import Workspace

CURSOR_PATH = ".git/antidrift/otlp-0.json"
# A cursor with the keys of format 1, after the first gate result. Task 7 is not in the database.
STORED_CURSOR = {"salt": "ab", "alert_change": 3, "gate_result": 1, "task": 7, "unclosed": [7], "alerts": {"2": "a b"}}


def test_export_resumes_from_stored_cursor(repo):
    repo.run_cli("gate", "python-code", "--text", "x = 1", "--only", "syntax")
    repo.run_cli("gate", "python-code", "--text", "x = (", "--only", "syntax", exit_code=1)
    cursor_file = repo.write(CURSOR_PATH, json.dumps(STORED_CURSOR))
    workspace = Workspace.find(repo.root)
    create_cursor(workspace)
    [[span]] = iter_pending_batches(workspace, include_text=False)
    assert span["attributes"]["antidrift.gate.result"] == "fail"
    assert span["id"] == "9a82480ed396cc80"
    assert json.loads(cursor_file.read_text()) == STORED_CURSOR | {"gate_result": 2, "unclosed": []}
