"""A temporary git repository in which tests run the real CLI."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager, suppress

from antidrift.workspace.storage import find_state_directory
from tests.support.cli import run_cli
from tests.support.polling import has_exited, wait_for_file_clock, wait_until


class Repo:
    writes_atomically = False
    _worktrees = ()

    def __init__(self, root):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)
        self.run_git("init", "-q")

    @classmethod
    def open_existing(cls, root):
        repo = cls.__new__(cls)
        repo.root = root
        return repo

    @property
    def state_directory(self):
        git_path = self.root / ".git"
        if git_path.is_file():
            git_path = self.root / git_path.read_text().removeprefix("gitdir: ").strip()
        return find_state_directory(git_path)

    def add_worktree(self, name):
        """Return a new linked worktree beside the repository, on a new branch."""
        worktree = Repo.open_existing(self.root.with_name(name))
        self.run_git("worktree", "add", "-q", "-B", name, worktree.root)
        self._worktrees = (*self._worktrees, worktree)
        return worktree

    def run_git(self, *args, check=True):
        return subprocess.run(["git", *args], cwd=self.root, check=check, capture_output=True, text=True).stdout

    def run_shell(self, script):
        subprocess.run(script, shell=True, cwd=self.root, check=True, capture_output=True)

    def write(self, path, content="changed\n"):
        """Write text or bytes to `path`, creating its parent directories, and return the absolute path."""
        absolute_path = self.root / path
        absolute_path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = content.encode()
        if self.writes_atomically and absolute_path.exists():
            partial_file = absolute_path.copy(self.root.with_name("partial-file"), preserve_metadata=True)
            partial_file.write_bytes(content)
            partial_file.replace(absolute_path)
        else:
            absolute_path.write_bytes(content)
        return absolute_path

    def commit(self, message="Work"):
        self.run_git("add", "-A")
        self.run_git("commit", "-qm", message)

    def run_cli(self, *args, exit_code=0, **options):
        """Run antidrift and assert that it exits with `exit_code`. `options` are passed to `subprocess.run`."""
        options.setdefault("cwd", self.root)
        result = run_cli(args, **options)
        assert result.returncode == exit_code, result.stdout + result.stderr
        assert "Traceback" not in result.stderr
        wait_for_file_clock()
        return result

    def run_cli_json(self, *args):
        return json.loads(self.run_cli(*args, "--json").stdout)

    def write_config(self, text):
        self.write(".agents/config.toml", text)

    def get_status(self):
        return self.run_cli_json("status")

    def get_alerts(self, kind=None):
        """Return the open and closed alerts of `kind` or, by default, of every kind except checkpoint."""
        alerts = self.run_cli_json("alerts", "--all")["alerts"]
        if kind:
            return [alert for alert in alerts if alert["kind"] == kind]
        return [alert for alert in alerts if alert["kind"] != "checkpoint"]

    def list_alert_files(self, kind):
        return sorted(self.root.glob(f".agents/alerts/*-{kind}.md"))

    def get_task(self):
        """Return the only open task."""
        (task,) = self.get_status()["tasks"]
        return task

    def read_daemon_log(self):
        return (self.state_directory / "daemon.log").read_text()

    @contextmanager
    def suspend_daemon(self):
        """Stop the daemon's process during the block, so that it sees none of the intermediate states."""
        pid = self.get_status()["pid"]
        os.kill(pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(pid, signal.SIGCONT)

    @contextmanager
    def wait_for_new_daemon(self):
        """If the block starts a daemon, wait until that has finished its start or has exited."""
        previous_pid = self._read_lock_file()
        yield
        pid = self._read_lock_file()
        if pid and pid != previous_pid:
            wait_until(lambda: f"(pid {pid})" in self.read_daemon_log() or has_exited(pid))

    def _read_lock_file(self):
        with suppress(OSError):
            return (self.state_directory / "lock").read_text()
        return ""

    def stop_daemon(self):
        """Stop the daemon, and those of the worktrees that `add_worktree` created."""
        for repo in (*self._worktrees, self):
            if (repo.state_directory / "lock").exists():
                repo.run_cli("stop")
