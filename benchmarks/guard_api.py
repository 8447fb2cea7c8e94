"""Measures the rules as a Python API."""

import time

from antidrift.guard import Guard
from benchmarks.common import create_project, get_elapsed_ms

RULE_COUNT = 50
CALL_COUNT = 1000
RULE_TEMPLATES = (
    'command = "tool{0} run"',
    'path = "area{0}/**"',
    'tool = "mcp__s{0}__*"\nwhen = {{ arg = "n", above = 5 }}',
)
LARGE_TEXT = "".join(f"line {number} of a long file, with some words in it\n" for number in range(2300))


def format_rules():
    rules = []
    for number in range(RULE_COUNT):
        condition = RULE_TEMPLATES[number % len(RULE_TEMPLATES)].format(number)
        rules.append(f'[[anti_drift.rules]]\nname = "r{number}"\n{condition}\n')
    return "".join(rules)


def run_benchmark(home, options):
    with create_project(home) as repo:
        repo.write_config(format_rules())
        guard = Guard(root=repo.root)
        for title, text in (("small", ""), ("100 KB", LARGE_TEXT)):
            start_time = time.perf_counter()
            for number in range(CALL_COUNT):
                assert guard.check(str(number), "mcp__s2__send", {"n": 1, "text": text}) is None
                guard.record(str(number), text)
            call_ms = get_elapsed_ms(start_time) / CALL_COUNT
            print(f"Guard.check and record, {RULE_COUNT} rules, {title}: {call_ms:.3f} ms")
