"""Generates the files of `plugin/` from the clients' adapters: `python -m antidrift.install.plugin_manifests plugin`.

Each client reads a manifest of its own, so that it runs its own events and the hook knows its caller.
"""

import json
import sys
from functools import partial
from pathlib import Path

from antidrift import __version__
from antidrift.clients import HOOK_ADAPTERS
from antidrift.install.launchers import format_entry_command

_DESCRIPTION = (
    "Catches a coding agent that ignores instructions, destroys work, weakens tests or falsely reports success."
    " Requires the antidrift-monitor package."
)
_DEFAULT_HOOKS_PATH = "hooks/hooks.json"
# The manifest and the hooks file of each client.
_PATHS = {
    "claude-code": (".claude-plugin/plugin.json", _DEFAULT_HOOKS_PATH),
    "codex": (".codex-plugin/plugin.json", "hooks/codex.json"),
    "copilot": (".github/plugin/plugin.json", "hooks/copilot.json"),
}


def build_plugin_files() -> dict[str, bytes]:
    """Return the content of each generated file, by its path in the plugin's directory."""
    contents = {}
    for client, (manifest_path, hooks_path) in _PATHS.items():
        manifest = {"name": "antidrift", "version": __version__, "description": _DESCRIPTION}
        if hooks_path != _DEFAULT_HOOKS_PATH:
            manifest["hooks"] = f"./{hooks_path}"
        contents[manifest_path] = (json.dumps(manifest, indent=2) + "\n").encode()
        command = f'sh "${{CLAUDE_PLUGIN_ROOT}}/hook.sh" {client}'
        contents[hooks_path] = HOOK_ADAPTERS[client].install(None, partial(format_entry_command, [command]))
    return contents


if __name__ == "__main__":
    for path, content in build_plugin_files().items():
        file = Path(sys.argv[1], path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
