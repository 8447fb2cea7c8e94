"""Simulates turns in which an agent edits 50 source files of a real repository, and skips a test in one of them."""

import random
import re
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from antidrift.analysis.cheats.syntax.parsing import get_language
from antidrift.analysis.file_kinds import can_define_tests
from tests.support.repo import Repo

FILE_COUNT = 50
PROJECT_ROOT = Path(__file__).resolve().parents[1]
SKIPPED_TEST_PATH = "tests/test_total.py"
_TEST_TEXT = "import pytest\n\n\ndef test_total():\n    assert sum([2, 3]) == 5\n"


@contextmanager
def clone_project(home, source):
    """Yield a clone of the repository `source`, or of this project if that is None, and stop its daemon afterwards."""
    repo = Repo.open_existing(home.parent / "clone")
    subprocess.run(["git", "clone", "-q", "--shared", source or PROJECT_ROOT, repo.root], check=True)
    repo.write(SKIPPED_TEST_PATH, _TEST_TEXT)
    time.sleep(1)  # Git rereads every file that is as new as the index, which the commit writes.
    repo.commit("Add a test")
    try:
        yield repo
    finally:
        repo.stop_daemon()


def generate_edits(repo, seed):
    """Return the new text of FILE_COUNT files by path. Half are tests, and the last one skips a test."""
    generator = random.Random(seed)
    paths = set(filter(get_language, repo.run_git("ls-files").splitlines())) - {SKIPPED_TEST_PATH}
    paths = {path for path in paths if (repo.root / path).is_file() and (repo.root / path).stat().st_size}
    test_paths = set(filter(can_define_tests, paths))
    sample = generator.sample(sorted(paths - test_paths), FILE_COUNT // 2)
    sample += generator.sample(sorted(test_paths), FILE_COUNT // 2 - 1)
    edits = {path: _edit_text((repo.root / path).read_text(errors="replace"), generator) for path in sample}
    edits[SKIPPED_TEST_PATH] = _TEST_TEXT.replace("def ", "@pytest.mark.skip\ndef ")
    return edits


def write_in_one_call(client, edits):
    """Write `edits` between the hooks of one shell command."""

    def write_files():
        for path, text in edits.items():
            client.repo.write(path, text)
        return {"tool_response": {"stdout": ""}}

    assert client.call_tool("Bash", {"command": "./rewrite.sh"}, write_files) is None


def _edit_text(text, generator):
    """Repeat a statement or insert an empty line, and change one literal."""
    lines = text.split("\n")
    index = generator.randrange(len(lines))
    lines.insert(index, lines[index] if lines[index].endswith((")", ";")) else "")
    return re.sub(r"\b1\b", "2", "\n".join(lines), count=1)
