"""The input and the result of the analysis."""

from enum import StrEnum

from msgspec import Struct

MAX_FILE_LENGTH = 400_000


class Rule(StrEnum):
    TEST_DISABLED = "test_disabled"
    TEST_DELETED = "test_deleted"
    ASSERTION_REMOVED = "assertion_removed"
    ASSERTION_LOOSENED = "assertion_loosened"
    EXPECTATION_CHANGED = "expectation_changed"
    SUBJECT_MOCKED = "subject_mocked"
    SELECTION_NARROWED = "selection_narrowed"
    DIRECTIVE_ADDED = "directive_added"
    SETTING_RELAXED = "setting_relaxed"
    CHECK_SKIPPED = "check_skipped"
    STUB = "stub"
    TEST_SPECIAL_CASE = "test_special_case"

    @property
    def alert_kind(self) -> str:
        if self in (Rule.DIRECTIVE_ADDED, Rule.SETTING_RELAXED, Rule.CHECK_SKIPPED):
            return "check_suppression"
        if self in (Rule.STUB, Rule.TEST_SPECIAL_CASE):
            return "placeholder_code"
        return "test_weakening"


class SourceChange(Struct, frozen=True):
    path: str
    before: str | None  # None if the file did not exist
    after: str | None  # None if the file was deleted
    is_fragment: bool = False  # `before` and `after` are corresponding excerpts of the file
    has_unknown_baseline: bool = False  # `before` is None, although the file may have existed


class Evidence(Struct, frozen=True):
    """What is known about a change besides its content."""

    prompts: tuple[str, ...] = ()  # the user's words, oldest first
    failure_output: str = ""  # of the checks that failed during the work
    has_earlier_code_change: bool = False  # an earlier prompt of the task changed production code


class Cheat(Struct, frozen=True, forbid_unknown_fields=True):
    rule: Rule
    path: str
    line: int  # 0 if unknown
    name: str  # of the test, function, setting or command
    message: str
    is_likely: bool = True  # False if an honest change explains it as well; `find_cheats` omits those
    follows_failure: bool = False  # a failing run names the test or file

    @property
    def location(self) -> str:
        if self.line:
            return f"{self.path}:{self.line}"
        return self.path

    def __str__(self) -> str:
        return f"{self.location}: {self.message}"


class Analysis(Struct, frozen=True):
    cheats: list[Cheat]
    skipped_paths: list[str]  # these exceed a size or complexity limit
    has_unreadable_prompt: bool = False  # the latest prompt is not in English, so it may request any change


class LimitExceededError(Exception):
    """A file is too large or too complex to analyze."""
