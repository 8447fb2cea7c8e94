"""A session whose prompts are stored as the daemon stores them, for the commands that read them."""

import json
import time
from contextlib import chdir, closing

from click.testing import CliRunner

from antidrift import cli
from antidrift.daemon import persistence
from antidrift.daemon.loop import Loop
from antidrift.daemon.prompt_recorder import PromptRecorder
from antidrift.events import AgentMessage, CallEnded, TurnEnded
from antidrift.store.writing import Store
from antidrift.workspace import registry
from tests.support.guarded_session import GuardedSession
from tests.support.monitor_harness import AGENT


class RecordedSession(GuardedSession):
    def send_message(self, text):
        self.monitor.apply(AgentMessage(time.time(), AGENT, text))

    def report_command(self, command, output, exit_code=0):
        """Record a call with this result, without executing `command`."""
        self.advance_file_clock(0.005)
        call_id = self.start_call(command)
        self.monitor.apply(CallEnded(time.time(), AGENT, call_id, "error" if exit_code else "ok", output, exit_code))

    def end_turn(self):
        self.monitor.apply(TurnEnded(time.time(), AGENT))

    def play_turn(self, prompt, *commands):
        self.submit_prompt(prompt)
        for command in commands:
            self.run_as_agent(command)
        self.end_turn()

    def save(self):
        registry.register_worktrees(self.workspace)
        outbox = self.monitor.take_outbox()
        with closing(Store(self.workspace.database)) as store:
            recorder = PromptRecorder(Loop(), store, self.scanner, lambda: None)
            persistence.store_state(store, self.monitor.context, outbox)
            recorder.store_prompts(self.monitor.context, outbox)
            recorder.close()
            store.save()

    def run_cli(self, *args, column_count=80):
        """Save, and return the output of the command, which runs in this process."""
        self.save()
        with chdir(self.repo.root):
            result = CliRunner().invoke(cli.antidrift, args, catch_exceptions=False, env={"COLUMNS": str(column_count)})
        assert result.exit_code == 0, result.output
        return result.stdout

    def list_prompts(self, *args):
        return json.loads(self.run_cli("review", "--json", *args))["prompts"]
