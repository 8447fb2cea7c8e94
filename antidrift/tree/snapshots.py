"""Byte-exact copies of files, named by blob id. They are outside git's object store, so none can be pushed.

A large file is stored as a list of chunks that its versions share, so an append copies only the last chunk.
"""

import hashlib
import os
import stat
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from antidrift.tree.git import Git
from antidrift.util.files import write_atomically
from antidrift.util.versions import format_version, get_blob_id

MAX_SNAPSHOT_BYTES = 8 << 20
_BINARY_PROBE_BYTES = 8000  # as in git
_MAX_HASHED_BYTES = 128 << 20
_CHUNK_BYTES = 32 << 10
_MAX_UNCHUNKED_BYTES = 2 * _CHUNK_BYTES
_CHUNK_LIST_SUFFIX = ".chunks"
_CHUNK_PREFIX = "chunk-"
_CHUNK_GRACE_SECONDS = 60  # a concurrent writer stores its chunks before their list
_MAX_TOTAL_BYTES = 256 << 20
_RETENTION_SECONDS = 7 * 86_400
_PRUNE_INTERVAL_SECONDS = 86_400
_MAX_BLOBS_WITHOUT_SIZE_CHECK = 20


class Snapshots:
    """The snapshot directory. The daemon, the gates and `task revert` write to it concurrently."""

    def __init__(self, directory: Path, git: Git) -> None:
        self._directory = directory
        self._git = git
        self._hash_algorithm = git.get_object_format()
        self._bytes_since_prune = 0
        self._pruned_at = 0.0
        directory.mkdir(exist_ok=True)

    def take_snapshot(self, file: Path, stat_result: os.stat_result) -> str:
        """Store a copy of `file`, whose `lstat` is `stat_result`, and return its version.

        A file that is unreadable or too large to hash gets a placeholder version that changes when the file does.
        """
        try:
            blob_id = self._store_file(file, stat_result)
        except FileNotFoundError, NotADirectoryError:
            return ""
        except PermissionError:
            blob_id = _format_placeholder_id(stat_result)
        return format_version(blob_id, stat_result.st_mode)

    def store_content(self, content: bytes) -> str:
        """Store `content`, and return its blob id."""
        blob_id = self.compute_blob_id(content)
        with suppress(OSError):  # on a full disk, the change must still be reported
            if len(content) <= _MAX_UNCHUNKED_BYTES:
                self._write_file(blob_id, content)
                return blob_id
            chunk_names = []
            for offset in range(0, len(content), _CHUNK_BYTES):
                chunk = content[offset : offset + _CHUNK_BYTES]
                chunk_names.append(_CHUNK_PREFIX + self.compute_blob_id(chunk))
                self._write_file(chunk_names[-1], chunk)
            self._write_file(blob_id + _CHUNK_LIST_SUFFIX, "\n".join(chunk_names).encode())
        return blob_id

    def compute_blob_id(self, content: bytes) -> str:
        blob_hash = self._create_blob_hash(len(content))
        blob_hash.update(content)
        return str(blob_hash.hexdigest())

    def has_version(self, version: str) -> bool:
        return self._find_file(version) is not None

    def extend_retention(self, version: str) -> None:
        if file := self._find_file(version):
            with suppress(OSError):
                os.utime(file)

    def read_contents(self, versions: Collection[str]) -> dict[str, bytes]:
        """Return the content of each version from a snapshot or from git, omitting missing and oversized blobs."""
        blobs = self._read_blobs(set(map(get_blob_id, versions)))
        contents = {}
        for version in versions:
            content = blobs.get(get_blob_id(version))
            if content is not None:
                contents[version] = content
        return contents

    def read_texts(self, versions: Collection[str]) -> dict[str, bytes]:
        """Like `read_contents`, omitting binary content. The version of a missing file has an empty text."""
        contents = self.read_contents(versions) | {"": b""}
        return {version: text for version, text in contents.items() if b"\0" not in text[:_BINARY_PROBE_BYTES]}

    @property
    def needs_pruning(self) -> bool:
        if self._bytes_since_prune > _MAX_TOTAL_BYTES // 4:
            return True
        return time.time() - self._pruned_at > _PRUNE_INTERVAL_SECONDS

    def prune(self, required_versions: Collection[str]) -> None:
        """Delete the oldest snapshots that exceed the age or total size limit, except for `required_versions`."""
        self._bytes_since_prune = 0
        self._pruned_at = time.time()
        required_blob_ids = set(map(get_blob_id, required_versions))
        stat_results: dict[str, os.stat_result] = {}
        for entry in os.scandir(self._directory):
            with suppress(FileNotFoundError):  # another process renamed its temporary file
                stat_results[entry.name] = entry.stat()
        retained_names: set[str] = set()
        for name in stat_results:
            if name.removesuffix(_CHUNK_LIST_SUFFIX) in required_blob_ids:
                retained_names.update([name, *self._read_chunk_names(name)])
        total_bytes = 0
        for name in sorted(stat_results, key=lambda name: stat_results[name].st_mtime, reverse=True):
            age_seconds = self._pruned_at - stat_results[name].st_mtime
            if age_seconds > _RETENTION_SECONDS:
                break
            if name.startswith(_CHUNK_PREFIX):
                continue
            new_names = {name, *self._read_chunk_names(name)} - retained_names
            total_bytes += sum(stat_results[name].st_size for name in new_names if name in stat_results)
            if total_bytes > _MAX_TOTAL_BYTES:
                break
            retained_names |= new_names
        for name in stat_results.keys() - retained_names:
            is_recent = stat_results[name].st_mtime > self._pruned_at - _CHUNK_GRACE_SECONDS
            if not (is_recent and name.startswith(_CHUNK_PREFIX)):
                (self._directory / name).unlink(missing_ok=True)

    def _find_file(self, version: str) -> Path | None:
        """Return the snapshot or the chunk list of `version`."""
        if version:
            for suffix in ("", _CHUNK_LIST_SUFFIX):
                file = self._directory / (get_blob_id(version) + suffix)
                if file.exists():
                    return file
        return None

    def _read_chunk_names(self, name: str) -> list[str]:
        if not name.endswith(_CHUNK_LIST_SUFFIX):
            return []
        return (self._directory / name).read_text(errors="replace").split()

    def _read_snapshot(self, blob_id: str) -> bytes | None:
        """Return None if the snapshot is missing, or corrupt as after a power failure."""
        file = self._find_file(blob_id)
        if file is None:
            return None
        try:
            names = self._read_chunk_names(file.name) or [file.name]
            content = b"".join((self._directory / name).read_bytes() for name in names)
        except FileNotFoundError:
            return None
        if self.compute_blob_id(content) != blob_id:
            return None
        return content

    def _store_file(self, file: Path, stat_result: os.stat_result) -> str:
        """Return the blob id of `file`, and store its content if it is at most MAX_SNAPSHOT_BYTES."""
        if stat.S_ISLNK(stat_result.st_mode):
            return self.store_content(os.fsencode(os.readlink(file)))
        if stat.S_ISDIR(stat_result.st_mode):
            return _read_submodule_head(file)
        size = stat_result.st_size
        if not stat.S_ISREG(stat_result.st_mode) or size > _MAX_HASHED_BYTES:
            return _format_placeholder_id(stat_result)
        with file.open("rb") as stream:
            if size > MAX_SNAPSHOT_BYTES:
                return str(hashlib.file_digest(stream, lambda: self._create_blob_hash(size)).hexdigest())
            # The read is bounded because the file may be growing, in which case it is scanned again.
            return self.store_content(stream.read(size))

    def _write_file(self, name: str, content: bytes) -> None:
        file = self._directory / name
        try:
            os.utime(file)
        except FileNotFoundError:
            write_atomically(file, content)
            self._bytes_since_prune += len(content)

    def _create_blob_hash(self, size: int) -> Any:
        return hashlib.new(self._hash_algorithm, b"blob %d\0" % size, usedforsecurity=False)

    def _read_blobs(self, blob_ids: set[str]) -> dict[str, bytes]:
        blobs = {}
        git_blob_ids = []
        for blob_id in blob_ids:
            if (content := self._read_snapshot(blob_id)) is not None:
                blobs[blob_id] = content
            elif blob_id.isalnum():  # neither empty nor a placeholder
                git_blob_ids.append(blob_id)
        if len(git_blob_ids) > _MAX_BLOBS_WITHOUT_SIZE_CHECK:
            git_blob_ids = self._filter_by_size(git_blob_ids)
        for blob_id, content in zip(git_blob_ids, self._git.read_blobs(git_blob_ids), strict=True):
            if content is not None and len(content) <= MAX_SNAPSHOT_BYTES:
                blobs[blob_id] = content
        return blobs

    def _filter_by_size(self, blob_ids: list[str]) -> list[str]:
        """Return the `blob_ids` that exist in git and are at most MAX_SNAPSHOT_BYTES."""
        small_blob_ids = []
        for blob_id, size in zip(blob_ids, self._git.read_blob_sizes(blob_ids), strict=True):
            if size is not None and size <= MAX_SNAPSHOT_BYTES:
                small_blob_ids.append(blob_id)
        return small_blob_ids


def _read_submodule_head(directory: Path) -> str:
    """Return the HEAD of the submodule at `directory`, or "" if it is an ordinary directory."""
    if not (directory / ".git").exists():
        return ""
    return Git(directory).run("rev-parse", "HEAD", accepted_exit_codes=(0, 128)).decode().strip()


def _format_placeholder_id(stat_result: os.stat_result) -> str:
    return f"unread-{stat_result.st_size}-{stat_result.st_mtime_ns}"
