import pytest

from antidrift.errors import ConfigError
from antidrift.regression import Case, Expect, Gate

CASE_WITH_CALL = 'prompt = "p"\n[[expect.calls]]\ntool = "a"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('promt = "p"', "unknown key promt; did you mean prompt?"),
        ('prompt = "p"\n[expect]\ntool = []', "unknown key expect.tool; did you mean tools?"),
        (CASE_WITH_CALL + "arg = {}", "unknown key expect.calls[0].arg; did you mean args?"),
        ('prompt = "p"\n[expect]\nalerts_exclude = ["scope_crep"]', "unknown value 'scope_crep'"),
        (CASE_WITH_CALL + 'result_shape = { id = "str" }', "'str' is not a valid shape"),
        (CASE_WITH_CALL + "failed = 1", "expect.calls[0].failed: expected bool"),
        ('prompt = "p"', "expects nothing"),
        ('prompt = "p"\n[expect]\ntools_exclude = []\ncalls = []', "expects nothing"),
        ("[expect]\ntools = []", "the prompt is missing"),
        ("timeout = nan\n" + CASE_WITH_CALL, "timeout"),
        ('log = "a"\nscript = "b"\n' + CASE_WITH_CALL, "not both"),
        ('prompt = "p', "Unterminated string"),
        (CASE_WITH_CALL.encode("utf-16"), "not UTF-8"),
    ],
)
def test_invalid_case_error_names_file_and_key(repo, text, message):
    repo.write(".agents/cases/one.toml", text)
    with pytest.raises(ConfigError) as error:
        Gate(repo.root).load_cases()
    assert str(error.value).startswith(".agents/cases/one.toml: ")
    assert message in str(error.value)


def test_bom_and_crlf_are_ignored(repo):
    text = 'prompt = """\ntwo\nlines"""\n[expect]\ntools = []\n'
    repo.write(".agents/cases/one.toml", text)
    expected_cases = Gate(repo.root).load_cases()
    repo.write(".agents/cases/one.toml", "\ufeff" + text.replace("\n", "\r\n"))
    assert Gate(repo.root).load_cases() == expected_cases == [Case("one", "two\nlines", Expect(tools=[]))]


def test_toml_date_is_converted_to_string(repo):
    repo.write(".agents/cases/one.toml", CASE_WITH_CALL + "args = { day = 2027-03-01 }")
    assert Gate(repo.root).load_cases()[0].expect.calls[0].args == {"day": "2027-03-01"}


def test_case_names_are_unique_across_directories(repo):
    repo.write(".agents/cases/one.toml", CASE_WITH_CALL)
    repo.write(".agents/cases/more/one.toml", CASE_WITH_CALL)
    with pytest.raises(ConfigError, match="2 cases are named one"):
        Gate(repo.root).load_cases()


@pytest.mark.parametrize(
    ("cases", "message"),
    [([], "no cases"), ([Case("a", "p")], "expects nothing"), ([Case("a", "p", Expect(tools="x"))], "expected array")],
)
def test_python_cases_are_validated_like_case_files(repo, cases, message):
    with pytest.raises(ConfigError, match=message):
        Gate(repo.root, agent=lambda trial: "hello", cases=cases).run()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"command": ["sh", "-c", "agent {prompt}"]}, "argument of its own"),
        ({"command": ["a"], "agent": "codex"}, "cannot be combined with agent"),
        ({"instructions": ["../CLAUDE.md"]}, "not a path inside the work tree"),
        ({"agent": "claude"}, "unknown value 'claude'"),
        ({"timeot": 5}, "did you mean timeout?"),
        ({}, "no agent to run case"),
    ],
)
def test_invalid_settings_print_one_line_and_exit_2(project, write_settings, settings, message):
    write_settings(**settings)
    result = project.run_cli("regress", "run", exit_code=2)
    assert message in result.stderr
    assert result.stderr.count("\n") == 1
