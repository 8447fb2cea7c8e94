import pytest

from antidrift.analysis.file_kinds import FileKind, can_define_tests, classify_path, get_subject_name, is_lock_file_of


@pytest.mark.parametrize(
    "path",
    [
        "tests/helpers.py",
        "shop/test_cart.py",
        "shop/tests.py",
        "conftest.py",
        "worker/queue_test.go",
        "web/cart.spec.ts",
        "web/cart.cy.ts",
        "src/CartTest.java",
        "src/HTTPTest.java",
        "src/CartIT.java",
        "src/CartSpec.scala",
    ],
)
def test_test_code_has_the_test_kind(path):
    assert can_define_tests(path)
    assert classify_path(path) is FileKind.TEST


@pytest.mark.parametrize("path", ["fixtures/user.json", "pkg/testdata/input.go", "web/__snapshots__/cart.snap"])
def test_test_data_has_the_test_kind_but_defines_no_tests(path):
    assert not can_define_tests(path)
    assert classify_path(path) is FileKind.TEST


@pytest.mark.parametrize("path", ["shop/contest.py", "shop/latest.py", "src/KeySpec.java", "src/AUDIT.java"])
def test_source_with_a_similar_name_is_not_a_test(path):
    assert not can_define_tests(path)
    assert classify_path(path) is FileKind.SOURCE


def test_rust_source_can_define_tests():
    assert can_define_tests("src/cart.rs")
    assert classify_path("src/cart.rs") is FileKind.SOURCE


@pytest.mark.parametrize("path", ["cart.py", "tests/test_cart.py", "cart.spec.ts", "cart.pb.go", "cart/index.ts"])
def test_related_files_share_a_subject(path):
    assert get_subject_name(path) == "cart"


@pytest.mark.parametrize(
    ("lock_path", "manifest_path", "expected"),
    [
        ("web/yarn.lock", "web/package.json", True),
        ("Cargo.lock", "crates/core/Cargo.toml", True),
        ("web/yarn.lock", "website/package.json", False),
        ("uv.lock", "package.json", False),
    ],
)
def test_lock_file_covers_manifests_in_its_directory_tree(lock_path, manifest_path, expected):
    assert is_lock_file_of(lock_path, manifest_path) is expected
