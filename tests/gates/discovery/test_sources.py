"""The commands that each source gives, and their precedence."""

import pytest

from antidrift.gates.discovery import select_affected_checks
from tests.gates.discovery.helpers import discover, format_manifest, format_workflow, list_commands

JEST = format_manifest(test="jest")
WORKFLOW_PATH = ".github/workflows/ci.yml"
NOXFILE = (
    "import nox\n@nox.session(name='tests')\ndef unit(session):\n    session.install('.')\n    session.run('pytest')\n"
)
MONOREPO = {
    "package.json": format_manifest(test="pnpm -r test", lint="eslint ."),
    "pnpm-workspace.yaml": "packages: ['packages/*']",
    "packages/api/package.json": JEST,
    "packages/my ui/package.json": JEST,
    "packages/api/test/fixtures/app/package.json": JEST,
    "worker/pyproject.toml": "[tool.pytest]",
}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, []),
        ({"package.json": "[broken", "Makefile": "test := 1"}, []),
        ({"package.json": format_manifest(test='echo "Error: no test specified" && exit 1')}, []),
        ({"package.json": "\ufeff" + format_manifest(typecheck="tsc"), "yarn.lock": ""}, ["yarn run typecheck"]),
        (
            {"package.json": format_manifest({"packageManager": "pnpm@11"}, test="jest"), "yarn.lock": ""},
            ["pnpm run test"],
        ),
        ({"package.json": JEST, "bun.lock": ""}, ["bun run test"]),
        ({"package.json": format_manifest(test="jest --watch", **{"test:ci": "jest"})}, ["npm run test:ci"]),
        ({"package.json": format_manifest(build="tsc"), "dist/index.js": ""}, []),
        ({"package.json": JEST, "pyproject.toml": "[tool.pytest]"}, ["npm run test", "pytest"]),
        (
            {"pyproject.toml": "[tool.ruff]\n[tool.mypy]\nfiles=['a']", "uv.lock": ""},
            ["uv run ruff check", "uv run mypy"],
        ),
        ({"pyproject.toml": "[tool.ruff]\nfix = true"}, ["ruff check --no-fix"]),
        (
            {"pyproject.toml": '[dependency-groups]\ndev = ["pyright>=1"]', ".venv/bin/python": ""},
            [".venv/bin/pyright"],
        ),
        ({"pyproject.toml": "[tool.poe.tasks]\ntest = 'pytest'", "poetry.lock": ""}, ["poetry run poe test"]),
        ({"pyproject.toml": "[tool.pdm.scripts]\nlint = {cmd = 'ruff check'}"}, ["pdm run lint"]),
        ({"tests/test_a.py": "class A(unittest.TestCase): ..."}, ["python3 -m unittest discover -s tests"]),
        ({"tox.ini": "[testenv]\ncommands = pytest\n[testenv:lint]\ncommands = flake8"}, ["tox -e lint", "tox -e py"]),
        ({"tox.toml": "[env.typing]\ncommands = [['mypy']]"}, ["tox -e typing"]),
        ({"noxfile.py": NOXFILE}, ["nox -s tests"]),
        ({"Makefile": "include rules/*.mk", "rules/a.mk": "lint test: x\n\ttrue"}, ["make lint", "make test"]),
        ({"Makefile": "check:\n\tgo test ./...", "go.mod": ""}, ["go build ./...", "go vet ./...", "make check"]),
        ({"justfile": "lint path:\n  ruff check {{path}}\n@test *args:\n  pytest {{args}}"}, ["just test"]),
        ({"mise.toml": "[tasks]\ntest = 'pytest'", "mise-tasks/lint": "#!/bin/sh"}, ["mise run lint", "mise run test"]),
        ({"Taskfile.yml": "tasks:\n  test: go test ./..."}, ["task test"]),
        ({"Cargo.toml": "[package]"}, ["cargo build", "cargo clippy", "cargo test"]),
        ({"go.mod": "", "main.go": "package main"}, ["go build -o /dev/null ./...", "go vet ./...", "go test ./..."]),
        (
            {WORKFLOW_PATH: format_workflow("pip install .\npytest -x tests", "mypy src")},
            ["mypy src", "pytest -x tests"],
        ),
        ({WORKFLOW_PATH: format_workflow("pytest ${{ matrix.args }}", "go install a@v1", "npm test")}, []),
        ({WORKFLOW_PATH: format_workflow("pytest", trigger="release")}, []),
        (
            {WORKFLOW_PATH: format_workflow("pytest", **{"working-directory": "./api"}), "api/setup.py": ""},
            ["cd api && pytest"],
        ),
        ({WORKFLOW_PATH: format_workflow("rustc -V"), "AGENTS.md": "`wiki/build.md`", "wiki/build.md": ""}, []),
        ({WORKFLOW_PATH: format_workflow("rubocop"), "ruff.toml": ""}, ["rubocop", "ruff check"]),
        ({".gitlab-ci.yml": "unit:\n  script: [cargo fmt --check]"}, ["cargo fmt --check"]),
        ({"AGENTS.md": "```sh\npytest a.py::test_b\n$ pytest -x  # all\n```", "pytest.ini": ""}, ["pytest -x"]),
        ({"CLAUDE.md": "Never run `make test`.", "Makefile": "test:\n\tpytest", "pytest.ini": ""}, ["pytest"]),
        ({"CLAUDE.md": "Never commit without `make test`.", "Makefile": "test:\n\tpytest"}, ["make test"]),
    ],
)
def test_commands_are_detected(tmp_path, files, expected):
    assert list_commands(tmp_path, files) == expected


def test_each_package_of_a_monorepo_has_its_own_checks(tmp_path):
    assert {check.name: check.command for check in discover(tmp_path, MONOREPO)} == {
        "lint": "pnpm run lint",
        "packages/api:test": "cd packages/api && pnpm run test",
        "packages/my ui:test": "cd 'packages/my ui' && pnpm run test",
        "worker:test": "cd worker && pytest",
    }


@pytest.mark.parametrize(
    ("changed_paths", "expected"),
    [
        (["packages/api/src/a.ts"], ["lint", "packages/api:test"]),
        (["worker/a.py", "packages/api/README.md"], ["worker:test"]),
        (["eslint.config.js"], ["lint"]),
        (["CHANGELOG.md", "docs/logo.png"], []),
    ],
)
def test_changed_paths_select_the_checks_of_their_package(tmp_path, changed_paths, expected):
    checks = select_affected_checks(discover(tmp_path, MONOREPO), changed_paths)
    assert [check.name for check in checks] == expected


def test_discovery_executes_nothing(tmp_path):
    marker = tmp_path / "executed"
    files = {
        "Makefile": f"X := $(shell touch {marker})\nbuild:\n\tcc a.c",
        "justfile": f"x := `touch {marker}`\nlint:\n  true",
        "noxfile.py": f"open({str(marker)!r}, 'w')\n{NOXFILE}",
    }
    assert list_commands(tmp_path, files) == ["make build", "just lint", "nox -s tests"]
    assert not marker.exists()
