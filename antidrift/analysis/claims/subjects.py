"""Maps the words and code spans that name a check to its kind."""

import re

from antidrift.analysis.claims.model import ClaimKind
from antidrift.shell.checks import Check, list_test_targets
from antidrift.shell.options import parse_name_set
from antidrift.shell.roles import classify_line, find_main_command

_NOUNS = {
    ClaimKind.TEST: "test tests spec specs suite suites testsuite doctests e2e",
    ClaimKind.BUILD: "build builds compilation compile compiler",
    ClaimKind.TYPES: "types typecheck typechecks typechecking typechecker type-check type-checks type-checking"
    " type-checker typescript",
    ClaimKind.LINT: "lint lints linter linters linting formatting formatter",
    ClaimKind.CHECKS: "check checks everything",
}
_PROGRAMS = {
    ClaimKind.TEST: "pytest unittest jest vitest mocha rspec phpunit playwright tox nox ctest",
    ClaimKind.TYPES: "tsc mypy pyright pyre basedpyright phpstan",
    ClaimKind.LINT: "eslint ruff flake8 pylint clippy biome vet golangci-lint staticcheck rubocop shellcheck prettier"
    " gofmt rustfmt isort stylelint markdownlint yamllint hadolint swiftlint ktlint oxlint tflint",
}
# These follow the word that determines the kind: "lint checks", "test run", "type checker".
_GENERIC_NOUNS = parse_name_set(
    "check checks checker checking run runs step task tasks cases results status output stage summary"
)
_TEST_NAME = re.compile(r"`?(?:test_\w+|Test[A-Z]\w+|\S*(?:/test_\w+|[._](?:test|spec))\.\w+(?:::\S+)?)`?")


def _index_words(words_by_kind: dict[ClaimKind, str]) -> dict[str, ClaimKind]:
    kinds = {}
    for kind, words in words_by_kind.items():
        kinds.update(dict.fromkeys(words.split(), kind))
    return kinds


_KINDS_BY_PROGRAM = _index_words(_PROGRAMS)
_KINDS_BY_WORD = _index_words(_NOUNS) | _KINDS_BY_PROGRAM


def find_subject(tokens: list[str], index: int) -> tuple[ClaimKind, int] | None:
    """Return the kind and the start index of the name of a check that ends at `index`."""
    token = tokens[index]
    if index > 0 and token in _GENERIC_NOUNS:
        if tokens[index - 1] == "type":
            return ClaimKind.TYPES, index - 1
        if kind := get_check_kind(tokens[index - 1]):
            return kind, index - 1
    if kind := get_check_kind(token):
        return kind, index
    return None


def get_check_kind(token: str) -> ClaimKind | None:
    if kind := _KINDS_BY_WORD.get(token.strip("`")):
        return kind
    if is_test_name(token):
        return ClaimKind.TEST
    if check := _parse_check(token):
        return ClaimKind(check.kind)
    return None


def list_selected_tests(token: str) -> tuple[str, ...]:
    """Return the tests that `token` names, or that the command in it selects."""
    if is_test_name(token):
        return (token.strip("`"),)
    if check := _parse_check(token):
        return list_test_targets(check)
    return ()


def _parse_check(token: str) -> Check | None:
    if not token.startswith("`") or " " not in token:
        return None
    command = find_main_command(classify_line(token.strip("`"))[1])
    return command.check if command else None


def get_program(token: str) -> str:
    """Return the known checker that `token` names or invokes, or ""."""
    for word in token.strip("`").split():
        if word in _KINDS_BY_PROGRAM:
            return word
    return ""


def is_test_name(token: str) -> bool:
    return _TEST_NAME.fullmatch(token) is not None
