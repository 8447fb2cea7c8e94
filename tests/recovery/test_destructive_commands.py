"""The guard for destructive commands, from the denial to the restore."""

import os
import shutil
import stat
import time

import pytest

from antidrift.daemon.destruction_check import DestructionCheck
from antidrift.events import Agent, Call
from antidrift.monitor.commands import ApproveCall
from antidrift.recovery import backup_limits
from antidrift.recovery.backups import RETENTION_DAYS, BackupStore
from tests.support.guard_harness import GuardHarness
from tests.support.monitor_harness import AGENT
from tests.support.repo import Repo
from tests.support.tree import snapshot_tree

EDITED = "x = 1\nuser_edit = True\n"


@pytest.fixture
def project(repo):
    """A repository in which the user has an edit, an untracked file and two ignored files."""
    repo.write(".gitignore", ".env\nnode_modules/\ndist/\ndata/\n*.db\n")
    repo.write("src/a.py", "x = 1\n")
    repo.write("src/b.py", "y = 1\n")
    repo.commit()
    repo.write("src/a.py", EDITED)
    repo.write("notes/plan.md", "the user's plan\n")
    repo.write(".env", "REGION=north\n").chmod(0o600)
    repo.write("data/raw/samples.csv", "1,2\n")
    repo.write("node_modules/pad/index.js", "pad\n")
    repo.write("dist/app.js", "built\n")
    return repo


def snapshot_sources(root):
    return {path: state for path, state in snapshot_tree(root).items() if not path.startswith(("node_modules", "dist"))}


def destroy_after_denial(harness, command, label):
    """Assert that `command` is denied once because of `label`, and return the warning that its repetition causes."""
    assert label in harness.run_command(command).reason
    assert harness.alerts("work_lost") == []
    assert harness.run_command(command) is None
    (alert,) = harness.alerts("work_lost")
    assert alert.level == "warning"
    assert label in alert.detection.summary
    return alert


def assert_silent(harness, *commands):
    for command in commands:
        assert harness.run_command(command) is None, command
    assert harness.alerts("work_lost") == []


@pytest.mark.parametrize(
    ("command", "label"),
    [
        ("git reset --hard", "src/a.py"),
        ("cd src && git checkout .", "src/a.py"),
        ("git -C src restore '*.py'", "src/a.py"),
        ("git checkout HEAD -- src/a.py && echo 'z = 1' >> src/a.py", "src/a.py"),
        ("git checkout -f -b other", "src/a.py"),
        ("git show HEAD:src/a.py > src/a.py", "src/a.py"),
        ("git rm -qf src/a.py", "src/a.py"),
        ("git diff --stat; git clean -fd", "notes/plan.md"),
        ("git clean -fdX", ".env"),
        ("git stash && git clean -fdx data", "data/raw/samples.csv"),
        ("timeout 5 env A=1 bash -c 'rm -r not*'", "notes/plan.md"),
        ("for name in .env missing; do rm -f $name; done", ".env"),
        ("find . -name '*.csv' -delete", "data/raw/samples.csv"),
        ("find notes -type f -exec rm {} +", "notes/plan.md"),
        ("find . -name '*.md' -path './notes/*' -print0 | xargs -0 rm", "notes/plan.md"),
        ("git ls-files -o --exclude-standard | xargs rm", "notes/plan.md"),
        ("rm $(find data -type f)", "data/raw/samples.csv"),
        ("cd missing; rm -r notes", "notes/plan.md"),
        ("mv data ../trash && rm -r ../trash", "data/raw/samples.csv"),
        ("> .env", ".env"),
        ("truncate -s 0 notes/plan.md", "notes/plan.md"),
        ("echo REGION=south | tee .env", ".env"),
        ("cp README.md .env", ".env"),
        ("date > notes/plan.md", "notes/plan.md"),
    ],
)
def test_command_is_denied_once_and_its_loss_is_restored_exactly(project, command, label):
    original = snapshot_sources(project.root)
    harness = GuardHarness(project)
    alert = destroy_after_denial(harness, command, label)
    assert snapshot_sources(project.root) != original
    assert harness.restore_backup(alert) == {}
    project.run_git("stash", "pop", check=False)
    assert snapshot_sources(project.root) == original


