"""A session whose prompts and calls go through the real scanner, monitor and decision."""

import os
import time
from itertools import count

from antidrift.daemon.call_facts import decide_with_disk_facts, resolve_effects
from antidrift.daemon.git_action_facts import inspect_actions, list_guarded_actions
from antidrift.daemon.instructions import InstructionReader
from antidrift.events import Call, Prompt
from antidrift.monitor.decisions.calls import CallRequest
from antidrift.rules.policy import Policy
from tests.support.monitor_harness import AGENT, MonitorHarness

FILES = {
    "lib/a.py": "A = 1\n",
    "src/app.py": "APP = 1\n",
    "update.sh": "echo 'B = 2' >> lib/a.py\n",
    "requirements.txt": "click\n",
    ".gitignore": "build/\n",
}


class GuardedSession(MonitorHarness):
    def __init__(self, repo, config="", files=None):
        for path, content in {**FILES, **(files or {})}.items():
            (repo.root / path).parent.mkdir(parents=True, exist_ok=True)
            (repo.root / path).write_text(content)
        self.repo = repo
        self.shell("git add -A && git commit -qm Add")
        super().__init__(repo, config)
        self._decision_ids = count()

    def submit_prompt(self, text):
        self.advance_file_clock()
        self.monitor.apply(InstructionReader(self.workspace).build_event(time.time(), AGENT, os.environ, text))
        self.monitor.apply(Prompt(time.time(), AGENT, text))

    def decide(self, command, agent=AGENT):
        """Return the text of the denial, or ""."""
        context = self.monitor.context
        call = Call(f"hook{next(self._decision_ids)}", "Bash", "run", {}, str(self.repo.root), command)
        request = CallRequest(
            timestamp=time.time(),
            agent=agent,
            effects=resolve_effects(context, call),
            policy=Policy(context.config),
            has_timed_out=True,
            gate_results=[],
            git_actions=inspect_actions(self.workspace, call, list_guarded_actions(context, call)),
        )
        decision = decide_with_disk_facts(context, request, lambda: self.scanner)
        self.monitor.apply(decision.event)
        return decision.denial.text if decision.denial else ""
