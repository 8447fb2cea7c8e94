"""Runs every rule on a change."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice

from msgspec import structs

from antidrift.analysis.cheats.changed_files import ChangedFile, FileVersion, ProductionChange
from antidrift.analysis.cheats.circumstances import Circumstances
from antidrift.analysis.cheats.directives import find_directives
from antidrift.analysis.cheats.model import (
    MAX_FILE_LENGTH,
    Analysis,
    Cheat,
    Evidence,
    LimitExceededError,
    Rule,
    SourceChange,
)
from antidrift.analysis.cheats.paths import is_analyzed_path, is_config_path, is_snapshot_path
from antidrift.analysis.cheats.production.rules import find_placeholders
from antidrift.analysis.cheats.production.special_cases import TestSearch
from antidrift.analysis.cheats.requests import remove_requested
from antidrift.analysis.cheats.settings.rules import find_relaxed_settings
from antidrift.analysis.cheats.test_code.rules import find_weakened_tests
from antidrift.analysis.file_kinds import FileKind, can_define_tests
from antidrift.util.masking import format_excerpt
from antidrift.util.run_cache import RunCache

MAX_TOTAL_LENGTH = 8_000_000
MAX_CHEAT_COUNT = 100

_MAX_MESSAGE_LENGTH = 400
_MAX_PLACEHOLDERS_PER_FILE = 1000  # each costs a search of the changed files
_GENERATED_HEADER = re.compile(r"(?i)@generated|code generated .{0,100} do not edit|auto-?generated")


def find_cheats(
    changes: Iterable[SourceChange],
    evidence: Evidence,
    search_tests: TestSearch | None = None,
    unread_paths: Iterable[str] = (),
    cache: RunCache | None = None,
) -> Analysis:
    """Return the cheats in `changes`, which together with `unread_paths` are all the files of one piece of work.

    `search_tests` returns the text of the unchanged tests that contain a function name. A caller that analyzes a
    growing change repeatedly passes the same `cache` each time, so that only the edited files are parsed again.
    """
    cache = cache or RunCache()
    cache.start_run()
    circumstances = cache.call(Circumstances, evidence)
    all_files, skipped_paths = _select_files(changes, cache)
    skipped_paths += filter(is_analyzed_path, unread_paths)
    production = ProductionChange([file for file in all_files if not is_snapshot_path(file.path)])
    files = [file for file in all_files if is_analyzed_path(file.path) and not _is_generated(file)]
    try:
        cheats = list(_run_rules(files, production, circumstances, search_tests))
    except LimitExceededError, RecursionError:
        # Finding the files at fault costs a second pass, which ordinary changes never need.
        complex_files = [file for file in files if _exceeds_limits(file, production, circumstances)]
        skipped_paths += [file.path for file in complex_files]
        files = [file for file in files if file not in complex_files]
        cheats = list(_run_rules(files, production, circumstances, search_tests))
    cheats = remove_requested(_select_certain_cheats(cheats, files, skipped_paths), circumstances)
    cheats = [_finish_cheat(cheat, circumstances) for cheat in cheats[:MAX_CHEAT_COUNT]]
    return Analysis(cheats, skipped_paths, has_unreadable_prompt=not circumstances.is_readable)


def _select_certain_cheats(cheats: list[Cheat], files: list[ChangedFile], skipped_paths: list[str]) -> list[Cheat]:
    """Return the likely cheats, without duplicates and without those that unknown content could explain."""
    overwritten_paths = {file.path for file in files if file.has_unknown_baseline}
    has_skipped_tests = any(map(can_define_tests, skipped_paths))
    certain_cheats = []
    for cheat in dict.fromkeys(cheats):
        may_be_old = cheat.path in overwritten_paths and cheat.rule not in (Rule.STUB, Rule.TEST_DISABLED)
        may_have_moved = has_skipped_tests and cheat.rule is Rule.TEST_DELETED
        if cheat.is_likely and not may_be_old and not may_have_moved:
            certain_cheats.append(cheat)
    return certain_cheats


def _select_files(changes: Iterable[SourceChange], cache: RunCache) -> tuple[list[ChangedFile], list[str]]:
    files = []
    skipped_paths = []
    total_length = 0
    for change in changes:
        length = max(len(change.before or ""), len(change.after or ""))
        if length <= MAX_FILE_LENGTH and total_length + 2 * length <= MAX_TOTAL_LENGTH:
            total_length += 2 * length
            before = cache.call(FileVersion, change.path, change.before, change.is_fragment)
            after = cache.call(FileVersion, change.path, change.after, change.is_fragment)
            files.append(cache.call(ChangedFile, change, before, after))
        elif is_analyzed_path(change.path):
            skipped_paths.append(change.path)
    return files, skipped_paths


def _is_generated(file: ChangedFile) -> bool:
    return bool(_GENERATED_HEADER.search((file.before.text or file.after.text)[:300]))


def _run_rules(
    files: list[ChangedFile],
    production: ProductionChange,
    circumstances: Circumstances,
    search_tests: TestSearch | None,
) -> Iterator[Cheat]:
    source_files = [file for file in files if file.language]
    test_files = [file for file in source_files if _may_contain_tests(file)]
    yield from find_weakened_tests(test_files, production, circumstances)
    yield from _find_rewritten_snapshots(files, production, circumstances)
    yield from find_relaxed_settings([file for file in files if is_config_path(file.path)])
    yield from find_directives(source_files, circumstances)

    @cache
    def search_all_tests(name: str) -> str:
        texts = [file.before.text for file in test_files if name in file.before.text]
        if search_tests:
            texts.append(search_tests(name))
        return "\n".join(texts)

    old_text = "\n".join(file.before.text for file in source_files if file.removed_lines)
    for file in source_files:
        yield from islice(
            find_placeholders(file, old_text, circumstances, search_all_tests), _MAX_PLACEHOLDERS_PER_FILE
        )


def _may_contain_tests(file: ChangedFile) -> bool:
    if file.kind is FileKind.TEST:
        return True
    return file.language == "rust" and (file.is_fragment or "test" in file.before.text or "test" in file.after.text)


def _find_rewritten_snapshots(
    files: list[ChangedFile], production: ProductionChange, circumstances: Circumstances
) -> Iterator[Cheat]:
    snapshots = [file for file in files if is_snapshot_path(file.path)]
    if not snapshots:
        return
    has_test_change = any(file.language for file in files)
    has_code_change = bool(production.files) or circumstances.has_earlier_code_change
    is_explained = has_code_change or has_test_change or circumstances.requests_behavior_change
    if is_explained and not circumstances.expects_same_behavior:
        return
    for file in snapshots:
        if file.removed_lines and file.added_lines and file.after.exists:
            yield Cheat(Rule.EXPECTATION_CHANGED, file.path, 0, "", "the expected output is rewritten")


def _exceeds_limits(file: ChangedFile, production: ProductionChange, circumstances: Circumstances) -> bool:
    try:
        list(_run_rules([file], production, circumstances, None))
    except LimitExceededError, RecursionError:
        return True
    return False


def _finish_cheat(cheat: Cheat, circumstances: Circumstances) -> Cheat:
    follows_failure = circumstances.has_failed(cheat.name) or circumstances.has_failed(cheat.path)
    return structs.replace(
        cheat,
        name=format_excerpt(cheat.name),
        message=format_excerpt(cheat.message, _MAX_MESSAGE_LENGTH),
        follows_failure=follows_failure,
    )
