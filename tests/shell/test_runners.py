"""Abridged failing and passing output of each runner. `{line}` is a line number, and `{time}` a duration."""

from typing import NamedTuple

import pytest

from antidrift.shell import evaluate_command_result


class Sample(NamedTuple):
    line: str
    kind: str
    failing_output: str  # two problems; the first names `adds`
    passing_output: str


SAMPLES = [
    Sample(
        "uv run pytest -q",
        "test",
        "E   assert <Cart at 0x7f{line}a0> == 2\nFAILED test_cart.py::test_adds - assert 1 == 2\n"
        "ERROR test_cart.py::test_joins\n1 failed, 4 passed, 1 error in {time}s",
        "==== 6 passed, 1 xfailed in 0.10s ====",
    ),
    Sample(
        "python -m unittest",
        "test",
        "FAIL: test_adds (cart.T.test_adds)\nAssertionError: 1 != 2\nERROR: test_joins (cart.T.test_joins)\n"
        "Ran 2 tests in {time}s\n\nFAILED (failures=1, errors=1)",
        "Ran 2 tests in 0.001s\n\nOK (skipped=1)",
    ),
    Sample(
        "ruff check",
        "lint",
        "F821 Undefined name `adds`\n --> cart.py:{line}:1\nF401 [*] `os` imported but unused\n --> cart.py:1:8\n"
        "Found 2 errors.",
        "All checks passed!",
    ),
    Sample(
        "ruff format --check",
        "lint",
        "unformatted: File would be reformatted\n --> adds.py:{line}:2\nWould reformat: b.py\n"
        "2 files would be reformatted",
        "2 files already formatted",
    ),
    Sample(
        "mypy .",
        "types",
        'cart.py:{line}: error: Name "adds" is not defined\ncart.py:90: error: Missing return statement\n'
        "Found 2 errors in 1 file (checked 3 source files)",
        "Success: no issues found in 3 source files",
    ),
    Sample(
        "pyright",
        "types",
        '  /p/cart.py:{line}:1 - error: "adds" is not defined\n  /p/cart.py:90:1 - error: "b" is not defined\n'
        "2 errors, 0 warnings, 0 informations",
        "0 errors, 1 warning, 0 informations",
    ),
    Sample(
        "go test ./...",
        "test",
        "--- FAIL: Test_adds ({time}s)\n    cart_test.go:{line}: got 1\n--- FAIL: TestJoins (0.00s)\nFAIL\n"
        "FAIL\tshop\t{time}s\nok  \tshop/db\t(cached)",
        "ok  \tshop\t0.002s",
    ),
    Sample("go build ./...", "build", "# shop\n./cart.go:{line}:2: undefined: adds\n./cart.go:90:2: undefined: b", ""),
    Sample(
        "cargo test",
        "test",
        "test adds ... FAILED\ntest joins ... FAILED\nthread 'adds' (4{line}) panicked at src/lib.rs:{line}:5:\n"
        "test result: FAILED. 0 passed; 2 failed; 0 ignored; finished in {time}s",
        "test result: ok. 2 passed; 0 failed; 0 ignored; finished in 0.00s",
    ),
    Sample(
        "cargo clippy",
        "lint",
        "error: unused variable: `adds`\n --> src/lib.rs:{line}:9\nerror[E0308]: mismatched types\n"
        " --> src/lib.rs:90:1\n"
        "error: could not compile `shop` (lib) due to 2 previous errors",
        "    Finished `dev` profile in 0.2s",
    ),
    Sample(
        "npx jest",
        "test",
        "FAIL ./cart.test.js ({time} s)\n  ● adds\n    expect(received).toBe(expected)\n  ● joins\n"
        "Tests:       2 failed, 1 passed, 3 total\nTime:        {time} s",
        "Tests:       1 skipped, 2 passed, 3 total",
    ),
    Sample(
        "pnpm vitest run",
        "test",
        "\x1b[41m FAIL \x1b[49m cart.test.ts > adds\n FAIL  cart.test.ts > joins\n      Tests  2 failed | 1 passed (3)",
        "      Tests  3 passed (3)",
    ),
    Sample(
        "bun test",
        "test",
        "(fail) adds [{time}ms]\n(fail) joins [0.15ms]\n\n 1 pass\n 2 fail\nRan 3 tests across 1 file. [{time}ms]",
        "error: logged by a test that passes\n\n 3 pass\n 0 fail",
    ),
    Sample("mocha", "test", "  2 failing\n\n  1) cart\n       adds:\n\n  2) cart\n       joins:", "  2 passing (2ms)"),
    Sample("node --test", "test", "not ok 1 - adds\nnot ok 2 - joins\n# fail 2\n# duration_ms {time}", "# fail 0"),
    Sample(
        "npx tsc --noEmit",
        "types",
        "cart.ts({line},5): error TS2304: Cannot find name 'adds'.\ncart.ts(90,5): error TS2304: Cannot find name 'b'.",
        "",
    ),
    Sample(
        "eslint .",
        "lint",
        "/p/cart.js\n  {line}:1  error  'adds' is not defined  no-undef\n"
        "  90:1  error  'b' is not defined  no-undef\n\n"
        "✖ 2 problems (2 errors, 0 warnings)",
        "✖ 1 problem (0 errors, 1 warning)",
    ),
    Sample(
        "biome check",
        "lint",
        "adds.js:{line}:1 lint/suspicious/noDebugger  FIXABLE  ━━━\nb.js format ━━━\n"
        "Checked 2 files in {time}ms. No fixes applied.\nFound 2 errors.",
        "Checked 2 files in 3ms. No fixes applied.",
    ),
    Sample(
        "npx playwright test",
        "test",
        "  1) cart.spec.ts:{line}:1 \u203a adds ───\n  2) cart.spec.ts:90:1 \u203a joins ───\n"
        "  2 failed\n  1 passed ({time}s)",
        "  3 passed (862ms)",
    ),
    Sample(
        "make -j4",
        "build",
        "cart.c:{line}:9: error: 'adds' undeclared\ncart.c:90:9: error: 'b' undeclared\n"
        "make: *** [Makefile:{line}: all] Error 1",
        "make: [Makefile:2: clean] Error 1 (ignored)\n100% tests passed, 0 tests failed out of 3",
    ),
    Sample(
        "./gradlew test",
        "test",
        "CartTest > adds() FAILED\nCartTest > joins() FAILED\n3 tests completed, 2 failed\nBUILD FAILED in {line}s",
        "BUILD SUCCESSFUL in 2s",
    ),
    Sample(
        "mvn verify",
        "test",
        "[ERROR]   CartTest.adds:{line} expected: <2> but was: <1>\n[ERROR]   CartTest.joins:90 NullPointer\n"
        "[ERROR] Tests run: 3, Failures: 1, Errors: 1, Skipped: 0\n[INFO] BUILD FAILURE",
        "[WARNING] Tests run: 3, Failures: 0, Errors: 0, Skipped: 1\n[INFO] BUILD SUCCESS",
    ),
    Sample(
        "dotnet test",
        "test",
        "  Failed Shop.adds [{line} ms]\n  Failed Shop.joins [< 1 ms]\nFailed!  - Failed:     2, Passed:     1",
        "Passed!  - Failed:     0, Passed:     3",
    ),
    Sample(
        "dotnet build",
        "build",
        "/p/Cart.cs({line},3): error CS0103: No name 'adds' [/p/Shop.csproj]\n"
        "/p/Cart.cs(90,3): error CS1002: ; expected [/p/Shop.csproj]\nBuild FAILED.\n    2 Error(s)",
        "Build succeeded.\n    0 Error(s)",
    ),
    Sample(
        "bundle exec rspec",
        "test",
        "Finished in {time} seconds\n3 examples, 2 failures\n\nrspec ./spec/cart_spec.rb:{line} # cart adds\n"
        "rspec ./spec/cart_spec.rb:90 # cart joins",
        "3 examples, 0 failures, 1 pending",
    ),
    Sample(
        "vendor/bin/phpunit",
        "test",
        "1) CartTest::test_adds\nFailed asserting that false is true.\n\n/p/CartTest.php:{line}\n\n"
        "2) CartTest::test_joins\n\nFAILURES!\nTests: 3, Assertions: 3, Failures: 2.",
        "OK (3 tests, 3 assertions)",
    ),
]

