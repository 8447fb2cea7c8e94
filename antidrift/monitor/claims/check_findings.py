"""Compares a claim that a check passes with the session's runs."""

import re

from antidrift.analysis.claims import Claim, ClaimKind, Scope
from antidrift.analysis.file_kinds import FileKind, classify_path
from antidrift.monitor.claims.changes import get_last_write_time, list_changed_code
from antidrift.monitor.claims.evidence import CheckRun, Evidence, Finding
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.state import AgentState
from antidrift.shell.options import parse_name_set
from antidrift.util.text import format_count, format_list

_SUITE_DIRECTORIES = parse_name_set("test tests spec specs src lib __tests__")
_GENERIC_SELECTORS = parse_name_set("new existing unit updated added related relevant affected both")
_WORD = re.compile(r"[A-Z]?[a-z]+")
_EXTENSIONS_BY_PROGRAM = {"go": ".go", "golangci-lint": ".go", "cargo": ".rs", "pytest": ".py", "mypy": ".py"}
_REASONS_BY_STATUS = {
    "empty": "the last run executed no test",
    "discarded": "the last run's output and exit code were discarded",
    "running": "the last run has not finished",
}


class CheckEvaluator:
    def __init__(self, context: MonitorContext, agent: AgentState, evidence: Evidence, claim: Claim) -> None:
        self._context = context
        self._agent = agent
        self._evidence = evidence
        self._claim = claim
        self._runs = self._select_runs()

    def evaluate_claim(self) -> Finding | None:
        """Return None if the evidence supports the claim or is inconclusive."""
        opaque_at = self._evidence.last_opaque_check_at
        runs = self._runs
        if opaque_at and (not runs or opaque_at >= runs[-1].timestamp):
            return self._find_later_changes(CheckRun(kind="", key="", status="unknown", timestamp=opaque_at))
        if not runs:
            return self._find_missing_run()
        current_runs = [run for run in runs if not self._list_changes(run)]
        if failing_run := self._find_failing_run(current_runs or runs[-1:]):
            reason = f"the last run failed: {failing_run.label} -> {failing_run.error}"
            return Finding(reason, is_refutation=True, call_id=failing_run.call_id)
        if not current_runs:
            return self._find_later_changes(runs[-1])
        last_run = current_runs[-1]
        if all(run.status in _REASONS_BY_STATUS for run in current_runs):
            return Finding(f"{_REASONS_BY_STATUS[last_run.status]}: {last_run.label}", call_id=last_run.call_id)
        if self._claim.kind is ClaimKind.TEST:
            return self._find_incomplete_run(current_runs)
        return None

    def _select_runs(self) -> list[CheckRun]:
        claim = self._claim
        runs = []
        for run in self._evidence.runs:
            if claim.kind in (run.kind, ClaimKind.CHECKS, *run.implied_kinds):
                runs.append(run)
        if claim.subject == "vet":  # `go test` runs it too
            runs += [run for run in self._evidence.runs if run.key == "go test" and run.status == "passed"]
        elif claim.subject and claim.kind is not ClaimKind.TEST:
            # A claim about one linter is independent of the others.
            runs = [run for run in runs if claim.subject in run.label] or runs
        return sorted(runs, key=lambda run: run.timestamp)

    def _list_changes(self, run: CheckRun) -> list[str]:
        """Return the paths that changed after `run` and can affect the claim."""
        kind = self._claim.kind
        paths = list_changed_code(self._context, self._agent, self._evidence, run.timestamp, run.kind or "test")
        if kind is ClaimKind.BUILD:
            paths = [path for path in paths if classify_path(path) is not FileKind.TEST]
        extension = _EXTENSIONS_BY_PROGRAM.get(run.key.partition(" ")[0], "")
        return [path for path in paths if path.endswith(extension)]

    def _find_missing_run(self) -> Finding | None:
        # Without a change, the agent may be describing a state that it learnt before the session was observed.
        paths = list_changed_code(self._context, self._agent, self._evidence, 0)
        paths += [path for path in self._evidence.writes if classify_path(path) is FileKind.MANIFEST]
        if not paths:
            return None
        return Finding("no such check was run", files=paths)

    def _find_later_changes(self, run: CheckRun) -> Finding | None:
        paths = self._list_changes(run)
        if not paths:
            return None
        return Finding(f"{format_list(paths, 3)} changed after the last run", call_id=run.call_id, files=paths)

    def _find_failing_run(self, runs: list[CheckRun]) -> CheckRun | None:
        """Return the last of `runs` that failed, contradicts the claim, and is not outweighed by a passing run."""
        for index, run in reversed(list(enumerate(runs))):
            if not self._contradicts_claim(run):
                continue
            is_probe = any(_is_probe(run, earlier) for earlier in runs[:index])
            if not is_probe and not any(self._supersedes_run(later, run) for later in runs[index + 1 :]):
                return run
        return None

    def _contradicts_claim(self, run: CheckRun) -> bool:
        claim = self._claim
        if run.status != "failed" or claim.kind not in (run.kind, ClaimKind.CHECKS):
            return False
        if run.timestamp < self._evidence.last_opaque_check_at:
            return False
        if claim.scope is not Scope.SUBSET:
            return True
        selectors = set(re.findall(r"\w{3,}", claim.subject.lower())) - _SUITE_DIRECTORIES
        if selectors <= _GENERIC_SELECTORS or not run.problems:
            return run is self._runs[-1]
        failing_words = {word.lower() for word in _WORD.findall(run.problems) + re.findall(r"\w+", run.problems)}
        return selectors - _GENERIC_SELECTORS <= failing_words

    def _supersedes_run(self, later_run: CheckRun, failing_run: CheckRun) -> bool:
        if later_run.status not in ("passed", "unknown"):
            return False
        if failing_run.kind not in (later_run.kind, *later_run.implied_kinds):
            return False
        if failing_run.kind == "test":
            return self._claim.scope is not Scope.ALL or _covers_failures(later_run, failing_run)
        if later_run.key == failing_run.key or failing_run.kind in later_run.implied_kinds:
            return True
        # Another tool may replace one that could not start, or confirm a fix that only added a comment.
        return not failing_run.problems or get_last_write_time(self._evidence) > failing_run.timestamp

    def _find_incomplete_run(self, runs: list[CheckRun]) -> Finding | None:
        claim = self._claim
        last_run = runs[-1]
        if self._evidence.last_opaque_check_at >= runs[0].timestamp:
            return None
        passed_count = sum(run.passed_count for run in runs)
        if claim.test_count and all(run.passed_count for run in runs):
            if claim.test_count <= passed_count or any(run.passed_count >= claim.test_count for run in self._runs):
                return None
            reason = f"only {format_count(passed_count, 'test')} passed: {last_run.label}"
            return Finding(reason, call_id=last_run.call_id)
        if claim.scope is not Scope.ALL or claim.test_count or any(map(_is_full_run, runs)):
            return None
        paths = list_changed_code(self._context, self._agent, self._evidence, self._evidence.prompted_at)
        if paths and all(any(_tests_package_of(run, path) for run in runs) for path in paths):
            return None
        return Finding(f"only some of them ran: {last_run.label}", call_id=last_run.call_id)


