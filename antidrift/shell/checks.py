"""Recognises the commands that run tests, a linter, a type checker or a build."""

import re

from msgspec import Struct

from antidrift.shell.model import Words
from antidrift.shell.nested_code import SHELLS
from antidrift.shell.options import get_operands, get_option_values, parse_name_set, skip_leading_options, split_options
from antidrift.shell.runners import RUNNERS, Runner
from antidrift.shell.words import get_basename
from antidrift.shell.wrappers import PYTHON_PATTERN


class Check(Struct, frozen=True):
    kind: str
    key: str
    runner: Runner | None = None  # None for a project's task or script, which may use any runner
    args: Words = ()


def _index_runners() -> dict[Words, Runner]:
    runners = {}
    for runner in RUNNERS:
        for invocation in filter(None, runner.invocations.split(",")):
            runners[tuple(invocation.split())] = runner
    return runners


_RUNNERS_BY_INVOCATION = _index_runners()
_RUNNERS_REQUIRING_SUBCOMMAND = ("playwright", "biome", "golangci-lint")
_BUILD_TOOLS = parse_name_set("make gmake gradle gradlew mvn mvnw")
_PACKAGE_MANAGERS = parse_name_set("npm pnpm yarn bun")
_TASK_RUNNERS = _PACKAGE_MANAGERS | parse_name_set(
    "just task mise rake turbo nx composer poe invoke deno lerna bazel sbt"
)
_TASK_VALUE_OPTIONS = parse_name_set("-C -f -w --workspace --filter -F --prefix --cwd --dir --justfile")
_INTERPRETERS = SHELLS | parse_name_set("node tsx ts-node ruby php perl")
_INFORMATIONAL_OPTIONS = parse_name_set(
    "--help --version --collect-only --co --listTests --list -list --showConfig --init"
)
_FULL_SUITE_OPERANDS = parse_name_set(". ./ ./... ... discover run")
_TASK_WORDS_BY_KIND = {  # the most specific kind first
    "types": parse_name_set("typecheck typechecks types type tsc mypy pyright"),
    "lint": parse_name_set("lint linter eslint clippy vet ruff biome checkstyle analyze format fmt prettier"),
    "test": parse_name_set(
        "test tests spec specs e2e unit pytest jest vitest coverage check checks verify validate ci t"
    ),
    "build": parse_name_set("build compile assemble package"),
}
_NON_CHECK_TASK_WORDS = parse_name_set(
    "watch dev serve start install setup clean deploy publish update generate gen seed"
)
_NAME_WORD = re.compile(r"[A-Z]?[a-z\d]+")
_TEST_SCRIPT_PATH = re.compile(r"(?:^|/)(?:tests?/|test_[^/]*$)|[._](?:test|spec)\.\w+$")
_EXCLUSION_OPTION = re.compile(
    r"""--deselect|--ignore|--exclude|-skip\b|-[km] *["']?not\b|IgnorePatterns|testIgnore|--grep-invert"""
)
_MAX_NAME_LENGTH = 100
_GENERIC_TEST_RUNNER = Runner(
    "",
    "test",
    selector_options=" ".join(
        runner.selector_options for runner in RUNNERS if runner.name in ("pytest", "jest", "go test")
    ),
    selector_flags="--lf --last-failed --onlyChanged -short",
    value_options="-c --config --reporter --timeout --maxWorkers -n --tb --filter -w --workspace",
)


def find_check(program_path: str, argv: Words) -> Check | None:
    """Return the check that argv runs. argv has no launchers, and program_path is its program as written."""
    if not _INFORMATIONAL_OPTIONS.isdisjoint(argv):
        return None
    program = argv[0]
    if program in _BUILD_TOOLS:
        return _find_build_tool_check(argv)
    if check := _find_runner_check(argv):
        return check
    if program in _TASK_RUNNERS:
        return _find_task_check(argv)
    if program in _INTERPRETERS or PYTHON_PATTERN.fullmatch(program):
        return _find_interpreter_check(argv[1:])
    if "/" in program_path and not program_path.startswith(("/usr/", "/bin/")):
        return _find_script_check(program_path, argv[1:])
    return None


def get_task_words(argv: Words) -> Words:
    """Return the task name and its arguments if argv invokes a task runner or build tool, else ()."""
    if argv[0] not in _TASK_RUNNERS and argv[0] not in _BUILD_TOOLS:
        return ()
    if argv[:2] == ("pnpm", "-w"):  # unlike npm's, this option has no value
        argv = (argv[0], *argv[2:])
    words = skip_leading_options(argv[1:], _TASK_VALUE_OPTIONS)
    if words[:1] == ("workspace",):
        words = words[2:]
    if words and words[0] in ("run", "run-script", "task"):
        return skip_leading_options(words[1:], _TASK_VALUE_OPTIONS)
    if words[:1] == ("ci",) and argv[0] in _PACKAGE_MANAGERS:  # installs dependencies
        return ()
    return words


