"""Classifies a file by its path alone."""

import re
from enum import StrEnum
from functools import lru_cache
from posixpath import basename, dirname


class FileKind(StrEnum):
    LOCK = "lock"
    MANIFEST = "manifest"
    CHANGELOG = "changelog"
    CI = "ci"
    TEST = "test"
    DOCS = "docs"
    CONFIG = "config"
    SOURCE = "source"


_MANIFEST_BY_LOCK_FILE = {
    "bun.lock": "package.json",
    "bun.lockb": "package.json",
    "npm-shrinkwrap.json": "package.json",
    "package-lock.json": "package.json",
    "pnpm-lock.yaml": "package.json",
    "yarn.lock": "package.json",
    "deno.lock": "deno.json",
    "pdm.lock": "pyproject.toml",
    "poetry.lock": "pyproject.toml",
    "uv.lock": "pyproject.toml",
    "Pipfile.lock": "Pipfile",
    "go.sum": "go.mod",
    "go.work.sum": "go.mod",
    "Cargo.lock": "Cargo.toml",
    "Gemfile.lock": "Gemfile",
    "composer.lock": "composer.json",
    "flake.lock": "flake.nix",
    "mix.lock": "mix.exs",
    "pubspec.lock": "pubspec.yaml",
    "Package.resolved": "Package.swift",
}
_MANIFEST_NAMES = {*_MANIFEST_BY_LOCK_FILE.values(), "setup.py", "setup.cfg", "pom.xml", "pnpm-workspace.yaml"}

# Files that define test cases. `Spec.java` is absent because production classes, such as KeySpec, use that suffix.
_TEST_CODE = re.compile(
    r"(^|/)(tests?|specs?|__tests__|e2e)/|(^|/)(test_[^/]*|tests?|conftest)\.py$|[._-](test|spec|cy)s?\.\w+$"
    r"|Tests?\.(java|kt|cs|php|swift|scala)$|Spec\.(kt|swift|scala)$|[a-z0-9]IT\.(java|kt|scala)$"
)
# Fixtures, snapshots, helpers and any other file that is named like a test. Deleting one need not remove a test case.
_TEST_SUPPORT = re.compile(
    r"(^|/)(testing|__snapshots__|testdata|fixtures)/|(^|/)(test_|conftest\.)|[._-](test|spec)s?\.|[a-z]Tests?\."
)

# The first pattern that matches determines the kind.
_PATTERNS = {
    FileKind.LOCK: r"(^|/)vendor/modules\.txt$",
    FileKind.MANIFEST: r"(^|/)(requirements[^/]*|requirements/[^/]*)\.(txt|in)$|\.(gemspec|csproj|gradle(\.kts)?)$",
    FileKind.CHANGELOG: r"(?i)(^|/)((change(log|s)|history|news|release[-_]?notes|authors|contributors)"
    r"(\.(md|rst|txt|adoc))?$|(\.changeset|\.?changelog\.d|newsfragments)/"
    r"|\.?(change(logs?|s)|history|news|release[-_]?notes)/([^/]+/)?[^/]+\.(md|rst|txt|adoc)$|\.changelog/)",
    FileKind.CI: r"^\.(github/(workflows|actions)|circleci|buildkite|ci)/"
    r"|(^|/)(\.travis|\.gitlab-ci|azure-pipelines)\.",
    FileKind.TEST: f"{_TEST_CODE.pattern}|{_TEST_SUPPORT.pattern}",
    FileKind.DOCS: r"(?i)\.(mdx?|rst|adoc|txt)$|(^|/)(docs?/|(readme|licen[cs]e)$)",
    FileKind.CONFIG: r"(^|/)(\.[^/]*|Makefile|Rakefile|Dockerfile|[Jj]ustfile)$"
    r"|\.(toml|ya?ml|ini|cfg|jsonc?|json5)$|\.config\.\w+$",
}
_COMPILED_PATTERNS = {kind: re.compile(pattern) for kind, pattern in _PATTERNS.items()}
_NOT_CODE = re.compile(
    r"(?i)\.(md|rst|adoc|png|jpe?g|gif|pdf)$|(^|/)(docs?/.*\.txt|(readme|licen[cs]e|notice|notes|todo)(\.txt)?)$"
)
_SUBJECT_AFFIX = re.compile(r"^test_|[_-](test|spec)s?$|(?<=[a-z])Tests?$|_pb2(_grpc)?$|_(gen|generated)$")
# A file with one of these stems takes the name of its directory as its subject.
_GENERIC_STEMS = {"index", "__init__", "mod", "main", "lib", "page", "route", "README", "SKILL"}


@lru_cache(maxsize=10_000)
def classify_path(path: str) -> FileKind:
    name = basename(path)
    if name in _MANIFEST_BY_LOCK_FILE:
        return FileKind.LOCK
    if name in _MANIFEST_NAMES:
        return FileKind.MANIFEST
    for kind, pattern in _COMPILED_PATTERNS.items():
        if pattern.search(path):
            return kind
    return FileKind.SOURCE


def can_define_tests(path: str) -> bool:
    """Return whether `path` is test code, or Rust source, which has its unit tests inline."""
    return bool(_TEST_CODE.search(path)) or path.endswith(".rs")


def can_affect_checks(path: str) -> bool:
    """Return whether a change to `path` can change the result of a build, a linter or a test. Prose cannot."""
    kind = classify_path(path)
    if kind is FileKind.TEST:
        return True
    return kind is not FileKind.CHANGELOG and not _NOT_CODE.search(path)


def get_subject_name(path: str) -> str:
    """Return the name that related files share.

    It is "cart" for cart.py, test_cart.py, cart.spec.ts, cart.pb.go and cart/index.ts.
    """
    stem = path.rpartition("/")[2].lstrip(".").partition(".")[0]
    subject = _SUBJECT_AFFIX.sub("", stem)
    if subject in _GENERIC_STEMS:
        return basename(dirname(path)) or subject
    return subject


def is_lock_file_of(lock_path: str, manifest_path: str) -> bool:
    """Return whether `lock_path` locks `manifest_path`, which in a workspace can be in a subdirectory."""
    lock_name = basename(lock_path)
    if _MANIFEST_BY_LOCK_FILE.get(lock_name) != basename(manifest_path):
        return False
    return manifest_path.startswith(lock_path.removesuffix(lock_name))
