"""Which bytes, modes and index entries a revert restores, and which files it leaves."""

import pytest

from antidrift.errors import AntidriftError
from antidrift.recovery import saves
from antidrift.recovery.replacements import execute_replacements
from antidrift.tree import history
from antidrift.tree.snapshots import MAX_SNAPSHOT_BYTES
from tests.recovery.helpers import SimulatedTask, backdate_files, read_index
from tests.support.tree import snapshot_tree

COMMIT = "git add -A && git commit -qm files"
STRIP_FILTER = "git config filter.strip.clean 'sed /^output/d' && echo 'f filter=strip' > .gitattributes"
# Like Git LFS, this stores a short pointer in git, and the content elsewhere.
POINTER_FILTER = (
    "git config filter.lfs.clean 'tee -a .git/large | head -c 4' && git config filter.lfs.smudge 'head -n 1 .git/large'"
    " && echo 'f filter=lfs' > .gitattributes"
)


def start_task(repo, setup):
    repo.run_shell(setup)
    backdate_files(repo.root)
    repo.run_git("update-index", "-q", "--refresh", check=False)
    return SimulatedTask(repo)


@pytest.mark.parametrize(
    "setup",
    [
        rf"{STRIP_FILTER} && printf 'cell\noutput 1\n' > f && {COMMIT}",
        rf"git config core.autocrlf true && printf 'lf\n' > f && {COMMIT}",
        rf"git config core.autocrlf input && printf 'crlf\r\n' > f && {COMMIT}",
        rf"git config core.autocrlf true && printf 'mixed\r\nendings\n' > f && {COMMIT}",
        rf"git config filter.up.clean 'tr a-z A-Z' && echo 'f filter=up' > .gitattributes && echo a > f && {COMMIT}",
        f"{POINTER_FILTER} && echo 'large content' > f && {COMMIT}",
        f"echo a > f && chmod 640 f && {COMMIT}",
        f"git config core.fileMode false && echo a > f && chmod 775 f && {COMMIT}",
        f"echo a > f && {COMMIT} && git update-index --skip-worktree f && echo b > f",
        f"echo a > f && {COMMIT} && git update-index --assume-unchanged f && echo b > f",
    ],
)
def test_clean_file_gets_its_work_tree_bytes_and_mode(repo, setup):
    task = start_task(repo, setup)
    expected_tree = snapshot_tree(repo.root)
    task.run_as_agent("rm f && echo agent > f")
    assert task.unplanned_paths == ["f"]
    assert task.revert() == {}
    assert snapshot_tree(repo.root) == expected_tree


def test_user_change_that_git_does_not_report_becomes_the_baseline(repo):
    task = start_task(repo, rf"{STRIP_FILTER} && printf 'cell\noutput 1\n' > f && {COMMIT}")
    task.run_as_user(r"printf 'cell\noutput 2\n' > f && chmod 600 f && git add f")
    expected_tree = snapshot_tree(repo.root)
    task.run_as_agent("echo agent >> f")
    task.revert()
    assert snapshot_tree(repo.root) == expected_tree


@pytest.mark.parametrize(
    "commands",
    [
        ["mv lib vendor && ln -s vendor lib"],
        ["rm -r lib && echo agent > lib"],
        ["rm notes && mkdir notes && echo agent > notes/new"],
        ["mv notes lib/a"],
        ["mv notes first", "echo agent >> first", "mv first second"],
        ["mv notes swap && mv lib/a notes && mv swap lib/a"],
        ["git checkout -- lib/a", "echo agent >> lib/a"],
        ["echo agent >> lib/a", "git checkout -- lib/a"],
    ],
)
@pytest.mark.parametrize("run_method", [SimulatedTask.run_as_agent, SimulatedTask.run_as_script])
def test_moves_and_type_changes_are_reverted(repo, commands, run_method):
    setup = (
        f"mkdir -p lib/deep && echo a > lib/a && echo b > lib/deep/b && {COMMIT} && echo c >> lib/a && echo n > notes"
    )
    task = start_task(repo, setup)
    expected_tree = snapshot_tree(repo.root)
    for command in commands:
        run_method(task, command)
    named_paths = []
    if run_method is SimulatedTask.run_as_script:  # the user may have saved what a script seems to have written
        named_paths = list(task.task.unit.changes.files)
    assert task.revert(*named_paths) == {}
    assert snapshot_tree(repo.root) == expected_tree


