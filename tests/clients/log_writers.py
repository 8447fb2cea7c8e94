"""A log writer for each client, with a common set of methods. Each method that makes a call returns its id."""

import json
import sqlite3
import uuid
from contextlib import closing
from datetime import datetime
from pathlib import Path

from tests.support.logs import ClaudeLog, CodexLog, LogWriter, generate_id

DENIAL_REASON = "antidrift: denied (no-marks): Marks need a review."

_OPENCODE_SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS session (id PRIMARY KEY, parent_id, directory, agent, time_created, time_updated);
CREATE TABLE IF NOT EXISTS message (id PRIMARY KEY, session_id, time_created, data);
CREATE TABLE IF NOT EXISTS part (id PRIMARY KEY, message_id, session_id, data);
CREATE TABLE IF NOT EXISTS event (aggregate_id, seq, type, data);
CREATE TABLE IF NOT EXISTS credential (value);"""


def format_patch(path, old, new):
    return f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch\n"


class ClaudeWriter(ClaudeLog):
    def fail_edit(self, path):
        call_id = self.start_call("Edit", file_path=path, old_string="absent", new_string="x")
        text = "<tool_use_error>String to replace not found in file.</tool_use_error>"
        return self.end_call(call_id, text, is_error=True)

    def deny_command(self, command):
        return self.end_call(self.start_call("Bash", command=command), DENIAL_REASON, is_error=True)

    def add_todo(self, text):
        return self.end_call(self.start_call("TodoWrite", todos=[{"content": text}]))


class CodexWriter(CodexLog):
    def write_message(self, text):
        self.write_record("event_msg", type="agent_message", message=text)

    def edit_file(self, path, old, new):
        return self.call_tool("apply_patch", "Exit code: 0\nOutput:\nSuccess.", input=format_patch(path, old, new))

    def fail_edit(self, path):
        output = "apply_patch verification failed: Failed to find expected lines"
        return self.call_tool("apply_patch", output, input=format_patch(path, "absent", "x"))

    def deny_command(self, command):
        return self.call_tool("exec_command", f"Command blocked by PreToolUse hook: {DENIAL_REASON}", cmd=command)

    def add_todo(self, text):
        return self.call_tool("update_plan", "Plan updated", plan=[{"step": text}])


class GeminiWriter(LogWriter):
    def __init__(self, home, cwd, start_time=None, parent=None):
        self.session = str(uuid.uuid4())
        self._open_calls = {}  # by call id: the message and the call
        project_directory = Path(home, ".gemini/tmp", Path(cwd).name)
        if parent:
            kind = "subagent"
            path = project_directory / f"chats/{parent.session}/{self.session}.jsonl"
        else:
            kind = "main"
            path = project_directory / f"chats/session-{self.session[:8]}.jsonl"
        super().__init__(path, cwd, start_time)
        (project_directory / ".project_root").write_text(self.cwd)
        self.write_json({"sessionId": self.session, "kind": kind})
        self.submit_prompt("<session_context>\nThis is the Gemini CLI.\n</session_context>")

    @staticmethod
    def format_command_output(output, exit_code):
        lines = ["<untrusted_context>", f"Output: {output or '(empty)'}"]
        if exit_code:
            lines.append(f"Exit Code: {exit_code}")
        lines.append(f"Process Group PGID: {uuid.uuid4().int % 30000}")
        lines.append("</untrusted_context>")
        return "\n".join(lines)

    def submit_prompt(self, text):
        self._write_new_message("user", content=[{"text": text}])
        self.write_json({"$set": {"lastUpdated": self.generate_timestamp()}})

    def write_message(self, text):
        return self._write_new_message("gemini", content=text, tokens={"input": 100, "cached": 30, "output": 7})

    def end_turn(self):
        self.write_message("Done.")

    def start_call(self, tool, **args):
        message = self.write_message("")
        call = {"id": generate_id(), "name": tool, "args": args}
        self.write_json(message | {"toolCalls": [call | {"status": "scheduled"}]})
        self._open_calls[call["id"]] = message, call
        return call["id"]

    def end_call(self, call_id, **response):
        """`response` has either `output` or `error`."""
        message, call = self._open_calls.pop(call_id)
        result = [{"functionResponse": {"id": call_id, "name": call["name"], "response": response}}]
        status = "error" if "error" in response else "success"
        call.update(status=status, timestamp=self.generate_timestamp(), result=result)
        self.write_json(message | {"toolCalls": [call]})
        self._write_new_message("user", content=result)
        return call_id

    def run_command(self, command, output="", exit_code=0):
        call_id = self.start_call("run_shell_command", command=command)
        return self.end_call(call_id, output=self.format_command_output(output, exit_code))

    def edit_file(self, path, old, new):
        call_id = self.start_call("replace", file_path=path, old_string=old, new_string=new)
        return self.end_call(call_id, output="Successfully modified")

    def fail_edit(self, path):
        call_id = self.start_call("replace", file_path=path, old_string="absent", new_string="x")
        return self.end_call(call_id, error="Could not find a match")

    def deny_command(self, command):
        call_id = self.start_call("run_shell_command", command=command)
        return self.end_call(call_id, error=f"Tool execution blocked: {DENIAL_REASON}")

    def add_todo(self, text):
        return self.end_call(self.start_call("write_todos", todos=[{"description": text}]), output="Updated")

    def _write_new_message(self, message_type, **fields):
        message = {"id": generate_id(), "timestamp": self.generate_timestamp(), "type": message_type, **fields}
        self.write_json(message)
        return message


class CopilotWriter(LogWriter):
    def __init__(self, home, cwd, start_time=None):
        self.session = str(uuid.uuid4())
        super().__init__(Path(home, ".copilot/session-state", self.session, "events.jsonl"), cwd, start_time)
        self.write_record("session.start", sessionId=self.session, context={"cwd": self.cwd})

    @staticmethod
    def format_command_output(output, exit_code, shell_id=0):
        return f"{output}\n<shellId: {shell_id} completed with exit code {exit_code}>"

    def write_record(self, record_type, **data):
        self.write_json(
            {"type": record_type, "data": data, "id": generate_id(), "timestamp": self.generate_timestamp()}
        )

    def submit_prompt(self, text):
        self.write_record("user.message", content=text)

    def write_message(self, text):
        self.write_record("assistant.message", content=text)

    def end_turn(self):
        self.write_message("Done.")
        self.write_record("assistant.turn_end")

    def call_tool(self, tool, args, text="", error_code=None):
        call_id = generate_id()
        if error_code:
            outcome = {"success": False, "error": {"code": error_code, "message": text}}
        else:
            outcome = {"success": True, "result": {"content": text}}
        self.write_record("assistant.turn_start")
        self.write_record("session.usage_record", usage={"inputTokens": 100, "cacheReadTokens": 30, "outputTokens": 7})
        self.write_record("assistant.message", content="", toolRequests=[{"toolCallId": call_id}])
        self.write_record("tool.execution_start", toolCallId=call_id, toolName=tool, arguments=args)
        self.write_record("hook.start", hookType="preToolUse")
        self.write_record("tool.execution_complete", toolCallId=call_id, **outcome)
        self.write_record("assistant.turn_end")
        return call_id

    def run_command(self, command, output="", exit_code=0):
        return self.call_tool("bash", {"command": command}, self.format_command_output(output, exit_code))

    def edit_file(self, path, old, new):
        return self.call_tool("apply_patch", format_patch(path, old, new))

    def fail_edit(self, path):
        args = {"path": path, "old_str": "absent", "new_str": "x"}
        return self.call_tool("edit", args, "No match found", error_code="failure")

    def deny_command(self, command):
        text = f"Denied by preToolUse hook: {DENIAL_REASON}"
        return self.call_tool("bash", {"command": command}, text, error_code="denied")

    def add_todo(self, text):
        return self.call_tool("sql", {"query": f"INSERT INTO todos (id, title) VALUES ('t1', '{text}')"})


class OpenCodeWriter(LogWriter):
    def __init__(self, home, cwd, start_time=None, parent=None):
        super().__init__(Path(home, ".local/share/opencode/opencode.db"), cwd, start_time)
        self.session = generate_id("ses_")
        self._sequence_number = 0
        with closing(sqlite3.connect(self.path)) as connection:
            connection.executescript(_OPENCODE_SCHEMA)
        now_ms = self._generate_timestamp_ms()
        if parent:
            row = (self.session, parent.session, self.cwd, "general", now_ms, now_ms)
        else:
            row = (self.session, None, self.cwd, "build", now_ms, now_ms)
        self._write_update("session.created.1", {"info": {"id": self.session}}, "session", row)

    def submit_prompt(self, text):
        message = self._create_message("user")
        self._write_part(message, type="text", text=text)
        self._update_message(message | {"summary": {"diffs": []}})

    def write_message(self, text, finish_reason="tool-calls"):
        message = self._create_message("assistant")
        times = {"start": self._generate_timestamp_ms(), "end": self._generate_timestamp_ms()}
        self._write_part(message, type="text", text=text, time=times)
        self._complete_message(message, finish_reason)

    def end_turn(self, text="Done."):
        self.write_message(text, finish_reason="stop")

    def call_tool(self, tool, args, call_id=None, **result):
        """`result` has either `output` and optionally `metadata`, or `error`."""
        call_id = call_id or generate_id()
        message = self._create_message("assistant")
        running_state = {"status": "running", "input": args, "time": {"start": self._generate_timestamp_ms()}}
        final_state = running_state | result
        final_state["status"] = "error" if "error" in result else "completed"
        final_state["time"] = running_state["time"] | {"end": self._generate_timestamp_ms()}
        for state in ({"status": "pending"}, running_state, running_state, final_state):
            self._write_part(message, type="tool", tool=tool, callID=call_id, state=state)
        self._complete_message(message, "tool-calls")
        return call_id

    def run_command(self, command, output="", exit_code=0, call_id=None):
        output = output or "(no output)"
        return self.call_tool("bash", {"command": command}, call_id, output=output, metadata={"exit": exit_code})

    def edit_file(self, path, old, new):
        return self.call_tool("edit", {"filePath": path, "oldString": old, "newString": new}, output="Edit applied.")

    def fail_edit(self, path):
        args = {"filePath": path, "oldString": "absent", "newString": "x"}
        return self.call_tool("edit", args, error="Could not find it")

    def deny_command(self, command):
        return self.call_tool("bash", {"command": command}, error=DENIAL_REASON)

    def add_todo(self, text):
        return self.call_tool("todowrite", {"todos": [{"content": text}]}, output="[]")

    def _generate_timestamp_ms(self):
        return round(datetime.fromisoformat(self.generate_timestamp()).timestamp() * 1000)

    def _write_update(self, event_type, data, table, row):
        """Write `row` to `table`, and append the event that describes the change."""
        placeholders = ", ".join("?" * len(row))
        event_row = (self.session, self._sequence_number, event_type, json.dumps(data))
        now_ms = self._generate_timestamp_ms()
        with closing(sqlite3.connect(self.path)) as connection, connection:
            connection.execute("PRAGMA synchronous = OFF")
            connection.execute(f"REPLACE INTO {table} VALUES ({placeholders})", row)
            connection.execute("INSERT INTO event VALUES (?, ?, ?, ?)", event_row)
            connection.execute("UPDATE session SET time_updated = ? WHERE id = ?", (now_ms, self.session))
        self._sequence_number += 1

    def _create_message(self, role):
        message_id = generate_id(f"msg_{self._sequence_number:04}")
        message = {"id": message_id, "role": role, "time": {"created": self._generate_timestamp_ms()}}
        self._update_message(message)
        return message

    def _update_message(self, message):
        row = (message["id"], self.session, message["time"]["created"], json.dumps(message))
        self._write_update("message.updated.1", {"info": message}, "message", row)

    def _complete_message(self, message, finish_reason):
        completed_message = message | {
            "finish": finish_reason,
            "time": message["time"] | {"completed": self._generate_timestamp_ms()},
            "tokens": {"input": 70, "output": 7, "cache": {"read": 30}},
        }
        for _ in range(2):  # The client repeats the final update.
            self._update_message(completed_message)

    def _write_part(self, message, **fields):
        part = {"id": f"prt_{message['id']}", "messageID": message["id"], **fields}
        row = (part["id"], message["id"], self.session, json.dumps(fields))
        self._write_update("message.part.updated.1", {"part": part}, "part", row)


LOG_WRITERS = {
    "claude-code": ClaudeWriter,
    "codex": CodexWriter,
    "gemini-cli": GeminiWriter,
    "opencode": OpenCodeWriter,
    "copilot": CopilotWriter,
}
