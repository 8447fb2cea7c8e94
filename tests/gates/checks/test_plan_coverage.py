import pytest

from tests.gates.helpers import build_task, run_check


@pytest.mark.parametrize(
    ("task_fields", "expected"),
    [
        ({"count": 2}, "pass"),
        ({"count": 1}, "warn"),
        ({"paths": ["a", "b"]}, "pass"),
        ({"read_only": True, "unplanned": ["a", "b"]}, "warn"),
        ({"unplanned": ["a"]}, "skipped"),
    ],
)
def test_unplanned_files_by_kind_of_plan(repo, task_fields, expected):
    task = build_task(touched=["a", "b"], **task_fields)
    assert run_check(repo, "post-execute", "unplanned-files", task=task).result == expected
