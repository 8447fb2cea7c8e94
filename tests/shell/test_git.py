import pytest

from antidrift.shell import is_commit, is_push, parse_script


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("git push", True),
        ("git -C sub push -fu origin main", True),
        ("uv run git push --no-verify", True),
        ("git push -onotify origin main", True),
        ("git push -n", False),
        ("git push -fn origin main", False),
        ("git push origin main --dry-run", False),
        ("git push -h", False),
        ("git push --help", False),
        ("git stash push", False),
        ("echo git push", False),
    ],
)
def test_is_push_excludes_dry_runs_and_help(line, expected):
    [command] = parse_script(line).commands
    assert is_push(command) == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("git commit -m x", True),
        ("git -c user.name=x commit -nam x", True),
        ("uv run git commit", True),
        ("git commit-tree HEAD", False),
        ("echo git commit", False),
    ],
)
def test_is_commit_matches_the_subcommand(line, expected):
    [command] = parse_script(line).commands
    assert is_commit(command) == expected
