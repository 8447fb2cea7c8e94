"""Measures how the time of `mask_secrets` grows with its input, and searches for input on which it is not linear.

Usage: python benchmarks/masking.py [INPUT_COUNT]. Exits with 1 if any input is super-linear.
"""

import random
import sys
import time
from collections.abc import Iterator

from antidrift.util.masking import mask_secrets

SMALL_LENGTH = 4000
GROWTH_FACTOR = 10
MAX_TIME_RATIO = 25  # a quadratic pattern approaches 100
MIN_MEASURABLE_SECONDS = 0.005
SUFFIX = "@\n"
# In each of these, an opening construct is repeated and never closed.
UNCLOSED_UNITS = [
    *("<password>a1", "-----BEGIN PRIVATE KEY-----Comment: ", "://a:b", 'token="', "f({token:e});", "echo a|"),
]
FRAGMENTS = [
    *("password", "token", "key", "--pass", "API_KEY", "secret set", "Cookie: ", "mysql", "curl", "echo ", "Bearer"),
    *("-----BEGIN PRIVATE KEY-----", "://", "@", "@tcp(", ":5432:", "auth=(", "Basic ", "sudo -S", " -p", " -u"),
    *("eyJ", "sk-", "SG.", "xoxb-1", "AKIA", "jfrog", "aws", "_authToken", "k3Jd8sLq0ZpX", "a", "A", "1", "Aa", "1-"),
    *("=", ":", " ", "\n", "\t", '"', "'", '"""', "\\", "\\n", "|", ": |\n ", ";", ",", ".", "/", "+", "-", "_", "$"),
    *("(", ")", "<", ">", "{", "[", " is ", "\x1b[", "\x1b]", "Comment: "),
]


def measure_seconds(text: str) -> float:
    start = time.process_time()
    mask_secrets(text)
    return time.process_time() - start


def generate_inputs(count: int) -> Iterator[tuple[str, str]]:
    """Yield pairs of a prefix and a unit to repeat."""
    generator = random.Random(0)
    for unit in UNCLOSED_UNITS:
        yield "", unit
    for _ in range(count - len(UNCLOSED_UNITS)):
        prefix = "".join(generator.choices(FRAGMENTS, k=generator.randint(0, 3)))
        yield prefix, "".join(generator.choices(FRAGMENTS, k=generator.randint(1, 4)))


def measure_growth(prefix: str, unit: str) -> tuple[float, float]:
    """Return the seconds at the large size, and their ratio to those at the small size."""
    repeat_count = SMALL_LENGTH // len(unit)
    small_seconds = measure_seconds(prefix + unit * repeat_count + SUFFIX)
    large_seconds = measure_seconds(prefix + unit * repeat_count * GROWTH_FACTOR + SUFFIX)
    return large_seconds, large_seconds / max(small_seconds, MIN_MEASURABLE_SECONDS / GROWTH_FACTOR)


def main() -> int:
    input_count = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
    mask_secrets("SK" + "0a" * 16)  # imports the vendor patterns
    failure_count = 0
    slowest = (0.0, "")
    for prefix, unit in generate_inputs(input_count):
        seconds, ratio = measure_growth(prefix, unit)
        slowest = max(slowest, (seconds, unit))
        if ratio > MAX_TIME_RATIO and measure_growth(prefix, unit)[1] > MAX_TIME_RATIO:  # twice, to exclude noise
            failure_count += 1
            print(f"{prefix!r} + {unit!r} * n: {ratio:.0f} times the time for {GROWTH_FACTOR} times the input")
    microseconds = slowest[0] * 1e6 / (SMALL_LENGTH * GROWTH_FACTOR)
    print(f"{failure_count} of {input_count} inputs are super-linear")
    print(f"Slowest: {microseconds:.1f} µs per character, for {slowest[1]!r} * n")
    return int(failure_count > 0)


if __name__ == "__main__":
    sys.exit(main())
