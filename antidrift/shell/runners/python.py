"""Runners for Python."""

from antidrift.shell.runners.base import POSITIVE_INTEGER, SOURCE_LOCATION, Runner

RUNNERS = (
    Runner(
        "pytest, py.test",
        "test",
        failure_pattern=rf"=* ?(?:\d++ \w++, )*{POSITIVE_INTEGER} (?:failed|errors?)(?:,| in \d|$| =)"
        r"|(?:FAILED|ERROR) \S+\.py\b"
        r"|=* ?(?:no tests ran|\d++ deselected(?:, \d+ warnings?)?) in \d|=+ (?:FAILURES|ERRORS) ="
        r"|ImportError while loading conftest|ERROR: (?:usage: |file or directory not found|not found: )"
        r"|INTERNALERROR>|E   +(?:assert |\w+Error\b)|\S+\.py::\S+ FAILED\b"
        r"|(?:\S+\.py )?[.sx]*+[FE][.sxFE]*+ +\[ *\d+%\]|FAIL Required test coverage",
        success_pattern=r"=* ?\d++ passed\b|\.[.sx]*+ +\[100%\]\n*\Z",
        problem_pattern=r"(?:FAILED|ERROR) (\S+\.py\b.*)",
        count_pattern=r"=* ?(?:(\d++) failed, )?(?:\d++ (?!failed|error)\w++, )*(?:(\d++) "
        r"(?:errors?|failed)|\d++ \w++) in \d",
        selector_options="-k -m --deselect --ignore --ignore-glob",
        selector_flags="--lf --last-failed --sw --stepwise",
        value_options="""-n -p -c -o -W -r --tb --maxfail --rootdir --cov --cov-report --cov-fail-under --cov-config
            --timeout --durations --junitxml --junit-xml --basetemp --color --log-level --log-cli-level --dist --capture
            --numprocesses --import-mode --reruns --browser""",
    ),
    Runner(
        "unittest, manage.py test, django test",
        "test",
        failure_pattern=r"FAILED \((?:failures|errors|unexpected)|(?:FAIL|ERROR): \w+ \([\w.]+\)|NO TESTS RAN",
        success_pattern=r"OK(?: \(.+\))?$",
        problem_pattern=r"(?:FAIL|ERROR): (\w+ \(.+)",
        count_pattern=r"FAILED \((?:failures=(\d+))?(?:, )?(?:errors=(\d+))?",
        selector_options="-k -p --pattern --tag --exclude-tag",
        value_options="-s -t --start-directory --settings --parallel",
    ),
    Runner(
        "tox, nox",
        "test",
        failure_pattern=r" +[\w.-]+: FAIL code|nox > Session \S+ failed",
        success_pattern=r" +congratulations :\)|nox > Session \S+ was succ",
        value_options="-e -s -c",
        is_delegating=True,
    ),
    Runner(
        "ruff format",
        "lint",
        failure_pattern=r"Would reformat: |unformatted: File |\d+ files? would be reformatted|error: Failed to parse",
        success_pattern=r"\d+ files? (?:already formatted|left unchanged|reformatted)",
        problem_pattern=r"(Would reformat: .+)|(unformatted:) .+\n +-->( \S+)",
        count_pattern=r"(\d+) files? would be reformatted",
    ),
    Runner(
        "ruff, ruff check",
        "lint",
        failure_pattern=rf"Found {POSITIVE_INTEGER} errors?(?:\.$| \(\d+ fixed, [1-9])|ruff failed|\[\*\] \d+ fixable"
        r"|[A-Z]+\d+ .+\n +--> |[^\s:]+\.pyi?:\d+:\d+: [A-Z]+\d+ ",
        success_pattern=r"All checks passed!|Found \d+ errors? \(\d+ fixed, 0 remaining",
        problem_pattern=rf"({SOURCE_LOCATION}: [A-Z]+\d+ .+)|((?:[A-Z]+\d+|invalid-syntax:) .+)\n +-->( \S+)",
        count_pattern=r"Found (?:(\d+) errors?\.|\d+ errors? \(\d+ fixed, (\d+) remaining)",
    ),
    Runner(
        "flake8, pycodestyle",
        "lint",
        failure_pattern=rf"{SOURCE_LOCATION}: [A-Z]+\d+ ",
        problem_pattern=rf"{SOURCE_LOCATION}: [A-Z]+\d+ .+",
        is_silent_on_success=True,
    ),
    Runner(
        "pylint",
        "lint",
        failure_pattern=rf"{SOURCE_LOCATION}: [CRWEF]\d+: ",
        success_pattern=r"Your code has been rated at 10",
        problem_pattern=rf"{SOURCE_LOCATION}: [CRWEF]\d+: .+",
    ),
    Runner(
        "black",
        "lint",
        failure_pattern=r"would reformat |error: cannot format|Oh no!",
        success_pattern=r"All done!",
        problem_pattern=r"would reformat .+",
    ),
    Runner(
        "mypy, dmypy",
        "types",
        failure_pattern=rf"Found {POSITIVE_INTEGER} errors? in \d+ files? \(|[^\s:]+\.pyi?(?::\d+)*: error: "
        r"|mypy: (?:error|can't|cannot)",
        success_pattern=r"Success: no issues found",
        problem_pattern=r"[^\s:]+\.pyi?(?::\d+)*: error: .+",
        count_pattern=r"Found (\d+) errors? in \d+ files? \(",
    ),
    Runner(
        "pyright, basedpyright",
        "types",
        failure_pattern=rf"{POSITIVE_INTEGER} errors?, \d+ warnings?, | +{SOURCE_LOCATION} - error: ",
        success_pattern=r"0 errors, \d+ warnings?, ",
        problem_pattern=rf" +({SOURCE_LOCATION} - error: .+)",
        count_pattern=r"(\d+) errors?, \d+ warnings?, ",
    ),
    Runner(
        "ty check, pyrefly check",
        "types",
        failure_pattern=r"error\[[a-z-]+\]",
        success_pattern=r"All checks passed!",
        problem_pattern=r"(error\[[a-z-]+\].+)\n +-->( \S+)",
        count_pattern=r"Found (\d+) diagnostics?",
    ),
    Runner(
        "pre-commit run, prek run",
        "lint",
        failure_pattern=r"[^.\n].{0,90}\.\.\.Failed$",
        success_pattern=r"[^.\n].{0,90}\.\.\.Passed$",
        problem_pattern=r"- hook id: (.+)",
    ),
)
