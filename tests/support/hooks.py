"""Simulates Claude Code by sending its hook events to the installed hook command."""

import json
import os
import subprocess
import uuid

from tests.support.logs import get_claude_log_path
from tests.support.polling import wait_for_file_clock


class HookClient:
    """One session, or one subagent of it. Installs the hooks in `repo`, unless `settings_file` has them.

    Attributes:
        command: The installed shell command.
        agent_contexts: Each text that a hook has added to the agent's context.
        user_messages: Each message that a hook has shown to the user, other than `startup_messages`.
        startup_messages: The messages about a slow daemon start, which depends on the machine's load.
    """

    def __init__(self, repo, config=None, session=None, subagent=None, cwd=None, settings_file=None, **environment):
        self.repo = repo
        self.session = session or str(uuid.uuid4())
        self.subagent = subagent
        self.cwd = str(cwd or repo.root)
        self.environment = environment
        self.agent_contexts = []
        self.user_messages = []
        self.startup_messages = []
        if config is not None:
            repo.write_config(config)
        settings_file = settings_file or repo.root / ".claude/settings.local.json"
        if not settings_file.exists():
            repo.run_cli("init", "--agent", "claude-code")
        settings = json.loads(settings_file.read_text())
        self.command = settings["hooks"]["PreToolUse"][-1]["hooks"][0]["command"]

    def create_subagent(self, role="helper"):
        return type(self)(self.repo, session=self.session, subagent=role, **self.environment)

    def send_payload(self, payload):
        """Like `run_hook`, but also wait for a daemon that the hook starts, so that no test races against its start."""
        with self.repo.wait_for_new_daemon():
            return self.run_hook(payload)

    def run_hook(self, payload):
        """Run the hook command with the bytes `payload` on stdin and return its decoded output."""
        environment = {**os.environ, **self.environment}
        result = subprocess.run(
            self.command, shell=True, input=payload, cwd=self.cwd, env=environment, capture_output=True
        )
        assert (result.returncode, result.stderr) == (0, b"")
        wait_for_file_clock()
        return json.loads(result.stdout or "{}")

    def send_event(self, event, **fields):
        """Send a hook event and return the reason if the hook blocks it, else None."""
        payload = {"hook_event_name": event, "session_id": self.session, "cwd": self.cwd}
        log_path = get_claude_log_path(os.environ["HOME"], self.cwd, self.session)
        if log_path.exists():  # The daemon then reads the log before it responds, without waiting for a file event.
            payload["transcript_path"] = str(log_path)
        if self.subagent:
            payload.update(agent_id=self.subagent, agent_type=self.subagent)
        payload.update(fields)
        response = self.send_payload(json.dumps(payload).encode())
        event_output = response.get("hookSpecificOutput", {})
        assert event_output.get("permissionDecision", "deny") == "deny"
        if event_output.get("additionalContext"):
            self.agent_contexts.append(event_output["additionalContext"])
        message = response.get("systemMessage", "")
        if "daemon is still starting" in message:
            self.startup_messages.append(message)
        elif message:
            self.user_messages.append(message)
        return event_output.get("permissionDecisionReason") or response.get("reason")

    def submit_prompt(self, text="Fix the bug"):
        self.send_event("UserPromptSubmit", prompt=text)
        return self

    def end_turn(self, text="Done.", stop_hook_active=False):
        """Return the reason if the hook makes the agent continue, else None."""
        return self.send_event("Stop", last_assistant_message=text, stop_hook_active=stop_hook_active)

    def call_tool(self, tool, arguments, execute=dict, call_id=None):
        """Return the reason if the call is denied. Otherwise call `execute`, which returns the result's fields."""
        call_id = call_id or f"toolu_{uuid.uuid4().hex[:12]}"
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": call_id}
        denial_reason = self.send_event("PreToolUse", **call)
        if not denial_reason:
            result = execute()
            self.send_event("PostToolUseFailure" if "error" in result else "PostToolUse", **call, **result)
        self.send_event("PostToolBatch", tool_calls=[call])
        return denial_reason

    def run_command(self, command, output=None, exit_code=0, call_id=None):
        """Call the Bash tool. If `output` is given, report it and `exit_code` instead of executing `command`."""

        def execute():
            if output is None:
                result = subprocess.run(command, shell=True, cwd=self.cwd, capture_output=True, text=True)
            else:
                result = subprocess.CompletedProcess(command, exit_code, output, "")
            if result.returncode:
                return {"error": f"Exit code {result.returncode}\n{result.stdout}{result.stderr}"}
            return {"tool_response": {"stdout": result.stdout, "stderr": result.stderr}}

        return self.call_tool("Bash", {"command": command}, execute, call_id)

    def write_file(self, path, content="changed\n"):
        """Call the Write tool, which writes the file unless the call is denied."""
        absolute_path = self.repo.root / self.cwd / path

        def execute():
            self.repo.write(absolute_path, content)
            return {}

        return self.call_tool("Write", {"file_path": str(absolute_path), "content": content}, execute)

    def count_in_context(self, text):
        return sum(context.count(text) for context in self.agent_contexts)


class NonWaitingHookClient(HookClient):
    """Continues as soon as a hook returns, as a real client does, while the daemon may still be starting."""

    def send_payload(self, payload):
        return self.run_hook(payload)


class WarmHookClient(HookClient):
    """Starts the repository's first daemon just before the first event, instead of leaving that to the hook."""

    def send_payload(self, payload):
        if not (self.repo.state_directory / "lock").exists():
            self.repo.run_cli("start", env={**os.environ, **self.environment})
        return super().send_payload(payload)


def connect_to_daemon(repo, config=None):
    """Return a client whose daemon is running, so that no hook can time out on a slow start."""
    client = HookClient(repo, config)
    repo.run_cli("start")
    return client
