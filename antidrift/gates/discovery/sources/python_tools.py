"""The default commands of the Python tools that a project configures."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from antidrift.gates.discovery.files import ProjectFiles, Table, get_table, get_text, join_path, list_ancestors
from antidrift.gates.discovery.model import Candidate


class _Tool(NamedTuple):
    name: str  # of its table in pyproject.toml, and of its section in an INI file
    role: str
    command: str
    config_files: tuple[str, ...] = ()


# For each role, in order of preference.
_TOOLS = (
    _Tool("ruff", "lint", "ruff check", ("ruff.toml", ".ruff.toml")),
    _Tool("flake8", "lint", "flake8", (".flake8",)),
    _Tool("mypy", "types", "mypy", ("mypy.ini", ".mypy.ini")),
    _Tool("pyright", "types", "pyright", ("pyrightconfig.json",)),
    _Tool("basedpyright", "types", "basedpyright"),
    _Tool("ty", "types", "ty check", ("ty.toml",)),
    _Tool("pytest", "test", "pytest", ("pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py")),
)
_ENVIRONMENT_PROGRAMS = {tool.name for tool in _TOOLS} | {"python", "python3", "coverage", "pylint", "black", "poe"}
_LAUNCHERS_BY_LOCK_FILE = {"uv.lock": "uv run", "poetry.lock": "poetry run", "pdm.lock": "pdm run"}
_TEST_FILE_NAME = re.compile(r"test_.*\.py|.*_test\.py")
_INI_FILES = ("setup.cfg", "tox.ini")


def find_environment_candidates(files: ProjectFiles, directory: str) -> Iterator[Candidate]:
    """Yield the candidates only if the project has its own environment, in which its tools are installed."""
    if _find_environment_prefix(files, directory):
        yield from find_candidates(files, directory)


def find_candidates(files: ProjectFiles, directory: str) -> Iterator[Candidate]:
    for find_source in (_find_config_file, _find_dependency):
        for tool in _TOOLS:
            if source := find_source(files, directory, tool):
                command = tool.command + _get_arguments(files, directory, tool, source)
                yield Candidate(tool.role, add_environment_prefix(files, directory, command), source)
    yield from _find_test_file_candidates(files, directory)


def add_environment_prefix(files: ProjectFiles, directory: str, command: str) -> str:
    """Return `command` so that it uses the project's environment, if its program is one that is installed there."""
    if command.partition(" ")[0] not in _ENVIRONMENT_PROGRAMS:
        return command
    return _find_environment_prefix(files, directory) + command


def is_ruff_fix_enabled(files: ProjectFiles, directory: str) -> bool:
    """Return whether the config makes a plain `ruff check` rewrite files."""
    for ancestor in list_ancestors(directory):
        config = files.read_table(files.find_file(ancestor, ".ruff.toml", "ruff.toml"))
        if config := config or _get_tool_table(files, ancestor, "ruff"):
            return bool(config.get("fix") or config.get("fix-only"))
    return False


def _find_environment_prefix(files: ProjectFiles, directory: str) -> str:
    for ancestor in list_ancestors(directory):
        for lock_file, launcher in _LAUNCHERS_BY_LOCK_FILE.items():
            if files.exists_on_disk(join_path(ancestor, lock_file)):
                return f"{launcher} "
        for name in (".venv", "venv"):
            bin_directory = join_path(ancestor, f"{name}/bin")
            if files.exists_on_disk(bin_directory):
                return shlex.quote(posixpath.relpath(f"/{bin_directory}", f"/{directory}")) + "/"
    return ""


def _find_config_file(files: ProjectFiles, directory: str, tool: _Tool) -> str:
    pyproject_path = join_path(directory, "pyproject.toml")
    if tool.name in get_table(files.read_table(pyproject_path), "tool"):
        return pyproject_path
    for name in _INI_FILES:
        path = join_path(directory, name)
        if re.search(rf"^\[(?:tool:)?{tool.name}\]", files.read_text(path), re.MULTILINE):
            return path
    return files.find_file(directory, *tool.config_files)


def _find_dependency(files: ProjectFiles, directory: str, tool: _Tool) -> str:
    path = join_path(directory, "pyproject.toml")
    if re.search(rf'"{tool.name} ?[<>=~\["]|^{tool.name} = ["{{]', files.read_text(path), re.MULTILINE):
        return path
    return ""


def _get_arguments(files: ProjectFiles, directory: str, tool: _Tool, config_path: str) -> str:
    if tool.name == "ruff" and is_ruff_fix_enabled(files, directory):
        return " --no-fix"
    if tool.name != "mypy":
        return ""
    has_targets = not {"files", "packages", "modules"}.isdisjoint(_get_tool_table(files, directory, "mypy"))
    if not config_path.endswith(".toml"):
        has_targets = bool(re.search(r"^files\s*=", files.read_text(config_path), re.MULTILINE))
    if has_targets:
        return ""
    project = get_table(files.read_table(join_path(directory, "pyproject.toml")), "project")
    for name in ("src", get_text(project.get("name")).replace("-", "_")):
        if name.isidentifier() and join_path(directory, name) in files.names_by_directory:
            return f" {name}"
    return " ."


def _find_test_file_candidates(files: ProjectFiles, directory: str) -> Iterator[Candidate]:
    """Yield a test command for a project that has test files, whether or not it configures a runner."""
    pyproject_text = files.read_text(join_path(directory, "pyproject.toml"))
    paths = []
    for subdirectory in ("", "tests", "test", "tests/unit"):
        paths += files.list_paths(join_path(directory, subdirectory))
    for path in paths:
        if not _TEST_FILE_NAME.fullmatch(posixpath.basename(path)):
            continue
        command = "pytest"
        if "pytest" not in pyproject_text and "unittest.TestCase" in files.read_text(path):
            command = _format_unittest_command(files, directory, posixpath.dirname(path))
        yield Candidate("test", add_environment_prefix(files, directory, command), path)
        return


def _format_unittest_command(files: ProjectFiles, directory: str, test_directory: str) -> str:
    if files.find_file(directory, "manage.py"):
        return "python3 manage.py test"
    if test_directory == directory or files.find_file(test_directory, "__init__.py"):
        return "python3 -m unittest"
    return f"python3 -m unittest discover -s {test_directory.removeprefix(directory).lstrip('/')}"


def _get_tool_table(files: ProjectFiles, directory: str, name: str) -> Table:
    return get_table(files.read_table(join_path(directory, "pyproject.toml")), "tool", name)
