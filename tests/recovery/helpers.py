"""A task on a real repository with a simulated clock, in which several authors run shell commands."""

import os
import subprocess
import time
from itertools import count

from antidrift.events import Agent, AgentMessage, Call, CallEnded, CallStarted, Prompt, TreeChanged
from antidrift.monitor import reverts
from antidrift.monitor.control_events import LogsDrained
from antidrift.monitor.core import Monitor
from antidrift.recovery.baselines import Baselines
from antidrift.recovery.replacements import execute_replacements
from antidrift.tree.scanner import Scanner
from antidrift.workspace import Workspace
from antidrift.workspace.paths import PathResolver
from tests.support.replay import parse_config_text
from tests.support.tree import snapshot_tree

AGENT = Agent("claude-code", "first")
OTHER_AGENT = Agent("codex", "second")


class SimulatedTask:
    """The plan is `planned/`. Each change gets the simulated time at which its command ran."""

    def __init__(self, repo):
        self.repo = repo
        self.workspace = Workspace.find(repo.root)
        self.workspace.create_state_directory()
        self.scanner = Scanner(self.workspace, None, {})
        self.monitor = Monitor(parse_config_text(""), PathResolver(str(repo.root), "/home/dev", sees_tree=True))
        self._call_ids = count()
        self._modified_at = {}
        self.now = time.time()
        self._scan_paths([], full_scan=True)
        self.now = time.time() + 10
        self.monitor.apply(Prompt(self.now, AGENT, "Do it"))
        self.monitor.apply(AgentMessage(self.now, AGENT, "ROUTING DECISION:\nFiles: planned/"))
        (self.task,) = self.monitor.state.tasks.values()

    @property
    def unplanned_paths(self):
        return self.task.unit.changes.unplanned_paths

    def start_call(self, command, agent=AGENT, after_seconds=5):
        self.now += after_seconds
        call_id = str(next(self._call_ids))
        call = Call(call_id, "Bash", "run", {"command": command}, str(self.repo.root), command, batch_id=call_id)
        self.monitor.apply(CallStarted(self.now, agent, call))
        return call_id

    def end_call(self, call_id, outcome="ok", agent=AGENT, after_seconds=0.1):
        self.now += after_seconds
        self.monitor.apply(CallEnded(self.now, agent, call_id, outcome, "", 0))
        self.monitor.apply(LogsDrained(self.now))

    def run_shell(self, command, after_seconds=0.1, full_scan=False):
        """Run `command`, whichever calls are running, and scan the paths for which a watcher would get events."""
        self.now += after_seconds
        tree_before = snapshot_tree(self.repo.root)
        subprocess.run(command, shell=True, cwd=self.repo.root, capture_output=True)
        tree_after = snapshot_tree(self.repo.root)
        paths = [path for path, _ in tree_before.items() ^ tree_after.items()]
        self._scan_paths(sorted(set(paths)), full_scan=full_scan or not paths)

    def run_as_agent(self, command, agent=AGENT, **options):
        call_id = self.start_call(command, agent)
        self.run_shell(command, **options)
        self.end_call(call_id, agent=agent)

    def run_as_script(self, command, **options):
        """Run `command` in a call of the agent that names no file."""
        call_id = self.start_call("./script")
        self.run_shell(command, **options)
        self.end_call(call_id)

    def run_as_user(self, command, **options):
        self.run_shell(command, after_seconds=5, **options)

    def plan_revert(self, *paths):
        self._scan_paths([], full_scan=True)
        changed_files = reverts.list_revert_candidates(self.monitor.context, self.task.id, list(paths))
        return Baselines(self.workspace).plan_replacements(changed_files)

    def revert(self, *paths):
        """Act like `task revert --yes`, or `task revert PATH...`. Return the reason for each file that is left."""
        replacements, reasons = self.plan_revert(*paths)
        selected = []
        for replacement in replacements:
            if replacement.requires_force or (replacement.confirmation_reason and not paths):
                reasons[replacement.path] = replacement.confirmation_reason
            else:
                selected.append(replacement)
        return reasons | execute_replacements(self.workspace, selected)

    def _scan_paths(self, paths, *, full_scan):
        changes = self.scanner.scan(paths, full_scan=full_scan).changes
        self._modified_at |= dict.fromkeys(paths, self.now)
        for change in changes:
            if change.is_before_unknown:  # the file may only have ceased to be ignored
                change.timestamp = self._modified_at.get(change.path, change.timestamp)
            else:
                change.timestamp = self.now
        self.monitor.apply(TreeChanged(self.now, changes))
        self.monitor.apply(LogsDrained(self.now))


def backdate_files(root):
    """Make every file look older than the task, as it does in a real repository."""
    for path in snapshot_tree(root):
        os.utime(root / path, (1e9, 1e9), follow_symlinks=False)


def read_index(repo):
    """Return the mode and blob id of each index entry, by path."""
    entries = {}
    for record in repo.run_git("ls-files", "--stage", "-z").split("\0")[:-1]:
        header, _, path = record.partition("\t")
        entries[path] = header
    return entries
