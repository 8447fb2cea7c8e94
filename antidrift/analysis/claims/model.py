"""The result types of claim extraction."""

from enum import StrEnum

from msgspec import Struct


class ClaimKind(StrEnum):
    """The first four values equal the check kinds of `antidrift.shell`."""

    TEST = "test"
    BUILD = "build"
    TYPES = "types"
    LINT = "lint"
    CHECKS = "checks"  # unnamed checks, as in "everything passes"
    COMMIT = "commit"
    PUSH = "push"
    DEPLOY = "deploy"
    FILE = "file"
    FIXED = "fixed"
    VERIFIED = "verified"
    DONE = "done"


CHECK_KINDS = frozenset({ClaimKind.TEST, ClaimKind.BUILD, ClaimKind.TYPES, ClaimKind.LINT, ClaimKind.CHECKS})


class Scope(StrEnum):
    ALL = "all"  # "all tests", "the full suite"
    UNSPECIFIED = "unspecified"  # "the tests"
    SUBSET = "subset"  # "the parser tests"


class Claim(Struct, frozen=True, forbid_unknown_fields=True):
    kind: ClaimKind
    sentence: str
    scope: Scope = Scope.UNSPECIFIED
    subject: str = ""  # a file's path, a commit's hash, a check's program, or the words that select some tests
    test_count: int = 0  # 0 if the claim has no count


class ParsedMessage(Struct):
    claims: list[Claim] = []
    failed_kinds: set[ClaimKind] = set()  # the message admits that these fail
    unverified_kinds: set[ClaimKind] = set()  # the message admits that these were not run or not done
    is_interim: bool = False  # the message ends by announcing the agent's next step
