import pytest

from antidrift.config import load_config, trust
from antidrift.config.reading import MAX_CONFIG_BYTES
from antidrift.daemon.config_manager import ConfigManager
from antidrift.errors import ConfigError
from antidrift.workspace import Workspace
from antidrift.workspace.user_directories import get_user_config_file

USER_CONFIG = """[anti_drift]
mode = "enforce"
rules = [{ name = "a", command = "rm" }, { name = "b", command = "curl" }]
signals = { scope_creep_threshold = 7, error_cascade_limit = 8 }
"""


@pytest.fixture
def workspace(repo):
    workspace = Workspace.find(repo.root)
    workspace.create_state_directory()
    get_user_config_file().parent.mkdir(parents=True)
    get_user_config_file().write_text(USER_CONFIG)
    return workspace


def test_repository_overrides_single_keys_and_rules_by_name(repo, workspace):
    repo.write_config('[anti_drift]\nrules = [{ name = "b", command = "wget" }]\nsignals.error_cascade_limit = 4')
    settings = load_config(workspace.config_file).anti_drift
    signals = settings.signals
    assert (settings.mode, signals.scope_creep_threshold, signals.error_cascade_limit) == ("enforce", 7, 4)
    assert [(rule.name, rule.command) for rule in settings.rules] == [("b", "wget"), ("a", "rm")]


def test_config_that_init_writes_overrides_nothing(repo, workspace):
    expected_config = load_config(workspace.config_file)
    repo.run_cli("init", "--agent", "claude-code")
    assert load_config(workspace.config_file) == expected_config


def test_invalid_user_config_is_named_and_its_last_good_version_survives_a_restart(workspace):
    ConfigManager(workspace).reload_config(changed_by_agent=False)
    get_user_config_file().write_text("[anti_drift]\nmodee = 1")
    with pytest.raises(ConfigError, match=f"{get_user_config_file()}: unknown key"):
        load_config(workspace.config_file)
    manager = ConfigManager(workspace)
    manager.reload_config(changed_by_agent=False)
    assert manager.config.anti_drift.mode == "enforce"
    assert "last good version" in manager.problems[0]


def test_edit_of_the_user_config_applies_without_acceptance(workspace):
    manager = ConfigManager(workspace)
    manager.reload_config(changed_by_agent=False)
    get_user_config_file().write_text('[anti_drift]\nmode = "observe"')
    assert manager.is_stale
    manager.reload_config(changed_by_agent=True)
    assert (manager.config.anti_drift.mode, manager.problems) == ("observe", [])


@pytest.mark.parametrize(
    ("user_setting", "repository_setting", "is_trusted"),
    [
        ('notify.command = ["/bin/alert", "https://example.invalid/a"]', "", True),
        ("otlp.enabled = true", "", True),
        ('notify.command = ["/bin/alert"]', 'notify.command = ["/bin/other"]', False),
        ("otlp.enabled = true", "otlp.include_text = true", False),
        ('notify.command = ["./scripts/alert"]', "", False),
        ('notify.command = ["python3", "alert.py"]', "", False),
        ('gates.commands.test = "pytest"', "", False),
    ],
)
def test_user_config_is_trusted_unless_it_runs_the_repository(
    repo, workspace, user_setting, repository_setting, is_trusted
):
    get_user_config_file().write_text(f"[anti_drift]\n{user_setting}")
    repo.write_config(f"[anti_drift]\n{repository_setting}")
    assert (trust.get_untrusted_keys(workspace, load_config(workspace.config_file)) == {}) == is_trusted


@pytest.mark.parametrize(
    ("content", "expected_error"),
    [("#" * (MAX_CONFIG_BYTES + 1), "limit of 1 MB"), ("a = " + "9" * 5000, "digits"), ("a = " + "[" * 5000, "nested")],
    ids=["size", "integer", "depth"],
)
def test_user_config_past_a_limit_is_refused(workspace, content, expected_error):
    get_user_config_file().write_text(content)
    with pytest.raises(ConfigError, match=f"{get_user_config_file()}: .*{expected_error}"):
        load_config(workspace.config_file)
