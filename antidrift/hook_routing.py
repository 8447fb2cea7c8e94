"""Finds the work tree for a user-level or plugin hook, and forwards the event as that work tree's own hook would.

It runs for every tool call in every directory, so it imports only built-in modules and does not run git.
"""

import posix
import sys

LEVEL_FIELD = "ANTIDRIFT_HOOK_LEVEL"  # In a request's header: "user" or "plugin". A project hook omits it.
# In the state directory of a work tree that has opted out: the signatures of the files that decided so.
OPT_OUT_CACHE_FILE = "opt-out-cache"

# These clients' `cwd` follows the agent's `cd`, which must not take it out of the reach of its repository's rules.
_LAUNCH_DIRECTORY_VARIABLES = {"claude-code": b"CLAUDE_PROJECT_DIR", "cursor": b"CURSOR_PROJECT_DIR"}


def run_hook(level: str, client: str, *arguments: str) -> None:
    """Handle the event on stdin, and exit the process."""
    try:
        if "--probe" in arguments:
            posix.write(1, level.encode())
        else:
            _route_payload(level, client, arguments, sys.stdin.buffer.read())
    finally:
        posix._exit(0)  # A client may treat any other exit code as a denial.


def format_signatures(paths: list[bytes]) -> bytes:
    """Return a value that changes whenever one of `paths` is created, written or deleted."""
    fields = []
    for path in paths:
        try:
            signature = b"%d" % posix.stat(path).st_ctime_ns
        except OSError:
            signature = b""
        fields += [path, signature]
    return b"\0".join(fields)


def _route_payload(level: str, client: str, arguments: tuple[str, ...], payload: bytes) -> None:
    launch_directory = posix.environ.get(_LAUNCH_DIRECTORY_VARIABLES.get(client, b""), b"")
    root = _find_root(launch_directory) or _find_root(_read_directory(payload))
    if not root:
        return
    state_directory = _find_git_dir(root) + b"/antidrift"
    if _has_opted_out(root, state_directory):
        return

    from antidrift import hook_client

    arguments = (*arguments, f"{LEVEL_FIELD}={level}")
    hook_client.forward_payload(client, _decode_path(state_directory), _decode_path(root), arguments, payload)


def _read_directory(payload: bytes) -> bytes:
    """Return the agent's working directory. Only an unusual payload requires the slow import of `json`."""
    for key in (b'"cwd":', b'"directory":'):
        start = payload.find(key, 0, 4096)
        if start < 0 or payload.count(b"{", 0, start) != 1:  # A tool's arguments may have the same key.
            continue
        fields = payload[start + len(key) : start + 4096].split(b'"', 2)
        if len(fields) == 3 and not fields[0].strip() and b"\\" not in fields[1]:
            return fields[1]

    import json

    document = json.loads(payload.decode(errors="replace"))
    directory = document.get("cwd") or document.get("directory") or document.get("workspace_roots", [""])[0]
    return str(directory).encode(errors="surrogateescape")


def _find_root(directory: bytes) -> bytes:
    """Return the root of the work tree that contains `directory`, or empty bytes if there is none to watch."""
    try:
        posix.chdir(directory)
        root = posix.getcwdb()  # This resolves symlinks.
        while root and not posix.access(root + b"/.git", posix.F_OK):
            root = root.rpartition(b"/")[0]
        if root and _is_watchable(posix.stat(root), posix.lstat(root + b"/.git").st_uid):
            return root
    except OSError:
        pass
    return b""


def _is_watchable(root_stat: posix.stat_result, owner_id: int) -> bool:
    """Exclude another user's repository, whose socket must not receive prompts, and the home directory's dotfiles."""
    user_id = posix.geteuid()
    if user_id not in (owner_id, 0):  # In a container, root commonly works in a mounted repository.
        return False
    try:
        home_stat = posix.stat(posix.environ.get(b"HOME", b""))
    except OSError:
        return True
    return (root_stat.st_dev, root_stat.st_ino) != (home_stat.st_dev, home_stat.st_ino)


def _find_git_dir(root: bytes) -> bytes:
    if posix.access(root + b"/.git/", posix.F_OK):
        return root + b"/.git"
    # In a linked worktree or a submodule, .git is a file that contains the git directory's path.
    path = _read_file(root + b"/.git").removeprefix(b"gitdir: ").rstrip(b"\r\n")
    if path.startswith(b"/"):
        return path
    return root + b"/" + path


def _has_opted_out(root: bytes, state_directory: bytes) -> bool:
    if posix.access(state_directory + b"/location", posix.R_OK):  # `line.POINTER_FILE`
        state_directory += b"/" + _read_file(state_directory + b"/location")
    cache_file = state_directory + b"/" + OPT_OUT_CACHE_FILE.encode()
    if not posix.access(cache_file, posix.R_OK):
        return False
    signatures = _read_file(cache_file)
    paths = signatures.split(b"\0")[::2]
    is_copy = not paths[0].startswith(root + b"/")  # The first path is the work tree's config file.
    return not is_copy and signatures == format_signatures(paths)


def _read_file(path: bytes) -> bytes:
    with open(path, "rb", buffering=0) as stream:
        return stream.readall()


def _decode_path(path: bytes) -> str:
    return path.decode(sys.getfilesystemencoding(), "surrogateescape")
