import os
import sys
from pathlib import Path

import pytest

from tests.support.cli import FORK_CLIENT
from tests.support.logs import ClaudeLog
from tests.support.replay import START_TIME
from tests.support.repo import Repo

GIT_CONFIG = "[user]\nname = dev\nemail = dev@example.invalid\n[init]\ndefaultBranch = main\n"
MAX_REPORTED_LOG_CHARS = 2000
# Contains no-op versions of the desktop notification programs.
STUB_PROGRAM_DIRECTORY = Path(__file__).parent / "support/bin"


def pytest_addoption(parser):
    parser.addoption("--no-fork", action="store_true", help="Start a new interpreter for each antidrift command.")


def pytest_configure(config):
    config.addinivalue_line("markers", "no_fork: start a new interpreter for each antidrift command")
    config.add_cleanup(FORK_CLIENT.close)


def pytest_runtest_setup(item):
    FORK_CLIENT.is_enabled = not (item.config.getoption("--no-fork") or item.get_closest_marker("no_fork"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Add the daemons' logs to the report of a failed test, since CI retains only the output."""
    report = yield
    if report.failed and (directory := getattr(item, "funcargs", {}).get("tmp_path")):
        for log_file in directory.rglob("daemon.log"):
            log_text = log_file.read_text(errors="replace")
            report.sections.append((str(log_file.relative_to(directory)), log_text[-MAX_REPORTED_LOG_CHARS:]))
    return report


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A temporary HOME with a cleared environment, so that no test reads or changes a real agent's configuration."""
    search_path = os.pathsep.join([str(STUB_PROGRAM_DIRECTORY), str(Path(sys.executable).parent), os.environ["PATH"]])
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    home_directory = tmp_path.resolve() / "home"
    home_directory.mkdir()
    (home_directory / ".gitconfig").write_text(GIT_CONFIG)
    monkeypatch.setenv("HOME", str(home_directory))
    monkeypatch.setenv("PATH", search_path)
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.chdir(home_directory)
    return home_directory


@pytest.fixture
def repo(tmp_path, home):
    """A git repository with one commit. Its daemon is stopped after the test."""
    repository = Repo(tmp_path.resolve() / "project")
    repository.write("README.md", "# project\n")
    repository.commit("Start")
    yield repository
    repository.stop_daemon()


@pytest.fixture
def log(home):
    """A Claude Code log with simulated timestamps, a nonexistent working directory and one prompt."""
    claude_log = ClaudeLog(home, "/srv/app", START_TIME)
    claude_log.submit_prompt("Fix the bug")
    return claude_log
