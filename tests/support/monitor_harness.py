"""Drives the real scanner and monitor on a real repository, without a daemon."""

import subprocess
import time
from itertools import count

from antidrift.events import Agent, AgentMessage, Call, CallEnded, CallStarted, Prompt, TreeChanged
from antidrift.monitor.control_events import LogsDrained
from antidrift.monitor.core import Monitor
from antidrift.tree.scanner import Scanner
from antidrift.workspace import Workspace
from antidrift.workspace.paths import PathResolver
from tests.support.polling import wait_for_file_clock, wait_for_file_time
from tests.support.replay import parse_config_text

AGENT = Agent("claude-code", "session")


class MonitorHarness:
    def __init__(self, repo, config=""):
        self.repo = repo
        self.workspace = Workspace.find(repo.root)
        self._call_ids = count()
        self.workspace.create_state_directory()
        self.scanner = Scanner(self.workspace, None, {})
        self.monitor = Monitor(parse_config_text(config), PathResolver(str(repo.root), "/home/dev", sees_tree=True))
        self.scan()

    def advance_file_clock(self, seconds=0.07):
        """Wait until a new modification time is `seconds` after the present, since attribution compares the two."""
        wait_for_file_time(time.time() + seconds)

    def scan(self):
        self.monitor.apply(TreeChanged(time.time(), self.scanner.scan((), full_scan=True).changes))
        self.monitor.apply(LogsDrained(time.time()))

    def begin_task(self, files="planned/", prompt="Do it", agent=AGENT):
        self.advance_file_clock(0.02)
        self.monitor.apply(Prompt(time.time(), agent, prompt))
        if files:
            self.monitor.apply(AgentMessage(time.time(), agent, f"ROUTING DECISION:\nFiles: {files}"))

    def start_call(self, command, agent=AGENT):
        call_id = str(next(self._call_ids))
        call = Call(call_id, "Bash", "run", {"command": command}, str(self.repo.root), command, batch_id=call_id)
        self.monitor.apply(CallStarted(time.time(), agent, call))
        self.advance_file_clock(0)
        return call_id

    def run_as_agent(self, command, agent=AGENT):
        call_id = self.start_call(command, agent)
        self.shell(command)
        self.monitor.apply(CallEnded(time.time(), agent, call_id, "ok", "", 0))
        self.scan()

    def run_as_user(self, command):
        self.advance_file_clock()
        self.shell(command)
        self.scan()
        self.advance_file_clock(0.02)

    def shell(self, command):
        wait_for_file_clock()
        subprocess.run(command, shell=True, cwd=self.repo.root, check=True, capture_output=True)

    @property
    def task(self):
        return next(reversed(self.monitor.state.tasks.values()))

    @property
    def touched(self):
        return self.task.unit.changes.paths

    def alerts(self, kind):
        return [alert for alert in self.monitor.context.outbox.alerts.values() if alert.kind == kind]
