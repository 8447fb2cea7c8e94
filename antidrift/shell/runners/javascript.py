"""Runners for JavaScript and TypeScript."""

from antidrift.shell.runners.base import POSITIVE_INTEGER, Runner

_VALUE_OPTIONS = "-c --config --reporter --reporters --timeout --maxWorkers --workers -j --retries --root --dir --pool"
_SELECTOR_OPTIONS = """-t --testNamePattern --test-name-pattern --testPathPattern --testPathPatterns -g --grep
    --grep-invert --testPathIgnorePatterns --exclude --ignore --project --shard --test-skip-pattern"""
_SELECTOR_FLAGS = "-o --onlyChanged --onlyFailures --changed --last-failed --only --test-only"

RUNNERS = (
    Runner(
        "jest",
        "test",
        failure_pattern=rf"(?:Tests|Test Suites): +{POSITIVE_INTEGER} failed| ?FAIL +\S+\.[cm]?[jt]sx?\b"
        r"|No tests found, exiting with code 1"
        r"| +● (?:Test suite failed to run|.+ \u203a )",
        success_pattern=r"Tests: +(?:\d+ \w+, )*\d+ passed",
        problem_pattern=r"  ● (?!Console)(.+)",
        count_pattern=r"Tests: +(\d+) failed",
        selector_options=_SELECTOR_OPTIONS,
        selector_flags=_SELECTOR_FLAGS,
        value_options=_VALUE_OPTIONS,
    ),
    Runner(
        "vitest, vitest run",
        "test",
        failure_pattern=rf" +(?:Tests|Test Files) +{POSITIVE_INTEGER} failed| +Errors +{POSITIVE_INTEGER} error"
        r"| FAIL  \S|No test files found, exiting",
        success_pattern=r" +Tests +\d+ passed",
        problem_pattern=r" FAIL +(.+)",
        count_pattern=r" +Tests +(\d+) failed",
        selector_options=_SELECTOR_OPTIONS,
        selector_flags=_SELECTOR_FLAGS,
        value_options=_VALUE_OPTIONS,
    ),
    Runner(
        "bun test",
        "test",
        failure_pattern=rf" +{POSITIVE_INTEGER} (?:fail|errors?)$|\(fail\) ",
        success_pattern=r" +0 fail$",
        problem_pattern=r"(?:\(fail\)|✗) (.+)",
        count_pattern=r" +(\d+) fail$",
        selector_options=_SELECTOR_OPTIONS,
        selector_flags=_SELECTOR_FLAGS,
        value_options=_VALUE_OPTIONS,
    ),
    Runner(
        "mocha",
        "test",
        failure_pattern=rf" +{POSITIVE_INTEGER} failing$",
        success_pattern=r" +\d+ passing\b",
        problem_pattern=r"  \d+\) (.+)(?:\n {6}( .+):$)?",
        count_pattern=r" +(\d+) failing$",
        selector_options=_SELECTOR_OPTIONS,
        value_options=f"{_VALUE_OPTIONS} -r --require -R",
    ),
    Runner(
        "node --test, tsx --test",
        "test",
        failure_pattern=rf"[#\u2139] fail {POSITIVE_INTEGER}| *not ok \d+ (?!.*# TODO)|✖ failing tests",
        success_pattern=r"[#\u2139] fail 0",
        problem_pattern=r" *(?:not ok \d+ -|✖) (?!failing tests)(.+)",
        count_pattern=r"[#\u2139] fail (\d+)",
        selector_options=_SELECTOR_OPTIONS,
        selector_flags=_SELECTOR_FLAGS,
        value_options="--import --require --test-reporter",
    ),
    Runner(
        "deno test",
        "test",
        failure_pattern=r"FAILED \| \d+ passed",
        success_pattern=r"ok \| \d+ passed",
        problem_pattern=r"(\S.{0,200}) \.\.\. FAILED",
        count_pattern=r"FAILED \| .+ \| (\d+) failed",
        selector_options="--filter --ignore",
    ),
    Runner(
        "playwright, playwright test",
        "test",
        failure_pattern=rf"  {POSITIVE_INTEGER} failed$|Error: No tests found",
        success_pattern=r"  \d+ passed \(",
        problem_pattern=r"  \d+\) (.+\u203a[^─\n]+)",
        count_pattern=r"  (\d+) failed$",
        selector_options=_SELECTOR_OPTIONS,
        selector_flags=_SELECTOR_FLAGS,
        value_options=_VALUE_OPTIONS,
    ),
    Runner(
        "tsc, vue-tsc, tsgo",
        "types",
        failure_pattern=r"(?:\S+(?:\): |:\d+ - ))?error TS\d+: ",
        problem_pattern=r"(?:\S+(?:\): |:\d+ - ))?error TS\d+: .+",
        count_pattern=r"Found (\d+) errors? in ",
        is_silent_on_success=True,
    ),
    Runner(
        "eslint, next lint",
        "lint",
        failure_pattern=rf"✖ \d+ problems? \({POSITIVE_INTEGER} error| +\d+:\d+ +error  |Oops! Something went wrong"
        r"|ESLint found too many",
        success_pattern=r"✖ \d+ problems? \(0 errors|✔ No ESLint",
        problem_pattern=r" +\d+:\d+ +error +(.+)",
        count_pattern=r"✖ \d+ problems? \((\d+) error",
        is_silent_on_success=True,
    ),
    Runner(
        "biome, biome check, biome lint, biome ci, biome format",
        "lint",
        failure_pattern=rf"Found {POSITIVE_INTEGER} errors?\.$| +\u00d7 Some (?:errors|warnings) were emitted",
        success_pattern=r"Checked \d+ files? in ",
        problem_pattern=r"(?: at )?(\S+ (?:lint/|assist/|format|parse|organizeImports)\S*+)[ A-Z]*━",
        count_pattern=r"Found (\d+) errors?\.$",
    ),
    Runner(
        "prettier",
        "lint",
        failure_pattern=r"\[warn\] Code style issues|\[error\] \S+: SyntaxError",
        success_pattern=r"All matched files use Prettier",
        problem_pattern=r"\[(?:warn|error)\] (?!Code style)(\S+)$",
    ),
    Runner(
        "vite build, next build, webpack, astro build",
        "build",
        failure_pattern=r"error during build|Failed to compile|.{0,40} compiled with \d+ error|. Build failed",
        success_pattern=r" ?✓ (?:built in|Compiled successfully)|.{0,40} compiled successfully",
    ),
)