def test_directory_with_a_user_file_is_not_replaced_and_the_moved_file_stays(repo):
    task = start_task(repo, "echo n > notes")
    task.run_as_agent("mv notes moved && mkdir notes")
    task.run_as_user("echo user > notes/new")
    expected_tree = snapshot_tree(repo.root)
    assert task.revert() == {
        "notes": "notes/new would have to be deleted",
        "moved": "its content was moved from notes, which cannot be restored",
    }
    assert snapshot_tree(repo.root) == expected_tree


@pytest.mark.parametrize(
    "command",
    [
        "echo agent >> local && git add -f local",
        "echo agent >> data/rows && git add -f data && git commit -qm data",
        "sed -i.bak s/only/edited/ local && rm local.bak && : > .git/info/exclude",
        "mv data/rows rows",
        "mv data/rows README.md",
        "cp local copy && rm local",
        "mv ../outside inside",
    ],
)
def test_only_copy_of_an_ignored_or_outside_file_is_left(repo, command):
    (repo.root.parent / "outside").write_text("only outside")
    setup = r"printf 'local\ndata/\n' > .git/info/exclude && mkdir data && echo only > local && echo rows > data/rows"
    task = start_task(repo, f"{setup} && touch -t 200001010000 ../outside")
    task.run_as_script(command, full_scan=True)
    expected_tree = snapshot_tree(repo.root)
    assert list(task.revert(".")) == task.unplanned_paths != []
    assert snapshot_tree(repo.root) == expected_tree


def test_user_edit_survives_a_later_edit_and_move_by_the_agent(repo):
    task = SimulatedTask(repo)
    task.run_as_agent("echo agent > draft")
    task.run_as_user("echo user >> draft")
    task.run_as_agent("echo agent >> draft")
    assert task.revert(".") == {"draft": "someone else changed it too"}
    task.run_as_script("mv draft final")
    assert task.revert(".") == {"final": "it was moved here from draft, which someone edited"}


@pytest.mark.parametrize("autocrlf", ["false", "true"])
def test_stash_that_a_script_pops_is_not_reverted(repo, autocrlf):
    repo.run_git("config", "core.autocrlf", autocrlf)
    task = start_task(repo, "echo user | tee -a README.md notes && git stash -qu")
    task.run_as_script("git stash pop -q")
    expected_tree = snapshot_tree(repo.root)
    task.run_as_agent("echo agent | tee -a README.md notes")
    assert task.revert() == {}
    assert snapshot_tree(repo.root) == expected_tree


def test_truncation_that_a_scan_catches_before_the_write_is_not_the_baseline(repo):
    task = SimulatedTask(repo)
    task.run_as_user(": > README.md")
    call_id = task.start_call("echo agent > README.md", after_seconds=0.1)
    task.run_shell("echo agent > README.md")
    task.end_call(call_id)
    assert task.revert() == {}
    assert (repo.root / "README.md").read_text() == "# project\n"


def test_write_during_the_first_scan_is_not_the_baseline(repo, monkeypatch):
    read_index_entries = history.read_index

    def truncate_and_read_index(*args):
        monkeypatch.setattr(history, "read_index", read_index_entries)
        repo.write("README.md", "")
        return read_index_entries(*args)

    monkeypatch.setattr(history, "read_index", truncate_and_read_index)
    task = SimulatedTask(repo)
    task.run_as_agent("echo agent > README.md")
    assert task.revert() == {}
    assert (repo.root / "README.md").read_text() == "# project\n"