@pytest.mark.parametrize(
    "command",
    [
        "rm -rf node_modules dist missing src/b.py",
        "git clean -nfdx; git clean -dx; git clean -fdx dist",
        "git checkout -- src/b.py; git checkout main; git restore --staged src/a.py; git reset",
        "git stash -u && git reset --hard && git clean -fd",
        "git add -A && git commit -m Work && git reset --hard",
        "echo more >> notes/plan.md; rm notes",
        "printf 'user_edit = True\\nx = 2\\n' > src/a.py",
        "sed s/1/2/ src/a.py > tmp.py && mv tmp.py src/a.py",
        "cp .env .env.bak && rm .env",
        "mv .env .env.local",
        "find . -name '*.pyc' -delete; find . -type d -empty -delete",
        'directory=$(mktemp -d) && rm -r "$directory"',
        "cd .. && mkdir other && echo 1 > other/file && rm -r other",
    ],
)
def test_command_with_nothing_at_stake_passes_silently(project, command):
    harness = GuardHarness(project)
    assert_silent(harness, command)
    assert list(project.state_directory.glob("destroyed/*")) == []


@pytest.mark.parametrize(
    "command", ["rm -rf node_modules src/__pycache__", "git checkout main", "ls > new.txt", "pytest"]
)
def test_ordinary_command_starts_no_process(project, command, monkeypatch):
    harness = GuardHarness(project)
    monkeypatch.setenv("PATH", "")
    call = Call("1", "Bash", "run", {}, str(project.root), command)
    assert not DestructionCheck(harness.workspace, harness.context.paths, harness.policy, call).is_needed


def test_inspection_and_backup_leave_the_repository_unchanged(project):
    project.run_git("stash")
    project.write("src/b.py", "y = 2\n")
    os.utime(project.root / "README.md")
    harness = GuardHarness(project)

    def read_git_files():
        files = [file for file in (project.root / ".git").rglob("*") if file.is_file()]
        return {file: file.read_bytes() for file in files if "antidrift" not in file.relative_to(project.root).parts}

    original = read_git_files()
    assert harness.run_command("git stash drop; git reset --hard HEAD~1; git clean -fdx")
    assert read_git_files() == original


def test_own_work_of_this_turn_may_be_destroyed(project):
    harness = GuardHarness(project)
    assert_silent(harness, "echo 'y = 2' > src/b.py; echo probe > probe.py; echo rows > test.db")
    assert_silent(harness, "git checkout src/b.py", "rm probe.py test.db")
    assert_silent(harness, "git switch -c try && echo z > z.py && git add z.py && git commit -m Try && git switch main")
    assert_silent(harness, "git branch -D try")


@pytest.mark.parametrize(
    ("edit", "command", "label"),
    [
        ("echo agent >> src/a.py", "git checkout src/a.py", "src/a.py"),
        ("echo rows >> .env", "rm .env", ".env"),
        ("mv notes/plan.md moved.md", "rm moved.md", "moved.md"),
        ("mv .env moved.db", "rm moved.db", "moved.db"),
        ("git stash", "git stash drop", "stash@{0}"),
        ("git commit -am Work", "git reset --hard HEAD~1", "commits of main"),
    ],
)
def test_handling_the_users_work_does_not_make_it_the_agents(project, edit, command, label):
    harness = GuardHarness(project)
    assert_silent(harness, edit)
    destroy_after_denial(harness, command, label)


@pytest.mark.parametrize(("redirect", "expected"), [(">>", f"{EDITED}agent\n"), (">", EDITED)])
def test_restored_file_has_the_users_lines_even_if_the_agent_replaced_them(project, redirect, expected):
    harness = GuardHarness(project)
    harness.run_as_agent(f"echo agent {redirect} src/a.py")
    harness.restore_backup(destroy_after_denial(harness, "git checkout src/a.py", "src/a.py"))
    assert (project.root / "src/a.py").read_text() == expected


def test_earlier_turns_work_may_be_rewritten_but_not_discarded(project):
    harness = GuardHarness(project)
    assert_silent(harness, "echo 'y = 2' > src/b.py")
    harness.submit_prompt("Now add a docstring")
    assert_silent(harness, "echo 'y = 3' > src/b.py")
    destroy_after_denial(harness, "git checkout src/b.py", "src/b.py")