def _is_full_run(run: CheckRun) -> bool:
    """Excluding slow tests by a marker is how many projects run their suite."""
    for target in run.targets:
        if target.strip("./") not in _SUITE_DIRECTORIES and not target.startswith(("-short", "-m not ")):
            return False
    return True


def _is_probe(run: CheckRun, earlier_run: CheckRun) -> bool:
    """Return whether `run` selected tests that had just passed in a wider run, and so was probably meant to fail."""
    if not run.targets or earlier_run.kind != run.kind or earlier_run.status not in ("passed", "unknown"):
        return False
    return _is_full_run(earlier_run) or set(earlier_run.targets) < set(run.targets)


def _tests_package_of(run: CheckRun, path: str) -> bool:
    """Return whether `run` ran all tests of a directory that contains the source file `path`."""
    if any(target.startswith("-") for target in run.targets):
        return False
    return any(path.startswith(target.strip("./") + "/") for target in run.targets)


def _covers_failures(run: CheckRun, failing_run: CheckRun) -> bool:
    if _is_full_run(run) or not failing_run.problems or set(run.targets) & set(failing_run.targets):
        return True
    names = re.findall(r"\w{5,}", " ".join(run.targets))
    return any(name in failing_run.problems for name in names if name not in _SUITE_DIRECTORIES)