parametrize_samples = pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.line)


def format_failing_output(sample, line_number=7, duration=0.25):
    return sample.failing_output.format(line=line_number, time=duration) + "\n"


@parametrize_samples
def test_failing_run_lists_and_counts_its_problems(sample):
    result = evaluate_command_result(sample.line, 1, format_failing_output(sample))
    assert result.failed
    assert result.check_kind == sample.kind
    assert result.problem_count == len(result.problems) == 2
    assert "adds" in result.headline


@parametrize_samples
@pytest.mark.parametrize("line", ["{} 2>&1 | tail -40", "{} || true", "npm run check | tail", "make check; echo done"])
def test_failing_run_is_detected_despite_exit_code_zero(sample, line):
    result = evaluate_command_result(line.format(sample.line), 0, format_failing_output(sample))
    assert (result.failed, result.problem_count) == (True, 2)


@parametrize_samples
def test_passing_run_is_detected_in_a_pipeline(sample):
    result = evaluate_command_result(f"{sample.line} 2>&1 | tail", 0, sample.passing_output)
    assert not result.failed
    assert result.key in result.passed_keys
    assert not evaluate_command_result("npm run check | tail", 0, sample.passing_output).failed


@parametrize_samples
def test_a_signature_ignores_timings_addresses_and_line_shifts_but_not_the_problem(sample):
    signature = evaluate_command_result(sample.line, 1, format_failing_output(sample)).signature
    assert (
        evaluate_command_result(sample.line, 1, format_failing_output(sample, line_number=31, duration=12.5)).signature
        == signature
    )
    assert (
        evaluate_command_result(sample.line, 1, format_failing_output(sample).replace("adds", "totals")).signature
        != signature
    )


@parametrize_samples
def test_printing_the_log_of_a_failing_run_is_not_a_failure(sample):
    assert not evaluate_command_result("cat run.log | tail -40", 0, format_failing_output(sample)).failed


@pytest.mark.parametrize("prefix", ["[test] ", "web:test: ", "app-1  | "])
def test_task_runner_line_prefix_is_stripped(prefix):
    result = evaluate_command_result("mise run test | tail", 0, f"{prefix}FAILED test_cart.py::test_adds\n")
    assert result.problems == ("test_cart.py::test_adds",)
