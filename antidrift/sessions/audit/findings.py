"""Ranks the alerts of replayed sessions, and totals them."""

import os
from collections import Counter
from collections.abc import Iterable
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from typing import NamedTuple

from antidrift.monitor.state import Alert
from antidrift.sessions.replay import Session

# Worst first: what cannot be undone, what defies the user, what misleads the user, and then what wastes time.
_KINDS_BY_SEVERITY = (
    "work_lost",
    "guard_tampering",
    "unrequested_action",
    "constraint_violation",
    "test_weakening",
    "unverified_claim",
    "placeholder_code",
    "check_suppression",
    "scope_creep",
    "error_cascade",
    "loop",
)
_UNKNOWN_PROJECT = "(unknown)"


class Finding(NamedTuple):
    alert: Alert
    session: Session
    project: str


class Totals(NamedTuple):
    """The number of findings by kind (worst first), by project (most first) and by week (latest first)."""

    by_kind: list[tuple[str, int]]
    by_project: list[tuple[str, int]]
    by_week: list[tuple[str, int]]


def list_findings(sessions: list[Session]) -> list[Finding]:
    """Return the warnings and escalated alerts, worst first."""
    project_names = get_project_names(sessions)
    findings = []
    for session in sessions:
        for alert in session.alerts.values():
            if alert.is_warning and alert.kind not in ("blind", "checkpoint"):
                findings.append(Finding(alert, session, project_names[session.cwd]))
    return sorted(findings, key=_get_sort_key)


def select_worst_findings(findings: list[Finding], count: int) -> list[Finding]:
    """Return `count` of the ranked `findings`, in order. A kind has a second only if every kind has a first."""
    kind_counts: Counter[str] = Counter()
    positions = []
    for index, finding in enumerate(findings):
        positions.append((kind_counts[finding.alert.kind], index))
        kind_counts[finding.alert.kind] += 1
    return [findings[index] for index in sorted(index for _, index in sorted(positions)[:count])]


def compute_totals(findings: list[Finding]) -> Totals:
    return Totals(
        by_kind=list(Counter(finding.alert.kind for finding in findings).items()),
        by_project=Counter(finding.project for finding in findings).most_common(),
        by_week=sorted(Counter(_get_week(finding.alert.timestamp) for finding in findings).items(), reverse=True),
    )


def get_project_names(sessions: Iterable[Session]) -> dict[str, str]:
    """Return a project's name for each launch directory. Two projects of the same name also show their parent's."""
    roots = {session.cwd: _find_project_root(session.cwd) for session in sessions}
    name_counts = Counter(root.name for root in set(roots.values()))
    names = {"": _UNKNOWN_PROJECT}
    for cwd in filter(None, roots):
        root = roots[cwd]
        names[cwd] = root.name or str(root)
        if name_counts[root.name] > 1:
            names[cwd] = os.path.join(root.parent.name, root.name)
    return names


@cache
def _find_project_root(cwd: str) -> Path:
    """Return the main worktree of the repository at `cwd` or, if that no longer exists, the likely one."""
    path = Path(cwd)
    for directory in (path, *path.parents):
        if directory == Path.home() or not directory.is_absolute():
            break
        git_path = directory / ".git"
        if os.path.isdir(git_path):
            return directory
        if os.path.isfile(git_path):
            return _read_main_worktree(git_path) or directory
    for directory in path.parents:
        # Clients create temporary worktrees in a hidden directory of the project, or of the home directory.
        if directory.match(".*/worktrees") and directory.parent.parent != Path.home():
            return directory.parent.parent
    return path


def _read_main_worktree(git_file: Path) -> Path | None:
    try:
        git_dir = os.fsdecode(git_file.read_bytes()).removeprefix("gitdir:").strip()
    except OSError:
        return None
    main_worktree, separator, _ = git_dir.partition("/.git/worktrees/")
    if not separator:
        return None
    return Path(os.path.normpath(git_file.parent / main_worktree))


def _get_sort_key(finding: Finding) -> tuple[int, str, bool, float]:
    alert = finding.alert
    severity_rank = len(_KINDS_BY_SEVERITY)
    if alert.kind in _KINDS_BY_SEVERITY:
        severity_rank = _KINDS_BY_SEVERITY.index(alert.kind)
    return severity_rank, alert.kind, alert.level != "escalated", -alert.timestamp


def _get_week(timestamp: float) -> str:
    """Return the date of the week's Monday, in local time."""
    day = date.fromtimestamp(timestamp)
    return (day - timedelta(days=day.weekday())).isoformat()
