import pytest

from antidrift.gates.discovery import ProjectFiles, discover_checks, limits
from tests.gates.discovery.helpers import discover, format_manifest, list_commands

MAKEFILE = {"Makefile": "test:\n\tpytest\n"}
NESTED_ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


def discover_with_reasons(root, contents_by_path):
    for path, content in contents_by_path.items():
        (root / path).write_text(content)
    files = ProjectFiles(root, list(contents_by_path))
    return [check.command for check in discover_checks(files)], files.skip_reasons


@pytest.mark.parametrize(
    ("path", "content", "expected_reason"),
    [
        ("package.json", format_manifest(lint="eslint .") + " " * limits.MAX_FILE_BYTES, "larger than 1 MB"),
        ("package.json", "[" * 500_000, "nested too deeply"),
        ("package.json", "{", "line 1"),
        ("Taskfile.yml", "tasks: " + "[" * 60 + "]" * 60, "more than 50 levels"),
        (".gitlab-ci.yml", NESTED_ALIASES, "aliases expand to more than 4 MB"),
    ],
    ids=["size", "json depth", "syntax", "yaml depth", "aliases"],
)
def test_skipped_manifest_has_a_reason_and_hides_no_other(tmp_path, path, content, expected_reason):
    commands, reasons = discover_with_reasons(tmp_path, {**MAKEFILE, path: content})
    assert commands == ["make test"]
    assert expected_reason in reasons[path]


def test_yaml_alias_is_followed(tmp_path):
    assert list_commands(tmp_path, {".gitlab-ci.yml": ".a: &a [pytest]\nunit:\n  script: *a\n"}) == ["pytest"]


def test_package_past_its_deadline_is_skipped(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PACKAGE_CPU_SECONDS", -1)
    assert discover_with_reasons(tmp_path, MAKEFILE) == ([], {"./": "following its tasks took more than -1 s"})


def test_task_that_runs_an_oversized_script_is_not_proposed(tmp_path):
    script = "npm publish\n#" + "x" * limits.MAX_FILE_BYTES
    assert list_commands(tmp_path, {"Makefile": "test:\n\tsh run.sh\n", "run.sh": script}) == []


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("justfile", f"a := '{'x' * 500_000}'\ntest:\n  pytest {'{{a}}' * 3000}\n"),
        ("Makefile", f"F = $1\ntest:\n\tpytest $(call F,{'$2' * 900},{'$3' * 900},{'$4' * 900},{'x' * 900})\n"),
    ],
    ids=["template", "call"],
)
def test_expansion_of_variables_is_bounded(tmp_path, path, content):
    (check,) = discover(tmp_path, {path: content})
    assert len(check.recipe_lines[0]) <= limits.MAX_EXPANDED_LENGTH
