"""The validation of `[anti_drift.gates]`, and the settings that require trust."""

import re

import pytest

from antidrift.config.check_registry import PHASES, list_phase_checks
from antidrift.errors import ConfigError
from tests.gates.helpers import build_config, run_phase


@pytest.mark.parametrize(
    ("table_text", "expected_error"),
    [
        ("required = ['secret']", "unknown check 'secret'; did you mean secrets?"),
        ("sets.mine = ['tests']", "did you mean test?"),
        ("required = ['test']\noff = ['test']", "test is listed more than once"),
        ("checks.mine = {}", "either command or callable"),
        ("checks.mine.callable = 'a.b'", "module:function"),
        ("checks.test.command = 'x'", "the name test is taken"),
        ("sets.stats = []", "the name stats is taken"),
        ("deploy.urls = ['file:///a']", "deploy.urls"),
        ("timeout = nan", "timeout"),
    ],
)
def test_invalid_settings_are_rejected(table_text, expected_error):
    with pytest.raises(ConfigError, match=re.escape(expected_error)):
        build_config(f"[anti_drift.gates]\n{table_text}")


def test_defaults_require_no_trust():
    assert build_config().anti_drift.gates.get_trust_requirements() == {}


def test_untrusted_config_runs_no_code_and_sends_no_request(repo, http_server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "scripted")
    repo.write("mine.py", "open('ran', 'w')")
    url = http_server.url
    config_text = f"""[anti_drift.gates]
    checks.mine = {{ callable = "mine:check", phases = ["post-execute"] }}
    checks.other = {{ command = "touch ran", phases = ["pre-execute", "pre-commit"] }}
    commands = {{ build = "touch ran", lint = "touch ran", types = "touch ran", test = "touch ran" }}
    intent = {{ method = "judge", base_url = "{url}", threshold = 0.2 }}
    deploy = {{ urls = ["{url}"], webhooks = [{{ url = "{url}" }}], browser = "./mine.py", wait = 1 }}
    """
    untrusted_names = set()
    for phase in PHASES:
        for result in run_phase(repo, phase, config_text, trusted=False, intent="Sort").results:
            if result.result == "skipped" and "antidrift config accept" in result.message:
                untrusted_names.add(result.name)
    deploy_names = list_phase_checks("post-deploy")
    assert untrusted_names == {"mine", "other", "build", "lint", "types", "test", "intent", *deploy_names}
    assert http_server.requests == []
    assert not (repo.root / "ran").exists()

    requirements = build_config(config_text).anti_drift.gates.get_trust_requirements()
    assert [key.removeprefix("anti_drift.gates.") for key in requirements] == [
        "commands.build",
        "commands.lint",
        "commands.types",
        "commands.test",
        "checks.mine.callable",
        "checks.other.command",
        "intent.method",
        "intent.base_url",
        "deploy.urls",
        "deploy.webhooks",
        "deploy.browser",
    ]
