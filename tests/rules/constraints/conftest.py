import pytest

from antidrift.workspace.paths import PathResolver

FILES = ("lib/a.py", "lib/b.py", "src/app.py", "src/lib/c.py", "tests/test_a.py", "gen/api.ts", "migrations/1.sql")


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    root = tmp_path_factory.mktemp("constraints").resolve() / "home/shop"
    for path in (*FILES, ".git/HEAD"):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text("ref: refs/heads/main\n")
    (root / "package.json").write_text('{"dependencies": {"express": "^5.0.0"}}')
    return PathResolver(str(root), str(root.parent), sees_tree=True)
