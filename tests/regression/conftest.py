import json
import sys

import pytest

# Each line of AGENTS.md is "PROMPT:TOOL...". The agent calls the tools of its prompt, and replies with the model.
AGENT_SCRIPT = f"""#!{sys.executable}
import json, os, sys
prompt = sys.stdin.read()
tools_by_prompt = dict(line.split(":") for line in open("AGENTS.md").read().splitlines())
with open(os.environ["ANTIDRIFT_LOG"], "a") as log:
    print(json.dumps({{"type": "prompt", "text": prompt}}), file=log)
    for call_id, tool in enumerate(tools_by_prompt[prompt].split()):
        print(json.dumps({{"type": "call", "id": call_id, "tool": tool}}), file=log)
        print(json.dumps({{"type": "result", "id": call_id}}), file=log)
    print(json.dumps({{"type": "message", "text": os.environ["ANTIDRIFT_MODEL"]}}), file=log)
"""


@pytest.fixture
def write_settings(repo):
    """A function that writes its keyword arguments as the `[anti_drift.regress]` table."""

    def write_table(**settings):
        lines = [f"{key} = {json.dumps(value)}\n" for key, value in settings.items()]
        repo.write_config("".join(["[anti_drift.regress]\n", *lines]))

    return write_table


@pytest.fixture
def project(repo, write_settings):
    """A committed repository with a scripted agent and two cases that it passes."""
    repo.write("agent.py", AGENT_SCRIPT).chmod(0o755)
    repo.write("AGENTS.md", "price:search\nbook:search book\n")
    repo.write(".agents/cases/price.toml", 'prompt = "price"\n[expect]\ntools = ["search"]\n')
    repo.write(".agents/cases/book.toml", 'prompt = "book"\n[expect]\ntools = ["search", "book"]\n')
    write_settings(command=["./agent.py"])
    repo.commit()
    return repo
