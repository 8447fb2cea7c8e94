"""The repository, the 40 constraints and the commands with which the hook before a call is measured."""

import random
from contextlib import contextmanager

from benchmarks.common import build_payload, create_project
from tests.support.hooks import HookClient

CONSTRAINT_COUNT = 40
ORDINARY_COMMANDS = (
    "grep -rn 'VALUE = {n}' src/p0 | head -20",
    "cd src && pytest -q tests/test_{n}.py 2>&1 | tail -5",
    "ls -la src/p0/m{n} 2>/dev/null",
    "git status --short && git diff --stat -- src/f{n}.py",
    "git log --oneline -{n}",
    "sed -n '1,{n}p' src/p0/m0/f1.py",
    "npm run build -- --id {n}",
    "uv run ruff check src/p0/m{n}",
    "git add src/p0/m{n}",
)
# How often each occurs in 200 commands. Real logs have about half as many, and hardly any that covers the whole tree.
DESTRUCTIVE_COMMANDS = {
    "rm -rf dist": 3,
    "rm -rf node_modules": 2,
    "rm -f /tmp/probe.txt": 2,
    "rm src/p0/m1/f50.py": 3,
    "rm -r src/p0/m2": 1,
    "python generate.py > src/p0/m1/f51.py": 3,
    "git checkout main": 3,
    "git checkout -- src/p0/m1/f52.py": 3,
    "find . -name __pycache__ -exec rm -rf {} +": 1,
    "git reset --hard": 1,
}
MIX_LENGTH = 200


@contextmanager
def create_guarded_project(home, file_count):
    """Yield a clean repository with a running daemon, and its hook command."""
    with create_project(home, file_count, name=f"project{file_count}") as repo:
        instructions = ""
        for number in range(CONSTRAINT_COUNT // 2):
            instructions += f"- Never edit `gen{number}/`.\n- Never run `make deploy{number}`.\n"
        repo.write("CLAUDE.md", instructions)
        repo.write(".gitignore", "node_modules/\ndist/\nlabels/\n.env\n*.bin\n")
        repo.write("package.json", '{"scripts": {"build": "rm -rf dist && tsc"}}')
        for number in range(500):
            repo.write(f"node_modules/p{number // 20}/f{number}.js", "module.exports = 1\n")
            repo.write(f"dist/f{number}.js", "built\n")
        client = HookClient(repo, "", session="s")
        repo.commit("Configure")
        repo.run_cli("start")
        client.submit_prompt()
        assert len(repo.run_cli_json("constraints")["constraints"]) == CONSTRAINT_COUNT
        yield repo, client.command


def list_mixed_commands(count, seed):
    """Return `count` commands in random order, each with whether it is destructive. No cache applies to any."""
    generator = random.Random(seed)
    commands = []
    while len(commands) < count:
        templates = []
        for command, frequency in DESTRUCTIVE_COMMANDS.items():
            templates += [command] * frequency
        templates += generator.choices(ORDINARY_COMMANDS, k=MIX_LENGTH - len(templates))
        generator.shuffle(templates)
        for template in templates:
            number = str(generator.randrange(10**9))
            commands.append((f"{template.replace('{n}', number)} # {number}", template in DESTRUCTIVE_COMMANDS))
    return commands[:count]


def build_call_payloads(repo, command, session="s"):
    """Return the payloads of one call by event."""
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": f"c{hash(command)}"}
    return {
        "PreToolUse": build_payload(repo, "PreToolUse", session, **call),
        "PostToolUse": build_payload(repo, "PostToolUse", session, **call, tool_response={"stdout": "ok"}),
        "PostToolBatch": build_payload(repo, "PostToolBatch", session, tool_calls=[call]),
    }


def get_percentile(samples, percent):
    return sorted(samples)[len(samples) * percent // 100]
