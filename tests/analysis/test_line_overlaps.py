import random
import subprocess

import pytest

from antidrift.analysis.line_overlaps import BranchVersions, find_overlapping_lines


def to_content(letters):
    return "".join(f"{letter}\n" for letter in letters).encode()


def find_lines(base, own, other, own_baseline=None, other_baseline=None):
    """Each argument is a file with one letter on each line. A baseline defaults to `base`."""
    own_versions = BranchVersions(to_content(own_baseline or base), to_content(own))
    other_versions = BranchVersions(to_content(other_baseline or base), to_content(other))
    return find_overlapping_lines(to_content(base), own_versions, other_versions)


@pytest.mark.parametrize(
    ("base", "own", "other", "expected_lines"),
    [
        ("abcde", "abXde", "abYde", [3]),
        ("abcde", "12abXde", "abYde", [5]),
        ("abcde", "XbcdX", "YbcdY", [1, 5]),
        ("abcde", "abXde", "", [3]),
        ("abcde", "abXcde", "aYe", [3]),
        ("abcde", "abcdeX", "abcdeY", [6]),
        ("", "X", "Y", [1]),
        ("abcde", "aXcde", "abcYe", []),
        ("abcde", "aXcde", "abYde", []),
        ("abcde", "abXde", "abXdeY", []),
        ("abcde", "", "", []),
        ("abcde", "abcde", "abYde", []),
    ],
)
def test_changes_from_the_merge_base(base, own, other, expected_lines):
    assert find_lines(base, own, other) == expected_lines


def test_branches_that_differed_before_the_agents_started():
    assert find_lines("abcde", "XbPde", "abQdY", own_baseline="abPde", other_baseline="abQde") == []


def test_change_on_top_of_a_squash_merge_of_the_other_branch():
    assert find_lines("abcde", "abXde", "abYde", own_baseline="abYde") == []
    assert find_lines("abcde", "abYde", "abXde", other_baseline="abYde") == []


def test_line_endings_are_no_change():
    base = b"a\nb\nc\n"
    assert not find_overlapping_lines(
        base, BranchVersions(base, b"X\r\nb\r\nc\r\n"), BranchVersions(base, b"a\nb\nY\n")
    )


def test_every_overlap_is_a_conflict_for_git(tmp_path):
    generator = random.Random(3)
    base = [f"line {number}" for number in range(12)]
    overlap_count = 0
    for _ in range(60):
        versions = {"own": list(base), "base": base, "other": list(base)}
        for name in ("own", "other"):
            start = generator.randrange(len(base))
            versions[name][start : start + generator.randrange(5)] = [name] * generator.randrange(1, 3)
        if find_lines(base, versions["own"], versions["other"]):
            overlap_count += 1
            for name, lines in versions.items():
                (tmp_path / name).write_bytes(to_content(lines))
            assert subprocess.run(["git", "merge-file", "-q", *versions], cwd=tmp_path).returncode == 1
    assert overlap_count > 10
