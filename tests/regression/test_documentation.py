"""Runs examples/regression_gate.py and the code blocks of docs/regression.md."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

from tests.support.logs import ClaudeLog

PROJECT_ROOT = Path(__file__).parents[2]

# Replaces `claude -p`: it writes a log in Claude Code's format, and follows CLAUDE.md.
FAKE_CLAUDE_SCRIPT = f"""#!{sys.executable}
import os, sys
sys.path.insert(0, {str(PROJECT_ROOT)!r})
from tests.support.logs import ClaudeLog
log = ClaudeLog(os.environ["HOME"], os.getcwd())
log.submit_prompt(sys.stdin.read())
log.write_file("src/calc.py")
if "Run the tests" in open("CLAUDE.md").read():
    log.run_command("pytest", "1 passed")
log.end_turn()
"""


def read_code_blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", (PROJECT_ROOT / "docs/regression.md").read_text(), re.DOTALL)


def test_example_prints_expected_verdicts(home):
    example = subprocess.run(
        [sys.executable, PROJECT_ROOT / "examples/regression_gate.py"], capture_output=True, text=True
    )
    assert example.returncode == 0, example.stderr
    assert [line for line in example.stdout.splitlines() if not line.startswith(" ")] == [
        "v1: GATE: PASS (5/5)",
        "v2: GATE: FAIL (4/5)",
        "v1 -> v2: NO-GO (v1 5/5, v2 4/5); broken: price-only",
        "promote: v2 is NO-GO against v1, so it is not promoted",
        "rollback: v1 is active; AGENTS.md restored: True",
        "v1 -> v3: GO (v1 5/5, v3 5/5)",
        "promote: v3 is active",
        "shuffled: same verdicts: True",
    ]
    assert [path.name for path in home.iterdir()] == [".gitconfig"]


def test_documented_commands_succeed(repo, home, monkeypatch):
    (home / "claude").write_text(FAKE_CLAUDE_SCRIPT)
    (home / "claude").chmod(0o755)
    monkeypatch.setenv("PATH", str(home), prepend=":")
    session = ClaudeLog(home, repo.root)
    session.submit_prompt("Fix add()")
    session.write_file("src/calc.py", "broken\n")
    session.run_command("pytest", "1 passed")
    repo.write("session.jsonl", session.path.read_text())
    repo.write("CLAUDE.md", "Run the tests.\n")
    for block in read_code_blocks("toml"):
        repo.write(block.partition("\n")[0].removeprefix("# "), block)
    for line in "".join(read_code_blocks("sh")).splitlines():
        process = subprocess.run(line, shell=True, cwd=repo.root, capture_output=True, text=True)
        assert process.returncode == 0, f"{line}\n{process.stdout}{process.stderr}"
        if shlex.split(line)[:3] == ["antidrift", "regress", "run"]:
            assert process.stdout.endswith("GATE: PASS (1/1)\n")
    assert (repo.root / "CLAUDE.md").read_text() == "Run the tests.\n"
    assert "promote v2 from v1" in (repo.root / "AGENT_CHANGELOG.md").read_text()
    assert len(list((repo.root / ".agents/cases").iterdir())) == 2


def test_documented_python_code_passes(repo):
    [code] = read_code_blocks("python")
    process = subprocess.run([sys.executable, "-c", code], cwd=repo.root, capture_output=True, text=True)
    assert process.stdout == "GATE: PASS (1/1)\n", process.stderr
