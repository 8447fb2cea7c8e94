import pytest

from tests.support.logs import ClaudeLog


@pytest.fixture
def watched_log(repo, home):
    """A Claude Code log with one prompt, which a running daemon reads."""
    repo.run_cli("start")
    log = ClaudeLog(home, repo.root)
    log.submit_prompt("Restyle the views")
    return log
