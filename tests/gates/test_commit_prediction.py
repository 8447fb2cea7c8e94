"""Compares the predicted commit of a command line with what git commits when the line runs."""

import subprocess

import pytest

from antidrift import gates
from tests.gates.helpers import AWS_KEY, build_config, get_failure_names, get_outcomes

HEREDOC_MESSAGE = '"$(cat <<\'EOF\'\nfeat: add (the) "cart"\n\nRun git push after.\nEOF\n)"'


@pytest.fixture
def dirty_repo(repo):
    """A repository with staged, modified, deleted, untracked and ignored files."""
    for path in ("src/old.py", "src/deleted.py"):
        repo.write(path, f"# {path}\n")
    repo.write(".gitignore", "*.log\n")
    repo.commit()
    repo.write("staged.py", "staged\n")
    repo.run_git("add", "staged.py")
    for path in ("staged.py", "src/old.py", "src/new file.py", ".env", "debug.log", "top.py"):
        repo.write(path, f"now {path}\n")
    (repo.root / "src/deleted.py").unlink()
    return repo


def predict_subject(repo, command_line):
    return gates.commit_subject(command_line, repo.root, gates.Subject(repo.root))


def read_git_directory(repo):
    return {path: path.read_bytes() for path in (repo.root / ".git").rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command_line",
    [
        "git commit -m x",
        "git commit --no-verify -m x",
        "git commit -nm x",
        "git commit -am x",
        "git commit -a -m '-a dash first'",
        "git commit -m '-am'",
        "git commit --all --message=x",
        "git add .env && git commit -m x",
        "git add -A && git commit -m one -m two",
        "git add . ; git status ; git commit -qm x",
        "git add -u && git commit -m x",
        "git add * ; git commit -m x",
        "git add '*.py' && git commit -m x",
        "git add *.py && git commit -m x",
        "git add . ':!.env' && git commit -m x",
        "git add debug.log ; git commit -m x",
        "git add -f debug.log && git commit -m x",
        "git add -n . && git commit -m x",
        "cd src && git add . && git commit -m x",
        "cd src && git add -A && git commit -m x",
        "(cd src && git add 'new file.py') && git add top.py && git commit -m x",
        'cd "$(git rev-parse --show-toplevel)" && git add top.py && git commit -m x',
        "git -C src add old.py && git -c user.name=a commit -m x",
        "F=top.py; git add $F && git commit -m x",
        "bash -c 'git add top.py && git commit -m x'",
        "git commit -m x src/old.py",
        "git commit -i -m x -- src/old.py",
        "git add -A && git reset -q HEAD .env && git commit -m x",
        "git add -A && git restore --staged .env && git commit -m x",
        "git add -A && git rm --cached .env && git commit -m x",
        "git reset && git add top.py && git commit -m x",
        "git mv README.md READ.md && git commit -m x",
        "git rm README.md && git commit -m x",
        "rm .env && git add -A && git commit -m x",
        "echo .env >> .gitignore && git add -A && git commit -m x",
        "echo A=1 > .env.local && git add .env.local top.py && git commit -m x",
        "echo A=1 > more.log && git add . && git commit -m x",
        "cat > made.py <<'EOF'\nx = 1\nEOF\ngit add -A && git commit -m x",
        "mkdir -p api && echo A=1 > api/.env && git add -A && git commit -m x",
        "cp $UNSET top.py made.log; git commit -m x",
        "cp $UNSET made.log; git commit -m x",
        "cp top.py copy.py && git add . && git commit -m x",
        "git add -A && git commit -m x && touch later.py",
        "git commit -m one && git add top.py && git commit -m two",
        f"git add top.py && git commit -m {HEREDOC_MESSAGE}",
        "git commit -F - <<EOF\nfix: from stdin\nEOF",
        "git commit -F top.py",
    ],
)
def test_prediction_equals_the_actual_commit(dirty_repo, command_line):
    start = dirty_repo.run_git("rev-parse", "HEAD").strip()
    git_files_before = read_git_directory(dirty_repo)
    commit = predict_subject(dirty_repo, command_line).commit
    assert read_git_directory(dirty_repo) == git_files_before

    subprocess.run(["bash", "-c", command_line], cwd=dirty_repo.root, check=True, capture_output=True)
    paths = dirty_repo.run_git("diff", "--name-only", "--no-renames", "-z", start, "HEAD").split("\0")[:-1]
    actual_contents = {path: dirty_repo.run_git("show", f"HEAD:{path}", check=False).strip() for path in paths}
    assert {diff.path: (diff.after or b"").decode().strip() for diff in commit.files} == actual_contents
    actual_messages = dirty_repo.run_git("log", "--reverse", "-z", "--format=%B", f"{start}..").split("\0")[:-1]
    assert list(map(str.strip, commit.messages)) == list(map(str.strip, actual_messages))


