"""Assigns a tool or a file to a language's ecosystem, so that a project with several has checks for each."""

import posixpath

from antidrift.shell.options import parse_name_set

OTHER_ECOSYSTEM = "other"
MANIFEST_NAMES = {
    "python": ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini", "conftest.py", "requirements.txt"),
    "node": ("package.json",),
    "rust": ("Cargo.toml",),
    "go": ("go.mod", "go.work"),
    OTHER_ECOSYSTEM: (),
}
_PROGRAMS = {
    "python": parse_name_set(
        "python python3 pytest unittest coverage ruff mypy pyright basedpyright ty flake8 pylint black tox nox"
    ),
    "node": parse_name_set("node npm pnpm yarn bun nub npx jest vitest mocha tsc eslint biome prettier"),
    "rust": parse_name_set("cargo"),
    "go": parse_name_set("go gotestsum golangci-lint staticcheck"),
}
_SUFFIXES = {
    "python": parse_name_set(".py .pyi"),
    "node": parse_name_set(".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte .css .scss"),
    "rust": parse_name_set(".rs"),
    "go": parse_name_set(".go"),
}


def find_program_ecosystem(program: str) -> str:
    return _find_ecosystem(_PROGRAMS, program)


def find_file_ecosystem(path: str) -> str:
    return _find_ecosystem(_SUFFIXES, posixpath.splitext(path)[1])


def _find_ecosystem(values_by_ecosystem: dict[str, frozenset[str]], value: str) -> str:
    for ecosystem, values in values_by_ecosystem.items():
        if value in values:
            return ecosystem
    return ""
