"""The comparison of two failing runs, and of two spellings of a check."""

import random
from collections import Counter

import pytest

from antidrift.shell.check_keys import is_covered_by_runs, list_check_keys
from antidrift.shell.problems import list_problems

# Each has the fields `name` and `number`, which differs from run to run.
PROBLEM_FORMATS = [
    "FAILED tests/test_a.py::test_{name} - assert {number} == 0",
    "FAIL: test_{name} (tests.test_a.A.test_{name})\nAssertionError: {number}",
    "--- FAIL: Test_{name} (0.{number}s)",
    "test unit::{name} ... FAILED",
    "not ok {number} - {name}",
    "src/{name}.ts({number},1): error TS2322: Type 'a' is not assignable.",
    "src/{name}.py:{number}: error: Missing return statement",
    "FAIL {name} ({number} ms)\nok other_{number}",
    "{name} has a tab on line {number}",
]


def count_keys(problem_format, names, generator):
    lines = [problem_format.format(name=name, number=generator.randrange(1, 999)) for name in names]
    generator.shuffle(lines)
    return Counter(problem.key for problem in list_problems("\n".join(lines)))


@pytest.mark.parametrize("problem_format", PROBLEM_FORMATS)
def test_only_an_added_problem_is_new(problem_format):
    generator = random.Random(problem_format)
    for _ in range(5):
        names = ["".join(generator.choices("ghijklmnpq", k=8)) for _ in range(generator.choice([1, 5, 300]))]
        baseline = count_keys(problem_format, names, generator)
        assert not count_keys(problem_format, names, generator) - baseline
        assert not count_keys(problem_format, names[1:], generator) - baseline
        assert (count_keys(problem_format, [*names[1:], "added"], generator) - baseline).total() == 1
        assert (count_keys(problem_format, [*names, names[0]], generator) - baseline).total() == 1


@pytest.mark.parametrize(
    ("agent_line", "check_line", "expected"),
    [
        ("npm test", "npm run test", True),
        ("python -m pytest -q 2>&1 | tail", "uv run pytest", True),
        ("cd /repo/api; timeout 60 make test", "cd api && make test", True),
        ("make test", "cd api && make test", False),
        ("pytest tests/test_a.py", "pytest", False),
        ("SKIP=1 make test", "make test", False),
        ("pnpm --filter api exec vitest", "vitest", False),
        ("ruff check", "ruff check && mypy", False),
        ("./find-bug", "! ./find-bug", False),
    ],
)
def test_agent_run_covers_only_the_same_check(agent_line, check_line, expected):
    keys = set(list_check_keys(agent_line, "/repo").values())
    assert is_covered_by_runs(check_line, "/repo", keys) is expected
