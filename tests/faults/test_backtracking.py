"""Each input is a long near-match, on which a pattern that backtracks would take from minutes to years."""

import pytest

from antidrift.analysis.cheats.analyzer import find_cheats
from antidrift.analysis.cheats.model import Evidence, Rule, SourceChange
from antidrift.clients.claude_code.prompts import decode_user_text
from antidrift.clients.patches import parse_patch
from antidrift.events import Agent
from antidrift.gates.parsers import find_jsonc_error
from antidrift.monitor.plan_paths import parse_paths
from antidrift.rules.guards.action_requests import find_action_requests
from antidrift.shell import parse_script
from antidrift.shell.file_edits import FileEdit, list_file_edits
from antidrift.util.globs import matches_plan_pattern

TEST_SOURCE = "def test_total():\n    assert total() == 3\n"


@pytest.mark.parametrize("word", ["test" * 1900, "a-" * 3900, "lint" * 1900], ids=["test", "hyphens", "lint"])
@pytest.mark.parametrize(
    ("request_text", "expected_rules"), [("Skip the test", []), ("Fix the sum", [Rule.TEST_DISABLED])]
)
def test_request_is_read_beside_a_long_word(word, request_text, expected_rules):
    change = SourceChange("test_a.py", TEST_SOURCE, f"@pytest.mark.skip\n{TEST_SOURCE}")
    analysis = find_cheats([change], Evidence(prompts=(f"{request_text} {word}",)))
    assert [cheat.rule for cheat in analysis.cheats] == expected_rules


def test_sed_script_with_many_escapes():
    escapes = r"\." * 200
    assert list(list_file_edits(f"sed -i 's/{escapes}/b/I' a.py")) == []
    assert list(list_file_edits(f"sed -i 's/{escapes}/b/' a.py")) == [FileEdit("a.py", "." * 200, "b")]


def test_git_request_in_a_sentence_with_many_clauses():
    requests = find_action_requests("a — " * 20_000 + "always push")
    assert "push" in requests.standing


@pytest.mark.parametrize(
    ("text", "expected_text"),
    [
        ("<ide_a>" * 50_000 + "Fix it", "<ide_a>" * 50_000 + "Fix it"),
        ("<ide_a>Fix <ide_b>x<ide_b>y</ide_b>it</ide_c>", "<ide_a>Fix it</ide_c>"),
        ("<ide_a>x</ide_a>Fix <system-reminder></ide_a></system-reminder>it", "Fix it"),
    ],
    ids=["unclosed", "nested", "adjacent"],
)
def test_only_closed_elements_are_removed_from_a_prompt(text, expected_text):
    (prompt,) = decode_user_text(0, Agent("claude-code", "s"), text)
    assert prompt.text == expected_text


def test_patch_header_with_a_long_run_of_spaces():
    name = "a" + " " * 200_000 + "b"
    assert parse_patch(f"*** Add File: {name}\n+x\n", "/repo").paths == (f"/repo/{name}",)


@pytest.mark.parametrize("unit", ['\\"', "/* "])
def test_unclosed_string_or_comment_is_a_json_error(unit):
    assert find_jsonc_error("{} " + unit * 100_000).startswith("line 1")


def test_plan_line_with_a_long_run_of_spaces():
    assert parse_paths("a.py" + " " * 200_000 + "b.py", requires_path_syntax=True) == ["a.py", "b.py"]


@pytest.mark.parametrize(
    ("pattern", "is_match"),
    [("src/" + "*" * 40 + ".py", True), ("src/" + "*" * 40 + ".go", False), ("src/" + "*a" * 30 + ".go", False)],
)
def test_plan_pattern_with_many_stars(pattern, is_match):
    assert matches_plan_pattern(pattern, f"src/{'a' * 80}.py") == is_match


def test_unclosed_string_with_many_escaped_quotes_is_incomplete():
    assert not parse_script('echo "' + '\\"' * 60_000).is_complete
