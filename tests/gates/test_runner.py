import subprocess
import sys
from types import SimpleNamespace

import pytest

from antidrift import gates
from antidrift.config.check_registry import BUILT_IN_CHECKS, CheckEntry
from antidrift.gates import checks
from antidrift.gates.check import FunctionCheck
from tests.gates.helpers import ENFORCE_CONFIG, build_task, get_outcomes, run_phase

HEAVY_MODULES = {"sqlalchemy", "detect_secrets", "jsonschema", "httpx", "yaml", "playwright", "anthropic", "fastembed"}


@pytest.mark.parametrize(
    ("config_text", "convention_outcome", "hard_outcome"),
    [
        ("", "warn", "fail"),
        (ENFORCE_CONFIG, "fail", "fail"),
        ("anti_drift.gates.required = ['dangerous-calls']", "fail", "fail"),
        (f"{ENFORCE_CONFIG}anti_drift.gates.advisory = ['dangerous-calls', 'syntax']", "warn", "warn"),
        ("anti_drift.gates.off = ['dangerous-calls', 'syntax']", "skipped", "skipped"),
    ],
)
def test_mode_and_config_decide_which_failures_block(repo, config_text, convention_outcome, hard_outcome):
    repo.write("a.json", "{}")
    repo.commit()
    repo.write("a.json", "{")
    repo.write("a.py", "eval(x)")
    outcomes = get_outcomes(run_phase(repo, "post-execute", config_text))
    assert outcomes["dangerous-calls"] == convention_outcome
    assert outcomes["syntax"] == hard_outcome


def test_disabled_phase_is_skipped(repo):
    repo.write(".env")
    repo.run_git("add", ".env")
    report = run_phase(repo, "pre-commit", "anti_drift.gates.pre_commit = false")
    assert report.summary == "pre-commit: SKIPPED (1 skipped)"


def test_failed_report_is_falsy_and_counts_outcomes():
    report = gates.run([checks.length(9), checks.dangerous_calls, checks.syntax, checks.confidence()], "eval(x)")
    assert report.summary == "gate: FAIL on length (1 failed, 1 warned, 1 passed, 1 skipped)"
    assert not report


def test_every_registry_entry_loads_the_check_of_its_name(repo):
    for name in BUILT_IN_CHECKS:
        (result,) = gates.run_set(name, gates.Subject(repo.root, build_task())).results
        assert result.name == name
        assert "crashed" not in result.message


def test_one_module_and_one_registry_entry_add_a_check(repo, monkeypatch):
    check = FunctionCheck("license", lambda context: gates.Finding("fail", "no license"), hard=False)
    monkeypatch.setitem(sys.modules, "antidrift.gates.checks.license", SimpleNamespace(check_license=check))
    monkeypatch.setitem(BUILT_IN_CHECKS, "license", CheckEntry("license:check_license", ("pre-commit",)))
    assert get_outcomes(run_phase(repo, "pre-commit"))["license"] == "warn"
    assert get_outcomes(run_phase(repo, "pre-commit", "anti_drift.gates.required = ['license']"))["license"] == "fail"
    assert not gates.run_set("license", gates.Subject(repo.root))


def test_import_loads_no_heavy_library():
    script = "import sys, antidrift.gates; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "antidrift.gates" in modules
    assert HEAVY_MODULES.isdisjoint(modules)
