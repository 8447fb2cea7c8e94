"""Hashes files, and finds out whether git or another file has the same content."""

import hashlib
import os
import stat
from collections.abc import Collection
from contextlib import suppress
from itertools import product
from pathlib import Path

from antidrift.analysis.at_risk import is_retained
from antidrift.tree.git import Git
from antidrift.tree.history import list_stash_commits

MAX_COMPARED_BYTES = 8 << 20
_MAX_SEARCHED_REFS = 50
_MAX_SEARCHED_STASHES = 10
_MAX_LOOKUPS = 20_000
_SAMPLE_COUNT = 128
_SAMPLE_BYTES = 16
_BLOCK_BYTES = 64 << 10
_ALGORITHMS_BY_ID_LENGTH = {40: "sha1", 64: "sha256"}

type Version = tuple[str, str]  # a path relative to the repository, and a blob id


def compute_blob_id(file: str, algorithm: str) -> str:
    """Return the id that git gives the unfiltered content of `file`, or the target of a symlink."""
    stat_result = os.lstat(file)
    if stat.S_ISLNK(stat_result.st_mode):
        target = os.fsencode(os.readlink(file))
        return hashlib.new(algorithm, b"blob %d\0%s" % (len(target), target), usedforsecurity=False).hexdigest()
    header = b"blob %d\0" % stat_result.st_size
    with open(file, "rb") as stream:
        return hashlib.file_digest(stream, lambda: hashlib.new(algorithm, header, usedforsecurity=False)).hexdigest()


def has_blob_id(file: str, blob_id: str) -> bool:
    """Return whether `file` is readable and has the content that `blob_id` identifies."""
    if not blob_id or not (os.path.isfile(file) or os.path.islink(file)):
        return False
    with suppress(OSError):
        return compute_blob_id(file, _ALGORITHMS_BY_ID_LENGTH[len(blob_id)]) == blob_id
    return False


def read_small_file(file: str) -> bytes | None:
    """Return the content of `file`, or None unless it is a readable regular file of at most MAX_COMPARED_BYTES."""
    with suppress(OSError):
        if os.path.isfile(file) and os.path.getsize(file) <= MAX_COMPARED_BYTES:
            return Path(file).read_bytes()
    return None


def is_file_retained(old_file: str, new_file: str) -> bool:
    """Return whether `new_file` has at least half of the lines of `old_file`, or for other than text, of its data."""
    old_content = read_small_file(old_file)
    new_content = read_small_file(new_file)
    if old_content is not None and new_content is not None and b"\0" not in old_content:
        return old_content == new_content or is_retained(old_content, new_content, b"")
    size = os.path.getsize(old_file)
    offsets = range(0, size, max(size // _SAMPLE_COUNT, _BLOCK_BYTES))
    matches = []
    with open(old_file, "rb") as old_stream, open(new_file, "rb") as new_stream:
        for offset in offsets:
            # Most of a small database is padding, and an insertion moves some of its records.
            data = os.pread(old_stream.fileno(), _BLOCK_BYTES, offset).replace(b"\0", b"")
            start = max(offset - _BLOCK_BYTES, 0)
            new_data = os.pread(new_stream.fileno(), 3 * _BLOCK_BYTES, start).replace(b"\0", b"")
            step = max(len(data) * len(offsets) // _SAMPLE_COUNT, _SAMPLE_BYTES)
            matches += [data[index : index + _SAMPLE_BYTES] in new_data for index in range(0, len(data), step)]
    return 2 * sum(matches) >= len(matches)


def find_committed_blobs(git: Git, versions: Collection[Version], doomed_commits: Collection[str] = ()) -> set[str]:
    """Return the blob ids of `versions` that HEAD has anywhere, or that a ref or a stash has at the same path.

    A blob that merely exists does not count, since it may be unreachable. Nor do the refs at `doomed_commits`.
    """
    existing_ids = set(_resolve_objects(git, [blob_id for _, blob_id in versions]))
    versions = [version for version in versions if version[1] in existing_ids]
    if not versions:
        return set()
    commits = [commit for commit in _list_searched_commits(git) if commit.partition("^")[0] not in doomed_commits]
    del commits[max(_MAX_LOOKUPS // len(versions), 1) :]
    names = [f"{commit}:{path}" for commit, (path, _) in product(commits, versions) if "\n" not in path]
    committed_ids = existing_ids.intersection(_resolve_objects(git, names))
    if committed_ids != existing_ids and git.resolve_revision() not in doomed_commits:
        head_entries = git.run("ls-tree", "-r", "--full-tree", "HEAD", accepted_exit_codes=(0, 128))
        committed_ids |= existing_ids.intersection(os.fsdecode(head_entries).split())
    return committed_ids


def has_sibling_copy(file: str, blob_id: str, doomed_files: Collection[str]) -> bool:
    """Return whether a file whose name extends that of `file`, such as `a.py.bak`, has the same content."""
    directory, name = os.path.split(file)
    with suppress(OSError):
        for sibling_name in os.listdir(directory):
            sibling = f"{directory}/{sibling_name}"
            is_candidate = sibling_name != name and sibling_name.startswith(name) and sibling not in doomed_files
            if is_candidate and read_small_file(sibling) and has_blob_id(sibling, blob_id):
                return True
    return False


def _list_searched_commits(git: Git) -> list[str]:
    commits = [git.resolve_revision()]
    if any(_resolve_objects(git, ["MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"])):
        commits.append("AUTO_MERGE")  # the files as git left them, conflict markers included
    for stash_commit in list_stash_commits(git, _MAX_SEARCHED_STASHES):
        commits += [stash_commit, f"{stash_commit}^2", f"{stash_commit}^3"]  # work tree, index, untracked files
    options = ["--sort=-committerdate", f"--count={_MAX_SEARCHED_REFS}", "--format=%(objectname)"]
    commits += git.run("for-each-ref", *options, "refs/heads", "refs/remotes").decode().split()
    return list(filter(None, dict.fromkeys(commits)))


def _resolve_objects(git: Git, names: list[str]) -> list[str]:
    """Return the ids of those of `names` that exist."""
    if not names:
        return []
    output = git.run("cat-file", "--batch-check=%(objectname)", stdin=os.fsencode("\n".join(names)))
    return [line.decode() for line in output.splitlines() if line.isalnum()]
