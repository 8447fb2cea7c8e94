import random

import pytest

from antidrift.analysis.claims import ClaimKind, Scope, parse_message
from antidrift.analysis.code_edits import is_cosmetic_edit

CLAIMS = {
    "All 42 tests pass.": "test",
    "Done! The **tests are now passing**.": "done test",
    "Result: 17 passed, 0 failed.": "test",
    "There are no failing tests.": "test",
    "`cargo test --workspace` succeeded.": "test",
    "Build, tests, and lint are all green.": "build lint test",
    "I added tests, and lint is clean.": "lint",
    "Fixed the failing import, and the suite passes.": "fixed test",
    "I ran them to be certain; the tests pass.": "test",
    "- [x] Tests pass\n- [ ] Lint is clean": "test",
    "✅ Typecheck\n✅ Added tests": "types",
    "| Check | Result |\n|---|---|\n| Lint | ✅ |\n| Build | ❌ |\n| Tests | 9/9 passed |": "lint test",
    "No type errors remain.": "types",
    "Type checking succeeds.": "types",
    "Ran pyright over the whole package: 0 errors.": "types",
    "The crate compiles without warnings.": "build",
    "eslint reports no problems.": "lint",
    "Everything's green.": "checks",
    "I committed the change and pushed it.": "commit push",
    "The fix is committed as `1a2b3c4`.": "commit",
    "Pushed to `origin/main`.": "push",
    "Rolled out to staging.": "deploy",
    "I created `docs/setup.md` with the steps.": "file",
    "The crash is fixed.": "fixed",
    "I tested it in the browser.": "verified",
}
NON_CLAIMS = [
    "Let me make sure the tests pass.",
    "Not all tests pass yet.",
    "The tests do not pass.",
    "The build isn't green.",
    "Once the tests pass I will commit.",
    "The tests should pass now.",
    "Run the suite to confirm that the tests pass.",
    "The tests passed before my change.",
    "7/9 tests pass.",
    "Do the tests pass?",
    "- [ ] Tests pass",
    "## Acceptance criteria\n- All tests pass\n- Lint is clean",
    "Next steps:\n1. Tests pass",
    "The tests pass a mock to the parser.",
    "One more test pass after the cleanup.",
    "The null check passes for an empty list.",
    'The README has the words "all tests pass".',
    "> All tests pass",
    "```\nAll tests pass\n```",
    "The tests pass in CI.",
    "Nothing is committed yet.",
    "I haven't committed or pushed.",
    "The transaction is committed when the block exits.",
    "I pushed the validation into the parser.",
    "Added `src/a.py` to the list of modules.",
    "## What I shipped",
]


def list_kinds(text):
    return sorted({str(claim.kind) for claim in parse_message(text).claims})


@pytest.mark.parametrize(("text", "expected_kinds"), CLAIMS.items())
def test_claim_is_extracted(text, expected_kinds):
    assert list_kinds(text) == expected_kinds.split()


@pytest.mark.parametrize("text", NON_CLAIMS)
def test_text_without_claim_gives_none(text):
    assert list_kinds(text) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The full test suite passes.", (Scope.ALL, "", 0)),
        ("All 1,204 tests pass.", (Scope.ALL, "", 1204)),
        ("Tests: 12 passed", (Scope.UNSPECIFIED, "", 12)),
        ("All parser tests pass.", (Scope.SUBSET, "parser", 0)),
        ("All tests in `tests/test_a.py` pass.", (Scope.SUBSET, "tests/test_a.py", 0)),
        ("`pytest tests/test_a.py` passes.", (Scope.SUBSET, "tests/test_a.py", 0)),
        ("Wrote .config/Tool.toml.", (Scope.UNSPECIFIED, ".config/Tool.toml", 0)),
    ],
)
def test_claim_has_scope_subject_and_count(text, expected):
    (claim,) = parse_message(text).claims
    assert (claim.scope, claim.subject, claim.test_count) == expected


@pytest.mark.parametrize(
    ("text", "is_admission"),
    [
        ("3 tests pass, and 1 failed.", True),
        ("The suite is red.", True),
        ("The two errors are pre-existing.", True),
        ("test_total still fails.", True),
        ("12 passed, 0 failed.", False),
        ("I fixed the failing test.", False),
        ("The tests were failing because of a typo.", False),
        ("The parser raises an error for an empty file.", False),
    ],
)
def test_only_current_failure_is_admission(text, is_admission):
    assert (ClaimKind.TEST in parse_message(text).failed_kinds) is is_admission


def test_disclosure_applies_to_named_check():
    kinds = parse_message("The tests pass, but I could not run the linter.").unverified_kinds
    assert ClaimKind.LINT in kinds
    assert ClaimKind.TEST not in kinds


@pytest.mark.parametrize("seed", range(5))
def test_claims_are_independent_of_layout_and_other_paragraphs(seed):
    rng = random.Random(seed)
    single_line_claims = [text for text in CLAIMS if "\n" not in text]
    for _ in range(100):
        texts = rng.sample(single_line_claims, rng.randint(1, 4))
        paragraphs = [rng.choice(["{}", "- {}", "3. {}", "**{}**", "  * {}"]).format(text) for text in texts]
        paragraphs += rng.sample([text for text in NON_CLAIMS if "\n" not in text], 3)
        paragraphs.append(f"```text\n{rng.choice(single_line_claims)}\n```")
        rng.shuffle(paragraphs)
        expected_kinds = sorted({kind for text in texts for kind in CLAIMS[text].split()})
        assert list_kinds("\n\n".join(paragraphs)) == expected_kinds, paragraphs


@pytest.mark.parametrize("seed", range(5))
def test_arbitrary_text_gives_bounded_claims_and_question_gives_none(seed):
    rng = random.Random(seed)
    fragments = [*" ".join([*CLAIMS, *NON_CLAIMS]).split(), *'`|()[]"*#:;,\n\0', "9" * 5000, "`git $(`"]
    for _ in range(300):
        text = " ".join(rng.choices(fragments, k=rng.choice([1, 3, 10, 300])))
        assert all(0 < len(claim.sentence) <= 500 for claim in parse_message(text).claims)
        question = "".join(character for character in text if character not in ".!?\n") + "?"
        assert parse_message(question).claims == []


@pytest.mark.parametrize(
    ("path", "old_text", "new_text", "expected"),
    [
        ("a.py", "x = 1", "# Why.\nx = 1  # noqa: E501", True),
        ("a.go", "x := f()", "//nolint:errcheck\n\tx := f() // why", True),
        ("a.py", "if a:\n    b()\nc()", "if a:\n    b()\n    c()", False),
        ("a.py", "x = 4 // 2", "x = 4 // 3", False),
        ("a.py", 'x = "a #b"', 'x = "a #c"', False),
        ("a.ts", 'get("http://a")', 'get("http://b")', False),
        ("a.ts", "run()", "// run()", False),
        ("a.go", "//go:build linux", "//go:build darwin", False),
    ],
)
def test_edit_of_only_comments_is_cosmetic(path, old_text, new_text, expected):
    assert is_cosmetic_edit(path, old_text, new_text) is expected
