import pytest

from antidrift.rules.commands import compile_command_pattern
from antidrift.rules.history import CallHistory
from antidrift.shell import evaluate_command_result


def record_line(line, exit_code):
    history = CallHistory()
    history.record_command_line(line, evaluate_command_result(line, exit_code, ""), 10)
    return history


@pytest.mark.parametrize("exit_code", [0, 1])
@pytest.mark.parametrize(
    "line",
    [
        "deploy --token s3cr3tvalue",
        "deploy --token=s3cr3tvalue",
        "deploy --password 'my s3cr3t value'",
        "deploy --password='long s3cr3t value'",
        "deploy --password 'a;s3cr3t(b)'",
        "export API_KEY='a s3cr3t' && deploy",
        "API_KEY=s3cr3tvalue deploy",
        "uv run deploy --token s3cr3tvalue",
        "bash -c 'deploy --token s3cr3tvalue'",
        "curl -H 'Authorization: Bearer s3cr3tvalue' example.invalid",
        "curl -u dev:s3cr3t example.invalid",
        """curl -d '{"password": "my s3cr3t"}' example.invalid""",
        "mysql -u dev -ps3cr3t",
        "deploy ghp_s3cr3t" + "a" * 30,
        "deploy " + "a" * 80 + "://dev:s3cr3t" + "a" * 40 + "@example.invalid",
        "deploy '-----BEGIN PRIVATE KEY-----\ns3cr3t\n-----END PRIVATE KEY-----'",
        "deploy -----BEGIN PRIVATE KEY----- s3cr3t",
    ],
)
def test_secrets_are_masked_in_stored_commands(line, exit_code):
    history = record_line(line, exit_code)
    assert history.commands
    assert "s3cr3t" not in repr(history)


@pytest.mark.parametrize(
    ("line", "pattern"),
    [
        ('grep "token=" a.py && pytest -k "x"', "pytest"),
        ("make --token s3cr3tvalue 'unit tests' --strict", "make 'unit tests' --strict"),
    ],
)
def test_masking_retains_the_words_that_a_prerequisite_matches(line, pattern):
    assert record_line(line, 0).has_passed_since(compile_command_pattern(pattern), 10)
