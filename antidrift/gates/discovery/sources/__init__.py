"""The registry of sources. Each module has `find_candidates`; that of a task runner also has `resolve_recipes`."""

from collections.abc import Callable, Iterable

from antidrift.gates.discovery.files import ProjectFiles
from antidrift.gates.discovery.model import Candidate, Recipe
from antidrift.gates.discovery.sources import (
    cargo,
    ci_workflows,
    go_module,
    instructions,
    justfile,
    makefile,
    marker_files,
    mise,
    nox,
    package_json,
    pyproject,
    python_tools,
    taskfile,
    tox,
)
from antidrift.shell.model import Words

type CandidateFinder = Callable[[ProjectFiles, str], Iterable[Candidate]]
# Returns None if the command runs no task, and an empty list if the task is not defined.
type RecipeResolver = Callable[[ProjectFiles, str, Words], list[Recipe] | None]

# The commands that the project names, in order of precedence.
PROJECT_FINDERS: tuple[CandidateFinder, ...] = (
    instructions.find_candidates,
    makefile.find_candidates,
    justfile.find_candidates,
    mise.find_candidates,
    taskfile.find_candidates,
    package_json.find_candidates,
    pyproject.find_candidates,
    ci_workflows.find_candidates,
)
# The defaults of its tools, for the roles that remain.
DEFAULT_FINDERS: tuple[CandidateFinder, ...] = (
    python_tools.find_environment_candidates,  # faster than tox and nox, which first create an environment
    tox.find_candidates,
    nox.find_candidates,
    python_tools.find_candidates,
    cargo.find_candidates,
    go_module.find_candidates,
    marker_files.find_candidates,
)

# By the program as written, before a launcher such as `pdm run` is stripped, or else after.
RESOLVERS: dict[str, RecipeResolver] = {
    **dict.fromkeys(("make", "gmake"), makefile.resolve_recipes),
    **dict.fromkeys(package_json.PROGRAMS, package_json.resolve_recipes),
    **dict.fromkeys(pyproject.PROGRAMS, pyproject.resolve_recipes),
    "just": justfile.resolve_recipes,
    "mise": mise.resolve_recipes,
    "task": taskfile.resolve_recipes,
    "tox": tox.resolve_recipes,
    "nox": nox.resolve_recipes,
    "cargo": cargo.resolve_recipes,
}

# A directory with one of these files is a package.
PACKAGE_FILE_NAMES = frozenset(
    {
        *("package.json", "pyproject.toml", "setup.py", "tox.ini", "noxfile.py", "Cargo.toml", "go.mod"),
        *makefile.FILE_NAMES,
        *justfile.FILE_NAMES,
        *taskfile.FILE_NAMES,
        *mise.FILE_NAMES,
    }
)