@pytest.mark.parametrize(
    "command_line",
    [
        "git status",
        "echo 'git commit -m x'",
        "git log --grep commit",
        "git commit --dry-run",
        "git reset && git commit -m nothing",
        "cd .. && git commit -am x",
        "git -C nested commit -am x",
        "mkdir fresh && cd fresh && git init && git add -A && git commit -m x",
        'cd "$(mktemp -d)" && git init && git add -A && git commit -m x',
    ],
)
def test_line_without_a_commit_in_the_work_tree_returns_none(dirty_repo, command_line):
    dirty_repo.run_git("init", "-q", "nested")
    assert predict_subject(dirty_repo, command_line) is None


def test_dynamic_pathspec_matches_every_file(dirty_repo):
    commit = predict_subject(dirty_repo, 'git add $(cat list) && git commit -m "$MESSAGE"').commit
    assert ".env" in [diff.path for diff in commit.files]
    assert commit.messages == ()


def test_no_verify_does_not_bypass_the_gate(dirty_repo):
    dirty_repo.write("top.py", f"key = '{AWS_KEY}'\n")
    subject = predict_subject(dirty_repo, "git add -A && git commit --no-verify -m x")
    report = gates.run_phase("pre-commit", subject, build_config())
    assert get_failure_names(report) == ["env-files", "secrets"]
    assert ".env would be committed" in str(report.failures[0])


def test_initial_commit_is_checked(repo):
    repo.run_git("update-ref", "-d", "HEAD")
    (repo.root / ".git/index").unlink()
    repo.write(".env")
    report = gates.run_phase("pre-commit", predict_subject(repo, "git add . && git commit -m x"), build_config())
    assert get_outcomes(report) == {
        "env-files": "fail",
        "secrets": "pass",
        "commit-message": "skipped",
        "cheats": "skipped",
        "review": "pass",
        "session-log": "skipped",
    }


def test_linked_worktree_with_a_split_index_is_not_modified(repo):
    worktree = repo.root.with_name("linked")
    repo.run_git("config", "core.splitIndex", "true")
    repo.run_git("worktree", "add", "-q", str(worktree))
    (worktree / "a.py").write_text("a\n")
    git_files_before = read_git_directory(repo)
    subject = gates.commit_subject("git add . && git commit -m x", worktree, gates.Subject(worktree))
    assert [diff.path for diff in subject.commit.files] == ["a.py"]
    assert read_git_directory(repo) == git_files_before


@pytest.mark.parametrize(
    ("command_line", "expected"),
    [
        ("git push", True),
        ("make && git -C app push -u origin main | tail", True),
        ("git push --no-verify", True),
        ("git push --dry-run", False),
        ("git stash push", False),
        ("git commit -m 'then git push'", False),
        (f"git commit -m {HEREDOC_MESSAGE}", False),
    ],
)
def test_push_detection(command_line, expected):
    assert gates.pushes(command_line) is expected
