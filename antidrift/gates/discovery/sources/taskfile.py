"""The tasks of a Taskfile."""

import posixpath
import shlex
from collections.abc import Iterator

from antidrift.gates.discovery.files import (
    ProjectFiles,
    get_items,
    get_table,
    get_text,
    get_texts,
    join_path,
    list_ancestors,
)
from antidrift.gates.discovery.model import Candidate, Recipe
from antidrift.gates.discovery.tasks import expand_template, propose_tasks
from antidrift.shell.model import Words
from antidrift.shell.options import get_option_values, split_options

FILE_NAMES = ("Taskfile.yml", "Taskfile.yaml", "taskfile.yml", "taskfile.yaml", "Taskfile.dist.yml")

_MAX_INCLUDE_DEPTH = 2


def find_candidates(files: ProjectFiles, directory: str) -> Iterator[Candidate]:
    if path := files.find_file(directory, *FILE_NAMES):
        yield from propose_tasks("task", files.parse_once(path, _read_recipes), path)


def resolve_recipes(files: ProjectFiles, directory: str, argv: Words) -> list[Recipe]:
    options, operands = split_options(argv[1:], ("-d", "--dir"))
    directory = join_path(directory, "".join(get_option_values(options, "-d", "--dir")))
    matching_recipes = []
    # A task that runs in a subdirectory, or is included from one, calls tasks of an outer file.
    for ancestor in list_ancestors(directory):
        recipes = files.parse_once(files.find_file(ancestor, *FILE_NAMES), _read_recipes)
        matching_recipes = [recipes[name] for name in operands or ("default",) if name in recipes]
        if matching_recipes:
            break
    return matching_recipes


def _read_recipes(files: ProjectFiles, path: str, namespace: str = "", depth: int = 0) -> dict[str, Recipe]:
    document = files.read_table(path)
    directory = posixpath.dirname(path)
    recipes: dict[str, Recipe] = {}
    for name, definition in get_table(document, "includes").items():
        location = join_path(directory, get_text(definition) or get_text(get_table(definition).get("taskfile")))
        included_path = files.find_file(location, "", *FILE_NAMES)
        if included_path and depth < _MAX_INCLUDE_DEPTH:
            prefix = namespace if get_table(definition).get("flatten") == "true" else f"{namespace}{name}:"
            recipes |= _read_recipes(files, included_path, prefix, depth + 1)

    for name, definition in get_table(document, "tasks").items():
        files.check_deadline()
        task = get_table(definition) or {"cmds": definition}
        variables = {"CLI_ARGS": "", "ROOT_DIR": str(files.root), "TASKFILE_DIR": str(files.root / directory)}
        for variable, value in (get_table(document, "vars") | get_table(task, "vars")).items():
            variables[variable] = get_text(value) or f"$({get_text(get_table(value).get('sh'))})"
        working_directory = files.root / directory / expand_template(get_text(task.get("dir")), variables)
        lines = [expand_template(line, variables) for line in _list_lines(task, namespace)]
        if "true" in (task.get("watch"), document.get("watch")):
            lines.append("task --watch")
        recipe = Recipe(name, files.to_relative(str(working_directory)), lines)
        for alias in (name, *get_texts(task.get("aliases"))):
            recipes[namespace + alias] = recipe
    return recipes


def _list_lines(task: dict[str, object], namespace: str) -> Iterator[str]:
    def format_call(name: object) -> str:
        qualified_name = get_text(name)[1:] if get_text(name).startswith(":") else namespace + get_text(name)
        return f"task {shlex.quote(qualified_name)}"

    for dependency in get_items(task.get("deps")):
        yield format_call(get_table(dependency).get("task", dependency))
    for step in get_items(task.get("cmds")) + get_items(task.get("cmd")):
        step = get_table(step).get("defer", step)
        if "task" in get_table(step):
            yield format_call(step["task"])
        else:
            yield get_text(get_table(step).get("cmd", step))
