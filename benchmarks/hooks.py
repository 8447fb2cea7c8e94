"""Measures the hooks as processes under `sh -c`, side by side with an empty Python program and a peer tool."""

import random
import shlex
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from statistics import median

from benchmarks import destructive
from benchmarks.common import BASELINE_COMMAND, build_payload, send_payload, time_command
from benchmarks.hook_workload import (
    MIX_LENGTH,
    build_call_payloads,
    create_guarded_project,
    get_percentile,
    list_mixed_commands,
)

FILE_COUNTS = (2_000, 100_000)
CALLS_PER_PEER_SAMPLE = 10
PROMPT_COUNT = 20
AGENT_COUNT = 8
BUSY_RUN_COUNT = 5
CALLS_PER_AGENT = 10
CALL_PAUSE_SECONDS = 0.45  # Each agent makes two calls per second, which is far more than a model can.


def time_in_random_order(repo, commands, payload, latencies):
    """Run each of `commands`, and append its time to `latencies` under the same key."""
    for name in random.sample(list(commands), len(commands)):
        time.sleep(0.005)  # Lets the daemon finish the previous command's background work.
        latencies[name].append(time_command(commands[name], payload, cwd=repo.root))


def print_ratios(title, samples, floor_samples):
    median_ratio = median(samples) / median(floor_samples)
    p95 = get_percentile(samples, 95)
    print(
        f"  {title}: median {median(samples):.1f} ms, {median_ratio:.2f}x the floor; p95 {p95:.1f} ms,"
        f" {p95 / median(floor_samples):.2f}x its median, {p95 / get_percentile(floor_samples, 95):.2f}x its p95"
    )


def measure_calls(repo, hook_command, peer_program):
    latencies = defaultdict(list)
    for index, (command, is_destructive) in enumerate(list_mixed_commands(2 * MIX_LENGTH, seed=0)):
        payloads = build_call_payloads(repo, command)
        commands = {"floor": BASELINE_COMMAND, "destructive" if is_destructive else "ordinary": hook_command}
        if peer_program and index % CALLS_PER_PEER_SAMPLE == 0:
            commands["peer"] = f"{shlex.quote(peer_program)} hook --claude-code"
        time_in_random_order(repo, commands, payloads["PreToolUse"], latencies)
        send_payload(repo, payloads["PostToolUse"])
        send_payload(repo, payloads["PostToolBatch"])
    assert repo.run_cli_json("decisions")["decisions"] == [], "no call is denied"
    assert repo.run_cli_json("decisions", "--all")["decisions"]

    all_latencies = latencies["ordinary"] + latencies["destructive"]
    print(f"  the floor: median {median(latencies['floor']):.1f} ms")
    print_ratios("before a call", all_latencies, latencies["floor"])
    print_ratios("  ordinary", latencies["ordinary"], latencies["floor"])
    print_ratios("  destructive", latencies["destructive"], latencies["floor"])
    if peer_program:
        peer_ms = median(latencies["peer"])
        print(f"  the peer: median {peer_ms:.1f} ms; the hook is {peer_ms / median(all_latencies):.1f}x as fast")


def measure_prompts(repo, hook_command):
    latencies = defaultdict(list)
    for number in range(PROMPT_COUNT):
        payload = build_payload(repo, "UserPromptSubmit", prompt=f"Fix bug {number} in the parser")
        time_in_random_order(repo, {"floor": BASELINE_COMMAND}, payload, latencies)
        time_in_random_order(repo, {"prompt": hook_command}, payload, latencies)
        repo.get_status()  # Waits for the prompt's background work, as a model's response time does.
    print_ratios("a prompt", latencies["prompt"], latencies["floor"])


def run_busy_agent(repo, hook_command, commands, agent_index):
    latencies = []
    time.sleep(agent_index * CALL_PAUSE_SECONDS / AGENT_COUNT)
    for command, _ in commands[agent_index::AGENT_COUNT]:
        for payload in build_call_payloads(repo, command, f"busy{agent_index}").values():
            latencies.append(time_command(hook_command, payload, cwd=repo.root))
        time.sleep(CALL_PAUSE_SECONDS)
    return latencies


def measure_busy_p99(repo, hook_command, commands):
    with ThreadPoolExecutor(AGENT_COUNT) as executor:
        results = executor.map(partial(run_busy_agent, repo, hook_command, commands), range(AGENT_COUNT))
        return get_percentile(list(chain.from_iterable(results)), 99)


def measure_busy_agents(repo, hook_command):
    for agent_index in range(AGENT_COUNT):
        send_payload(repo, build_payload(repo, "UserPromptSubmit", f"busy{agent_index}", prompt="Fix the bug"))
    repo.get_status()
    call_count = AGENT_COUNT * CALLS_PER_AGENT
    commands = list_mixed_commands(BUSY_RUN_COUNT * call_count, seed=1)
    for run_index in range(BUSY_RUN_COUNT):
        run_commands = commands[run_index * call_count : (run_index + 1) * call_count]
        floor_ms = measure_busy_p99(repo, BASELINE_COMMAND, run_commands)
        hook_ms = measure_busy_p99(repo, hook_command, run_commands)
        print(f"  {AGENT_COUNT} agents: p99 {hook_ms:.1f} ms, {hook_ms / floor_ms:.2f}x the floor's {floor_ms:.1f} ms")


def run_benchmark(home, options):
    for file_count in FILE_COUNTS:
        with create_guarded_project(home, file_count) as (repo, hook_command):
            print(f"{file_count:,} files", flush=True)
            measure_calls(repo, hook_command, options.peer)
            measure_prompts(repo, hook_command)
            destructive.measure_passing_commands(repo, hook_command)
            measure_busy_agents(repo, hook_command)
