"""The locations of antidrift's files in the user's home directory."""

import os
from pathlib import Path


def get_user_config_file() -> Path:
    """Return the config file that gives the defaults for every repository."""
    return _get_base_directory("XDG_CONFIG_HOME", ".config") / "antidrift/config.toml"


def get_held_user_config_file() -> Path:
    """Return the copy of the user-level config that is in force, and exists, while an agent's change is pending."""
    return get_user_state_directory() / "config-in-force.toml"


def find_active_user_config_file() -> Path:
    held_file = get_held_user_config_file()
    return held_file if held_file.exists() else get_user_config_file()


def get_user_state_directory() -> Path:
    """Return the directory of the state that spans repositories. `uninstall --global` deletes it."""
    return _get_base_directory("XDG_STATE_HOME", ".local/state") / "antidrift"


def get_user_cache_directory() -> Path:
    """Return the directory of results that can be computed again."""
    return _get_base_directory("XDG_CACHE_HOME", ".cache") / "antidrift"


def _get_base_directory(variable: str, default: str) -> Path:
    directory = os.environ.get(variable, "")
    if os.path.isabs(directory):  # The XDG specification declares a relative path invalid.
        return Path(directory)
    return Path.home() / default
