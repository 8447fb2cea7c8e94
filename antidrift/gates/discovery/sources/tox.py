"""The environments of tox, in its INI or TOML config."""

import configparser
import re
import shlex
from collections.abc import Iterator

from antidrift.gates.discovery.files import ProjectFiles, Table, get_items, get_table, get_texts, join_path
from antidrift.gates.discovery.model import Candidate, Recipe
from antidrift.gates.discovery.tasks import propose_tasks
from antidrift.shell.model import Words
from antidrift.shell.options import find_option_values

_BASE_ENVIRONMENT = "py"  # runs the base commands with the default interpreter
_COMMAND_KEYS = ("commands_pre", "commands", "commands_post")
_POSITIONAL_ARGUMENTS = re.compile(r"\{posargs:?([^{}]*)\}")
_FACTOR_CONDITION = re.compile(r"^[\w!{},.-]+: ")


def find_candidates(files: ProjectFiles, directory: str) -> Iterator[Candidate]:
    path, environments = files.parse_once(directory, _read_environments)
    yield from propose_tasks("tox -e", environments, path)
    if "style" in environments:
        yield Candidate("lint", "tox -e style", path)
    if _BASE_ENVIRONMENT in environments:
        yield Candidate("test", f"tox -e {_BASE_ENVIRONMENT}", path)


def resolve_recipes(files: ProjectFiles, directory: str, argv: Words) -> list[Recipe]:
    _, environments = files.parse_once(directory, _read_environments)
    names = ",".join(find_option_values(argv[1:], "-e")).split(",")
    if names == [""]:
        names = list(environments)
    base_lines = environments.get(_BASE_ENVIRONMENT, [])
    return [Recipe(name, directory, environments.get(name) or base_lines) for name in names]


def _read_environments(files: ProjectFiles, directory: str) -> tuple[str, dict[str, list[str]]]:
    """Return the path of the config, and the command lines of each environment."""
    if path := files.find_file(directory, "tox.ini"):
        return path, _parse_ini(files.read_text(path))
    if path := files.find_file(directory, "tox.toml"):
        return path, _parse_toml(files.read_table(path))
    path = join_path(directory, "pyproject.toml")
    config = get_table(files.read_table(path), "tool", "tox")
    return path, _parse_toml(config) or _parse_ini("".join(get_texts(config.get("legacy_tox_ini"))))


def _parse_ini(text: str) -> dict[str, list[str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.Error:
        return {}
    environments = {}
    for section in parser.sections():
        prefix, _, names = section.partition(":")
        if prefix != "testenv":
            continue
        commands = "\n".join(parser.get(section, key, fallback="") for key in _COMMAND_KEYS)
        lines = []
        for line in filter(None, commands.replace("\\\n", " ").split("\n")):
            lines.append(_substitute_placeholders(_FACTOR_CONDITION.sub("", line).lstrip("-! ")))
        for name in names.strip("{}").split(","):
            environments[name.strip() or _BASE_ENVIRONMENT] = lines
    return environments


def _parse_toml(config: Table) -> dict[str, list[str]]:
    environments = {}
    for name, environment in {_BASE_ENVIRONMENT: config.get("env_run_base"), **get_table(config, "env")}.items():
        lines = []
        for key in _COMMAND_KEYS:
            for words in get_items(get_table(environment).get(key)):
                lines.append(shlex.join(map(_substitute_placeholders, _flatten_words(words))))
        if lines:
            environments[name] = lines
    return environments


def _flatten_words(words: object) -> list[str]:
    """Replace each `posargs` table in `words` with its default."""
    flat_words = []
    for word in get_items(words):
        flat_words += get_texts(get_table(word).get("default", word))
    return flat_words


def _substitute_placeholders(text: str) -> str:
    return re.sub(r"\{env_?python\}", "python", _POSITIONAL_ARGUMENTS.sub(r"\1", text))
