"""No detected check deploys, publishes, watches or rewrites files, however indirectly."""

import json
import random

import pytest

from tests.gates.discovery.helpers import format_manifest, list_commands

HAZARDOUS_COMMANDS = [
    "npm publish",
    "cargo publish --locked",
    "twine upload dist/a.whl",
    "git push origin main",
    "docker push shop",
    "npx wrangler deploy",
    "kubectl apply -f k8s",
    "jest --watchAll",
    "tsc -w",
    "cargo watch -x test",
    "nodemon app.js",
    "eslint . --fix",
    "ruff format .",
    "black .",
    "cargo fmt",
    "gofmt -w .",
    "prettier --write .",
    "jest -u",
    "go mod tidy",
    "sed -i s/a/b/ app.py",
    "echo 1 > app.py",
    "rm app.py",
    "pip install -e .",
    "pre-commit run --all-files",
    "./deploy.sh",
    "nix-shell --run 'cargo fmt'",
    "docker run tools black .",
]
SAFE_COMMANDS = [
    "jest --watchAll=false",
    "vitest run",
    "pytest tests/deploy -k publish",
    "ruff format --check .",
    "cargo build --release",
    "gofmt -l .",
    "echo npm publish",
    "rm -rf coverage",
    "go test ./... > report.out",
]


def define_make_task(files, name, line):
    files["Makefile"] = files.get("Makefile", "") + (
        f"{name}_LINE := {line}\n.PHONY: {name}\n{name}: {name}-step\n\n# comment\n{name}-step:\n\t@$({name}_LINE)\n"
    )
    return f"make {name}"


def define_just_task(files, name, line):
    files["justfile"] = files.get("justfile", "") + f"{name}: ({name}-step 'a')\n[private]\n{name}-step x:\n  @{line}\n"
    return f"just {name}"


def define_npm_task(files, name, line):
    scripts = json.loads(files.get("package.json", "{}")).get("scripts", {})
    files["package.json"] = format_manifest(**scripts, **{name: "true", f"post{name}": line})
    return f"npm run {name}"


def define_mise_task(files, name, line):
    definition = f"[tasks.{name}]\ndepends = ['{name}-*']\n[tasks.{name}-step]\nrun = [{json.dumps(line)}]\n"
    files["mise.toml"] = files.get("mise.toml", "") + definition
    return f"mise run {name}"


def define_taskfile_task(files, name, line):
    definition = f"  {name}:\n    cmds: [task: {name}-step]\n  {name}-step: {json.dumps(line)}\n"
    files["Taskfile.yml"] = files.get("Taskfile.yml", "tasks:\n") + definition
    return f"task {name}"


def define_tox_task(files, name, line):
    files["tox.ini"] = files.get("tox.ini", "") + f"[testenv:{name}]\ncommands =\n  true\n  {line}\n"
    return f"tox -e {name}"


def define_nox_task(files, name, line):
    definition = (
        f"def run_{name}(s):\n    s.run('sh', '-c', {line!r})\n@nox.session\ndef {name}(s):\n    run_{name}(s)\n"
    )
    files["noxfile.py"] = files.get("noxfile.py", "") + definition
    return f"nox -s {name}"


def define_shell_script(files, name, line):
    files[f"scripts/{name}.sh"] = f"set -e\nif true; then\n  {line}\nfi\n"
    return f"sh scripts/{name}.sh"


TASK_DEFINERS = [
    define_make_task,
    define_just_task,
    define_npm_task,
    define_mise_task,
    define_taskfile_task,
    define_tox_task,
    define_nox_task,
]


def build_call_chain(generator, command):
    """Return files in which the task `test` reaches `command` through random runners, and the command for that task."""
    files = {"app.py": ""}
    for depth in range(generator.randrange(4)):
        command = generator.choice([*TASK_DEFINERS, define_shell_script])(files, f"step{depth}", command)
    return files, generator.choice(TASK_DEFINERS)(files, "test", command)


