"""Sends a million hook events from eight agents, with a prompt every 50 calls and a failure every 20."""

import time

from benchmarks.common import (
    build_payload,
    create_project,
    format_latencies,
    get_database_megabytes,
    get_elapsed_ms,
    read_resource_usage,
    send_payload,
)
from tests.support.replay import FAILING_OUTPUT, PASSING_OUTPUT

AGENT_COUNT = 8
CALL_COUNT = 500_000
CALLS_PER_REPORT = 100_000


def send_call(repo, call_number):
    """Send the events before and after one call, and return their latencies."""
    step, agent_index = divmod(call_number, AGENT_COUNT)
    session = f"s{agent_index}"
    if step % 50 == 0:
        send_payload(repo, build_payload(repo, "UserPromptSubmit", session, prompt=f"Do part {step}"))
    command = f"pytest t{call_number}.py"
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": str(call_number)}
    if step % 20 == 0:
        result = {"error": f"Exit code 1\n{FAILING_OUTPUT}"}
    else:
        result = {"tool_response": {"stdout": PASSING_OUTPUT}}
    latencies = []
    for event, fields in (("PreToolUse", call), ("PostToolUse", call | result)):
        start_time = time.perf_counter()
        send_payload(repo, build_payload(repo, event, session, **fields))
        latencies.append(get_elapsed_ms(start_time))
    return latencies


def print_report(repo, pid, event_count, latencies):
    usage = read_resource_usage(pid)
    print(
        f"{event_count:,} events: {usage.resident_megabytes:.0f} MB, {usage.descriptor_count} descriptors, "
        f"{usage.thread_count} threads, database {get_database_megabytes(repo):.0f} MB, {format_latencies(latencies)}",
        flush=True,
    )


def run_benchmark(home, options):
    with create_project(home, 1000) as repo:
        repo.write_config(f"[anti_drift]\nmax_concurrent_agents = {AGENT_COUNT}\nnotify.desktop = false")
        pid = repo.run_cli_json("start")["pid"]
        latencies = []
        for call_number in range(CALL_COUNT):
            latencies += send_call(repo, call_number)
            completed_count = call_number + 1
            if completed_count % CALLS_PER_REPORT == 0:
                print_report(repo, pid, 2 * completed_count, latencies)
                latencies = []
