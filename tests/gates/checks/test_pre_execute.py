import pytest

from antidrift.gates import checks
from tests.gates.helpers import (
    ENFORCE_CONFIG,
    build_task,
    get_failure_names,
    get_outcomes,
    run_check,
    run_check_on_text,
    run_phase,
)

PERMISSIONS_CONFIG = """
[permissions.agents]
reader = "minimal"
[permissions.scopes]
web = ["web/**"]
[permissions.blocked]
patterns = ["*.pem"]
"""
BUDGET_CONFIG = "anti_drift.budget.tokens = 1000"


def run_pre_execute(repo, check_name, config_text="", **subject_fields):
    return run_check(repo, "pre-execute", check_name, config_text, **subject_fields)


@pytest.mark.parametrize("intent", ["Add a discount to the cart", "fix the failing tests", "修复登录问题"])
def test_specific_prompt_passes_without_warnings(repo, intent):
    report = run_phase(repo, "pre-execute", task=build_task(intent))
    assert report.passed
    assert report.warnings == ()
    assert get_outcomes(report)["task"] == "pass"


@pytest.mark.parametrize("intent", ["", "fix it", "Make things better", "do some stuff"])
def test_vague_task_warns_and_fails_in_enforce_mode(repo, intent):
    assert run_pre_execute(repo, "task", task=build_task(intent)).result == "warn"
    assert run_pre_execute(repo, "task", ENFORCE_CONFIG, task=build_task(intent)).result == "fail"


def test_plan_requires_paths_or_a_count(repo):
    assert run_pre_execute(repo, "plan", task=build_task(paths=["a.py"])).result == "pass"
    assert run_pre_execute(repo, "plan", task=build_task(count=2)).result == "pass"
    assert run_pre_execute(repo, "plan", task=build_task()).result == "skipped"
    assert run_pre_execute(repo, "plan", task=build_task(), by_hand=True).result == "warn"
    assert run_pre_execute(repo, "plan", ENFORCE_CONFIG, task=build_task()).result == "fail"


def test_complex_plan_requires_approval(repo):
    task = build_task(paths=["a.py"], tier="COMPLEX")
    assert run_pre_execute(repo, "approval", task=task).result == "warn"
    assert run_pre_execute(repo, "approval", task={**task, "approved": True}).result == "pass"
    assert run_pre_execute(repo, "approval", "anti_drift.require_plan_approval = false", task=task).result == "pass"


@pytest.mark.parametrize(
    ("agent", "plan", "expected"),
    [
        ("web", {"paths": ["web/a.ts"]}, "pass"),
        ("web", {"paths": ["web/"]}, "pass"),
        ("web", {"paths": ["api/a.py"]}, "fail"),
        (("helper", "web"), {"paths": ["api/a.py"]}, "fail"),
        ("other", {"paths": ["key.pem"]}, "fail"),
        ("reader", {}, "fail"),
        ("reader", {"read_only": True}, "pass"),
    ],
)
def test_permissions_must_cover_the_plan(repo, agent, plan, expected):
    result = run_pre_execute(repo, "permissions", PERMISSIONS_CONFIG, agent=agent, task=build_task(**plan))
    assert result.result == expected


def test_overlapping_plans_conflict(repo):
    task = build_task(paths=["src/"])
    result = run_pre_execute(repo, "conflicts", task=task, others=(build_task(paths=["src/cart.py"], id=2),))
    assert result.result == "fail"
    assert result.message == "task 2 is working on src/cart.py."
    disjoint_task = build_task(paths=["docs/"], id=2)
    assert run_pre_execute(repo, "conflicts", task=task, others=(task, disjoint_task)).result == "pass"


def test_committed_work_does_not_conflict(repo):
    repo.write("src/cart.py")
    subject_fields = {"task": build_task(paths=["src/"]), "others": (build_task(id=2, touched=["src/cart.py"]),)}
    assert run_pre_execute(repo, "conflicts", **subject_fields).result == "fail"
    repo.commit()
    assert run_pre_execute(repo, "conflicts", **subject_fields).result == "pass"


@pytest.mark.parametrize(
    ("task_file_text", "expected"),
    [
        ("- [ ] codex: rewriting `src/cart.py`.\n", "warn"),
        ("\ufeff## codex\r\nStatus: in progress\r\nFiles: src/cart.py\r\n", "warn"),
        ("## Done\n- a.py\n## Active\n| codex | src/cart.py | busy |\n", "warn"),
        ("- [x] codex\n  Files: src/cart.py\n", "pass"),
        ("## codex\n**Status:** done\nFiles: src/cart.py\n", "pass"),
        ("## Completed\n### codex\n- src/cart.py\n", "pass"),
        ("- [ ] codex: old/src/cart.py and src/cart.pyi\n", "pass"),
        ("- [ ] Add a discount to the cart: src/cart.py\n", "pass"),
        ("<!-- antidrift:begin -->\n- Plan: src/cart.py\n<!-- antidrift:end -->\n", "pass"),
    ],
)
def test_open_task_file_entry_on_a_planned_file_warns(repo, task_file_text, expected):
    repo.write("ACTIVE_TASKS.md", task_file_text)
    assert run_pre_execute(repo, "board", task=build_task(paths=["src/cart.py"])).result == expected


def test_missing_resources_are_listed(repo):
    config_text = "[anti_drift.gates.resources]\nfiles = ['README.md']\nprograms = ['git']\nvariables = ['HOME']"
    assert run_pre_execute(repo, "resources", config_text).result == "pass"
    result = run_pre_execute(repo, "resources", config_text.replace("']", "', 'absent']"))
    assert result.result == "fail"
    assert result.message == "missing: absent; not on PATH: absent; not set: absent."


@pytest.mark.parametrize(
    ("spent", "estimated", "expected"), [(799, 0, "pass"), (700, 100, "warn"), (1000, 0, "warn"), (900, 101, "fail")]
)
def test_budget_sums_spent_and_estimated_usage(repo, spent, estimated, expected):
    task = build_task(tokens=spent)
    assert run_pre_execute(repo, "budget", BUDGET_CONFIG, task=task, estimated_tokens=estimated).result == expected
    cost_result = run_check_on_text(checks.budget(cost=1), cost=spent / 1000, estimated_cost=estimated / 1000)
    assert cost_result.result == expected


def test_budget_is_skipped_if_usage_is_unknown(repo):
    assert run_pre_execute(repo, "budget", BUDGET_CONFIG).result == "skipped"


def test_pre_execute_stops_at_the_first_failure(repo):
    config_text = "anti_drift.budget.tokens = 1\nanti_drift.gates.resources.files = ['absent']"
    report = run_phase(repo, "pre-execute", config_text, task=build_task(tokens=5))
    assert get_failure_names(report) == ["resources"]
    assert report.results[-1].message == "not run after a failure"
