"""The `length`, `format`, `schema` and `confidence` checks."""

import pytest

from antidrift import gates
from antidrift.gates import checks
from tests.gates.helpers import Response, run_check_on_text

USER_SCHEMA = {"type": "object", "required": ["name"], "properties": {"age": {"type": "integer"}}}


@pytest.mark.parametrize(("text", "expected"), [(" a \n", "fail"), ("ab", "pass"), ("abcd", "pass"), ("abcde", "fail")])
def test_length_bounds_are_inclusive(text, expected):
    assert run_check_on_text(checks.length(least=2, most=4), text).result == expected


@pytest.mark.parametrize(
    ("kind", "valid", "invalid"),
    [
        ("json", '\ufeff{"a": 1}\r\n', "{'a': 1}"),
        ("json", "[1e5]", "[NaN]"),
        ("markdown", "# Title\nText", "Only a sentence."),
        ("markdown", "```py\nx\n```", "# Title\n```py\nx"),
        ("code", "def f():\n    pass", "Import the class, then let it function."),
        ("code", "const a = 1;", "Hello"),
        ("list", "Steps:\n1. one\n   more\n2. two", "One, and two."),
        ("list", '["a"]', "- one\nThen a paragraph."),
    ],
)
def test_format_accepts_only_valid_text(kind, valid, invalid):
    assert run_check_on_text(checks.format(kind), valid).result == "pass"
    assert run_check_on_text(checks.format(kind), invalid).result == "fail"


def test_schema_failure_names_its_cause():
    check = checks.schema(USER_SCHEMA)
    assert run_check_on_text(check, '{"name": "widget"}').result == "pass"
    assert "$.age: 'old' is not of type" in run_check_on_text(check, '{"name": "widget", "age": "old"}').message
    assert "is not JSON" in run_check_on_text(check, "widget").message
    assert "the schema is not valid" in run_check_on_text(checks.schema({"type": "user"}), "{}").message
    assert "cannot read the schema" in run_check_on_text(checks.schema("absent.json"), "{}").message


def test_remote_schema_reference_is_not_fetched(http_server):
    http_server.routes["/s"] = Response(200, "{}")
    assert run_check_on_text(checks.schema({"$ref": f"{http_server.url}/s"}), "{}").result == "fail"
    assert http_server.requests == []


@pytest.mark.parametrize(
    ("confidence", "attempt", "expected"),
    [
        (0.8, 1, "pass"),
        (0.7, 1, "warn"),
        (0.69, 1, "fail"),
        (0.7, 3, "pass"),
        (None, 1, "skipped"),
        (85, 1, "fail"),
        (float("nan"), 1, "fail"),
    ],
)
def test_confidence_threshold_depends_on_the_attempt(confidence, attempt, expected):
    check = checks.confidence(0.8, margin=0.1, step=-0.05)
    assert run_check_on_text(check, confidence=confidence, attempt=attempt).result == expected


def test_output_checks_read_explicit_files_but_not_diffs(repo):
    repo.write("a.json", "{}")
    (failure,) = gates.run([checks.format("json")], gates.Subject(repo.root, files=("a.json", "README.md"))).failures
    assert failure.message.startswith("README.md is not JSON")
    assert gates.run([checks.length()], gates.Subject(repo.root)).results[0].result == "skipped"
