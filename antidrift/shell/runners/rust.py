"""Runners for Rust."""

from antidrift.shell.runners.base import Runner

_RUST_ERROR = r"(error(?:\[E\d+\])?: (?!could not compile|test failed|aborting|\d+ target).+)(?:\n +-->( \S+))?"
_RUST_FAILURE = (
    r"error\[E\d+\]: |error: (?:.+\n +--> |could not compile|(?:doc)?test (?:run )?failed|\d+ targets? failed)"
)
_CARGO_VALUE_OPTIONS = "--features -F --manifest-path --target --target-dir --profile -j --jobs --color --test-threads"

RUNNERS = (
    Runner(
        "cargo test, cargo t, cargo nextest",
        "test",
        failure_pattern=rf"test result: FAILED|test \S+ \.\.\. FAILED|{_RUST_FAILURE}| +FAIL \[",
        success_pattern=r"test result: ok\.| +Summary \[.+ passed",
        problem_pattern=rf"test (\S+) \.\.\. FAILED| +FAIL \[[^\]]+\] (.+)|{_RUST_ERROR}",
        count_pattern=r"test result: FAILED\. \d+ passed; (\d+) failed",
        selector_options="-p --package --test --bin --skip --exclude -E",
        selector_flags="--lib --doc --ignored",
        value_options=_CARGO_VALUE_OPTIONS,
    ),
    Runner(
        "cargo clippy",
        "lint",
        failure_pattern=_RUST_FAILURE,
        success_pattern=r" +Finished ",
        problem_pattern=_RUST_ERROR,
    ),
    Runner(
        "cargo check, cargo c",
        "types",
        failure_pattern=_RUST_FAILURE,
        success_pattern=r" +Finished ",
        problem_pattern=_RUST_ERROR,
    ),
    Runner(
        "cargo build, cargo b, rustc",
        "build",
        failure_pattern=_RUST_FAILURE,
        success_pattern=r" +Finished ",
        problem_pattern=_RUST_ERROR,
    ),
    Runner(
        "cargo fmt, rustfmt",
        "lint",
        failure_pattern=r"Diff in \S",
        problem_pattern=r"Diff in .+",
        is_silent_on_success=True,
    ),
)
