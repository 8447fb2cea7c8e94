"""Reads the content that the analysis of cheated checks needs from snapshots and from git."""

from functools import partial

from antidrift.analysis.cheats.model import MAX_FILE_LENGTH, Analysis, Evidence, SourceChange
from antidrift.analysis.cheats.paths import is_analyzed_path
from antidrift.tree.diffs import FileDiff, VersionPairs, read_version_diffs
from antidrift.tree.git import Git
from antidrift.tree.snapshots import Snapshots
from antidrift.util.run_cache import RunCache

_MAX_FILE_COUNT = 2000
_MAX_SEARCH_RESULT_BYTES = 200_000


def analyze_versions(
    versions: VersionPairs, evidence: Evidence, snapshots: Snapshots, git: Git, cache: RunCache | None = None
) -> Analysis:
    paths = sorted(versions, key=lambda path: not is_analyzed_path(path))
    diffs = read_version_diffs(snapshots, {path: versions[path] for path in paths}, _MAX_FILE_COUNT)
    return analyze_diffs(diffs, evidence, git, cache=cache)


def analyze_diffs(
    diffs: list[FileDiff], evidence: Evidence, git: Git | None, revision: str = "HEAD", cache: RunCache | None = None
) -> Analysis:
    """`revision` is the commit in which the tests that `diffs` leave unchanged are searched."""
    # The analysis is large, and most commands that import this module never run it.
    from antidrift.analysis.cheats.analyzer import find_cheats

    changes = []
    unread_paths = []
    for diff in diffs:
        if _is_readable(diff.before) and _is_readable(diff.after):
            changes.append(SourceChange(diff.path, _decode_content(diff.before), _decode_content(diff.after)))
        else:
            unread_paths.append(diff.path)
    search_tests = partial(_search_tests, git, revision) if git else None
    return find_cheats(changes, evidence, search_tests, unread_paths, cache)


def _is_readable(content: bytes | None) -> bool:
    return content is None or (len(content) <= MAX_FILE_LENGTH and not content.startswith(b"\0"))


def _decode_content(content: bytes | None) -> str | None:
    if content is None:
        return None
    return content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def _search_tests(git: Git, revision: str, name: str) -> str:
    """Return the lines around each occurrence of `name` in the test files of `revision`."""
    command = ["--no-literal-pathspecs", "grep", "-hFIw", "--no-color", "--context=30", "-e", name, revision]
    # git exits with 1 if nothing matches, and with 128 before the first commit.
    output = git.run(*command, "--", "*test*", "*spec*", accepted_exit_codes=(0, 1, 128))
    return output[:_MAX_SEARCH_RESULT_BYTES].decode(errors="replace")
