from pathlib import Path

from antidrift.config import Config, load_config
from antidrift.install.config_file import CONFIG_TEMPLATE


def test_init_writes_the_default_config_and_never_overwrites_it(repo):
    repo.run_cli("init")
    config = repo.root / ".agents/config.toml"
    assert load_config(config) == Config()
    config.write_text("[other_tool]\nx = 1\n")
    repo.run_cli("init")
    assert config.read_text() == "[other_tool]\nx = 1\n"


def test_repository_config_equals_the_template():
    assert (Path(__file__).parents[2] / ".agents/config.toml").read_bytes() == CONFIG_TEMPLATE.read_bytes()