def split_name(name: str) -> list[str]:
    """Return the lower-case words in the name of a task or script."""
    return [word.lower() for word in _NAME_WORD.findall(name[:_MAX_NAME_LENGTH])]


def list_test_targets(check: Check) -> Words:
    """Return the arguments of check that select or skip tests."""
    if check.kind != "test":
        return ()
    runner = check.runner or _GENERIC_TEST_RUNNER
    selector_options = parse_name_set(runner.selector_options)
    selector_flags = parse_name_set(runner.selector_flags)
    args = tuple(word for word in check.args if word != "--")
    options, operands = split_options(args, selector_options | parse_name_set(runner.value_options))
    targets = [operand for operand in operands if operand not in _FULL_SUITE_OPERANDS]
    for name, value in options:
        if name in selector_options or name in selector_flags:
            targets.append(f"{name} {value}".strip())
    return tuple(targets)


def is_test_exclusion(target: str) -> bool:
    """Return whether target, an argument of a test command, excludes tests from the run."""
    return bool(_EXCLUSION_OPTION.search(target))


def _find_runner_check(argv: Words) -> Check | None:
    if argv[0] == "cargo" and len(argv) > 1 and argv[1].startswith("+"):  # a toolchain override
        argv = (argv[0], *argv[2:])
    for word_count in (2, 1):
        runner = _RUNNERS_BY_INVOCATION.get(argv[:word_count])
        if runner is None:
            continue
        if word_count == 1 and runner.name in _RUNNERS_REQUIRING_SUBCOMMAND:
            return None
        return Check(runner.kind, runner.name, runner, argv[word_count:])
    return None


def _find_interpreter_check(args: Words) -> Check | None:
    options, words = split_options(args, ("-c", "-e", "-W", "-X", "-r"), stop_at_operand=True)
    if not words or get_option_values(options, "-c", "-e", "-n"):
        return None
    return _find_runner_check((get_basename(words[0]), *words[1:])) or _find_script_check(words[0], words[1:])


def _find_build_tool_check(argv: Words) -> Check | None:
    runner = _RUNNERS_BY_INVOCATION[argv[:1]]
    operands = get_operands(argv[1:], parse_name_set(f"{runner.value_options} {runner.selector_options}"))
    goals = [operand for operand in operands if "=" not in operand and not _is_clean_or_job_count(operand)]
    if goals:
        kind = _classify_goals(runner.name, goals)
    elif "clean" in operands:
        return None
    else:
        kind = "build"
    if not kind:
        return None
    args = tuple(word for word in argv[1:] if word not in goals and not _is_clean_or_job_count(word))
    return Check(kind, " ".join((runner.name, *goals)), runner, args)


def _is_clean_or_job_count(word: str) -> bool:
    return word == "clean" or word.isdigit()


def _classify_goals(tool: str, goals: list[str]) -> str:
    """Return the check kind of a build with these goals, or "". A test goal takes precedence."""
    kinds = set()
    for goal in goals:
        if goal == "all" or (tool == "mvn" and goal == "install"):
            kinds.add("build")
        else:
            kinds.add(_classify_task(goal))
    for kind in ("test", *_TASK_WORDS_BY_KIND):
        if kind in kinds:
            return kind
    return ""


def _find_task_check(argv: Words) -> Check | None:
    task_words = get_task_words(argv)
    if not task_words:
        return None
    # pnpm, yarn and bun also run an installed tool by its name.
    if argv[0] in _PACKAGE_MANAGERS and (check := _find_runner_check(task_words)):
        return check
    task = task_words[0]
    if task == "t":
        task = "test"
    kind = _classify_task(task)
    if not kind:
        return None
    return Check(kind, f"{argv[0]} {task}", args=task_words[1:])


def _classify_task(task: str) -> str:
    """Return the check kind that the name of task implies, or ""."""
    name_words = split_name(task)
    if not name_words or "/" in task or not _NON_CHECK_TASK_WORDS.isdisjoint(name_words):
        return ""
    if name_words[0] in ("test", "build"):
        return name_words[0]
    for kind, task_words in _TASK_WORDS_BY_KIND.items():
        if not task_words.isdisjoint(name_words):
            return kind
    return ""


def _find_script_check(path: str, args: Words) -> Check | None:
    kind = _classify_script(path)
    if not kind:
        return None
    return Check(kind, path.removeprefix("./"), args=args)


def _classify_script(path: str) -> str:
    """Return the check kind that path implies, or "". Unlike for a task, every word of the name must imply it."""
    stem = get_basename(path).rsplit(".", 1)[0]
    name_words = set(split_name(stem)) - {"run", "all"}
    if name_words and "t" not in name_words:
        for kind, task_words in _TASK_WORDS_BY_KIND.items():
            if name_words <= task_words:
                return kind
    if _TEST_SCRIPT_PATH.search(path):
        return "test"
    return ""