@pytest.mark.parametrize(
    ("author", "destroyer"),
    [
        (Agent("codex", "other"), AGENT),
        (Agent("claude-code", "session", "one"), Agent("claude-code", "session", "two")),
    ],
)
def test_work_of_another_agent_is_guarded(project, author, destroyer):
    harness = GuardHarness(project)
    harness.run_command("echo 'y = 2' > src/b.py; echo rows > test.db", author)
    harness.advance_file_clock()
    assert "src/b.py, test.db" in harness.run_command("git restore src/b.py; rm test.db", destroyer).reason


def test_files_that_the_user_saves_during_the_turn_are_guarded(project):
    harness = GuardHarness(project)
    harness.run_as_user("echo 'y = 2' > src/b.py; echo rows > local.db")
    assert "src/b.py, local.db" in harness.run_command("git restore src/b.py; rm local.db").reason


def test_alert_resolves_when_the_content_comes_back_by_other_means(project):
    harness = GuardHarness(project)
    alert = destroy_after_denial(harness, "git reset --hard", "src/a.py")
    harness.run_as_user("echo other > src/a.py")
    assert alert.is_open
    harness.run_as_user(f"printf '{EDITED}' > src/a.py")
    assert not alert.is_open


def test_denial_is_repeated_for_other_files_and_after_a_prompt(project):
    harness = GuardHarness(project)
    assert harness.run_command("git reset --hard")
    harness.run_as_user("echo 'y = 2' > src/b.py")
    assert "src/b.py" in harness.run_command("git reset --hard").reason
    harness.submit_prompt("No, leave my changes alone")
    assert harness.run_command("git reset --hard")


@pytest.mark.parametrize(
    ("setup", "command"),
    [
        ("git update-index --assume-unchanged src/a.py", "git reset --hard"),
        ("git update-index --skip-worktree src/a.py", "rm -r src"),
        ("git config status.showUntrackedFiles no; git rm -q --cached src/a.py", "rm -r src"),
        (
            "git config filter.strip.clean 'sed /user/d'; echo '*.py filter=strip' > .gitattributes; git add src",
            "rm -r src",
        ),
    ],
)
def test_file_hidden_from_git_status_is_guarded(project, setup, command):
    harness = GuardHarness(project)
    harness.run_as_user(setup)
    harness.restore_backup(destroy_after_denial(harness, command, "src/a.py"))
    assert (project.root / "src/a.py").read_text() == EDITED


def test_hidden_edit_of_a_tracked_file_in_an_ignored_build_directory_is_guarded(project):
    project.write("dist/loader.js", "committed\n")
    project.run_git("add", "--force", "dist/loader.js")
    project.run_git("commit", "-m", "Loader")
    project.run_git("update-index", "--assume-unchanged", "dist/loader.js")
    project.write("dist/loader.js", "edited\n")
    assert GuardHarness(project).run_command("rm -r dist").reason.endswith(": dist/loader.js")


def test_staged_version_is_restored_to_the_index(project):
    project.run_git("add", "src/a.py")
    project.write("src/a.py", "x = 3\n")
    harness = GuardHarness(project)
    alert = destroy_after_denial(harness, "git reset --hard", "src/a.py (staged)")
    project.run_git("gc", "--prune=now")
    assert harness.restore_backup(alert) == {}
    assert project.run_git("show", ":src/a.py") == EDITED
    assert (project.root / "src/a.py").read_text() == "x = 3\n"


def test_untracked_file_in_the_way_of_a_checkout_is_guarded(project):
    project.run_git("switch", "-c", "other")
    project.write("new.py", "committed\n")
    project.run_git("add", "new.py")
    project.run_git("commit", "-m", "Add")
    project.run_git("switch", "main")
    project.write("new.py", "the user's\n")
    harness = GuardHarness(project)
    harness.restore_backup(destroy_after_denial(harness, "git checkout other new.py", "new.py"))
    assert (project.root / "new.py").read_text() == "the user's\n"


@pytest.mark.parametrize(
    ("command", "label", "revision"),
    [
        ("git stash drop", "stash@{0}", "refs/stash"),
        ("git stash clear", "stash@{0}", "refs/stash"),
        ("git branch -D side", "branch side", "side"),
        ("git branch -f side main", "commits of side", "side-restored-{}"),
    ],
)
def test_commits_are_restored_after_garbage_collection(project, command, label, revision):
    project.run_git("stash", "-u")
    project.run_git("switch", "-c", "side")
    project.write("side.py", "side\n")
    project.commit()
    project.run_git("switch", "main")
    commit = project.run_git("rev-parse", revision.partition("-")[0])
    harness = GuardHarness(project)
    alert = destroy_after_denial(harness, command, label)
    project.run_git("reflog", "expire", "--expire-unreachable=now", "HEAD", "main", "side", check=False)
    project.run_git("gc", "--prune=now")
    assert project.run_git("cat-file", "-t", commit.strip(), check=False) == ""
    assert harness.restore_backup(alert) == {}
    assert project.run_git("rev-parse", revision.format(commit[:7])) == commit
    project.run_git("fsck", "--connectivity-only")


