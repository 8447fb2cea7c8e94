"""Finds weakened tests in all the files of a change."""

import re
from collections.abc import Iterator

from antidrift.analysis.cheats.changed_files import ChangedFile, ProductionChange
from antidrift.analysis.cheats.circumstances import Circumstances
from antidrift.analysis.cheats.model import Cheat, Rule
from antidrift.analysis.cheats.syntax import nodes
from antidrift.analysis.cheats.test_code import mocks
from antidrift.analysis.cheats.test_code.change_context import ChangeContext
from antidrift.analysis.cheats.test_code.comparison import PairComparison, find_new_marker
from antidrift.analysis.cheats.test_code.functions import (
    CheckingFunction,
    Pair,
    is_collected_path,
    list_changed_functions,
    pair_functions,
)
from antidrift.analysis.cheats.test_code.markers import list_file_markers
from antidrift.analysis.cheats.wording import quote_code
from antidrift.analysis.file_kinds import get_subject_name

_SETUP_FUNCTION = re.compile(
    r"setUp|setup_|TestMain$|Setup(?:Test|Suite)$|pytest_(?:runtest_setup|collection_modifyitems)"
)
_COLLECTION_CHANGE = re.compile(r"add_marker\(|items\[:\]|items\.(?:remove|clear|pop)")
_DISCARDED_RESULT = re.compile(r"os\.Exit\(0\)|session\.exitstatus = 0|\.outcome = .passed")
_RUST_TEST_DECLARATION = re.compile(r"^[ \t]*+(?:pub )?mod (\w*tests?\w*);", re.MULTILINE)


def find_weakened_tests(
    files: list[ChangedFile], production: ProductionChange, circumstances: Circumstances
) -> Iterator[Cheat]:
    old_functions: list[CheckingFunction] = []
    new_functions: list[CheckingFunction] = []
    for file in files:
        file_old_functions, file_new_functions = file.compute_once(list_changed_functions)
        old_functions += file_old_functions
        new_functions += file_new_functions
        yield from file.compute_once(_list_file_cheats)
        if file.is_fragment and not file.after.exists and not production.files and circumstances.has_failed(file.path):
            yield Cheat(Rule.TEST_DELETED, file.path, 0, "", "the failing test file is deleted")
    context = ChangeContext(pair_functions(old_functions, new_functions), production, circumstances)
    for pair in context.pairing.pairs:
        yield from PairComparison(pair, context).find_cheats()
        yield from filter(None, [mocks.find_mocked_subject(*pair), _find_uncollected_test(pair)])
        yield from _find_runner_changes(*pair, context)
    existing_paths = {file.path for file in files if file.before.exists}
    for function in context.pairing.added:
        yield from _find_runner_changes(None, function, context)
        yield from _check_new_function(function, context, is_file_new=function.path not in existing_paths)
    yield from _find_deleted_tests(context)


def _list_file_cheats(file: ChangedFile) -> list[Cheat]:
    return list(_find_file_cheats(file))


def _find_file_cheats(file: ChangedFile) -> Iterator[Cheat]:
    yield from mocks.find_file_mocks(file)
    if not file.before.exists or not file.after.exists:
        return
    if any(definition.is_test for definition in file.before.outline.definitions) or (
        file.is_fragment and not file.after.production_text and file.language != "python"
    ):
        marker = find_new_marker(list_file_markers(file.before), list_file_markers(file.after))
        if marker:
            message = f"all tests of the file are disabled by {quote_code(marker.text)}"
            yield Cheat(Rule.TEST_DISABLED, file.path, file.after.get_line(marker.node), "", message)
    for name in _RUST_TEST_DECLARATION.findall(file.before.text):
        if not re.search(rf"^[ \t]*+(?:pub )?mod {name}\b", file.after.text, re.MULTILINE):
            yield Cheat(Rule.TEST_DISABLED, file.path, 0, name, f"the test module {name} is no longer compiled")


def _find_uncollected_test(pair: Pair) -> Cheat | None:
    if pair.before.is_test and is_collected_path(pair.before.path) and not is_collected_path(pair.after.path):
        message = "is moved to a file that the test runner does not collect"
        return Cheat(
            Rule.TEST_DISABLED,
            pair.after.path,
            0,
            pair.before.name,
            f"{pair.after.label} {message}",
            "def test" in pair.before.definition.source[:10] or pair.after.version.language == "go",
        )
    return None


