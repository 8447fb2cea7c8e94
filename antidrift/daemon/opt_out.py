"""Decides whether user-level hooks skip a work tree."""

import os
from contextlib import suppress

from antidrift.config import load_config
from antidrift.daemon.config_manager import load_active_config
from antidrift.errors import ConfigError
from antidrift.hook_routing import OPT_OUT_CACHE_FILE, format_signatures
from antidrift.util.files import write_atomically
from antidrift.workspace import CONFIG_PATH, Workspace
from antidrift.workspace.user_directories import get_held_user_config_file, get_user_config_file


def find_opt_out_reason(workspace: Workspace) -> str:
    """Return how `workspace` has opted out, or "". An agent's change to the config that awaits acceptance does not."""
    if workspace.opt_out_marker.exists():
        return "`antidrift uninstall` was run in this repository, and `antidrift init` has not been since"
    with suppress(ConfigError):
        if not (
            load_config(workspace.config_file).anti_drift.enabled or load_active_config(workspace).anti_drift.enabled
        ):
            return "anti_drift.enabled is false"
    return ""


def cache_opt_out(workspace: Workspace) -> bool:
    """Return whether `workspace` has opted out. If so, its hooks exit at once until one of the inputs changes."""
    input_files = [
        workspace.root / CONFIG_PATH,
        workspace.opt_out_marker,
        workspace.config_file,
        get_user_config_file(),
        get_held_user_config_file(),
    ]
    # The signatures are read first, so that a concurrent edit invalidates the cache.
    signatures = format_signatures(list(dict.fromkeys(map(os.fsencode, input_files))))
    if not find_opt_out_reason(workspace):
        return False
    with suppress(OSError):
        workspace.create_state_directory()
        write_atomically(workspace.state_directory / OPT_OUT_CACHE_FILE, signatures)
    return True
