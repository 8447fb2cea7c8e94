"""Writes session logs in the formats of Claude Code and Codex. Each method that makes a call returns its id."""

import json
import re
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

from tests.support.polling import wait_for_file_clock


def generate_id(prefix=""):
    return prefix + uuid.uuid4().hex[:12]


def get_claude_log_path(home, cwd, session):
    return Path(home, ".claude/projects", re.sub("[^A-Za-z0-9]", "-", str(cwd)), f"{session}.jsonl")


class LogWriter:
    """Appends records to the log at `path`.

    With `start_time`, the clock is simulated, and advances by one second for each timestamp. Without it, records have
    the real time.
    """

    def __init__(self, path, cwd, start_time=None):
        self.path = Path(path)
        self.cwd = str(cwd)
        self.current_time = start_time
        self.path.parent.mkdir(parents=True, exist_ok=True)

    def advance_clock(self, seconds):
        self.current_time += seconds

    def generate_timestamp(self):
        if self.current_time is not None:
            self.advance_clock(1)
        return datetime.fromtimestamp(self.current_time or time.time(), UTC).isoformat()

    def write_raw(self, content):
        """Append `content`, which is text or bytes."""
        if isinstance(content, str):
            content = content.encode()
        with self.path.open("ab") as file:
            file.write(content)

    def write_json(self, record):
        self.write_raw(json.dumps(record) + "\n")
        if self.current_time is None:
            wait_for_file_clock()


class ClaudeLog(LogWriter):
    def __init__(self, home, cwd, start_time=None, session=None, subagent=None):
        self.home = Path(home)
        self.session = session or str(uuid.uuid4())
        self.subagent = subagent
        path = get_claude_log_path(home, cwd, self.session)
        if subagent:
            path = path.parent / f"{self.session}/subagents/agent-{subagent}.jsonl"
        super().__init__(path, cwd, start_time)

    def create_subagent(self, subagent="a1"):
        return ClaudeLog(self.home, self.cwd, self.current_time, self.session, subagent)

    def write_record(self, record_type, **fields):
        record = {
            "type": record_type,
            "uuid": str(uuid.uuid4()),
            "timestamp": self.generate_timestamp(),
            "cwd": self.cwd,
            "sessionId": self.session,
        }
        if self.subagent:
            record.update(agentId=self.subagent, isSidechain=True)
        self.write_json(record | fields)

    def write_assistant_block(self, block, stop_reason="tool_use", message_id=None, usage=None):
        message = {
            "id": message_id or generate_id("msg_"),
            "model": "m",
            "content": [block],
            "stop_reason": stop_reason,
            "usage": usage,
        }
        self.write_record("assistant", message=message)

    def submit_prompt(self, text, **fields):
        self.write_record("user", message={"role": "user", "content": text}, **fields)

    def write_message(self, text, **options):
        self.write_assistant_block({"type": "text", "text": text}, **options)

    def declare_plan(self, files, tier="SIMPLE"):
        self.write_message(f"ROUTING DECISION:\n  Task: the task\n  Complexity: {tier}\n  Files: {files}")

    def end_turn(self, text="Done."):
        self.write_message(text, stop_reason="end_turn")

    def start_call(self, tool, message_id=None, call_id=None, **args):
        call_id = call_id or generate_id("toolu_")
        block = {"type": "tool_use", "id": call_id, "name": tool, "input": args}
        self.write_assistant_block(block, message_id=message_id)
        return call_id

    def end_call(self, call_id, text="", is_error=False, **fields):
        block = {"type": "tool_result", "tool_use_id": call_id, "content": text, "is_error": is_error}
        self.write_record("user", message={"role": "user", "content": [block]}, **fields)
        return call_id

    def run_command(self, command, output="", exit_code=0, message_id=None):
        call_id = self.start_call("Bash", message_id, command=command)
        if exit_code:
            return self.end_call(call_id, f"Exit code {exit_code}\n{output}", is_error=True)
        return self.end_call(call_id, output)

    def read_file(self, path):
        call_id = self.start_call("Read", file_path=str(Path(self.cwd, path)))
        return self.end_call(call_id, "text")

    def edit_file(self, path, old="old", new="new"):
        """Log an edit, without changing the file."""
        call_id = self.start_call("Edit", file_path=str(Path(self.cwd, path)), old_string=old, new_string=new)
        return self.end_call(call_id)

    def write_file(self, path, content="changed\n"):
        """Log a write, and write the file between the call and its result."""
        file = Path(self.cwd, path)
        call_id = self.start_call("Write", file_path=str(file), content=content)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content)
        return self.end_call(call_id)


class CodexLog(LogWriter):
    def __init__(self, home, cwd, start_time=None, config_directory=".codex", **metadata):
        self.thread_id = str(uuid.uuid4())
        path = Path(home, config_directory, f"sessions/2027/01/05/rollout-{self.thread_id}.jsonl")
        super().__init__(path, cwd, start_time)
        self.write_record("session_meta", id=self.thread_id, cwd=self.cwd, **metadata)

    def write_record(self, record_type, **payload):
        self.write_json({"timestamp": self.generate_timestamp(), "type": record_type, "payload": payload})

    def submit_prompt(self, text):
        self.write_record("event_msg", type="task_started")
        self.write_record("event_msg", type="user_message", message=text)

    def end_turn(self):
        self.write_record("event_msg", type="task_complete")

    def call_tool(self, tool, output, **args):
        call_id = generate_id("call_")
        self.write_record("response_item", type="function_call", name=tool, call_id=call_id, arguments=json.dumps(args))
        self.write_record("response_item", type="function_call_output", call_id=call_id, output=output)
        return call_id

    def run_command(self, command, output="", exit_code=0):
        text = f"Chunk ID: 1\nProcess exited with code {exit_code}\nOutput:\n{output}"
        return self.call_tool("exec_command", text, cmd=command)

    def run_script(self, command, output="", exit_code=0):
        """Run `command` in code mode, where the script's status is "completed" whatever `exit_code` is."""
        call_id = generate_id("call_")
        source = f"text(await tools.exec_command({json.dumps({'cmd': command})}));"
        item = {
            "type": "CommandExecution",
            "id": f"exec-{uuid.uuid4()}",
            "command": ["bash", "-lc", command],
            "cwd": f"file://{self.cwd}",
            "status": "failed" if exit_code else "completed",
            "exit_code": exit_code,
            "aggregated_output": output,
        }
        script_output = [{"text": "Script completed"}]
        self.write_record("response_item", type="custom_tool_call", name="exec", call_id=call_id, input=source)
        self.write_record("event_msg", type="item_completed", item=item)
        self.write_record("response_item", type="custom_tool_call_output", call_id=call_id, output=script_output)
        return item["id"]
