import sys

import pytest

from antidrift.gates import checks
from antidrift.gates.parsers import MAX_PYTHON_LENGTH
from tests.gates.helpers import run_check_on_edit, run_check_on_text


def check_syntax(repo, path, content, committed_content=None):
    return run_check_on_edit(repo, "syntax", path, content, committed_content=committed_content)


@pytest.mark.parametrize(
    ("path", "valid", "invalid"),
    [
        ("a.py", "x = '\\d'\n", "def f(:\n"),
        ("a.py", "if x:\n    y\n", "if x:\nprint(f'{y}')\n"),
        ("a.py", "x = 1\n", "print(f'{x')\n"),
        ("a.json", '{"a": "//"}', '{"a": 1,}'),
        ("a.toml", "a = 1\n", "a = \n"),
        ("a.yml", "a: ${{ x }}\n", "a: [${{ x }}\n"),
        ("a.sh", "if true; then rm -rf !(a); fi\n", "if true; then\n"),
        ("bin/tool", "#!/bin/sh\ntrue\n", "#!/bin/sh\necho 'open\n"),
    ],
)
def test_error_warns_in_a_new_file_and_fails_in_a_valid_one(repo, path, valid, invalid):
    assert check_syntax(repo, path, invalid).result == "warn"
    assert check_syntax(repo, path, "\ufeff" + valid.replace("\n", "\r\n")).result == "pass"
    result = check_syntax(repo, path, invalid, committed_content=valid)
    assert result.result == "fail"
    assert result.message.startswith(f"{path} does not parse: ")
    assert check_syntax(repo, path, invalid + "\n", committed_content=invalid).result == "pass"


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("tsconfig.json", '{"a": 1,}'),
        ("settings.json", '{\n// why\n"url": "http://x", /* and */\n}'),
        ("stack.yaml", "a: !Ref b\n---\nc: !!python/name:x.y\n"),
        ("chart/a.yaml", "{{- if .Values.a }}\nb: c\n{{- end }}\n"),
        ("{{cookiecutter.name}}/a.py", "import {{cookiecutter.name}}\n"),
        ("tests/fixtures/a.json", "{"),
        ("tests/invalid.toml", "a ="),
        ("a.py", "type Pair[T] = tuple[T, T]\nclass A[T = int]: ...\ndef f[T](a: T): ...\n"),
        ("a.py", 'x = f"{a["b"]}"\n'),
        ("a.py", "try: ...\nexcept A, B: ...\n"),
        ("a.py", 'x = t"{a}"\n'),
    ],
)
def test_dialects_templates_and_fixtures_pass(repo, path, content):
    assert check_syntax(repo, path, content).result == "pass"


def test_comment_added_to_strict_json_fails(repo):
    assert check_syntax(repo, "package.json", "{\n// why\n}", committed_content="{}").result == "fail"


def test_deeply_nested_file_is_reported_and_others_are_checked(repo):
    repo.write("deep.json", "[" * 200_000)
    assert check_syntax(repo, "a.py", "x = 1").message == "1 file checked; could not check deep.json"


def test_oversized_python_file_is_reported_and_not_parsed(repo):
    repo.write("big.py", "#" * MAX_PYTHON_LENGTH + "\n(")
    assert check_syntax(repo, "a.py", "x = 1").message == "1 file checked; could not check big.py"


def test_shell_script_is_not_executed(repo, home):
    assert check_syntax(repo, "a.sh", f"touch {home}/ran\necho $(touch {home}/ran)\n").result == "pass"
    assert not (home / "ran").exists()


def test_text_is_parsed_in_its_language():
    assert run_check_on_text(checks.syntax, "```python\nx = 1\n```").result == "pass"
    assert run_check_on_text(checks.syntax, "x = (").result == "fail"
    assert run_check_on_text(checks.syntax, "a: [", language="yaml").result == "fail"
    assert run_check_on_text(checks.syntax, "fn main(", language="rust").result == "skipped"


@pytest.mark.parametrize(
    ("path", "template"), [(".python-version", "3.{}\n"), ("pyproject.toml", 'requires-python = ">=3.{}"\n')]
)
@pytest.mark.parametrize(("version_offset", "expected_result"), [(0, "fail"), (1, "skipped")])
def test_python_error_is_not_judged_in_a_newer_project(repo, path, template, version_offset, expected_result):
    repo.write(path, template.format(sys.version_info.minor + version_offset))
    assert check_syntax(repo, "a.py", "future import x\n", committed_content="import x\n").result == expected_result
