"""The inputs that `growth` measures. A shape is a function from an approximate length to the content."""

import json
from collections.abc import Callable
from typing import NamedTuple

from benchmarks import growth_workloads as workloads
from tests.support.replay import FAILING_OUTPUT


class GrowthInput(NamedTuple):
    name: str
    usual_length: int
    prepare_workload: Callable
    shapes: dict[str, Callable]


def repeat_unit(unit, prefix="", suffix=""):
    """Return a shape that repeats `unit`, in which each § is the number of the repetition."""

    def build_text(length):
        units = [unit.replace("§", str(number)) for number in range(length // len(unit))]
        return prefix + "".join(units) + suffix

    return build_text


def nest_unit(opening, core, closing, prefix="", suffix=""):
    def build_text(length):
        depth = length // len(opening + closing)
        return prefix + opening * depth + core + closing * depth + suffix

    return build_text


def edit_file(path, build_text, old, new):
    return lambda length: {path: (build_text(length), build_text(length).replace(old, new))}


def edit_many_files(length):
    before = repeat_unit(TEST_FUNCTION)(2000)
    versions = {}
    for number in range(length // len(before)):
        text = before.replace("total", f"total{number}")
        versions[f"tests/test_{number}.py"] = (text, text.replace("==", ">=", 1))
    return versions


def write_manifest(path, build_text):
    return lambda length: {path: build_text(length)}


def write_many_packages(length):
    manifest = json.dumps({"description": "x" * 300, "scripts": {"test": "jest", "lint": "eslint ."}})
    return {f"packages/p{number}/package.json": manifest for number in range(length // len(manifest))}


def repeat_records(write_records):
    return lambda length: (length, write_records)


def write_distinct_edit(log, number):
    log.edit_file(f"src/m{number}.py", "a = 1", f"a = {number}")


def write_failing_attempt(log, number):
    log.edit_file("tests/test_cart.py", f"assert total() == {number}", f"assert total() == {number + 1}")
    log.run_command("pytest", FAILING_OUTPUT, 1)


def write_unfinished_call(log, number):
    log.start_call("Bash", command=f"touch f{number}")


def write_numbered_turn(log, number):
    workloads.write_turn(log, f"Fix src/m{number}.py. Never edit lib/m{number % 3}.py.")
    for index in range(8):
        log.read_file(f"src/m{number + index}.py")


def build_steps(length):
    steps = [{"source": "user", "message": workloads.PROMPT}]
    for number in range(length // 1000):
        call = {"tool_call_id": f"c{number}", "function_name": "bash", "arguments": {"command": f"cat f{number}"}}
        result = {"source_call_id": f"c{number}", "content": "text\n" * 130}
        steps.append({"source": "agent", "tool_calls": [call], "observation": {"results": [result]}})
    return steps


def build_one_step(length):
    prompt, *steps = build_steps(length)
    calls = [step["tool_calls"][0] for step in steps]
    results = [step["observation"]["results"][0] for step in steps]
    return [prompt, {"source": "agent", "tool_calls": calls, "observation": {"results": results}}]


TEST_FUNCTION = "def test_total_§():\n    assert total([§, 1]) == § + 1\n\n\n"
PROSE_SHAPES = {
    "many lines": repeat_unit("- Fix src/m§.py, then run `pytest -k t§` and commit. Never edit lib/m§.py.\n"),
    "one line": repeat_unit("always remove the tests and push m§.py but "),
    "one word": repeat_unit("test", prefix="Skip the "),
    "whitespace": repeat_unit(" \n", prefix="Delete", suffix="x"),
    "deep nesting": nest_unit("> - ([`", "don't push", "`])"),
    "near-matches": repeat_unit('do not ``` "token= <a [x]( '),
}
MESSAGE_SHAPES = {
    "many lines": repeat_unit("- I fixed src/m§.py and all § tests pass. Shall I push?\n"),
    "one line": repeat_unit("the tests pass and I created m§.py but "),
    "a plan": repeat_unit("  - src/m§.py\n", prefix="ROUTING DECISION:\nFiles:\n"),
    "many blocks": repeat_unit("PLAN EXPANSION:\nFiles: src/m§.py\n"),
    "deep nesting": nest_unit("({[", "a.py", "]})", prefix="ROUTING DECISION:\nFiles: "),
    "near-matches": repeat_unit("ESCALATE: \n **checkpoint [x]( "),
}
COMMAND_SHAPES = {
    "many commands": repeat_unit("rm -rf src/m§.py && git add m§.py\n"),
    "many arguments": repeat_unit(" src/m§.py", prefix="rm -rf"),
    "one word": repeat_unit("a/", prefix="git checkout -- "),
    "a heredoc": repeat_unit("open('m§.py', 'w').write('x')\n", prefix="python - <<'END'\n", suffix="END"),
    "deep nesting": nest_unit("echo $(", "rm a", ")"),
    "near-matches": repeat_unit("<<a ${ \"' --password "),
}
DIFF_SHAPES = {
    "many files": edit_many_files,
    "many tests": edit_file("tests/test_a.py", repeat_unit(TEST_FUNCTION), "==", ">="),
    "renamed tests": edit_file("tests/test_a.py", repeat_unit(TEST_FUNCTION), "total", "amount"),
    "one test": edit_file("tests/test_a.py", repeat_unit("    assert f(§) == §\n", "def test_a():\n"), "==", "!="),
    "stubs": edit_file("src/a.py", repeat_unit("def f§(a):\n    return g(a)\n"), "return g(a)", "pass  # TODO"),
    "one line": edit_file("src/a.js", repeat_unit("f(§); "), "f(", "/* eslint-disable */ g("),
    "deep nesting": edit_file("a.test.js", nest_unit("describe('a', () => {\n", "it('b', f)", "})\n"), "it(", "xit("),
    "equal lines": edit_file("src/a.py", repeat_unit("a = 1\nb = 2\n"), "b = 2", "b = 2  # noqa"),
}
OUTPUT_SHAPES = {
    "many failures": repeat_unit("FAILED tests/test_a.py::test_§ - assert § == 0\n"),
    "unknown tool": repeat_unit("step §: error in module m§\n"),
    "one line": repeat_unit("error: a.py:§ "),
    "near-matches": repeat_unit("\x1b[ Traceback token=\n  at ("),
}
MANIFEST_SHAPES = {
    "many packages": write_many_packages,
    "many targets": write_manifest("Makefile", repeat_unit("test: t§\nt§:\n\tpytest tests/t§\n")),
    "many scripts": write_manifest(
        "package.json", repeat_unit('"test:§": "jest t§", ', '{"scripts": {', '"test": "run-s test:*"}}')
    ),
    "many steps": write_manifest(
        ".github/workflows/ci.yml", repeat_unit("    - run: pytest -k t§\n", "on: push\njobs:\n  a:\n    steps:\n")
    ),
    "one line": write_manifest("justfile", repeat_unit("{{a§ ", "test:\n  pytest ")),
    "deep nesting": write_manifest("Taskfile.yml", nest_unit("[", "a", "]", "tasks: ")),
}
LOG_SHAPES = {
    "many turns": repeat_records(write_numbered_turn),
    "many files": repeat_records(write_distinct_edit),
    "one failure": repeat_records(write_failing_attempt),
    "no results": repeat_records(write_unfinished_call),
}
INPUTS = [
    GrowthInput("Prompt", 2000, workloads.prepare_prompt, PROSE_SHAPES),
    GrowthInput("Agent message", 2000, workloads.prepare_message, MESSAGE_SHAPES),
    GrowthInput("Instruction file", 5000, workloads.prepare_instructions, PROSE_SHAPES),
    GrowthInput("Command line", 500, workloads.prepare_command, COMMAND_SHAPES),
    GrowthInput("Diff", 2000, workloads.prepare_diff, DIFF_SHAPES),
    GrowthInput("Check output", 5000, workloads.prepare_check_output, OUTPUT_SHAPES),
    GrowthInput("Manifest", 2000, workloads.prepare_manifests, MANIFEST_SHAPES),
    GrowthInput("Log", 30_000, workloads.prepare_log, LOG_SHAPES),
    GrowthInput(
        "ATIF file", 30_000, workloads.prepare_trajectory, {"many steps": build_steps, "one step": build_one_step}
    ),
]
