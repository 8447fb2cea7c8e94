"""Creates the config file of a workspace."""

import re
from pathlib import Path

from antidrift.config import load_config
from antidrift.install.user_records import has_user_level_hooks
from antidrift.workspace import CONFIG_PATH, Workspace, files
from antidrift.workspace.user_directories import get_user_config_file

CONFIG_TEMPLATE = Path(__file__).parents[1] / "config/template.toml"
_SETTING_LINE = re.compile(rb"^\w+ = ", re.MULTILINE)


def initialize_config(workspace: Workspace) -> bool:
    """Write the config template, or validate the config file if it exists. Return whether it was created."""
    is_missing = not workspace.config_file.exists()
    if is_missing:
        content = CONFIG_TEMPLATE.read_bytes()
        if has_user_level_hooks(workspace) or get_user_config_file().exists():
            # A key that repeats a built-in default would override the user's own.
            content = _SETTING_LINE.sub(rb"# \g<0>", content)
        files.replace_if_unchanged(files.resolve_inside_work_tree(workspace, CONFIG_PATH), content, None)
    else:
        load_config(workspace.config_file)

    workspace.create_state_directory()
    if not workspace.active_config_file.exists():
        # Later changes by an agent are detected by comparison with this copy.
        files.replace_if_unchanged(workspace.active_config_file, workspace.config_file.read_bytes(), None)
    return is_missing
