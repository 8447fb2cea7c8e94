"""Content that a command would destroy, and the test of whether an edit retains it."""

from typing import Literal

from msgspec import Struct

type ItemKind = Literal[
    "tracked",  # a file's uncommitted changes
    "untracked",
    "ignored",
    "staged",  # a version that only the index has
    "stash",
    "branch",
    "commits",  # those that a branch would no longer reach
    "directory",  # one that cannot be backed up, for the reason in `name`
]
FILE_KINDS = ("tracked", "untracked", "ignored")
COMMIT_KINDS = ("stash", "branch", "commits")


class AtRiskItem(Struct, kw_only=True, omit_defaults=True):
    """Paths are relative to the watched work tree. A backup's manifest stores these fields."""

    kind: ItemKind
    path: str  # for the `COMMIT_KINDS`, equal to `repository`
    repository: str = "."  # the work tree, submodule or nested repository to which the item belongs
    effect: Literal["remove", "discard", "overwrite"] = "remove"
    is_certain: bool = True  # False if the command may leave the item alone, or save it first
    is_truncated: bool = False
    name: str = ""  # the branch, or the stash's reference
    message: str = ""  # of a stash
    object_id: str = ""  # the blob or commit id; empty for a file that has not been hashed
    committed_id: str = ""  # a tracked file's blob id in HEAD
    base_commit: str = ""  # the newest ancestor of the commits that stays reachable
    mode: int = 0
    size: int = 0
    inode: int = 0
    changed_at: float = 0  # a file's ctime, or the time of the oldest commit
    changed_paths: list[str] = []  # the files whose versions only these commits have
    has_copy: bool = False  # git or another file has the same content, or the file is empty
    has_uncommitted_base: bool = False  # this turn's changes were made on top of uncommitted content

    @property
    def key(self) -> str:
        if self.kind in COMMIT_KINDS:
            return f"{self.kind} {self.object_id}"
        return f"{self.kind} {self.path}"

    @property
    def inner_path(self) -> str:
        """`path`, relative to `repository`."""
        return self.path.removeprefix(f"{self.repository}/")

    @property
    def label(self) -> str:
        """The item's name in a message."""
        match self.kind:
            case "stash":
                return self.name
            case "branch":
                return f"branch {self.name}"
            case "commits":
                return f"commits of {self.name}"
            case "staged":
                return f"{self.path} (staged)"
        return self.path


def is_retained(old_content: bytes, new_content: bytes, committed_content: bytes) -> bool:
    """Return whether `new_content` has at least half of the lines of `old_content` that are not committed."""
    uncommitted_lines = _split_lines(old_content) - _split_lines(committed_content)
    if not uncommitted_lines:  # the changes only deleted or reordered lines
        return bool(new_content.strip()) and new_content != committed_content
    return 2 * len(uncommitted_lines & _split_lines(new_content)) >= len(uncommitted_lines)


def _split_lines(content: bytes) -> set[bytes]:
    return set(map(bytes.strip, content.splitlines())) - {b""}
