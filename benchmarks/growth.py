"""Measures CPU time and peak memory for each kind of input at 1, 10 and 100 times its usual size.

Exits with 1 if either grows faster than the input. The time of git's processes is not included.
"""

import gc
import math
import multiprocessing
import re
import resource
import sys
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.growth_inputs import INPUTS
from benchmarks.growth_workloads import create_repository

SCALES = (1, 10, 100)
# Both ratios are 10 if growth is linear, and 100 if it is quadratic.
MAX_TIME_RATIO = 20  # of the step from 10x to 100x to the step from 1x to 10x, which excludes the fixed cost
MAX_MEMORY_RATIO = 15  # of 100x to 10x
# A smaller denominator is within the noise, and is rounded up.
MIN_STEP_MS = 15
MIN_MEGABYTES = 2
MAX_CPU_SECONDS = 30
MAX_MEMORY_BYTES = 2 << 30
ATTEMPT_COUNT = 3


class Cost(NamedTuple):
    cpu_ms: float
    megabytes: float


def read_peak_megabytes():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def report_cost(run_workload, connection):
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_CPU_SECONDS, MAX_CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    Path("/proc/self/clear_refs").write_text("5")  # resets VmHWM
    start_megabytes = read_peak_megabytes()
    start_time = time.process_time()
    run_workload()
    connection.send(Cost((time.process_time() - start_time) * 1000, read_peak_megabytes() - start_megabytes))


def measure_cost(run_workload):
    """Run the workload in a forked process, so that it fills no cache. The cost is infinite if that process fails."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=report_cost, args=(run_workload, sender))
    gc.freeze()
    process.start()
    process.join()
    if process.exitcode:
        return Cost(math.inf, math.inf)
    return receiver.recv()


def is_linear(times, peaks):
    if not all(map(math.isfinite, times)):
        return False
    time_ratio = (times[2] - times[1]) / max(times[1] - times[0], MIN_STEP_MS)
    memory_ratio = peaks[2] / max(peaks[1], MIN_MEGABYTES)
    return time_ratio <= MAX_TIME_RATIO and memory_ratio <= MAX_MEMORY_RATIO


def measure_shape(repo, growth_input, build_content):
    """Return the CPU times, the peak memory and whether both are linear. Noise only adds, so a retry keeps minima."""
    times = [math.inf] * len(SCALES)
    peaks = [math.inf] * len(SCALES)
    for _ in range(ATTEMPT_COUNT):
        for index, scale in enumerate(SCALES):
            cost = measure_cost(growth_input.prepare_workload(repo, build_content(growth_input.usual_length * scale)))
            times[index] = min(times[index], cost.cpu_ms)
            peaks[index] = min(peaks[index], cost.megabytes)
        if is_linear(times, peaks):
            return times, peaks, True
    return times, peaks, False


def format_values(values):
    return " / ".join(f"{value:.0f}" for value in values)


def run_benchmark(home, options):
    repo = create_repository(home.parent / "project")
    print("| Input | Usual size | Shape | CPU ms at 1x / 10x / 100x | Added MB | Growth |\n|---|---|---|---|---|---|")
    verdicts = []
    for growth_input in INPUTS:
        build_first_content = next(iter(growth_input.shapes.values()))
        growth_input.prepare_workload(repo, build_first_content(growth_input.usual_length // 2))()  # loads the modules
        for shape, build_content in growth_input.shapes.items():
            times, peaks, passed = measure_shape(repo, growth_input, build_content)
            verdicts.append(passed)
            print(
                f"| {growth_input.name} | {growth_input.usual_length / 1000:g} kB | {shape} | {format_values(times)} "
                f"| {format_values(peaks)} | {'at most linear' if passed else 'SUPER-LINEAR'} |",
                flush=True,
            )
    print(f"{verdicts.count(False)} of {len(verdicts)} shapes grow faster than their input")
    if not all(verdicts):
        sys.exit(1)
