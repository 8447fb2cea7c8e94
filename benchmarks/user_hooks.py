"""Measures the user-level and plugin hooks under `sh -c`, interleaved with the project hook and an empty Python."""

import random
import resource
import shlex
import statistics
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

from benchmarks.common import BASELINE_COMMAND, build_payload, create_project, get_elapsed_ms, time_command
from tests.support.hooks import NonWaitingHookClient
from tests.support.repo import Repo

SAMPLE_COUNT = 120
COLD_START_COUNT = 2
PROMPT = "Fix the parser. Don't touch tests/."
PLUGIN_COMMAND = shlex.join(["sh", str(Path(__file__).parents[1] / "plugin/hook.sh"), "claude-code"])
RULES = '[anti_drift]\nrules = [{ name = "no-curl", command = "curl" }]'


def get_child_cpu_ms():
    """Return the CPU time of the processes that have exited, which other load affects less than the elapsed time."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1000


def measure_warm_hooks(scenarios):
    """`scenarios` has the command and the repository of each measurement, by title."""
    latencies = defaultdict(list)
    cpu_times = defaultdict(list)
    titles = list(scenarios)
    generator = random.Random(0)
    for number in range(SAMPLE_COUNT):
        generator.shuffle(titles)
        for title in titles:
            command, repo = scenarios[title]
            call = {
                "tool_name": "Bash",
                "tool_input": {"command": f"ls {number} {title}"},
                "tool_use_id": f"{title}{number}",
            }
            payload = build_payload(repo, "PreToolUse", **call)
            time.sleep(0.01)  # Lets the daemon finish the previous command's background work.
            start_cpu_ms = get_child_cpu_ms()
            latencies[title].append(time_command(command, payload, cwd=repo.root))
            cpu_times[title].append(get_child_cpu_ms() - start_cpu_ms)
    for title in scenarios:
        median = statistics.median(latencies[title])
        print(
            f"  {title}: {median:.1f} ms, {median / statistics.median(latencies['baseline']):.2f}x the baseline", end=""
        )
        print(f"; CPU time {statistics.median(cpu_times[title]) / statistics.median(cpu_times['baseline']):.2f}x")


def time_ms(send_hook):
    start_time = time.perf_counter()
    denial_reason = send_hook()
    return get_elapsed_ms(start_time), denial_reason


def send_call(agent, tool, **arguments):
    return agent.send_event("PreToolUse", tool_name=tool, tool_input=arguments, tool_use_id=str(time.time()))


def send_edit(agent, path):
    return send_call(agent, "Write", file_path=str(agent.repo.root / path), content="")


def measure_first_prompts(home, settings_file):
    """Each repository is new, so the daemon also creates its database."""
    for number in range(COLD_START_COUNT):
        with create_project(home, 2_000, name=f"new{number}") as repo:
            agent = NonWaitingHookClient(repo, settings_file=settings_file)
            prompt_ms, _ = time_ms(partial(agent.send_event, "UserPromptSubmit", prompt=PROMPT))
            edit_ms, denial_reason = time_ms(partial(send_edit, agent, "tests/a.py"))
            assert denial_reason
            print(f"  the very first prompt: {prompt_ms:.0f} ms; the edit that it forbids, at once: {edit_ms:.0f} ms")


def measure_restarts(repo, agent):
    repo.write("notes.txt", "the user's notes\n")
    agent.submit_prompt(PROMPT)
    actions = {
        "a session start": lambda: agent.send_event("SessionStart", source="startup"),
        "a prompt": lambda: agent.send_event("UserPromptSubmit", prompt="Fix the bug"),
        "a command": lambda: send_call(agent, "Bash", command="touch a.py"),
        "an edit": lambda: send_edit(agent, "a.py"),
        "a call that a rule denies": lambda: send_call(agent, "Bash", command="curl --version"),
        "an edit that a constraint denies": lambda: send_edit(agent, f"tests/{time.time()}.py"),
        "a removal that the guard denies": lambda: send_call(agent, "Bash", command=f"rm notes.txt {time.time()}"),
    }
    for title, send_hook in actions.items():
        latencies = []
        for _ in range(COLD_START_COUNT):
            repo.run_cli("stop")
            elapsed_ms, denial_reason = time_ms(send_hook)
            latencies.append(elapsed_ms)
            assert bool(denial_reason) == ("denies" in title)
        print(f"  {title}: {min(latencies):.0f} to {max(latencies):.0f} ms")
    assert repo.get_status()["running"]


def run_benchmark(home, options):
    with create_project(home, 2_000, name="watched") as repo, create_project(home, name="opted-out") as opted_out_repo:
        repo.write_config(RULES)
        opted_out_repo.write_config("[anti_drift]\nenabled = false")
        outside = Repo.open_existing(home / "notes/2026")
        outside.root.mkdir(parents=True)
        repo.run_cli("init", "--global", "--agent", "claude-code")
        agent = NonWaitingHookClient(repo, settings_file=home / ".claude/settings.json")
        print("the first user-level hook, with no daemon")
        measure_first_prompts(home, home / ".claude/settings.json")
        measure_restarts(repo, agent)

        print("before a call, small payload")
        scenarios = {
            "baseline": (BASELINE_COMMAND, repo),
            "project hook": (NonWaitingHookClient(repo).command, repo),
            "user-level hook": (agent.command, repo),
            "outside a repository": (agent.command, outside),
            "opted out": (agent.command, opted_out_repo),
            "plugin hook": (PLUGIN_COMMAND, repo),
        }
        measure_warm_hooks(scenarios)
