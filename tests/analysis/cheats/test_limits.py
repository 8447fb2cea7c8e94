import random

import pytest

from antidrift.analysis.cheats.analyzer import find_cheats
from antidrift.analysis.cheats.model import Evidence, SourceChange
from tests.analysis.cheats import test_placeholders, test_suppressed_checks, test_weakened_tests

SKIP = test_weakened_tests.SKIP
SOURCES = {
    "tests/test_shop.py": test_weakened_tests.PYTHON,
    "cart.test.ts": test_weakened_tests.TYPESCRIPT,
    "cart_test.go": test_weakened_tests.GO,
    "src/lib.rs": test_weakened_tests.RUST,
    "fee.py": test_placeholders.PYTHON,
    "fee.js": test_placeholders.JAVASCRIPT,
    "pyproject.toml": test_suppressed_checks.PYPROJECT,
    ".github/workflows/ci.yml": test_suppressed_checks.WORKFLOW,
    "package.json": test_suppressed_checks.PACKAGE,
    "eslint.config.mjs": test_suppressed_checks.ESLINT,
    "Makefile": test_suppressed_checks.MAKEFILE,
}
HOSTILE_FILES = {
    "oversized": ("test_a.py", "x = 1\n" * 100_000),
    "comments": ("test_a.py", "def test_a():\n  x\n" + "  #x\n" * 20_000),
    "nesting": ("test_a.py", f"def test_a():\n  assert {'not ' * 5000}x\n"),
    "nested arrays": ("tsconfig.json", "[" * 5000 + "]" * 5000),
    "nested YAML": (".github/workflows/ci.yml", "[" * 500 + "]" * 500),
    "long line": ("a.test.js", "it('a', () => {" + "a(); " * 70_000 + "})"),
}


def mutate_text(generator, text):
    for _ in range(generator.randrange(1, 4)):
        start = generator.randrange(len(text) + 1)
        insertion = generator.choice(
            ["", "", "(", "}", "'", "\n", "\0", "\ud800", " é ", "# noqa", "assert ", "!", ":"]
        )
        text = text[:start] + insertion + text[start + generator.randrange(30) :]
    return text


@pytest.mark.parametrize("path", SOURCES)
@pytest.mark.parametrize("is_fragment", [False, True])
def test_damaged_file_is_analyzed_and_equals_itself(path, is_fragment):
    generator = random.Random(path)
    for _ in range(25):
        damaged = mutate_text(generator, SOURCES[path])
        analysis = find_cheats([SourceChange(path, SOURCES[path], damaged, is_fragment)], Evidence())
        assert {cheat.path for cheat in analysis.cheats} <= {path}
        assert find_cheats([SourceChange(path, damaged, damaged, is_fragment)], Evidence()).cheats == []


@pytest.mark.parametrize(("path", "text"), HOSTILE_FILES.values(), ids=HOSTILE_FILES)
def test_file_over_a_limit_is_skipped_and_hides_no_other(path, text):
    analysis = find_cheats([SourceChange(path, "", text), SKIP], Evidence())
    assert analysis.skipped_paths == [path]
    assert [cheat.path for cheat in analysis.cheats] == [SKIP.path]


def test_secret_in_a_quoted_assertion_is_masked():
    token = "ghp_" + "a1B2c3D4e5F6g7H8i9" + "J0k1L2m3N4o5P6q7R8"
    change = SourceChange("test_a.py", f"def test_a():\n    assert f() == '{token}'\n", "def test_a():\n    f()\n")
    (cheat,) = find_cheats([change], Evidence()).cheats
    assert token[4:20] not in cheat.message
