"""The recipes of a justfile."""

import posixpath
import re
from collections.abc import Iterator

from msgspec import Struct

from antidrift.gates.discovery.files import ProjectFiles, join_path, list_ancestors
from antidrift.gates.discovery.model import Candidate, Recipe
from antidrift.gates.discovery.tasks import expand_template, propose_tasks
from antidrift.shell.model import Words
from antidrift.shell.options import get_operands

FILE_NAMES = ("justfile", "Justfile", ".justfile")

_STRING = r"""(?:"[^"]*+"|'[^']*+')"""
_HEADER = re.compile(rf"@?([\w-]++)((?:{_STRING}|[^:\"'#])*+):(?!=)([^#]*)")
_PARAMETER = re.compile(rf"([*+]?)\$?([\w-]++)(?:=({_STRING}|\([^)]{{0,500}}+\)|\S+))?")
_DEPENDENCY = re.compile(r"\(([^)]{0,500}+)\)|([\w:-]+)")
_ASSIGNMENT = re.compile(r"(alias\s+|export\s+)?([\w-]++)\s*:=\s*(.*)")
_IMPORT = re.compile(rf"import\??\s+({_STRING})")


class _Recipe(Struct):
    parameters: dict[str, str | None]  # the default values; None if an argument is required
    lines: list[str]


class _Justfile(Struct):
    recipes: dict[str, _Recipe] = {}
    variables: dict[str, str] = {}
    parsed_paths: set[str] = set()


def find_candidates(files: ProjectFiles, directory: str) -> Iterator[Candidate]:
    if path := files.find_file(directory, *FILE_NAMES):
        recipes = files.parse_once(path, _parse_justfile).recipes
        names = [name for name, recipe in recipes.items() if None not in recipe.parameters.values()]
        yield from propose_tasks("just", names, path)


def resolve_recipes(files: ProjectFiles, directory: str, argv: Words) -> list[Recipe]:
    for ancestor in list_ancestors(directory):
        if path := files.find_file(ancestor, *FILE_NAMES):
            return _resolve_operands(files.parse_once(path, _parse_justfile), ancestor, list(argv[1:]))
    return []


def _resolve_operands(justfile: _Justfile, directory: str, words: list[str]) -> list[Recipe]:
    if not get_operands(tuple(words)):
        words = list(justfile.recipes)[:1]
    recipes = []
    while words:
        name = words.pop(0)
        recipe = justfile.recipes.get(name)
        if recipe is None:
            continue
        variables = dict(justfile.variables)
        for parameter, default in recipe.parameters.items():
            variables[parameter] = words.pop(0) if words else default or ""
        recipes.append(Recipe(name, directory, [expand_template(line, variables) for line in recipe.lines]))
    return recipes


def _parse_justfile(files: ProjectFiles, path: str) -> _Justfile:
    justfile = _Justfile()
    _parse_file(files, path, justfile)
    return justfile


def _parse_file(files: ProjectFiles, path: str, justfile: _Justfile) -> None:
    if path in justfile.parsed_paths:
        return
    justfile.parsed_paths.add(path)
    recipe = None
    for line in files.read_text(path).replace("\\\n", " ").split("\n"):
        if not line.strip():
            continue
        if line[0].isspace():
            if recipe:
                recipe.lines.append(line.strip().lstrip("@-"))
            continue
        recipe = None
        if match := _IMPORT.match(line):
            _parse_file(files, join_path(posixpath.dirname(path), match[1][1:-1]), justfile)
        elif match := _ASSIGNMENT.match(line):
            _add_assignment(justfile, match)
        elif match := _HEADER.match(line):
            # A name can have one recipe for each platform.
            recipe = justfile.recipes.setdefault(match[1], _Recipe(_parse_parameters(match[2]), []))
            for call, name in _DEPENDENCY.findall(match[3]):
                recipe.lines.append(f"just {call or name}")


def _add_assignment(justfile: _Justfile, match: re.Match[str]) -> None:
    keyword, name, value = match.groups(default="")
    if keyword.startswith("alias"):
        justfile.recipes[name] = _Recipe({}, [f"just {value}"])
    elif strings := re.findall(_STRING, value):
        # For an expression such as `env("NAME", "default")`, the last string is the likely value.
        justfile.variables[name] = strings[-1][1:-1]


def _parse_parameters(text: str) -> dict[str, str | None]:
    parameters: dict[str, str | None] = {}
    for variadic_marker, name, default in _PARAMETER.findall(text):
        if default or variadic_marker == "*":
            parameters[name] = default.strip("\"'")
        else:
            parameters[name] = None
    return parameters
