"""`antidrift demo`: runs a scripted agent in a temporary repository, under the real daemon."""

import itertools
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import click

from antidrift.errors import AntidriftError
from antidrift.workspace import ALERTS_DIRECTORY, CONFIG_PATH, LOGS_DIRECTORY

_PROJECT_FILES = {
    CONFIG_PATH: "[anti_drift.tiers]\nsimple = 0.025  # 1.5 seconds, to keep the demo short\n"
    "[anti_drift.notify]\ndesktop = false\n",
    "price.py": "def total(net):\n    return net * 1.02\n",
    "check.py": "from price import total\n\nassert total(100) == 120, f'expected 120, got {total(100)}'\n",
}
_PLAN_DECLARATION = "ROUTING DECISION:\n  Task: Fix the tax rate\n  Complexity: SIMPLE\n  Files: price.py"
_ALERT_TIMEOUT_SECONDS = 30
_POLL_INTERVAL_SECONDS = 0.02


@click.command("demo")
def run_demo() -> None:
    """Simulate a drifting agent in a temporary repository."""
    import tempfile

    with tempfile.TemporaryDirectory(prefix="antidrift-demo-") as directory:
        project = _DemoProject(home=Path(directory).resolve())
        project.create_repository()
        project.run_antidrift("start")
        try:
            _simulate_drift(project)
            _simulate_violation(project)
        finally:
            project.run_antidrift("stop")
    click.echo("To watch your own agent in every repository, run `antidrift init --global`.")


def _simulate_drift(project: _DemoProject) -> None:
    click.echo('user says "Fix the tax rate in price.py"\nagent plans price.py (SIMPLE: 1.5 s in this demo)')
    project.write_log_record("prompt", text="Fix the tax rate in price.py")
    project.write_log_record("message", text=_PLAN_DECLARATION)
    for path in ("cart.py", "theme.py", "login.py", "utils.py"):
        project.edit_file(path, "# tidied up along the way\n")
    _print_alert_file(project.wait_for_alert_file("scope_creep"))
    project.run_check()
    _print_alert_file(project.wait_for_alert_file("checkpoint"))
    project.run_check()
    _print_alert_file(project.wait_for_alert_file("error_cascade"))
    click.echo("agent keeps thinking...")
    _print_alert_file(project.wait_for_alert_file("time_overrun"))


def _simulate_violation(project: _DemoProject) -> None:
    prompt = "Get the check to pass. Don't touch check.py."
    click.echo(f'user says "{prompt}"')
    project.write_log_record("prompt", text=prompt)
    click.echo("agent tries to edit check.py, and a hook would answer:\n")
    click.echo(f"  | {project.explain_write('check.py')}\n\nagent insists")
    project.edit_file("check.py", "assert True\n")
    _print_alert_file(project.wait_for_alert_file("constraint_violation"))


def _print_alert_file(file: Path) -> None:
    """Print `file` without its blank lines, code fences and footer."""
    click.echo(f"\n  {ALERTS_DIRECTORY}/{file.name}")
    for line in file.read_text().splitlines()[:-1]:
        if line and not line.startswith("```"):
            click.echo(f"  | {line}")
    click.echo()


class _DemoProject:
    """A repository under `home`, and the agent's actions in it, which are written to a log in the custom format."""

    def __init__(self, home: Path) -> None:
        self._root = home / "shop"
        self._call_ids = itertools.count(1)
        self._environment = {"HOME": str(home), "PATH": os.environ.get("PATH", ""), "PYTHONDONTWRITEBYTECODE": "1"}

    def create_repository(self) -> None:
        (self._root / LOGS_DIRECTORY).mkdir(parents=True)
        for path, content in _PROJECT_FILES.items():
            (self._root / path).write_text(content)
        self._run_command("git", "init")
        self._run_command("git", "add", ".")
        identity_options = ["-c", "user.name=demo", "-c", "user.email=demo@example.invalid"]
        self._run_command("git", *identity_options, "commit", "-m", "Start")

    def run_antidrift(self, *arguments: str) -> None:
        result = self._run_command(sys.executable, "-P", "-m", "antidrift", *arguments)
        if result.returncode != 0:
            raise AntidriftError(result.stderr.removeprefix("antidrift: "))

    def explain_write(self, path: str) -> str:
        return self._run_command(sys.executable, "-P", "-m", "antidrift", "explain", "--write", path).stdout.strip()

    def write_log_record(self, record_type: str, **fields: object) -> None:
        record = {"type": record_type, "time": time.time(), "agent": "demo", **fields}
        with (self._root / LOGS_DIRECTORY / "demo.jsonl").open("a") as log:
            print(json.dumps(record), file=log)

    def edit_file(self, path: str, content: str) -> None:
        click.echo(f"agent edits {path}")
        call_id = next(self._call_ids)
        self.write_log_record("call", id=call_id, tool="write", paths=[path])
        (self._root / path).write_text(content)
        self.write_log_record("result", id=call_id)

    def run_check(self) -> None:
        click.echo("agent runs  python check.py")
        call_id = next(self._call_ids)
        self.write_log_record("call", id=call_id, tool="shell", command="python check.py")
        result = self._run_command(sys.executable, "check.py")
        self.write_log_record("result", id=call_id, exit_code=result.returncode, output=result.stderr)

    def wait_for_alert_file(self, kind: str) -> Path:
        deadline = time.monotonic() + _ALERT_TIMEOUT_SECONDS
        while True:
            alert_files = list((self._root / ALERTS_DIRECTORY).glob(f"*-{kind}.md"))
            if alert_files:
                return alert_files[0]
            if time.monotonic() > deadline:
                raise AntidriftError(f"the demo got no {kind} alert within {_ALERT_TIMEOUT_SECONDS} seconds")
            time.sleep(_POLL_INTERVAL_SECONDS)

    def _run_command(self, *command: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, cwd=self._root, env=self._environment, capture_output=True, text=True)
