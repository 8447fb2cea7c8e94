"""Drives the guard for destructive commands on a real repository, as the daemon does, but on the test's thread."""

import subprocess
import time
from functools import partial

from antidrift.daemon.call_facts import resolve_effects
from antidrift.daemon.destruction_check import DestructionCheck, build_scope
from antidrift.daemon.loss_watcher import LossWatcher
from antidrift.events import AgentMessage, Call, CallEnded, CallStarted, Prompt
from antidrift.monitor import tasks, turns
from antidrift.monitor.decisions.calls import CallRequest, DestructionFacts, decide_call
from antidrift.recovery.backup_restore import BackupRestore
from antidrift.recovery.backups import BackupStore
from antidrift.recovery.replacements import execute_replacements
from antidrift.rules.policy import Policy
from tests.support.monitor_harness import AGENT, MonitorHarness
from tests.support.polling import wait_for_file_clock

GATES_OFF = "[anti_drift.gates]\npre_execute = false\npre_commit = false\n"


class GuardHarness(MonitorHarness):
    def __init__(self, repo, config="", prompt="Fix the bug"):
        super().__init__(repo, config + GATES_OFF)
        self.context = self.monitor.context
        self.policy = Policy(self.context.config)
        self.backups = BackupStore(self.workspace)
        self.clock_offset = 0
        self._loss_events = []
        scope = build_scope(self.workspace, self.context.paths, self.policy)
        self.watcher = LossWatcher(self.context, self.scanner, lambda: scope, self._loss_events.append, self._get_time)
        if prompt:
            self.submit_prompt(prompt)

    def submit_prompt(self, text, agent=AGENT):
        self.advance_file_clock(0.02)
        event = Prompt(time.time(), agent, text)
        self.monitor.apply(event)
        self.watcher.handle_prompt(event)
        self._apply_loss_events()
        self.advance_file_clock(0.02)

    def send_message(self, text):
        self.monitor.apply(AgentMessage(time.time(), AGENT, text))

    def create_call_id(self):
        return str(next(self._call_ids))

    def run_command(self, command, agent=AGENT):
        """Return the denial of `command`, or run it and return None."""
        call_id = self.create_call_id()
        call = Call(call_id, "Bash", "run", {"command": command}, str(self.repo.root), command, batch_id=call_id)
        return self.run_call(
            call, partial(subprocess.run, ["bash", "-c", command], cwd=self.repo.root, capture_output=True), agent
        )

    def run_call(self, call, execute, agent=AGENT, outcome="ok"):
        """Return the denial of `call`, or call `execute` and return None."""
        call_id = call.id or call.fingerprint
        started = CallStarted(time.time(), agent, call, from_hook=not call.id)
        decision = self.decide_call(call, agent)
        self.monitor.apply(started)
        self.watcher.handle_call_start(started)
        self.monitor.apply(decision.event)
        self.watcher.wait_until_idle()
        if not decision.denial:
            wait_for_file_clock()
            execute()
        event = CallEnded(
            time.time(), agent, call_id, "denied" if decision.denial else outcome, "", 0, from_hook=not call.id
        )
        self.end_call(event)
        return decision.denial

    def end_call(self, event):
        self.watcher.handle_call_end(event)
        self.monitor.apply(event)
        self.scan()
        self._apply_loss_events()

    def _apply_loss_events(self):
        self.watcher.wait_until_idle()
        while self._loss_events:
            self.monitor.apply(self._loss_events.pop(0))

    def restore_backup(self, alert):
        """Restore all that the backup of `alert` has, and return the reason for each item that cannot be."""
        restore = BackupRestore(self.workspace, alert.detection.backup_id, lambda name: True)
        replacements, errors = restore.plan_files()
        confirmed = [replacement for replacement in replacements if not replacement.confirmation_reason]
        errors |= execute_replacements(self.workspace, confirmed)
        return errors | restore.restore_git_items()[1]

    def _get_time(self):
        return time.time() + self.clock_offset

    def create_check(self, call, agent=AGENT):
        may_be_ignored = partial(self.watcher.may_be_ignored, agent)
        return DestructionCheck(self.workspace, self.context.paths, self.policy, call, may_be_ignored)

    def decide_call(self, call, agent=AGENT):
        def describe_turn():
            turn = turns.describe_turn(
                self.context, tasks.find_task(self.context, agent), self.context.get_agent(agent)
            )
            turn.initial_items = self.watcher.get_initial_items(agent)
            return turn

        check = self.create_check(call, agent)
        request = CallRequest(
            timestamp=time.time(),
            agent=agent,
            effects=resolve_effects(self.context, call),
            policy=self.policy,
            has_timed_out=True,
            destruction=check.back_up_losses(agent, describe_turn) if check.is_needed else DestructionFacts(),
        )
        return decide_call(self.context, request)
