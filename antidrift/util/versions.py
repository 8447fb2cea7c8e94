"""File versions: a git blob id, followed by a dot and mode flags if there are any. "" means that no file exists.

Permissions other than those that the flags imply follow the flags in octal, as in `<blob id>.x775`.
"""

import stat
import string

# The mode flags.
LINK = "l"
EXECUTABLE = "x"
PRIVATE = "p"  # readable by neither the group nor other users
SMUDGED = "s"  # the blob is a Git LFS pointer, and the file has the content that it points to

_EMPTY_BLOB_IDS = (  # in SHA-1 and in SHA-256 repositories
    "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
)


def format_version(blob_id: str, mode: int, *, is_smudged: bool = False) -> str:
    if stat.S_ISLNK(mode):
        return f"{blob_id}.{LINK}"
    if not blob_id or not stat.S_ISREG(mode):
        return blob_id
    flags = SMUDGED if is_smudged else ""
    if mode & stat.S_IXUSR:
        flags += EXECUTABLE
    if not mode & (stat.S_IRGRP | stat.S_IROTH):
        flags += PRIVATE
    if stat.S_IMODE(mode) != _get_implied_permissions(flags):
        flags += f"{stat.S_IMODE(mode):o}"
    return f"{blob_id}.{flags}" if flags else blob_id


def get_blob_id(version: str) -> str:
    return version.partition(".")[0]


def is_hashed(version: str) -> bool:
    """Return False for the placeholder of a file that was unreadable or too large."""
    return get_blob_id(version).isalnum()


def is_empty_file(version: str) -> bool:
    return get_blob_id(version) in _EMPTY_BLOB_IDS


def get_mode_flags(version: str) -> str:
    return version.partition(".")[2]


def get_mode(version: str) -> int:
    """Return the `st_mode` of the file or symlink that has `version`, without permissions for a symlink."""
    flags = get_mode_flags(version)
    if LINK in flags:
        return stat.S_IFLNK
    if octal_digits := flags.lstrip(string.ascii_lowercase):
        return stat.S_IFREG | int(octal_digits, 8)
    return stat.S_IFREG | _get_implied_permissions(flags)


def _get_implied_permissions(flags: str) -> int:
    permissions = 0o755 if EXECUTABLE in flags else 0o644
    if PRIVATE in flags:
        return permissions & 0o700
    return permissions