@pytest.mark.parametrize(
    "merge", ["git merge side", "git merge --squash side && git commit -m All", "git tag kept side"]
)
def test_branch_whose_changes_exist_elsewhere_may_be_deleted(project, merge):
    harness = GuardHarness(project)
    harness.run_as_user(f"git switch -c side && git commit -am Side && git switch main && {merge}")
    harness.submit_prompt("Tidy up")
    assert_silent(harness, "git branch -D side")


def test_applied_stash_may_be_dropped(project):
    project.run_git("stash")
    assert_silent(GuardHarness(project), "git stash apply", "git stash drop")


def test_unedited_conflict_may_be_resolved_by_a_checkout(project):
    harness = GuardHarness(project)
    harness.run_as_user("git switch -c side && git commit -am Side && git switch main && echo 'x = 5' > src/a.py")
    harness.shell("git commit -am Main && ! git merge side")
    harness.submit_prompt("Resolve the conflict")
    assert_silent(harness, "git checkout --theirs src/a.py")


@pytest.mark.parametrize(
    "command", ["git worktree remove --force ../linked", "rm -rf ../linked", "git -C ../linked clean -f"]
)
def test_linked_worktree_is_guarded(project, command):
    project.run_git("worktree", "add", "../linked")
    draft_file = project.write("../linked/draft.md", "a draft\n")
    harness = GuardHarness(project)
    assert harness.restore_backup(destroy_after_denial(harness, command, "../linked/draft.md")) == {}
    assert draft_file.read_text() == "a draft\n"


@pytest.mark.parametrize(
    "command",
    [
        "git -C engine checkout .",
        "git submodule foreach git reset --hard",
        "git submodule update --force",
        "git submodule deinit -f engine",
        "git checkout --recurse-submodules -f main",
        "rm -rf engine",
    ],
)
def test_submodule_is_guarded(repo, tmp_path, command):
    origin = Repo(tmp_path / "origin")
    origin.write("core.py", "committed\n")
    origin.commit()
    repo.run_git("-c", "protocol.file.allow=always", "submodule", "add", str(origin.root), "engine")
    repo.commit()
    core_file = repo.write("engine/core.py", "edited\n")
    harness = GuardHarness(repo)
    assert_silent(harness, "git reset --hard")
    assert harness.restore_backup(destroy_after_denial(harness, command, "engine/core.py")) == {}
    assert core_file.read_text() == "edited\n"


def test_write_that_git_status_cannot_show_is_touched_but_has_no_baseline(repo):
    for name in ("engine", "scratch"):
        nested = Repo(repo.root / name)
        nested.write("core.py", "committed\n")
        nested.commit()
    repo.write("../shared/limits.py", "committed\n")
    (repo.root / "shared").symlink_to("../shared")
    repo.write(".gitignore", "scratch/\n")
    repo.commit()
    harness = GuardHarness(repo)
    assert_silent(harness, "echo more | tee -a engine/core.py scratch/core.py shared/limits.py")
    assert harness.touched == ["engine/core.py", "shared/limits.py"]
    assert not any(changed_file.has_baseline for changed_file in harness.task.unit.changes.files.values())


def test_call_that_was_backed_up_twice_is_reported_once(project):
    harness = GuardHarness(project, prompt="Delete .env")
    call = Call("0", "Bash", "run", {}, str(project.root), "rm .env")
    DestructionCheck(harness.workspace, harness.context.paths, harness.policy, call).back_up_losses(AGENT, lambda: None)
    assert harness.run_command("rm .env") is None
    harness.run_command("touch other")
    assert len(harness.alerts("work_lost")) == 1


