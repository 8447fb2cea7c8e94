"""The tasks that pyproject.toml defines for Poe the Poet, PDM and Hatch."""

import shlex
from collections.abc import Iterator

from antidrift.gates.discovery.files import ProjectFiles, Table, get_items, get_table, get_text, get_texts, join_path
from antidrift.gates.discovery.model import Candidate, Recipe
from antidrift.gates.discovery.sources.python_tools import add_environment_prefix
from antidrift.gates.discovery.tasks import format_task_calls, propose_tasks
from antidrift.shell.model import Words
from antidrift.shell.options import skip_leading_options

PROGRAMS = ("poe", "pdm", "hatch")

_RUNNERS = {"poe": "poe", "pdm": "pdm run", "hatch": "hatch run"}
_TABLE_KEYS = {"poe": ("poe", "tasks"), "pdm": ("pdm", "scripts"), "hatch": ("hatch", "envs", "default", "scripts")}


def find_candidates(files: ProjectFiles, directory: str) -> Iterator[Candidate]:
    path = join_path(directory, "pyproject.toml")
    for program, runner in _RUNNERS.items():
        if tasks := _get_tasks(files, directory, program):
            yield from propose_tasks(add_environment_prefix(files, directory, runner), tasks, path)


def resolve_recipes(files: ProjectFiles, directory: str, argv: Words) -> list[Recipe] | None:
    program = argv[0]
    words = skip_leading_options(argv[1:])
    if words[:1] == ("run",):
        words = skip_leading_options(words[1:])
    if not words:
        return None
    name = words[0]
    tasks = _get_tasks(files, directory, program)
    if program == "hatch" and ":" in name:
        environment, _, name = name.partition(":")
        tasks = get_table(_read_tool_table(files, directory), "hatch", "envs", environment, "scripts")
    if name not in tasks:
        return [] if program == "poe" else None

    lines = []
    for task_name in (f"pre_{name}", name, f"post_{name}"):
        for line in _list_lines(tasks.get(task_name), _RUNNERS[program]):
            first_word = line.partition(" ")[0]
            is_task_call = first_word in tasks and first_word != name
            lines.append(f"{_RUNNERS[program]} {line}" if is_task_call else line)
    return [Recipe(name, directory, lines)]


def _list_lines(definition: object, runner: str) -> Iterator[str]:
    for step in get_items(definition):
        if isinstance(step, str):
            yield step.removeprefix("- ")
        table = get_table(step)
        yield from format_task_calls(runner, get_texts(table.get("deps")))
        if isinstance(table.get("cmd"), list):
            yield shlex.join(get_texts(table["cmd"]))
        for key in ("cmd", "shell", "ref", "script", "call"):
            if line := get_text(table.get(key)):
                yield line
        for key in ("sequence", "parallel", "composite"):
            yield from _list_lines(table.get(key), runner)


def _get_tasks(files: ProjectFiles, directory: str, program: str) -> Table:
    return get_table(_read_tool_table(files, directory), *_TABLE_KEYS[program])


def _read_tool_table(files: ProjectFiles, directory: str) -> Table:
    return get_table(files.read_table(join_path(directory, "pyproject.toml")), "tool")
