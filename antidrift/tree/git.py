"""Runs git commands. No query takes the index lock or writes to the repository."""

import os
import subprocess
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import batched
from pathlib import Path
from typing import Any

from antidrift.errors import GitError, GitTimeoutError

_timeout_seconds: ContextVar[float | None] = ContextVar("git_timeout_seconds", default=None)


@contextmanager
def limit_git_duration(seconds: float) -> Iterator[None]:
    """Kill each git command of this thread that takes longer than `seconds`, and raise GitTimeoutError for it."""
    with _timeout_seconds.set(seconds):
        yield


class Git:
    """Uses only GitPython's command layer, because its object layer fails on sparse, split and SHA-256 repositories."""

    def __init__(self, root: Path) -> None:
        import git  # slow, and `status` imports this module without using it

        self.root = root
        self._git = git.Git(root)
        # Without GIT_OPTIONAL_LOCKS=0, a background `git status` makes the agent's `git add` fail.
        self._git.update_environment(GIT_OPTIONAL_LOCKS="0", GIT_LITERAL_PATHSPECS="1", GIT_NO_LAZY_FETCH="1")

    def run(self, *args: str, stdin: bytes | None = None, accepted_exit_codes: tuple[int, ...] = (0,)) -> bytes:
        """Return the command's stdout. Raise GitError if its exit code is not in `accepted_exit_codes`."""
        from git import GitCommandNotFound

        subcommand = next(argument for argument in args if argument[0] != "-" and "=" not in argument)
        # A pipe, unlike a temporary file, also works on a full disk.
        input_stream: Any = None if stdin is None else subprocess.PIPE
        try:
            process: Any = self._git.execute(["git", *args], istream=input_stream, as_process=True)
        except GitCommandNotFound as error:
            raise GitError(f"cannot run git in {self.root}") from error
        with process.proc:
            try:
                stdout, stderr = process.communicate(stdin, timeout=_timeout_seconds.get())
            except subprocess.TimeoutExpired as error:
                process.kill()
                raise GitTimeoutError(f"git {subcommand} took over {error.timeout:g} s") from None
        if process.returncode not in accepted_exit_codes:
            reason = os.fsdecode(stderr).strip().partition("\n")[0].removeprefix("fatal: ")
            raise GitError(f"git {subcommand} failed: {reason}")
        return bytes(stdout)

    def run_fields(
        self, *args: str, stdin: bytes | None = None, accepted_exit_codes: tuple[int, ...] = (0,)
    ) -> list[str]:
        """Return the NUL-terminated fields of the output. `args` must contain `-z`."""
        output = self.run(*args, stdin=stdin, accepted_exit_codes=accepted_exit_codes)
        return os.fsdecode(output).split("\0")[:-1]

    def read_blobs(self, names: Iterable[str]) -> list[bytes | None]:
        """Return the content for each blob id or `revision:path` in `names`, or None where it names no blob."""
        # The batch protocol is line-based, so a name that contains a newline is requested as a missing object.
        request_lines = ["\n" if "\n" in name else f"{name}\n" for name in names]
        if not request_lines:
            return []
        output = self.run("cat-file", "--batch", "--buffer", stdin=os.fsencode("".join(request_lines)))
        contents: list[bytes | None] = []
        offset = 0
        for _ in request_lines:
            header_end = output.index(b"\n", offset)
            *header_fields, size = output[offset:header_end].split(b" ")
            offset = header_end + 1
            content = None
            if size.isdigit():
                if header_fields[-1] == b"blob":
                    content = output[offset : offset + int(size)]
                offset += int(size) + 1
            contents.append(content)
        return contents

    def read_blob_sizes(self, blob_ids: list[str]) -> list[int | None]:
        """Return the size of each of `blob_ids`, or None where git does not have the object."""
        if not blob_ids:
            return []
        output = self.run("cat-file", "--batch-check=%(objectsize)", "--buffer", stdin="\n".join(blob_ids).encode())
        return [int(line) if line.isdigit() else None for line in output.splitlines()]

    def read_attributes(self, paths: Collection[str], names: Collection[str]) -> dict[str, dict[str, str]]:
        """Return the values of the attributes `names` by path, omitting the paths that have none of them."""
        if not paths:
            return {}
        fields = self.run_fields("check-attr", "--all", "--stdin", "-z", stdin=os.fsencode("\0".join(paths) + "\0"))
        attributes: dict[str, dict[str, str]] = {}
        for path, name, value in batched(fields, 3, strict=True):
            if name in names and value != "unset":
                attributes.setdefault(path, {})[name] = value
        return attributes

    def find_ignored(self, paths: list[str]) -> set[str]:
        """Return the `paths` that match an ignore rule, whether or not they are tracked."""
        if not paths:
            return set()
        # `check-ignore` rejects literal pathspecs, so the `./` prefix stops a leading colon from being pathspec magic.
        args = ["--no-literal-pathspecs", "check-ignore", "--no-index", "--stdin", "-z"]
        request = os.fsencode("".join(f"./{path}\0" for path in paths))
        ignored_paths = self.run_fields(*args, stdin=request, accepted_exit_codes=(0, 1, 128))
        return {path.removeprefix("./") for path in ignored_paths}

    def resolve_revision(self, name: str = "HEAD") -> str:
        """Return the object id of the revision `name`, or "" if it does not exist."""
        output = self.run("rev-parse", "--quiet", "--verify", "--end-of-options", name, accepted_exit_codes=(0, 1))
        return output.decode().strip()

    def get_empty_tree_id(self) -> str:
        return self.run("hash-object", "-t", "tree", "--stdin", stdin=b"").decode().strip()

    def get_object_format(self) -> str:
        return self.run("rev-parse", "--show-object-format").decode().strip()

    def is_tracked(self, path: str) -> bool:
        return bool(self.run("ls-files", "-z", "--", path))