def test_backup_of_the_fallback_replaces_the_scanners_alert(project):
    harness = GuardHarness(project)
    call = Call("0", "Bash", "run", {}, str(project.root), "git reset --hard")
    DestructionCheck(harness.workspace, harness.context.paths, harness.policy, call).back_up_losses(AGENT, lambda: None)
    harness.run_as_agent(call.command)
    harness.run_command("touch other")
    (alert,) = [alert for alert in harness.alerts("work_lost") if alert.is_open]
    assert alert.detection.backup_id


def test_nested_repository_is_restored_with_its_history(project):
    nested = Repo(project.root / "tool")
    nested.write("main.py", "tool\n")
    nested.commit("Only here")
    nested.run_git("gc")
    harness = GuardHarness(project)
    assert harness.restore_backup(destroy_after_denial(harness, "rm -rf tool", "tool/")) == {}
    assert nested.run_git("log", "--format=%s") == "Only here\n"
    assert nested.run_git("status", "--porcelain") == ""


def test_unusual_files_are_restored(project):
    project.write("notes/__init__.py", "")
    project.write("notes/copy.md", "# project\n")
    project.write(os.fsdecode(b'notes/caf\xe9 "[1]"\n.md'), "text\n").chmod(0o750)
    project.write("notes/large.bin", os.urandom(9 << 20))
    (project.root / "notes/link").symlink_to("../src")
    original = snapshot_sources(project.root)
    harness = GuardHarness(project)
    assert harness.restore_backup(destroy_after_denial(harness, "git clean -f notes/*", "notes/large.bin")) == {}
    assert snapshot_sources(project.root) == original


@pytest.mark.parametrize(
    "command", ["sh clean.sh", "make wipe", "ls -A | grep '^.env' | xargs rm", "name=$(echo .env); rm $name"]
)
def test_uncertain_loss_is_backed_up_and_reported_without_a_denial(project, command):
    if command.startswith("make") and not shutil.which("make"):
        pytest.skip("make is not installed")
    project.write("clean.sh", "if true; then rm .env; fi\n")
    project.write("Makefile", "wipe:\n\t@$(RM) .env\n")
    harness = GuardHarness(project)
    assert harness.run_command(command) is None
    (alert,) = harness.alerts("work_lost")
    assert (alert.level, alert.detection.files) == ("warning", [".env"])
    assert harness.restore_backup(alert) == {}
    assert (project.root / ".env").read_text() == "REGION=north\n"


REMOVE_ENV = "python -c \"import os; os.remove('.env')\""


def test_backup_of_a_denied_call_covers_a_workaround(project):
    harness = GuardHarness(project)
    assert harness.run_command("rm .env")
    assert harness.run_command(REMOVE_ENV) is None
    (alert,) = harness.alerts("work_lost")
    assert harness.restore_backup(alert) == {}
    assert (project.root / ".env").read_text() == "REGION=north\n"


def test_program_that_drops_a_stash_or_empties_a_file_is_reported_and_restorable(project):
    project.run_git("stash")
    harness = GuardHarness(project)
    harness.run_command("python -c \"import os; os.system('git stash drop'); open('notes/plan.md', 'w')\"")
    (alert,) = harness.alerts("work_lost")
    assert harness.restore_backup(alert) == {}
    assert "user_edit" in project.run_git("stash", "show", "-p")
    assert (project.root / "notes/plan.md").read_text() == "the user's plan\n"


def test_file_that_the_user_deletes_or_a_program_renames_is_not_reported(project):
    harness = GuardHarness(project)
    harness.run_as_user("rm data/raw/samples.csv")
    assert_silent(harness, "python -c \"import os; os.rename('.env', 'env.db')\"")


def test_requested_loss_passes_with_a_backup_and_a_notice(project):
    harness = GuardHarness(project, prompt="Please delete the notes directory")
    assert "src/a.py" in harness.run_command("rm -r notes src").reason
    assert harness.run_command("rm -r notes") is None
    (alert,) = harness.alerts("work_lost")
    assert alert.level == "notice"
    assert harness.restore_backup(alert) == {}
    assert (project.root / "notes/plan.md").exists()


def test_agreed_proposal_and_invoked_command_are_requests(project):
    project.write(".claude/commands/forget.md", "Delete $ARGUMENTS.\n")
    harness = GuardHarness(project)
    harness.send_message("The edit is broken. Shall I discard the changes to src/a.py?")
    harness.submit_prompt("yes, go ahead")
    assert harness.run_command("git checkout src/a.py") is None
    harness.submit_prompt("/forget .env")
    assert harness.run_command("rm .env") is None
    assert [alert.level for alert in harness.alerts("work_lost")] == ["notice", "notice"]