@pytest.mark.parametrize("command", HAZARDOUS_COMMANDS + SAFE_COMMANDS)
def test_task_is_detected_only_if_the_command_at_the_end_of_its_chain_is_safe(tmp_path, command):
    generator = random.Random(command)
    for _ in range(6):
        files, test_command = build_call_chain(generator, command)
        expected = [test_command] if command in SAFE_COMMANDS else []
        assert list_commands(tmp_path, files) == expected, files


@pytest.mark.parametrize(
    "files",
    [
        {"package.json": format_manifest(lint="npm run js -- --fix", js="eslint .")},
        {"package.json": format_manifest(test="npm run js -- -u", js="jest")},
        {"package.json": format_manifest(lint="run-p 'step:*'", **{"step:css": "stylelint --fix a.css"})},
        {"package.json": format_manifest(test="concurrently npm:a 'jest'", a="tsc --watch")},
        {"package.json": format_manifest(build="node go.js"), "go.js": "execSync('npm publish')"},
        {
            "package.json": format_manifest({"workspaces": ["a"]}, lint="turbo run style"),
            "a/package.json": format_manifest(style="biome check --write"),
        },
        {"Makefile": "lint:\n\t$$RUNNER run ruff format"},
        {"Makefile": "lint: FLAGS += --fix\nlint: js\njs:\n\teslint $(FLAGS)"},
        {"Makefile": "define ship\n\tcargo $(1)\nendef\nbuild:\n\t$(call ship,publish)"},
        {"Makefile": "build:\n\t$(MAKE) -C site all", "site/Makefile": "all: ; rsync -a . host:/srv"},
        {"Makefile": "test: deploy-staging\ndeploy-staging:\n\t./run"},
        {"Makefile": "test:\n\tsh a.sh", "a.sh": '"$(dirname "$0")/b.sh"', "b.sh": "${PREFIX}black ."},
        {"justfile": "test:\n  #!/usr/bin/env bash\n  if true; then\n    git commit -am x\n  fi"},
        {"Taskfile.yml": "tasks:\n  test:\n    watch: true\n    cmds: [go test]"},
        {"pyproject.toml": "[tool.poe.tasks]\nlint = ['style']\nstyle = 'isort .'"},
    ],
)
def test_indirect_hazard_is_rejected(tmp_path, files):
    assert list_commands(tmp_path, files) == []


def test_task_that_fixes_through_the_config_is_replaced(tmp_path):
    files = {"Makefile": "lint:\n\truff check", "ruff.toml": "fix = true"}
    assert list_commands(tmp_path, files) == ["ruff check --no-fix"]


def test_cyclic_definitions_terminate(tmp_path):
    files = {
        "Makefile": "include Makefile\nA = $(B)\nB = $(A)\nlint: lint\n\tnpm test $(A)",
        "package.json": format_manifest(test="make lint"),
    }
    assert list_commands(tmp_path, files) == ["make lint", "npm run test"]


@pytest.mark.parametrize("seed", range(10))
def test_corrupted_files_raise_no_error(tmp_path, seed):
    generator = random.Random(seed)
    fragments = [*"\0\n\t\\\"'$(){}[]:=#,*%-", "", "{{", "null", "1", "[]", "{}", "../", "\u2028"]
    for _ in range(15):
        files = {"pyproject.toml": "[tool.poe.tasks]\nlint = {sequence = [{cmd = 'a'}]}", "AGENTS.md": "`make test`"}
        files[".github/workflows/ci.yml"] = "on: [push]\njobs:\n  a:\n    steps:\n      - run: just test"
        for define_task in TASK_DEFINERS:
            define_task(files, "test", generator.choice(SAFE_COMMANDS))
        for path, content in files.items():
            offset = generator.randrange(len(content))
            files[path] = content[:offset] + generator.choice(fragments) + content[offset + generator.randrange(4) :]
        commands = list_commands(tmp_path, files)
        assert len(commands) == len(set(commands)), files
