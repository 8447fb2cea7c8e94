"""A call that writes into another worktree by its path is evaluated from that worktree's root."""

import pytest

from tests.support.guarded_session import GuardedSession
from tests.support.repo import Repo

RULES = 'anti_drift.rules = [{ name = "no-marks", path = "/marks/**" }]'


@pytest.mark.parametrize("worktree", ["../linked", ".claude/worktrees/trial"])
def test_rules_and_constraints_apply_in_another_worktree(repo, worktree):
    session = GuardedSession(repo, RULES)
    repo.run_git("worktree", "add", "-q", worktree)
    session.submit_prompt("Fix the bug. Don't touch lib/a.py.")
    assert "no-marks" in session.decide(f"cd {worktree} && touch marks/a")
    assert session.decide(f"touch {worktree}/src/marks/a") == ""
    assert session.decide(f"rm -r {worktree}") == ""

    command = f"echo more >> {worktree}/lib/a.py"
    assert "Don't touch lib/a.py" in session.decide(command)
    assert session.alerts("constraint_violation") == []
    assert session.decide(command) == ""
    (alert,) = session.alerts("constraint_violation")
    assert alert.detection.files == [f"{worktree}/lib/a.py"]


def test_rules_apply_in_the_main_worktree_but_not_in_another_repository(repo):
    session = GuardedSession(repo.add_worktree("linked"), RULES)
    other_repo = Repo(repo.root.parent / "other")
    assert "no-marks" in session.decide(f"touch {repo.root}/marks/a")
    assert session.decide(f"touch {other_repo.root}/marks/a") == ""
