import shlex

import pytest

from antidrift.analysis.dependencies import find_added_dependencies
from antidrift.shell.packages import list_added_packages


@pytest.mark.parametrize(
    ("path", "template", "old", "new", "expected"),
    [
        ("package.json", '{"version": "1.0.0", "devDependencies": {"a": "^1.0"%s}}', "", ', "@x/b": "*"', ["@x/b"]),
        ("package.json", '{"scripts": {"a": "b"%s}, "dependencies": {"a": "1.0"}}', "", ', "c": "1.sh"', []),
        ("package.json", '"version": "%s"', "1.0.0", '1.1.0",\n"dayjs": "^1.11.0', ["dayjs"]),
        ("pyproject.toml", '[project]\ndependencies = [\n  "a>=1",%s\n]', "", '\n  "My_Lib[x]",', ["my-lib"]),
        ("pyproject.toml", '[project]\ndependencies = ["a>=%s"]', "1", "2", []),
        ("pyproject.toml", '[project]\ndependencies = []\nkeywords = ["a"%s]', "", ', "b"', []),
        ("Cargo.toml", "[package]\nname = 'a'\n[dev-dependencies]\n%s", "", "serde.workspace = true", ["serde"]),
        ("Cargo.toml", "[dependencies]\n%s", "", '[dependencies.rand]\nversion = "1"', ["rand"]),
        ("go.mod", "require (\n%s)", "", "\ta.io/b v1.0.0\n\ta.io/c v1.0.0 // indirect\n", ["a.io/b"]),
        ("requirements/dev.txt", "a==1\r\n%s", "", "# b\r\n-r base.txt\r\nc\r\n", ["c"]),
    ],
)
def test_manifest_edit_adds_only_new_packages(path, template, old, new, expected):
    assert find_added_dependencies(path, template % old, template % new) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("pnpm --filter web add -D @types/node@22 zod", ["@types/node", "zod"]),
        ("uv add --group dev 'httpx[http2]>=1'", ["httpx"]),
        ("pip install -r requirements.txt -e .", []),
        ("npm install -g typescript", []),
        ("npm install --dry-run zod", []),
    ],
)
def test_command_adds_only_the_packages_that_it_names(command, expected):
    assert list_added_packages(tuple(shlex.split(command))) == expected
