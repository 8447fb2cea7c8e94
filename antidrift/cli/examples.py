"""The examples at the end of each command's help."""

import click

EXAMPLES = {
    "": ["audit", "demo", "init", "status"],
    "audit": ["audit", "audit --since 30d --all", "audit ~/work/shop --json"],
    "init": ["init", "init --agent claude-code --agent codex"],
    "uninstall": ["uninstall"],
    "start": ["start", "-C ~/work/shop start"],
    "watch": ["watch"],
    "stop": ["stop"],
    "run": ["run -- claude", 'run -- codex exec "Fix the login form"'],
    "status": ["status", "status --global", "status --all --json", "status --line"],
    "top": ["top", "top --global", "top --once"],
    "alerts": ["alerts", "alerts --global", "alerts --follow --json"],
    "ack": ["ack 3", "ack shop:3 --false-alarm", "ack --all"],
    "review": ["review", "review --global --since 12h", "review 4.2 --diff", "review --markdown"],
    "task list": ["task list", "task list --global --since 7d"],
    "report": ["report --open", "report --task 4 --output task.html", "report session.jsonl"],
    "task": ['task start "Fix the login form" --files src/login/', "task done"],
    "task start": ["task start \"Fix the login form\" --tier simple --files 'src/**'"],
    "task expand": ['task expand src/api.py --reason "The form needs a new field"'],
    "task revert": ["task revert --dry-run", "task revert src/theme.css", "task revert --undo"],
    "task escalate": ['task escalate "The fix needs a schema change"'],
    "task approve": ["task approve"],
    "task done": ["task done", "task done --task 2"],
    "restore": ["restore 7 --dry-run"],
    "approve": ["approve 1"],
    "decisions": ["decisions", "decisions --all --last 10"],
    "explain": ["explain 'git push origin main'", "explain --write migrations/0002.sql"],
    "checks": ["checks", "checks --json", "checks accept"],
    "checks accept": ["checks accept"],
    "constraints": ["constraints", "constraints --json"],
    "constraints drop": ["constraints drop 5f3a9c1e"],
    "config": ["config accept"],
    "config accept": ["config accept", "config accept --yes"],
    "doctor": ["doctor"],
    "scope": ['scope --intent "Fix the login form"', 'scope --intent "Add a CSV export" --base main'],
    "gate": ["gate pre-commit", "gate python-code cart.py", "gate stats"],
    "gate run": ["gate post-execute", "gate pre-commit --base main"],
    "gate review": ['gate review --by NAME --note "Read the cart change"'],
    "gate stats": ["gate stats --days 7"],
    "replay": ["replay session.jsonl", "replay session.jsonl --config stricter.toml"],
    "tune": ["tune"],
    "regress": ["regress record session.jsonl", "regress run", "regress compare v1 v2"],
    "regress record": ["regress record session.jsonl --name refund"],
    "regress run": ["regress run", "regress run refund --version v2"],
    "regress register": ['regress register v2 --note "Shorter rules"'],
    "regress compare": ["regress compare v1 v2 --junit results.xml"],
    "regress promote": ["regress promote v2"],
    "regress rollback": ['regress rollback v1 --note "v2 skips the tests"'],
    "regress versions": ["regress versions"],
    "demo": ["demo"],
    "completion": ["completion bash > ~/.antidrift.bash"],
}


def add_examples(command: click.Command, command_path: str) -> None:
    """Set the epilog of `command` and its subcommands. `command_path` is a key of `EXAMPLES`, such as "task start"."""
    if command_path in EXAMPLES:
        lines = [f"  antidrift {example}" for example in EXAMPLES[command_path]]
        command.epilog = "\n".join(["\b", "Examples:", *lines])  # \b stops click from rewrapping the lines.
    if isinstance(command, click.Group):
        for name, subcommand in command.commands.items():
            add_examples(subcommand, f"{command_path} {name}")
