"""Forwards a hook's stdin to the daemon, and prints the response. hook.py runs it as `__main__`.

It imports only built-in modules, because any other import would delay every tool call.
"""

import _socket
import posix
import sys

FORWARDED_VARIABLES = (
    "HOME TMPDIR ANTIDRIFT_AGENT CLAUDE_CONFIG_DIR CODEX_HOME GEMINI_CLI_HOME COPILOT_HOME COPILOT_CLI XDG_DATA_HOME"
    " OPENCODE_DB XDG_CONFIG_HOME"
)
HOOK_MARKER = "antidrift-hook"  # Part of every hook command that antidrift installs.
UNRESPONSIVE_MARKER = "silent"  # A file in the state directory, from a timeout until the daemon's next tick.
REDIRECTED_FIELD = "ANTIDRIFT_HOOK_REDIRECTED"  # In the header of a request that another workspace has passed on.

_TIMEOUT_SECONDS = 3
_UNRESPONSIVE_TIMEOUT_SECONDS = 0.3


def send_request(state_directory: str, request: bytes) -> bytes:
    """Return the daemon's response without keepalive NULs: `=` and the output, `>` and another workspace, or empty."""
    posix.chdir(state_directory)  # A Unix socket path is limited to about 100 bytes.
    if posix.access("location", posix.F_OK):  # `line.POINTER_FILE`
        with open("location", "rb", buffering=0) as pointer:
            posix.chdir(pointer.readall())
    is_unresponsive = posix.access(UNRESPONSIVE_MARKER, posix.F_OK)
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.settimeout(_UNRESPONSIVE_TIMEOUT_SECONDS if is_unresponsive else _TIMEOUT_SECONDS)
        connection.connect("socket")
        connection.sendall(request)
        connection.shutdown(_socket.SHUT_WR)
        response = b""
        while chunk := connection.recv(65536):
            response += chunk
        return response.lstrip(b"\0")
    finally:
        connection.close()


def mark_as_redirected(request: bytes) -> bytes:
    return request.replace(b"\n", f"\0{REDIRECTED_FIELD}=1\n".encode(), 1)


def _build_header(client: str, arguments: tuple[str, ...]) -> bytes:
    fields = [b"hook", client.encode(), *map(str.encode, arguments)]
    for name in FORWARDED_VARIABLES.encode().split():
        if name in posix.environ:
            fields.append(name + b"=" + posix.environ[name])
    return b"\0".join(fields).replace(b"\n", b" ")


def main(client: str, state_directory: str, root: str, *arguments: str) -> None:
    if "--probe" in arguments:
        posix.write(1, state_directory.encode(errors="surrogateescape"))
    else:
        forward_payload(client, state_directory, root, arguments, sys.stdin.buffer.read())


def forward_payload(client: str, state_directory: str, root: str, arguments: tuple[str, ...], payload: bytes) -> None:
    request = _build_header(client, arguments) + b"\n" + payload
    error_name = "none"
    try:
        response = send_request(state_directory, request)
        if response.startswith(b">"):
            state_directory, root = response[1:].decode(errors="surrogateescape").split("\0")
            request = mark_as_redirected(request)
            response = send_request(state_directory, request)
    except OSError as error:
        response = b""
        error_name = type(error).__name__
    if not response.startswith(b"="):
        import runpy

        package_directory = __file__.rpartition("/")[0]  # which may not be on sys.path
        recovery = runpy.run_path(f"{package_directory}/hook_recovery.py")
        response = recovery["recover_response"](client, arguments, state_directory, root, error_name, request)
    sys.stdout.buffer.write(response[1:])
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    finally:
        posix._exit(0)  # A client may treat any other exit code as a denial.
