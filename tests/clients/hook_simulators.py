"""Simulates each client by sending its events to the installed hook command and writing its log.

The simulators have the methods of HookClient: `run_command` and `end_turn` return the reason if the hook blocks them.
"""

import json
import os
import re
import subprocess

from tests.clients.log_writers import CodexWriter, CopilotWriter, GeminiWriter, OpenCodeWriter
from tests.support.hooks import HookClient
from tests.support.logs import generate_id
from tests.support.polling import wait_for_file_clock


class ClientSimulator:
    """`agent_contexts` collects each text that a hook has added to the agent's context."""

    writer_type = None
    environment = {}

    def __init__(self, repo, home):
        self.repo = repo
        self.root = repo.root
        self.agent_contexts = []
        if self.writer_type:
            self.log = self.writer_type(home, repo.root)

    def send_payload(self, command, payload):
        """Run the hook `command` with `payload` on stdin, and return its decoded output."""
        stdin = json.dumps(payload).encode()
        environment = os.environ | self.environment
        with self.repo.wait_for_new_daemon():
            result = subprocess.run(
                command, shell=True, input=stdin, cwd=self.root, env=environment, capture_output=True
            )
        assert (result.returncode, result.stderr) == (0, b"")
        assert b'"allow"' not in result.stdout
        wait_for_file_clock()
        return json.loads(result.stdout or "{}")

    def read_hook_entry(self, path, event):
        """Return the last entry for `event` in the settings file at `path`, or None if the file does not exist."""
        file = self.root / path
        if not file.exists():
            return None
        return json.loads(file.read_text())["hooks"][event][-1]

    def read_claude_command(self):
        entry = self.read_hook_entry(".claude/settings.local.json", "PreToolUse")
        if entry is None:
            return None
        return entry["hooks"][0]["command"]

    def add_context(self, text):
        if text:
            self.agent_contexts.append(text)

    def send_grouped_event(self, path, event, session_id, fields):
        """Send `event` in the format of Claude Code's hooks, which Codex and Gemini CLI also use."""
        command = self.read_hook_entry(path, event)["hooks"][0]["command"]
        payload = {
            "hook_event_name": event,
            "session_id": session_id,
            "transcript_path": str(self.log.path),
            "cwd": str(self.root),
        }
        return self.send_payload(command, payload | fields)


class ClaudeSimulator(HookClient):
    def __init__(self, repo, home):
        super().__init__(repo)

    def start_session(self):
        self.send_event("SessionStart")


class CodexSimulator(ClientSimulator):
    writer_type = CodexWriter

    def send_event(self, event, **fields):
        response = self.send_grouped_event(".codex/hooks.json", event, self.log.thread_id, fields)
        event_output = response.get("hookSpecificOutput", {})
        self.add_context(event_output.get("additionalContext"))
        return event_output.get("permissionDecisionReason") or response.get("reason")

    def start_session(self):
        self.send_event("SessionStart")

    def submit_prompt(self, text):
        self.send_event("UserPromptSubmit", prompt=text)
        self.log.submit_prompt(text)

    def run_command(self, command, output="", exit_code=0):
        reason = self.send_event("PreToolUse", tool_name="Bash", tool_input={"command": command}, tool_use_id="new")
        if reason:
            return reason
        call_id = self.log.run_command(command, output, exit_code)
        return self.send_event("PostToolUse", tool_name="Bash", tool_use_id=call_id)

    def end_turn(self, text, stop_hook_active=False):
        return self.send_event("Stop", last_assistant_message=text, stop_hook_active=stop_hook_active)


class GeminiSimulator(ClientSimulator):
    writer_type = GeminiWriter

    def send_event(self, event, **fields):
        response = self.send_grouped_event(".gemini/settings.json", event, self.log.session, fields)
        if event in ("SessionStart", "BeforeAgent", "AfterTool"):
            self.add_context(response.get("hookSpecificOutput", {}).get("additionalContext"))
        return response.get("reason")

    def start_session(self):
        self.send_event("SessionStart")

    def submit_prompt(self, text):
        self.send_event("BeforeAgent", prompt=text)
        self.log.submit_prompt(text)

    def run_command(self, command, output="", exit_code=0, subagent_log=None):
        log = subagent_log or self.log
        call = {"tool_name": "run_shell_command", "tool_input": {"command": command}}
        call_id = log.start_call("run_shell_command", command=command)
        if reason := self.send_event("BeforeTool", **call):
            log.end_call(call_id, error=f"Tool execution blocked: {reason}")
            return reason
        self.send_event("AfterTool", **call, tool_response={"llmContent": log.format_command_output(output, exit_code)})
        log.end_call(call_id, output=log.format_command_output(output, exit_code))
        return None

    def end_turn(self, text, stop_hook_active=False):
        self.log.write_message(text)
        return self.send_event("AfterAgent", prompt_response=text, stop_hook_active=stop_hook_active)


