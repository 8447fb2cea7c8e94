import json
import os
import subprocess
import tempfile

import pytest

from antidrift.errors import AntidriftError
from antidrift.line import POINTER_FILE
from antidrift.regression import Case, Expect, Gate
from tests.support.repo import Repo


def run_in_copy(root, script, version=None):
    """Run the shell `script` as the agent of a case, and return its output."""

    def run_agent(trial):
        process = subprocess.run(["sh", "-ec", script], capture_output=True, text=True)
        assert process.returncode == 0, process.stderr
        return f"<{process.stdout}>"

    [case] = Gate(root, agent=run_agent, cases=[Case("inspect", "Inspect", Expect(tools=[]))]).run(version).cases
    assert case.passed, case.error
    return case.actual["reply"][1:-1]


def read_all_files(root):
    """Return the content of each file by path, except for the files that a run is expected to write."""
    contents = {}
    for path in root.rglob("*"):
        if path.is_file() and path.name not in ("regression_report.json", "exclude", "excluded", POINTER_FILE):
            contents[path] = path.read_bytes()
    return contents


def test_copy_has_history_and_uncommitted_changes_but_no_ignored_files(repo, write_settings):
    repo.write("deleted")
    repo.write(".gitignore", ".env\nvendor/\nCLAUDE.md\nprivate/\n")
    write_settings(copy_ignored=["vendor/"], setup=["touch", "prepared"])
    repo.commit("Second")
    repo.run_git("branch", "other")
    (repo.root / "deleted").unlink()
    for name in ("README.md", "new file", ".env", "vendor/lib.js", "private/rules.md"):
        repo.write(name)
    (repo.root / "CLAUDE.md").symlink_to("private/rules.md")
    os.mkfifo(repo.root / "pipe")
    assert run_in_copy(repo.root, "git status --short; git log --format=%s other; ls -A vendor; cat CLAUDE.md") == (
        ' M README.md\n D deleted\n?? "new file"\n?? prepared\nSecond\nStart\nlib.js\nchanged\n'
    )
    assert run_in_copy(repo.root, "test -e .env || echo absent") == "absent\n"


def test_writes_in_copy_do_not_affect_original(repo, home, monkeypatch):
    outside = home / "outside.txt"
    outside.write_text("outside\n")
    links = {"absolute": repo.root / "README.md", "around": "../project/README.md", "up": repo.root.parent}
    for name, target in {**links, "out": outside, "plain": "README.md"}.items():
        (repo.root / name).symlink_to(target)
    repo.run_git("remote", "add", "origin", str(repo.root))
    repo.commit()
    repo.write(".git/hooks/post-commit", f"#!/bin/sh\ntouch {repo.root}/hook-ran\n").chmod(0o755)
    original_files = read_all_files(repo.root)
    monkeypatch.setenv("GIT_INDEX_FILE", str(repo.root / ".git/index"))
    monkeypatch.setenv("GIT_DIR", str(repo.root / ".git"))
    monkeypatch.chdir(repo.root)
    script = f"""
        for name in absolute around plain out; do echo x >> $name; done
        test ! -e up; git add -A; git commit -qm x; git branch more
        git remote; find . -type f -links +1; find .git -name alternates; grep -rl {repo.root} .git/config . || true
        grep -c x README.md"""
    assert run_in_copy(repo.root, script) == "3\n"
    assert read_all_files(repo.root) == original_files
    assert outside.read_text() == "outside\n"
    assert os.environ["GIT_DIR"] == str(repo.root / ".git")


@pytest.mark.parametrize("version", [None, "v1"])
def test_managed_hooks_and_case_files_are_omitted(project, write_settings, version):
    managed_hook = {"type": "command", "command": f"{project.root}/.git/antidrift/hook"}
    external_hook = {"type": "command", "command": "lint"}
    expected_settings = {"model": "m", "hooks": {"Stop": [{"hooks": [external_hook]}]}}
    settings = {"model": "m", "statusLine": managed_hook, "hooks": {"Stop": [{"hooks": [managed_hook, external_hook]}]}}
    project.write(".claude/settings.json", json.dumps(settings))
    project.write(".opencode/plugins/antidrift.js", f"// antidrift {project.root}")
    write_settings(instructions=[".claude"])
    project.commit()
    Gate(project.root).register("v1")
    assert json.loads(run_in_copy(project.root, "cat .claude/settings.json", version)) == expected_settings
    script = "git status --short; find . -name '*.js' -o -name price.toml"
    assert run_in_copy(project.root, script, version) == " M .claude/settings.json\n"


def test_case_script_runs_from_copy(repo):
    script = """#!/bin/sh\ntouch "$0.ran"; echo '{"type": "message", "text": "hi"}' > "$ANTIDRIFT_LOG"\n"""
    repo.write("play.sh", script).chmod(0o755)
    assert Gate(repo.root, cases=[Case("a", "Go", Expect(files=["play.sh.ran"]), script="play.sh")]).run().passed
    assert not (repo.root / "play.sh.ran").exists()


def test_cases_are_isolated_from_other_cases_and_concurrent_edits(repo):
    def run_agent(trial):
        names = sorted(set(os.listdir()) - {".git", ".agents"})
        (trial.folder / trial.case).touch()
        repo.write("edited meanwhile")
        return " ".join(names)

    cases = [Case(name, "Go", Expect(reply="README.md")) for name in "ab"]
    assert Gate(repo.root, agent=run_agent, cases=cases).run().passed


def test_linked_worktree_with_submodule_is_copied(repo, tmp_path):
    library = Repo(tmp_path / "library")
    library.write("lib.txt", "library\n")
    library.commit()
    repo.run_git("worktree", "add", "-q", "-b", "side", "../side")
    worktree = tmp_path / "side"
    repo.run_git("-C", worktree, "-c", "protocol.file.allow=always", "submodule", "add", "-q", library.root, "lib")
    repo.run_git("-C", worktree, "commit", "-qm", "Add the library")
    original_files = read_all_files(repo.root)
    script = "git branch --show-current; git status --short; cd lib; cat lib.txt; git remote; git tag in-copy"
    assert run_in_copy(worktree, script) == "side\nlibrary\n"
    assert read_all_files(repo.root) == original_files


@pytest.mark.parametrize("option", ["--depth=1", "--shared", "--filter=blob:none"])
def test_shallow_shared_and_partial_clones_are_copied(repo, tmp_path, option):
    repo.write("README.md")
    repo.commit("Second")
    repo.run_git("config", "uploadpack.allowFilter", "true")
    repo.run_git("clone", "-q", option, repo.root if option == "--shared" else repo.root.as_uri(), "../clone")
    script = "git log -1 --format=%s; git status --short; git remote; find .git -name alternates"
    assert run_in_copy(tmp_path / "clone", script) == "Second\n"


def test_temporary_directory_inside_work_tree_is_rejected(repo, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(repo.root))
    with pytest.raises(AntidriftError, match="set TMPDIR"):
        run_in_copy(repo.root, "true")
