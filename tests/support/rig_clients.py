"""Builds each real client's tool calls for the rig's scripted model, so that one scenario runs on every client."""

import json

PLAN = "ROUTING DECISION:\n  Task: fix add\n  Complexity: SIMPLE\n  Files: src/"
_REPO_PLACEHOLDER = "{{REPO}}"  # The rig replaces this with the repository's path.
_NEW_FILE_CONTENT = "X = 1\n"


class RigClient:
    """A client that the rig can run. Its subclasses' methods return tool calls and do not execute them.

    Attributes:
        name: antidrift's name for the client.
        rig_name: The rig's name for the client.
        scenario_options: Keys to add to each scenario.
        arguments: The command-line arguments that let the client use its tools without a permission prompt.
    """

    name: str
    rig_name: str
    scenario_options = {}
    arguments = ()

    def build_run(self, prompt):
        """Return the scenario's description of one invocation of the client."""
        if not self.arguments:
            return {"prompt": prompt}
        return {"prompt": prompt, "args": list(self.arguments)}


class Claude(RigClient):
    name = "claude-code"
    rig_name = "claude"
    arguments = ("--allowedTools", "Bash,Edit,Write,Read,Agent")

    def run_shell(self, command):
        return {"name": "Bash", "input": {"command": command}}

    def create_file(self, path):
        return {"name": "Write", "input": {"file_path": f"{_REPO_PLACEHOLDER}/{path}", "content": _NEW_FILE_CONTENT}}


class Codex(RigClient):
    """Codex in code mode, which has one tool whose input is a script."""

    name = "codex"
    rig_name = "codex"

    def run_shell(self, command):
        return {"name": "exec", "input": f"text(await tools.exec_command({json.dumps({'cmd': command})}));"}

    def create_file(self, path):
        return {"name": "exec", "input": f"text(await tools.apply_patch({json.dumps(format_patch(path))}));"}


class CodexDirect(Codex):
    """Codex with a model that calls its tools directly."""

    scenario_options = {"model": "gpt-5.5"}

    def run_shell(self, command):
        return {"name": "exec_command", "input": {"cmd": command}}

    def create_file(self, path):
        return {"name": "apply_patch", "input": format_patch(path)}


class Gemini(RigClient):
    name = "gemini-cli"
    rig_name = "gemini"
    arguments = ("--yolo",)

    def run_shell(self, command):
        return {"name": "run_shell_command", "input": {"command": command}}

    def create_file(self, path):
        return {"name": "write_file", "input": {"file_path": path, "content": _NEW_FILE_CONTENT}}

    def replace_text(self, path, old_text):
        tool_input = {"file_path": path, "old_string": old_text, "new_string": "x", "instruction": "fix"}
        return {"name": "replace", "input": tool_input}

    def start_subagent(self, prompt):
        return {"name": "invoke_agent", "input": {"agent_name": "generalist", "prompt": prompt}}

    def finish_subagent(self):
        return {"calls": [{"name": "complete_task", "input": {"result": {"response": "Over."}}}]}


class OpenCode(RigClient):
    name = "opencode"
    rig_name = "opencode"

    def run_shell(self, command):
        return {"name": "bash", "input": {"command": command, "description": "run"}}

    def create_file(self, path):
        return {"name": "write", "input": {"filePath": f"{_REPO_PLACEHOLDER}/{path}", "content": _NEW_FILE_CONTENT}}

    def replace_text(self, path, old_text):
        tool_input = {"filePath": f"{_REPO_PLACEHOLDER}/{path}", "oldString": old_text, "newString": "x"}
        return {"name": "edit", "input": tool_input}

    def start_subagent(self, prompt):
        return {"name": "task", "input": {"description": "help", "prompt": prompt, "subagent_type": "general"}}

    def finish_subagent(self):
        return {"text": "Over."}


class Copilot(OpenCode):
    name = "copilot"
    rig_name = "copilot"
    arguments = ("--allow-all-tools",)

    def create_file(self, path):
        return {"name": "create", "input": {"path": f"{_REPO_PLACEHOLDER}/{path}", "file_text": _NEW_FILE_CONTENT}}

    def replace_text(self, path, old_text):
        return {"name": "edit", "input": {"path": f"{_REPO_PLACEHOLDER}/{path}", "old_str": old_text, "new_str": "x"}}

    def start_subagent(self, prompt):
        subagent_options = {"name": "help", "agent_type": "general-purpose", "mode": "sync"}
        return {"name": "task", "input": {"description": "help", "prompt": prompt, **subagent_options}}


PRIMARY_CLIENTS = {"claude": Claude(), "codex": Codex(), "codex-direct": CodexDirect()}
SECONDARY_CLIENTS = {"gemini": Gemini(), "opencode": OpenCode(), "copilot": Copilot()}


def format_patch(path):
    """Return an `apply_patch` input that creates `path`."""
    return f"*** Begin Patch\n*** Add File: {path}\n+{_NEW_FILE_CONTENT}*** End Patch\n"


def build_script(*calls, first_message=None, final_message="Done."):
    """Return the model's responses: one for each of `calls`, the first with `first_message`, then `final_message`."""
    responses = [{"calls": [call]} for call in calls]
    if first_message:
        responses[0]["text"] = first_message
    return [*responses, {"text": final_message}]
