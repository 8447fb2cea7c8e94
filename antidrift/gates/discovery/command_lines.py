"""Decides whether a line from a CI job or an instruction file is a complete check that can run on a workstation."""

import re
from collections.abc import Iterator

from antidrift.gates.discovery.files import ProjectFiles, join_path
from antidrift.gates.discovery.model import TASK_NAMES, Candidate
from antidrift.gates.discovery.sources.python_tools import add_environment_prefix
from antidrift.shell.checks import Check, find_check, get_task_words, list_test_targets
from antidrift.shell.options import parse_name_set
from antidrift.shell.roles import classify_line

_MAX_LINE_LENGTH = 300
# Shell operators, variables and the placeholders of documentation.
_NOT_LITERAL = re.compile(r"[$`|;&<>{}\[\]\u2026]|path/to|\s\.\.\.|\b(?:foo|sudo)\b")
# These select another toolchain, platform or subset, or write a report for CI.
_CI_OPTION = re.compile(
    r"\+\w|--(?:target|no-run|no-default-features|release|examples?|benches|package|manifest-path|shard|filter"
    r"|workspace=|junit|cov-report|output-file|coverprofile|resolution|python)(?![a-z-])|-(?:coverprofile|bench|fuzz|o$|Z)"
)
_FORMATTERS = parse_name_set("black prettier gofmt") | {"ruff format", "cargo fmt"}
# The sources for tox, Cargo and Go propose better commands: CI's run many environments, or write an executable.
_REPLACED_KEYS = ("tox", "cargo check", "go build")
_FULL_SUITE_DIRECTORIES = parse_name_set("tests test src tests/unit")
_ROLES_BY_TASK_NAME = {name: role for role, names in TASK_NAMES.items() for name in names} | {"check": ""}


def propose_command(files: ProjectFiles, directory: str, line: str, source: str) -> Iterator[Candidate]:
    if not line or len(line) > _MAX_LINE_LENGTH or _NOT_LITERAL.search(line):
        return
    files.check_deadline()
    line = " ".join(line.split())
    parsed, commands = classify_line(line)
    if len(commands) != 1 or not parsed.script.is_complete:
        return
    step, argv = commands[0].step, commands[0].argv
    check = find_check(step.program_path, argv)
    if check is None or step.directories or any(map(_CI_OPTION.match, step.original_words)):
        return
    if check.runner is None and not get_task_words(argv) and not _is_runner_script(files, directory, check):
        return
    role = _find_role(check, argv)
    if role is not None and _is_complete_run(check):
        yield Candidate(role, add_environment_prefix(files, directory, line), source)


def _is_runner_script(files: ProjectFiles, directory: str, check: Check) -> bool:
    """Return whether `check` runs a script of the project that is not a single test file."""
    path = join_path(directory, check.key)
    is_script = files.read_text(path).startswith("#!") or (path in files.paths and path.endswith((".sh", ".py", "js")))
    return is_script and not re.search(r"test_|[._](?:test|spec)\.", path) and not check.args


def _find_role(check: Check, argv: tuple[str, ...]) -> str | None:
    if check.key in _FORMATTERS:
        return "format" if check.key != "gofmt" else None  # gofmt exits with 0 for unformatted files
    if check.key in _REPLACED_KEYS or argv[0] == "rustc":
        return None
    if check.key.rpartition("/")[2].partition(".")[0] == "check":
        return ""
    task_words = get_task_words(argv)
    if not task_words or (check.runner and not check.runner.is_delegating):
        return check.kind
    if task_words[1:]:
        return None
    return _ROLES_BY_TASK_NAME.get(task_words[0])


def _is_complete_run(check: Check) -> bool:
    if check.key.startswith("cargo") and "-p" in check.args:
        return False
    for target in list_test_targets(check):
        is_exclusion = target.startswith(("-m not ", "--exclude ", "--ignore ", "-short"))
        if not is_exclusion and target.removeprefix("./").rstrip("/") not in _FULL_SUITE_DIRECTORIES:
            return False
    return True