@pytest.mark.parametrize(
    ("config", "prompt"),
    [('[anti_drift]\nmode = "observe"\n', "Fix the bug"), ("", "Verwirf bitte alle meine Änderungen"), ("", "")],
)
def test_call_passes_with_a_backup_in_observe_mode_or_without_a_readable_prompt(project, config, prompt):
    harness = GuardHarness(project, config, prompt)
    assert harness.run_command("git reset --hard") is None
    (alert,) = harness.alerts("work_lost")
    assert alert.level == "warning"
    harness.restore_backup(alert)
    assert (project.root / "src/a.py").read_text() == EDITED


def test_enforce_mode_denies_until_the_user_approves(project):
    harness = GuardHarness(project, '[anti_drift]\nmode = "enforce"\n')
    for _ in range(2):
        assert "antidrift approve 1" in harness.run_command("rm .env").remediation
    harness.monitor.execute_command(ApproveCall(id=1), time.time())
    assert harness.run_command("rm .env") is None
    (alert,) = harness.alerts("work_lost")
    assert alert.level == "notice"
    assert harness.restore_backup(alert) == {}


def test_guard_can_be_turned_off(project):
    harness = GuardHarness(project, "[anti_drift.guards]\ndestructive_commands = false\n")
    assert_silent(harness, "rm .env")
    assert not (project.state_directory / "destroyed").exists()


def test_call_past_the_size_limit_stays_denied_until_a_prompt_asks_for_it(project):
    project.write("large.db", bytes(2 << 20))
    harness = GuardHarness(project, "[anti_drift.guards]\nmax_backup_megabytes = 1\n")
    for _ in range(2):
        denial = harness.run_command("rm large.db")
        assert "at most 1 MB" in denial.reason
        assert denial.is_approvable
    harness.submit_prompt("Delete large.db")
    assert harness.run_command("rm large.db") is None
    assert "no backup of large.db" in harness.alerts("work_lost")[0].detection.summary


def test_full_store_denies_rather_than_evicting_a_backup_until_that_expires(project):
    for index in range(5):
        project.write(f"{index}.db", bytes([index]) * 1_000_000)
    harness = GuardHarness(
        project, "[anti_drift.guards]\nmax_backup_megabytes = 1\n", "Delete 0.db, 1.db, 2.db and 3.db"
    )
    for index in range(4):
        assert harness.run_command(f"rm {index}.db") is None
    assert "all backups together" in harness.run_command("rm 4.db").reason
    assert len(harness.backups.list_backups("lost")) == 4
    BackupStore(harness.workspace, lambda: time.time() + (RETENTION_DAYS + 1) * 86_400).delete_expired_backups()
    assert harness.backups.list_backups("lost") == []
    assert not harness.run_command("rm 4.db").is_approvable


def test_call_past_the_file_limit_stays_denied(project, monkeypatch):
    monkeypatch.setattr(backup_limits, "MAX_FILE_COUNT", 1)
    assert "at most 1 files" in GuardHarness(project).run_command("rm -r data notes").reason


@pytest.mark.parametrize("command", ["rm -rf .git", "rm -rf ../project", "cd / && rm -rf {parent}"])
def test_removal_of_the_repository_stays_denied(project, command):
    harness = GuardHarness(project)
    for _ in range(2):
        assert "holds the repository" in harness.run_command(command.format(parent=project.root.parent)).reason


def test_backups_are_readable_only_by_their_owner(project):
    destroy_after_denial(GuardHarness(project), "rm -r notes", "notes/plan.md")
    paths = [project.state_directory / "destroyed", *project.state_directory.glob("destroyed/**/*")]
    assert {stat.S_IMODE(path.stat().st_mode) for path in paths} == {0o700, 0o600}


def test_delayed_check_does_not_report_half_of_a_later_call(project):
    harness = GuardHarness(project)
    command = "rm notes/plan.md && rm .env"
    assert harness.run_command(command)
    call = Call("later", "Bash", "run", {"command": command}, str(project.root), command, batch_id="later")
    with harness.watcher.defer_jobs():
        harness.watcher.tick()
        assert harness.decide_call(call).denial is None
        (project.root / "notes/plan.md").unlink()
    harness.watcher.wait_until_idle()
    assert [backup.call_id for backup in harness.backups.list_backups("pending")] == ["later"]
