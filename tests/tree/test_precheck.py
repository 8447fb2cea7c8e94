"""The precheck passes an operation only if the full inspection would find nothing either."""

import pytest

from antidrift.tree.at_risk.precheck import is_harmless
from antidrift.tree.at_risk.scope import GuardScope
from antidrift.tree.index_search import may_be_tracked
from antidrift.workspace import Workspace
from antidrift.workspace.paths import PathResolver


@pytest.fixture
def project(repo):
    repo.write(".gitignore", "dist/\nout/\n.env\n")
    for path in ("src/a.py", "src/b.py", "layout/out.py", "dist/app.js", "out/app.js", "build/notes.md", ".env"):
        repo.write(path, f"# {path}\n")
    repo.run_git("add", ".gitignore", "src", "layout")
    repo.run_git("commit", "-qm", "Add sources")
    return repo


def passes_precheck(repo, command):
    paths = PathResolver(str(repo.root), "/home/nobody", sees_tree=True)
    scope = GuardScope(Workspace.find(repo.root), paths)
    (operation,) = scope.select_operations(command, str(repo.root))
    return is_harmless(scope, operation)


def test_only_build_output_and_committed_content_pass(project):
    for command in ("rm -rf dist out", "rm -r src dist", "echo > src/a.py", "git checkout -- src", "git restore src"):
        assert passes_precheck(project, command), command
    for command in ("rm .env", "rm -r build", "rm -rf .git", "rm -rf .", "git rm -f src/a.py", "git restore '*.py'"):
        assert not passes_precheck(project, command), command


@pytest.mark.parametrize(
    ("change", "command"),
    [
        ("echo '# src/c.py' > src/a.py", "rm src/a.py"),
        ("echo edit >> src/a.py && git update-index --assume-unchanged src/a.py", "git checkout src/a.py"),
        ("echo new > src/new.py", "rm -r src"),
        ("git add -f dist/app.js", "rm -rf dist"),
        ("git add -fN dist/app.js", "rm -rf dist"),
        ("git add -f dist/app.js && git update-index --index-version 4", "rm -rf dist"),
        ("git add -f dist/app.js && git update-index --split-index", "rm -rf dist"),
        ("echo > .gitignore", "rm -rf dist"),
        ("git init -q dist", "rm -rf dist"),
    ],
)
def test_earlier_result_is_not_reused_after_a_change(project, change, command):
    assert passes_precheck(project, command)
    project.run_shell(change)
    assert not passes_precheck(project, command)


def test_index_search_matches_whole_components_from_the_root(project):
    project.write(f"long/{'x' * 200}/{'y' * 200}")
    project.run_git("add", "long")
    for path in ("src", "src/a.py", "layout", "long"):
        assert may_be_tracked(project.root / ".git", path), path
    for path in ("out", "sr", "src/a", "a.py", "dist"):
        assert not may_be_tracked(project.root / ".git", path), path
