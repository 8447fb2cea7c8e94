"""A clone or pull can change the config, so keys that run a command or send data require the user's acceptance."""

import json
import re
from pathlib import Path

from antidrift.config import Config, load_config
from antidrift.errors import ConfigError
from antidrift.util.files import write_atomically
from antidrift.workspace import Workspace
from antidrift.workspace.user_directories import find_active_user_config_file

COMMAND_KEY_PREFIX = "anti_drift.gates.commands."
_RELATIVE_PATH = re.compile(r"[\w.][\w.-]*(/\S*|\.(py|sh|js|mjs|ts|rb|pl))")


def get_trust_requirements(config: Config) -> dict[str, str]:
    """Return the keys that require acceptance, with their values in the form that `accepted.json` stores."""
    return (
        config.anti_drift.gates.get_trust_requirements()
        | config.anti_drift.notify.get_trust_requirements()
        | config.anti_drift.otlp.get_trust_requirements()
    )


def get_untrusted_keys(workspace: Workspace, config: Config) -> dict[str, str]:
    """Return the trust requirements whose current values the user has accepted in no worktree of the repository."""
    requirements = get_trust_requirements(config)
    if not requirements:
        return {}
    accepted_files = workspace.list_shared_files(workspace.accepted_file)
    for accepted_values in (_get_user_level_values(), *map(_read_accepted_values, accepted_files)):
        requirements = {key: value for key, value in requirements.items() if accepted_values.get(key) != value}
    return requirements


def accept_config(workspace: Workspace, config: Config) -> None:
    write_atomically(workspace.accepted_file, json.dumps(get_trust_requirements(config)).encode())


def accept_gate_commands(workspace: Workspace, config: Config) -> None:
    """Accept the keys of `[anti_drift.gates.commands]`, and no others."""
    accepted_values = _read_accepted_values(workspace.accepted_file)
    for key, value in get_trust_requirements(config).items():
        if key.startswith(COMMAND_KEY_PREFIX):
            accepted_values[key] = value
    write_atomically(workspace.accepted_file, json.dumps(accepted_values).encode())


def _get_user_level_values() -> dict[str, str]:
    """Return the requirements of the user-level config that cannot run a repository's code, as a gate's would."""
    try:
        settings = load_config(find_active_user_config_file()).anti_drift
    except ConfigError:
        return {}
    values = settings.otlp.get_trust_requirements()
    if not any(map(_RELATIVE_PATH.fullmatch, settings.notify.command)):  # The command runs in the work tree.
        values |= settings.notify.get_trust_requirements()
    return values


def _read_accepted_values(file: Path) -> dict[str, str]:
    try:
        return dict(json.loads(file.read_bytes()))
    except FileNotFoundError, ValueError:
        return {}
