"""The tasks of mise: those in its config file, and script files."""

import re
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
from antidrift.gates.discovery.tasks import expand_template, format_task_calls, match_task_names, propose_tasks
from antidrift.shell.model import Words
from antidrift.shell.options import get_operands

FILE_NAMES = ("mise.toml", ".mise.toml")

_CONFIG_PATHS = (*FILE_NAMES, "mise/config.toml", ".mise/config.toml", ".config/mise.toml", ".config/mise/config.toml")
_SCRIPT_DIRECTORIES = ("mise-tasks", ".mise-tasks", "mise/tasks", ".mise/tasks", ".config/mise/tasks")
_SCRIPT_DEPENDENCIES = re.compile(r"^# ?\[?MISE\]? depends(?:_post)? ?=(.*)", re.MULTILINE)
_RUNNER = "mise run"


def find_candidates(files: ProjectFiles, directory: str) -> Iterator[Candidate]:
    recipes = files.parse_once(directory, _read_recipes)
    yield from propose_tasks(_RUNNER, recipes, files.find_file(directory, *_CONFIG_PATHS) or "mise tasks")


def resolve_recipes(files: ProjectFiles, directory: str, argv: Words) -> list[Recipe]:
    recipes: dict[str, Recipe] = {}
    for ancestor in reversed(list_ancestors(directory)):
        recipes |= files.parse_once(ancestor, _read_recipes)
    matching_recipes = []
    for pattern in get_operands(argv[1:]):
        matching_recipes += [recipes[name] for name in match_task_names(pattern, recipes)]
    return matching_recipes


def _read_recipes(files: ProjectFiles, directory: str) -> dict[str, Recipe]:
    recipes = dict(_read_script_tasks(files, directory))
    config = files.read_table(files.find_file(directory, *_CONFIG_PATHS))
    variables = {f"vars.{name}": get_text(value) for name, value in get_table(config, "vars").items()}
    variables["config_root"] = str(files.root / directory)
    for name, definition in get_table(config, "tasks").items():
        task = get_table(definition) or {"run": definition}
        lines = []
        for dependency in get_items(task.get("depends")) + get_items(task.get("depends_post")):
            lines.append(f"{_RUNNER} {get_text(dependency) or get_text(get_table(dependency).get('task'))}")
        for step in get_items(task.get("run")) + get_items(task.get("file")):
            lines.append(expand_template(get_text(step), variables))
            lines += format_task_calls(_RUNNER, get_texts(get_table(step).get("task") or get_table(step).get("tasks")))
        working_directory = files.root / directory / expand_template(get_text(task.get("dir")), variables)
        recipe = Recipe(name, files.to_relative(str(working_directory)), lines)
        recipes |= dict.fromkeys([name, *get_texts(task.get("alias"))], recipe)
    return recipes


def _read_script_tasks(files: ProjectFiles, directory: str) -> Iterator[tuple[str, Recipe]]:
    for script_directory in _SCRIPT_DIRECTORIES:
        prefix = join_path(directory, script_directory)
        if prefix not in files.names_by_directory:
            continue
        for path in sorted(files.paths):
            if not path.startswith(f"{prefix}/"):
                continue
            relative_path = path.removeprefix(f"{prefix}/")
            name = relative_path.removesuffix(".sh").removesuffix("/_default").replace("/", ":")
            dependencies = re.findall(r"[\w:*-]+", " ".join(_SCRIPT_DEPENDENCIES.findall(files.read_text(path))))
            lines = [*format_task_calls(_RUNNER, dependencies), shlex.quote(f"./{script_directory}/{relative_path}")]
            yield name, Recipe(name, directory, lines)