def test_user_edit_survives_when_the_journal_merges_entries(repo, monkeypatch):
    monkeypatch.setattr("antidrift.monitor.attribution._MAX_ENTRIES_PER_PATH", 4)
    task = SimulatedTask(repo)
    for index in range(8):
        run_command = task.run_as_user if index == 2 else task.run_as_agent
        run_command(f"echo {index} >> log")
    assert task.revert(".") == {"log": "someone else changed it too"}


def test_file_that_changed_while_scans_were_paused_is_left(repo):
    task = SimulatedTask(repo)
    task.run_as_agent("echo agent >> README.md")
    task.scanner.record_skipped_scan()
    repo.run_shell("echo user >> README.md")
    task.run_as_agent("echo agent >> README.md")
    assert task.revert(".") == {"README.md": "it changed while it was not watched"}


def test_moved_file_without_a_snapshot_is_moved_back(repo):
    repo.write("large", b"x" * (MAX_SNAPSHOT_BYTES + 1))
    task = SimulatedTask(repo)
    expected_tree = snapshot_tree(repo.root)
    task.run_as_agent("mv large moved")
    assert task.revert() == {}
    assert snapshot_tree(repo.root) == expected_tree


def test_corrupt_snapshot_is_not_restored(repo):
    task = start_task(repo, "echo user > notes")
    (snapshot_file,) = (repo.state_directory / "snapshots").iterdir()
    snapshot_file.write_bytes(b"")
    task.run_as_agent("echo agent >> notes")
    assert task.revert() == {"notes": "its earlier content is in neither a snapshot nor git"}


def test_only_directories_that_the_agent_created_are_deleted(repo):
    task = start_task(repo, "mkdir -p var/uploads")
    task.run_as_agent("mkdir var/uploads/new && echo agent > var/uploads/new/file")
    task.revert()
    assert list((repo.root / "var").rglob("*")) == [repo.root / "var/uploads"]


@pytest.mark.parametrize(
    "command",
    [
        "echo agent >> staged && echo agent > new && echo agent >> README.md && git add -A",
        "git rm -qf staged README.md",
        "git mv staged moved",
        "echo agent > new && git add -N new",
    ],
)
def test_revert_and_undo_restore_the_index(repo, command):
    task = start_task(repo, "echo staged > staged && git add staged && echo unstaged >> staged")
    expected_index = read_index(repo)
    task.run_as_agent(command)
    drifted_index = read_index(repo)
    assert task.revert() == {}
    assert read_index(repo) == expected_index != drifted_index
    execute_replacements(task.workspace, saves.find_latest_save(task.workspace).replacements, to_save=[])
    assert read_index(repo) == drifted_index


def test_committed_change_is_reverted_only_in_the_work_tree(repo):
    task = start_task(repo, "echo user >> README.md && git add README.md")
    task.run_as_agent("echo agent >> README.md && git commit -qam work")
    task.revert()
    assert repo.run_git("status", "--porcelain") == " M README.md\n"


def test_forced_revert_keeps_what_the_user_staged(repo):
    task = SimulatedTask(repo)
    task.run_as_agent("echo agent >> README.md")
    task.run_as_user("echo user >> README.md && git add README.md")
    assert execute_replacements(task.workspace, task.plan_revert().replacements) == {}
    assert repo.run_git("show", ":README.md") == "# project\nagent\nuser\n"


def test_locked_index_stops_the_revert_before_any_change(repo, monkeypatch):
    monkeypatch.setattr("antidrift.recovery.staging._LOCK_TIMEOUT_SECONDS", 0)
    task = SimulatedTask(repo)
    task.run_as_agent("echo agent > new && git add new && touch .git/index.lock")
    with pytest.raises(AntidriftError, match=r"index\.lock exists"):
        task.revert()
    assert (repo.root / "new").exists()


def test_file_modified_after_planning_is_left(repo):
    task = SimulatedTask(repo)
    task.run_as_agent("echo agent | tee new README.md")
    replacements = task.plan_revert().replacements
    repo.run_shell("echo user | tee -a new README.md")
    assert set(execute_replacements(task.workspace, replacements)) == {"new", "README.md"}
    assert (repo.root / "new").read_text() == (repo.root / "README.md").read_text() == "agent\nuser\n"