class CopilotSimulator(ClientSimulator):
    writer_type = CopilotWriter
    environment = {"COPILOT_CLI": "1"}

    def send_event(self, event, **fields):
        payload = {"sessionId": self.log.session, "timestamp": 1, "cwd": str(self.root), **fields}
        responses = []
        if entry := self.read_hook_entry(".github/hooks/antidrift.json", event):
            responses.append(self.send_payload(entry["bash"], payload))
        if claude_command := self.read_claude_command():
            responses.append(self.send_payload(claude_command, self.convert_to_claude_payload(event, payload)))
        reason = None
        for response in responses:
            self.add_context(response.get("additionalContext"))
            reason = reason or response.get("permissionDecisionReason") or response.get("reason")
        return reason

    @staticmethod
    def convert_to_claude_payload(event, payload):
        renamed_events = {"userPromptSubmitted": "UserPromptSubmit", "agentStop": "Stop"}
        claude_event = renamed_events.get(event, event[0].upper() + event[1:])
        text = json.dumps(payload).replace("toolArgs", "toolInput").replace('"bash"', '"Bash"')
        snake_case_text = re.sub(r'"\w+":', lambda key: re.sub("[A-Z]", r"_\g<0>", key[0]).lower(), text)
        return {"hook_event_name": claude_event, **json.loads(snake_case_text)}

    def start_session(self):
        self.send_event("sessionStart")

    def submit_prompt(self, text):
        self.send_event("userPromptSubmitted", prompt=text)
        self.log.submit_prompt(text)

    def run_command(self, command, output="", exit_code=0):
        call = {"toolName": "bash", "toolArgs": {"command": command}}
        if reason := self.send_event("preToolUse", **call):
            self.log.deny_command(command)
            return reason
        result = {"textResultForLlm": self.log.format_command_output(output, exit_code)}
        self.send_event("postToolUse", **call, toolResult=result)
        self.log.run_command(command, output, exit_code)
        return None

    def end_turn(self, text, stop_hook_active=False):
        self.log.write_message(text)
        return self.send_event("agentStop", stop_hook_active=stop_hook_active)


class OpenCodeSimulator(ClientSimulator):
    """Simulates plugin.js too. The tests in tests/rig run the real plugin."""

    writer_type = OpenCodeWriter

    def send_event(self, event, output=None, **input_fields):
        plugin = (self.root / ".opencode/plugins/antidrift.js").read_text()
        command = json.loads(re.search("const HOOK = (.*)", plugin)[1])
        hook_input = {"sessionID": self.log.session, **input_fields}
        payload = {"event": event, "directory": str(self.root), "input": hook_input, "output": output}
        return self.send_payload(command, payload)

    @staticmethod
    def join_parts(response):
        return "".join(part["text"] for part in response.get("parts", ()))

    def start_session(self):
        """OpenCode has no event for the start of a session."""

    def submit_prompt(self, text):
        response = self.send_event("prompt", {"parts": [{"id": "prt_1", "type": "text", "text": text}]})
        self.add_context(response.get("part", {}).get("text"))
        self.log.submit_prompt(text)

    def run_command(self, command, output="", exit_code=0):
        call_id = generate_id()
        self.add_context(self.join_parts(self.send_event("request")))
        response = self.send_event("before", {"args": {"command": command}}, tool="bash", callID=call_id)
        if reason := response.get("refusal"):
            self.log.call_tool("bash", {"command": command}, call_id, error=reason)
            return reason
        result = {"output": output, "metadata": {"exit": exit_code}}
        response = self.send_event("after", result, tool="bash", callID=call_id)
        self.add_context(response.get("appendix"))
        self.log.run_command(command, output, exit_code, call_id)
        return None

    def end_turn(self, text, stop_hook_active=False):
        self.log.end_turn(text)
        return self.join_parts(self.send_event("session.idle")) or None


class CursorSimulator(ClientSimulator):
    """Follows Cursor's documentation. It writes no log, since antidrift does not read Cursor's."""

    def send_event(self, event, **fields):
        payload = {
            "hook_event_name": event,
            "conversation_id": "c1",
            "cursor_version": "2.4",
            "workspace_roots": [str(self.root)],
            "cwd": "",
            **fields,
        }
        responses = []
        if entry := self.read_hook_entry(".cursor/hooks.json", event):
            responses.append(self.send_payload(entry["command"], payload))
        if claude_command := self.read_claude_command():
            responses.append(self.send_payload(claude_command, payload))
        reason = None
        for response in responses:
            self.add_context(response.get("additional_context"))
            reason = reason or response.get("agent_message") or response.get("followup_message")
        return reason

    def start_session(self):
        self.send_event("sessionStart")

    def submit_prompt(self, text):
        self.send_event("beforeSubmitPrompt", prompt=text)

    def run_command(self, command, output="", exit_code=0):
        call = {"tool_name": "Shell", "tool_input": {"command": command}, "tool_use_id": generate_id()}
        if reason := self.send_event("preToolUse", **call):
            self.send_event("postToolUseFailure", **call, failure_type="permission_denied", error_message=reason)
            return reason
        return self.send_event("postToolUse", **call, tool_output=json.dumps({"exitCode": exit_code, "stdout": output}))

    def end_turn(self, text, stop_hook_active=False):
        self.send_event("afterAgentResponse", text=text)
        return self.send_event("stop", status="completed", loop_count=int(stop_hook_active))


SIMULATORS = {
    "claude-code": ClaudeSimulator,
    "codex": CodexSimulator,
    "gemini-cli": GeminiSimulator,
    "opencode": OpenCodeSimulator,
    "copilot": CopilotSimulator,
    "cursor": CursorSimulator,
}
