import os
import time
from itertools import combinations_with_replacement

import pytest

from antidrift.events import Call, CallEnded, CallStarted
from antidrift.tree.history import get_operation_in_progress, read_file_status, read_status
from tests.support.monitor_harness import AGENT, MonitorHarness
from tests.support.repo import Repo


@pytest.fixture
def harness(repo):
    for name in "abcde":
        repo.write(f"{name}.py", f"{name} = [1, 2]\n")
    repo.write(".gitignore", "build/\n")
    repo.commit()
    repo.run_git("switch", "-qc", "other")
    repo.write("a.py", "other branch\n")
    repo.write("other.py")
    repo.commit()
    repo.run_git("switch", "-q", "main")
    repo.write("e.py", "dirty before\n")
    repo.write("notes.txt")
    harness = MonitorHarness(repo)
    harness.begin_task()
    return harness


@pytest.mark.parametrize(
    ("command", "expected_paths"),
    [
        ("echo x >> a.py; rm b.py; echo y > new.py", ["a.py", "b.py", "new.py"]),
        ("echo x >> e.py; rm notes.txt", ["e.py", "notes.txt"]),
        ("echo x >> a.py && git commit -qm work a.py", ["a.py"]),
        ("git mv a.py z.py", ["z.py"]),
        ("ln -s a.py link", ["link"]),
        ("touch a.py e.py", []),
        ("mkdir build && echo x > build/out", []),
        ("git add -A && git commit -qm 'earlier work'", []),
        ("git switch -q other", []),
        ("git merge -q other", []),
        ("git cherry-pick other", []),
        ("git stash -q", []),
        ("echo x > ACTIVE_TASKS.md", []),
        ("echo notes.txt >> .git/info/exclude", []),
    ],
)
def test_command_determines_the_changed_files(harness, command, expected_paths):
    harness.run_as_agent(command)
    assert harness.touched == expected_paths


def test_reverted_edit_is_not_a_change(harness):
    harness.run_as_agent("echo x >> a.py; echo x >> e.py; echo x > new.py")
    harness.run_as_agent("git checkout a.py; echo 'dirty before' > e.py; rm new.py")
    assert harness.touched == []


def test_change_persists_through_stash_and_commit(harness):
    harness.run_as_agent("echo x >> b.py")
    harness.run_as_agent("git stash -q")
    harness.run_as_agent("git stash pop -q")
    assert harness.touched == ["b.py"]
    harness.run_as_agent("git commit -qam work")
    assert harness.touched == ["b.py"]


def test_user_edit_is_excluded_until_the_agent_edits_the_file(harness):
    harness.run_as_agent("echo x >> a.py")
    harness.run_as_user("echo mine >> b.py")
    assert harness.touched == ["a.py"]
    harness.run_as_agent("echo x >> b.py")
    assert harness.touched == ["a.py", "b.py"]


def test_change_during_a_background_command_is_uncertain(harness):
    harness.monitor.apply(CallEnded(time.time(), AGENT, harness.start_call("./generate"), "background"))
    harness.run_as_user("echo x >> a.py")
    assert (harness.touched, list(harness.task.unit.changes.uncertain_files)) == ([], ["a.py"])


def test_log_events_after_tree_events_raise_one_alert(harness):
    events = []
    apply_event = harness.monitor.apply
    harness.monitor.apply = events.append
    for name in "abcd":
        harness.run_as_agent(f"echo x >> {name}.py")
        harness.advance_file_clock()
    for event in sorted(events, key=lambda event: hasattr(event, "agent")):
        apply_event(event)
    assert [(alert.status.state, len(alert.detection.files)) for alert in harness.alerts("scope_creep")] == [
        ("open", 4)
    ]


def test_formatting_only_changes_raise_one_notice(harness):
    harness.repo.write("build/tidy", "sed -i.bak 's/, /,/' a.py b.py c.py d.py; rm *.bak")
    harness.run_as_agent("sh build/tidy")
    assert [alert.level for alert in harness.alerts("scope_creep")] == ["notice"]
    assert harness.task.unit.changes.unplanned_paths == []


@pytest.mark.parametrize(
    ("tool", "expected_paths"),
    [
        ("mcp__docs__search_pages", []),
        ("mcp__search__apply_fixes", ["a.py"]),
        ("mcp__editor__find_and_replace", ["a.py"]),
    ],
)
def test_edit_during_a_read_only_mcp_call_is_attributed_to_the_user(harness, tool, expected_paths):
    harness.monitor.apply(CallStarted(time.time(), AGENT, Call("mcp", tool, "other")))
    harness.shell("echo x >> a.py")
    harness.monitor.apply(CallEnded(time.time(), AGENT, "mcp", "ok"))
    harness.scan()
    assert harness.touched == expected_paths


def test_new_prompt_resets_the_changed_files(harness):
    harness.run_as_agent("echo x >> a.py")
    harness.begin_task()
    assert harness.touched == []


def test_paths_with_special_characters_are_scanned(harness):
    names = [":colon", "a b.py", "café.py", "line\nbreak", "star*"]
    call = harness.start_call("./make-files")
    for name in names:
        harness.repo.write(name)
    harness.monitor.apply(CallEnded(time.time(), AGENT, call, "ok"))
    assert sorted(change.path for change in harness.scanner.scan(names, full_scan=False).changes) == names
    assert harness.scanner.git.find_ignored([":colon", "build/x y"]) == {"build/x y"}


def test_conflicted_merge_is_an_operation_in_progress(harness):
    harness.run_as_agent("echo ours > a.py && git commit -qm ours a.py")
    harness.shell("git merge other || true")
    assert get_operation_in_progress(harness.scanner.git, harness.workspace.git_dir) == "merge"
    harness.run_as_agent("echo both > a.py && git add a.py && git commit -qm merged")
    assert harness.touched == ["a.py"]


def test_snapshots_are_byte_exact_and_exclude_ignored_files(harness):
    harness.repo.write("raw.bin", b"\xff\r\n\x00")
    harness.repo.write("build/secret", b"hidden")
    harness.scan()
    contents = {file.read_bytes() for file in (harness.workspace.state_directory / "snapshots").iterdir()}
    assert contents == {b"\xff\r\n\x00", b"dirty before\n", b"changed\n"}


def test_first_commit_of_an_empty_repository_is_scanned(tmp_path):
    harness = MonitorHarness(Repo(tmp_path.resolve() / "fresh"))
    harness.begin_task()
    harness.run_as_agent("echo x > a.py && git add . && git commit -qm first")
    assert harness.touched == ["a.py"]


def test_scan_does_not_modify_the_index(harness):
    index = harness.repo.root / ".git/index"
    os.utime(harness.repo.root / "a.py", (1, 1))
    before = index.stat().st_mtime_ns, index.read_bytes()
    harness.scan()
    assert (index.stat().st_mtime_ns, index.read_bytes()) == before


def test_read_file_status_matches_read_status(harness):
    harness.shell("mkdir deep && echo x > deep/in && echo x > deep/too && git add deep && git commit -qm deep")
    harness.shell("echo x >> a.py; rm b.py; git rm -q --cached c.py; rm -r deep; echo x > deep; ln -s nowhere link")
    harness.shell("mkdir build; for f in new staged build/out build/forced; do echo x > $f; done; git init -q nested")
    harness.shell("git add -f staged build/forced; echo x > nested/file")
    names = "a.py b.py c.py d.py deep deep/in link new staged build/out build/forced nested/file missing".split()  # noqa: SIM905
    for paths in map(list, combinations_with_replacement(names, 2)):
        assert read_file_status(harness.scanner.git, paths) == read_status(harness.scanner.git, paths), paths