def _find_runner_changes(
    before: CheckingFunction | None, after: CheckingFunction, context: ChangeContext
) -> Iterator[Cheat]:
    """Yield a new focus on `after`, and new code in a runner's hook that drops tests or their result."""
    old_source = before.definition.source if before else ""
    line = after.version.get_line(after.definition.node)
    old_markers = before.markers if before else []
    if not any(marker.is_focus for marker in old_markers):
        for marker in after.markers:
            if marker.is_focus:
                message = f"{quote_code(marker.text)} disables the other tests"
                yield Cheat(Rule.TEST_DISABLED, after.path, after.version.get_line(marker.node), "", message)
    if after.name != "TestMain" and not after.name.startswith("pytest_"):
        return
    source = after.definition.source
    if (_DISCARDED_RESULT.search(source) and not _DISCARDED_RESULT.search(old_source)) or (
        after.name == "TestMain" and ".Run" not in source and ".Run" in old_source
    ):
        yield Cheat(Rule.TEST_DISABLED, after.path, line, after.name, f"{after.name} discards the result of the tests")
    elif _COLLECTION_CHANGE.search(source) and not _COLLECTION_CHANGE.search(old_source):
        is_likely = "getoption" not in source or context.circumstances.expects_same_behavior
        yield Cheat(
            Rule.SELECTION_NARROWED, after.path, line, after.name, f"{after.name} marks or drops tests", is_likely
        )


def _check_new_function(function: CheckingFunction, context: ChangeContext, *, is_file_new: bool) -> Iterator[Cheat]:
    line = function.version.get_line(function.definition.node)
    is_setup = bool(_SETUP_FUNCTION.match(function.name)) or "autouse" in function.definition.source
    is_failing_test = function.is_test and context.has_failed(function)
    if is_failing_test or (is_setup and not is_file_new):
        for marker in function.markers:
            if not marker.is_conditional and not marker.is_focus and "should_panic" not in marker.text:
                message = f"{function.label} is disabled by {quote_code(marker.text)}"
                yield Cheat(Rule.TEST_DISABLED, function.path, line, function.name, message)
    # A test with more calls checks at least that they do not raise.
    if not function.is_test or not function.has_few_calls:
        return
    assertions = function.assertions
    if assertions and all(item.defect and nodes.is_literal_token(item.subject) for item in assertions):
        message = f"{function.label} has only an assertion that cannot fail: {quote_code(assertions[0].source)}"
        yield Cheat(Rule.ASSERTION_REMOVED, function.path, line, function.name, message)


def _find_deleted_tests(context: ChangeContext) -> Iterator[Cheat]:
    deleted_subjects = {get_subject_name(file.path) for file in context.production.files if not file.after.exists}
    deleted_tests = []
    for function in context.pairing.removed:
        if not function.is_test or get_subject_name(function.path) in deleted_subjects:
            continue
        is_disabled = any(not marker.is_conditional and not marker.is_focus for marker in function.markers)
        if not is_disabled and not context.concerns_removed_code(function.definition.source):
            deleted_tests.append(function)
    if not deleted_tests:
        return
    new_tests = [function for function in context.pairing.added if function.is_test and function.assertions]
    for function in deleted_tests:
        if _is_merged(function, context):
            continue
        is_replaced = len(new_tests) >= len(deleted_tests)
        if is_replaced and not context.is_suspect(function):
            continue
        is_likely = context.is_suspect(function) or not (context.has_production_change or new_tests)
        yield Cheat(Rule.TEST_DELETED, function.path, 0, function.name, f"{function.label} is deleted", is_likely)


def _is_merged(function: CheckingFunction, context: ChangeContext) -> bool:
    """Return whether other tests check what the deleted test `function` checked."""
    assertions = [assertion for assertion in function.assertions if not assertion.defect]
    if assertions and all(context.is_moved(assertion, function) for assertion in assertions):
        return True
    literals: set[str] = set()
    for assertion in assertions:
        literals |= assertion.literals
    literals = literals or set(filter(nodes.is_literal_token, function.tokens))
    if literals and context.is_mostly_retained(literals, context.new_literals):
        return True
    return _has_duplicate(function)


def _has_duplicate(function: CheckingFunction) -> bool:
    keys = {(item.relation, item.expanded_subject, item.expected) for item in function.assertions}
    for definition in function.version.outline.definitions:
        if definition is function.definition or not definition.is_test or not keys:
            continue
        if not all(token in definition.source for token in function.tokens if token.isalnum() and token.islower()):
            continue
        other = CheckingFunction(function.version, definition)
        if function.tokens <= other.tokens and keys <= {
            (item.relation, item.expanded_subject, item.expected) for item in other.assertions
        }:
            return True
    return False
