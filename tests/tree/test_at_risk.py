"""Compares the predicted losses of random commands with what the commands really destroy."""

import random
import subprocess

import pytest

from antidrift.shell.destructive import list_operations
from antidrift.shell.words import MARKER
from antidrift.tree.at_risk.inspection import find_at_risk_items
from antidrift.tree.at_risk.scope import GuardScope
from antidrift.workspace import Workspace
from antidrift.workspace.paths import PathResolver

PATHS = [f"{directory}{name}" for directory in ("", "a/", "a/b c/") for name in ("x.py", "y.py", "z.txt", "w.local")]
TARGETS = [".", "a", "'a/b c'", "x.py", "a/y.py", "*.py", "a/*", "z.txt a/x.py"]
COMMANDS = [
    "git reset --hard",
    "git reset --hard other",
    "git checkout -f other",
    "git switch --discard-changes other",
    "git checkout -- {}",
    "git checkout HEAD -- {}",
    "git checkout other {}",
    "git restore {}",
    "git restore -SW {}",
    "git restore -s other {}",
    "git clean -f {}",
    "git clean -fd -e '*.txt' {}",
    "git clean -fdx {}",
    "git clean -fX {}",
    "git rm -rf {}",
    "rm -f {}",
    "cd a && rm -rf *",
    "find {} -name '*.py' -delete",
]


def build_random_tree(repo, generator):
    """Return the content of each file that differs from every commit, by path."""
    repo.write(".gitignore", "*.local\n")
    for branch in ("other", "work"):
        repo.run_git("switch", "-c", branch)
        for path in PATHS:
            if generator.random() < 0.6:
                repo.write(path, f"{branch} {path}\n")
            else:
                (repo.root / path).unlink(missing_ok=True)
        repo.commit()
    contents = {str(file.relative_to(repo.root)): file.read_text() for file in repo.root.rglob("*.local")}
    for path in generator.sample(PATHS, 8):
        contents[path] = f"uncommitted {path}\n"
        repo.write(path, contents[path])
    repo.run_git("add", "--", *generator.sample(sorted(contents), 2), check=False)
    return contents


@pytest.mark.parametrize("seed", range(3 * len(COMMANDS)))
def test_prediction_equals_the_real_loss(repo, seed):
    generator = random.Random(seed)
    contents = build_random_tree(repo, generator)
    command = COMMANDS[seed % len(COMMANDS)].format(generator.choice(TARGETS))
    scope = GuardScope(Workspace.find(repo.root), PathResolver(str(repo.root), "/home/dev", sees_tree=True))
    items = find_at_risk_items(scope, scope.select_operations(command, str(repo.root)))
    predicted_paths = {item.path for item in items if not item.has_copy and item.kind != "commits"}

    result = subprocess.run(["bash", "-c", command], cwd=repo.root, capture_output=True)

    lost_paths = set()
    for path, content in contents.items():
        is_in_work_tree = (repo.root / path).exists() and (repo.root / path).read_text() == content
        if not is_in_work_tree and repo.run_git("show", f":{path}", check=False) != content:
            lost_paths.add(path)
    assert predicted_paths >= lost_paths, command
    if result.returncode == 0:  # git changes nothing if one pathspec has no match
        assert predicted_paths == lost_paths, command


def test_random_line_yields_only_known_paths():
    generator = random.Random(14)
    vocabulary = """git rm find xargs cd cp mv checkout reset restore clean stash drop branch worktree remove
        submodule foreach -f -D -B -rf -- --hard -delete -exec {} + \\;
        a . $X "$(ls)" `pwd` ~ * > | && ; ( ) -s -t tee {1..3}"""
    for _ in range(3000):
        line = " ".join(generator.choices(vocabulary.split(), k=generator.randint(1, 9)))
        for operation in list_operations(line, "/project", "/home/dev"):
            assert MARKER not in "".join([operation.directory, *operation.paths, *operation.listing]), line
