"""The release's examples and the Python blocks of its documentation run on this version."""

import json
import re
import subprocess
import sys

import pytest

from tests.support.markdown import read_code_blocks
from tests.support.polling import wait_until

PYTHON_BLOCK_COUNTS = {"gates.md": 2, "notifications.md": 1, "python.md": 1, "regression.md": 1}


def run_python(repo, *args):
    result = subprocess.run([sys.executable, "-P", *args], cwd=repo.root, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_every_program_of_the_release_has_a_test(release_root):
    block_counts = {}
    for page in release_root.glob("**/*.md"):
        blocks = read_code_blocks(page, "python")
        if blocks:
            block_counts[page.name] = len(blocks)
    assert block_counts == PYTHON_BLOCK_COUNTS
    assert {path.name for path in release_root.glob("examples/*.py")} == {"guarded_loop.py", "regression_gate.py"}


@pytest.mark.parametrize("name", ["guarded_loop.py", "regression_gate.py"])
def test_example_prints_the_same_output(repo, release_root, installation, name):
    example = release_root / "examples" / name
    release_output = run_python(repo, example)
    installation.replace_package()
    assert run_python(repo, example) == release_output


def test_guard_program_passes_its_assertions(repo, release_root):
    (code,) = read_code_blocks(release_root / "docs/python.md", "python")
    run_python(repo, "-c", code)


def test_regression_program_passes_its_case(repo, release_root):
    (code,) = read_code_blocks(release_root / "docs/regression.md", "python")
    assert run_python(repo, repo.write("program.py", code)) == "GATE: PASS (1/1)\n"


@pytest.mark.parametrize("block_index", range(PYTHON_BLOCK_COUNTS["gates.md"]))
def test_gate_program_prints_the_output_in_its_comments(repo, release_root, block_index):
    page = release_root / "docs/gates.md"
    repo.write_config(read_code_blocks(page, "toml")[0])
    repo.write(".gitignore", "__pycache__/\n")
    repo.write("test_cart.py", "import cart\ndef test_total(): assert cart.total([1, 2]) == 3\n")
    repo.commit()
    repo.write("cart.py", "def total(prices): return sum(prices)\n")
    code = read_code_blocks(page, "python")[block_index]
    assert run_python(repo, "-c", code).splitlines() == re.findall(r"(?m)^print.*  # (.*)$", code)


def test_notification_program_posts_an_alert(repo, home, release_root, http_server):
    page = release_root / "docs/notifications.md"
    (code,) = read_code_blocks(page, "python")
    repo.write(home / ".config/antidrift/chat.py", code)
    repo.write(home / ".config/antidrift/webhook", http_server.url)
    repo.write_config(read_code_blocks(page, "toml")[0])
    repo.run_cli("config", "accept")
    repo.run_cli("task", "start", "Explain the parser", "--read-only")
    repo.write("unplanned.py")
    (body,) = wait_until(lambda: http_server.request_bodies)
    assert "unplanned.py" in json.loads(body)["text"]
