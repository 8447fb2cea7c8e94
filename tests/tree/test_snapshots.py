import os
import random
from pathlib import Path

from antidrift.tree.git import Git
from antidrift.tree.snapshots import Snapshots


def take_snapshot(repo, file):
    return Snapshots(repo.root / ".git/snapshots", Git(repo.root)).take_snapshot(file, file.lstat())


def test_interleaved_writers_store_their_own_content(repo, monkeypatch):
    first_file = repo.write("first.txt", b"first")
    second_file = repo.write("second.txt", b"second")
    expected_contents = {}
    replace_file = Path.replace

    def replace_after_second_writer(source, target):
        monkeypatch.setattr(Path, "replace", replace_file)
        expected_contents[take_snapshot(repo, second_file)] = b"second"
        return replace_file(source, target)

    monkeypatch.setattr(Path, "replace", replace_after_second_writer)
    expected_contents[take_snapshot(repo, first_file)] = b"first"

    snapshots = Snapshots(repo.root / ".git/snapshots", Git(repo.root))
    assert len(expected_contents) == 2
    assert snapshots.read_contents(expected_contents) == expected_contents


def measure_directory_bytes(directory):
    return sum(file.stat().st_size for file in directory.iterdir())


def test_appends_to_a_large_file_share_its_chunks(repo):
    content = random.Random(0).randbytes(1 << 20)
    expected_contents = {}
    for index in range(20):
        content += b"line %d\n" % index
        expected_contents[take_snapshot(repo, repo.write("events.log", content))] = content

    directory = repo.root / ".git/snapshots"
    assert measure_directory_bytes(directory) < 1.1 * len(content)
    assert Snapshots(directory, Git(repo.root)).read_contents(expected_contents) == expected_contents


def test_pruning_keeps_the_chunks_of_required_and_recent_versions(repo):
    directory = repo.root / ".git/snapshots"
    snapshots = Snapshots(directory, Git(repo.root))
    contents = [random.Random(seed).randbytes(100_000) for seed in range(3)]
    required, recent, expired = map(snapshots.store_content, contents)
    for file in directory.iterdir():
        os.utime(file, (1, 1))
    snapshots.extend_retention(recent)

    snapshots.prune([required])
    assert snapshots.read_contents([required, recent, expired]) == {required: contents[0], recent: contents[1]}
    assert measure_directory_bytes(directory) < 210_000
