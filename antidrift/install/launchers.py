"""The shell scripts, in a git directory or the user's state directory, that run the package or report its failure."""

import os
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

from antidrift import hook, user_hook
from antidrift.hook_client import HOOK_MARKER
from antidrift.hook_recovery import FAILURE_SCRIPT, USER_LEVEL_REPAIR
from antidrift.util.files import write_atomically
from antidrift.workspace import Workspace, files
from antidrift.workspace.user_directories import get_user_state_directory

# The only exit code that blocks a commit. Python itself exits with 1 or 2 if antidrift is broken or uninstalled.
BLOCKING_EXIT_CODE = 3

# Relative to a git directory.
HOOK_LAUNCHER_PATH = "antidrift/hook"
GIT_LAUNCHER_PATH = "antidrift/git-hook"

_FAILURE_SCRIPT_NAME = "report-failure"
_INTERPRETER_OPTIONS = ("-I", "-S")


class HookTarget(NamedTuple):
    """The installation that a hook command runs."""

    interpreter: str
    script: str

    @property
    def exists(self) -> bool:
        return os.path.exists(self.interpreter) and os.path.exists(self.script)


def format_direct_command(workspace: Workspace, quoted_client: str) -> str:
    """Return the shell command that runs this installation's hook.py."""
    interpreter_command = shlex.join([sys.executable, *_INTERPRETER_OPTIONS, hook.__file__])
    path_arguments = shlex.join([str(workspace.state_entry), str(workspace.root)])
    return f"{interpreter_command} {quoted_client} {path_arguments}"


def format_user_command(quoted_client: str) -> str:
    """Return the shell command that runs this installation's user_hook.py."""
    return f"{shlex.join([sys.executable, *_INTERPRETER_OPTIONS, user_hook.__file__])} {quoted_client}"


def format_entry_command(commands: list[str], *arguments: str) -> str:
    """Return the shell command of a hook entry, which runs each of `commands` until one succeeds."""
    alternatives = [" ".join([command, *arguments, "2>/dev/null"]) for command in commands]
    # Without `true`, the exit code for a missing script would be 2 or 127, which clients interpret as a denial.
    return " || ".join([*alternatives, f"true {HOOK_MARKER}"])


def parse_hook_target(shell_text: str) -> HookTarget | None:
    """Return the target of the direct command in `shell_text`, or None if there is no such command."""
    words = _split_words(shell_text)
    for index in range(len(words) - 3):
        if tuple(words[index + 1 : index + 3]) == _INTERPRETER_OPTIONS:
            return HookTarget(words[index], words[index + 3])
    return None


def read_launcher_target(workspace: Workspace) -> HookTarget | None:
    return parse_hook_target(_read_script(workspace.git_dir / HOOK_LAUNCHER_PATH))


def write_hook_launcher(workspace: Workspace) -> None:
    direct_command = format_direct_command(workspace, '"$client"')
    _write_launcher(workspace.git_dir / HOOK_LAUNCHER_PATH, direct_command)


def get_user_launcher_file() -> Path:
    return get_user_state_directory() / "hook"


def read_user_launcher_target() -> HookTarget | None:
    return parse_hook_target(_read_script(get_user_launcher_file()))


def write_user_launcher() -> None:
    preamble = f"export ANTIDRIFT_REPAIR={shlex.quote(USER_LEVEL_REPAIR)}\n"
    _write_launcher(get_user_launcher_file(), format_user_command('"$client"'), preamble)


def _write_launcher(file: Path, direct_command: str, preamble: str = "") -> None:
    reason = shlex.quote(f"its installation in {sys.prefix} was moved, deleted or damaged")
    # $0 locates the state directory even if the repository was moved together with the installation.
    launcher = f"""{preamble}client=$1; shift
{direct_command} "$@" && exit 0
exec sh "${{0%/*}}/{_FAILURE_SCRIPT_NAME}" "$client" "${{0%/*}}" {reason} "$@"
"""
    write_atomically(file.with_name(_FAILURE_SCRIPT_NAME), Path(FAILURE_SCRIPT).read_bytes())
    write_atomically(file, os.fsencode(launcher))


def remove_hook_launcher(workspace: Workspace) -> None:
    _remove_launcher(workspace.git_dir / HOOK_LAUNCHER_PATH)


def remove_user_launcher() -> None:
    _remove_launcher(get_user_launcher_file())


def _remove_launcher(file: Path) -> None:
    file.unlink(missing_ok=True)
    file.with_name(_FAILURE_SCRIPT_NAME).unlink(missing_ok=True)


def read_git_interpreter(workspace: Workspace) -> str | None:
    """Return the interpreter that the git hooks run, or None if they are not installed."""
    for word in _split_words(_read_script(workspace.common_dir / GIT_LAUNCHER_PATH)):
        if word.startswith("python="):
            return word.removeprefix("python=")
    return None


def write_git_launcher(workspace: Workspace) -> None:
    launcher = f"""#!/bin/sh
python={shlex.quote(sys.executable)}
hook_name=$1
if [ "$1" = commit-msg ]; then set -- --only commit-message --message-file "$2"; else set --; fi
"$python" -P -m antidrift gate pre-commit --git-hook "$@"
case $? in
    0) exit 0 ;;
    {BLOCKING_EXIT_CODE}) exit 1 ;;
esac
printf '%s\\n' "antidrift: the $hook_name hook did not check this commit, because $python could not run the gate." \\
    'If the installation was moved or deleted, run `antidrift init` from a working one.' >&2
exit 0
"""
    file = workspace.common_dir / GIT_LAUNCHER_PATH
    file.parent.mkdir(mode=0o700, exist_ok=True)
    write_atomically(file, os.fsencode(launcher), mode=0o755)


def _read_script(file: Path) -> str:
    return os.fsdecode(files.read_optional(file) or b"")


def _split_words(shell_text: str) -> list[str]:
    try:
        return shlex.split(shell_text)
    except ValueError:  # a truncated script
        return []
