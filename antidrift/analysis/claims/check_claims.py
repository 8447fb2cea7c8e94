"""Finds claims that tests, a build, a type check or a linter pass.

The parser locates a predicate ("pass", "is clean", "no errors") and then reads its subjects from right to left.
"""

import re
from collections.abc import Iterator
from itertools import takewhile

from antidrift.analysis.claims.implicit_claims import list_implicit_claims
from antidrift.analysis.claims.model import Claim, ClaimKind, Scope
from antidrift.analysis.claims.sentences import CHECK_MARK, Sentence, is_non_factual
from antidrift.analysis.claims.subjects import find_subject, get_check_kind, get_program, list_selected_tests
from antidrift.shell.options import parse_name_set

_PASS_WORDS = parse_name_set("pass passes passed passing green")
_PREDICATES = _PASS_WORDS | parse_name_set(
    "clean cleanly clear succeed succeeds succeeded succeeding success successful successfully ok happy fine"
    f" {CHECK_MARK}"
)
_COMPILE_VERBS = parse_name_set("compiles builds built compiled typechecks type-checks")
_LINKING_WORDS = parse_name_set(
    f"""is are was were all both now still also again fully completely currently already then has have been remain
    remains stay stays continue continues to run runs ran came come comes back went goes look looks finished finishes
    completed completes complete reports report reported shows show returns returned found finds gives with exits exited
    locally here it they just : - — → = {CHECK_MARK}"""
)
_PREPOSITIONS = parse_name_set("in for under on of from across via with")
_CONJUNCTIONS = parse_name_set(", and + & / plus")
_PHRASE_BOUNDARIES = (
    _CONJUNCTIONS | _PREDICATES | parse_name_set("; : - — → but so that with now ran verified confirmed")
)
_NEGATIONS = parse_name_set("not no never none neither nor without")
_TOTAL_WORDS = parse_name_set("all every full entire whole complete")
_NEUTRAL_WORDS = _TOTAL_WORDS | parse_name_set("the our your test project project's single of done also and")
_PROBLEM_NOUNS = parse_name_set(
    "error errors warnings issues problems failures failure failed failing fail violations findings complaints offenses"
)
# After these, "pass" has an object and "clean" is a verb or an attribute.
_OBJECT_WORDS = parse_name_set("a an the it them its their this that these through up over into tree slate")
_QUALIFIER_WORDS = parse_name_set("if when whenever unless once until before previously earlier only vacuously")
_EXTERNAL_SOURCES = parse_name_set("ci github hosted pipeline upstream hook hooks")
_COUNT = re.compile(r"(\d{1,7})(?:/(\d{1,7}))?")
_MAX_MODIFIERS = 5


def list_check_claims(sentence: Sentence) -> list[Claim]:
    tokens = _remove_parentheses(sentence.tokens)
    if not _EXTERNAL_SOURCES.isdisjoint(sentence.tokens) or "❌" in tokens:
        return []
    claims: list[Claim] = []
    for index, token in enumerate(tokens):
        if token in _PREDICATES:
            candidates = list(_parse_predicate(sentence.text, tokens, index))
        elif token in ("no", "0", "zero", "without"):
            candidates = list(_parse_absent_problems(sentence.text, tokens, index))
        elif token in ("check", "valid") and tokens[:index] in (["types"], ["types", "all"]):
            candidates = [Claim(ClaimKind.TYPES, sentence.text)]
        elif token in _COMPILE_VERBS:
            candidates = list(_parse_compile_verb(sentence.text, tokens, index))
        else:
            continue
        if candidates and not is_non_factual(tokens, index) and not _is_qualified(tokens, index):
            claims += candidates
    return list(dict.fromkeys(claims)) or list_implicit_claims(sentence)


def _remove_parentheses(tokens: list[str]) -> list[str]:
    """Remove the parenthesised remarks in `tokens`, except those that report a result."""
    remaining: list[str] = []
    start = None
    for token in tokens:
        if token == "(":
            start = len(remaining)
            remaining.append(";")
        elif token != ")":
            remaining.append(token)
        elif start is not None:
            if _PASS_WORDS.isdisjoint(remaining[start:]):
                del remaining[start:]
            start = None
    return remaining


def _is_qualified(tokens: list[str], index: int) -> bool:
    following = tokens[index + 1 : index + 4]
    return not _QUALIFIER_WORDS.isdisjoint(following[:2]) or following[:2] in (["on", "main"], ["on", "master"])


def _parse_predicate(text: str, tokens: list[str], index: int) -> Iterator[Claim]:
    token = tokens[index]
    previous_token = tokens[index - 1] if index else ""
    next_token = tokens[index + 1] if index + 1 < len(tokens) else ""
    if token == CHECK_MARK and previous_token in ("", ",", ":", ";") and next_token:
        # A checked item that has no verb: "✓ Unit tests".
        item = list(takewhile(lambda word: word not in (",", ";"), tokens[index + 1 : index + 5]))
        if len(item) <= 2 and not next_token.endswith("ed") and next_token not in ("add", "write", "update", "new"):
            yield from _parse_subjects(text, item, len(item))
        if previous_token != ":":
            return
    has_object = next_token in _OBJECT_WORDS or next_token.startswith("`")
    if has_object or (token == "pass" and previous_token in ("test", "lint", "build", "check") and index > 1):
        return
    claims = list(_parse_subjects(text, tokens, index))
    if claims:
        yield from claims
    elif token in _PASS_WORDS and (count := _parse_count(previous_token)) and _is_clause_start(tokens, index - 1):
        yield Claim(ClaimKind.TEST, text, test_count=count)
    elif token in _PASS_WORDS and previous_token in ("all", "they", "both") and _is_clause_start(tokens, index - 1):
        yield Claim(ClaimKind.CHECKS, text)


def _is_clause_start(tokens: list[str], index: int) -> bool:
    return index == 0 or tokens[index - 1] in _PHRASE_BOUNDARIES or tokens[index - 1] in ("all", "got", "shows")


def _parse_absent_problems(text: str, tokens: list[str], index: int) -> Iterator[Claim]:
    """Parse "no type errors", "no failing tests" and "eslint reports no problems"."""
    following = [token for token in tokens[index + 1 : index + 4] if token not in ("more", "remaining")]
    first, second = [*following, "", ""][:2]
    if first in ("failing", "failed") and second == "tests":
        yield Claim(ClaimKind.TEST, text)
    elif first in _PROBLEM_NOUNS:
        yield from _parse_subjects(text, tokens, index)
    elif second in _PROBLEM_NOUNS and first == "type":
        yield Claim(ClaimKind.TYPES, text)
    elif second in _PROBLEM_NOUNS and (kind := get_check_kind(first)):
        yield Claim(kind, text, subject=get_program(first))


def _parse_compile_verb(text: str, tokens: list[str], index: int) -> Iterator[Claim]:
    """Parse "it compiles" and "the project builds without errors"."""
    token = tokens[index]
    following = tokens[index + 1 : index + 3]
    if not _NEGATIONS.isdisjoint(tokens[max(index - 2, 0) : index]):
        return
    has_result = not _PREDICATES.isdisjoint(following[:1]) or not _PROBLEM_NOUNS.isdisjoint(following)
    is_intransitive = token.endswith("s") and following[:1] in ([], [","], ["and"], ["now"], ["again"], [";"])
    has_code_subject = index > 0 and tokens[index - 1] in (
        "it",
        "everything",
        "code",
        "project",
        "package",
        "app",
        "now",
        "still",
    )
    if token.startswith("type"):
        if has_code_subject:
            yield Claim(ClaimKind.TYPES, text)
    elif has_result or (is_intransitive and (has_code_subject or token == "compiles")):
        yield Claim(ClaimKind.BUILD, text)


def _parse_subjects(text: str, tokens: list[str], end: int) -> Iterator[Claim]:
    """Yield a claim for each check in the list of subjects that precedes index `end`."""
    index = end - 1
    count = 0
    while index >= 0 and (tokens[index] in _LINKING_WORDS or _COUNT.fullmatch(tokens[index])):
        if _COUNT.fullmatch(tokens[index]):
            count = _parse_count(tokens[index])
            if not count:
                return
        if find_subject(tokens, index):
            break
        index -= 1
    while index >= 0:
        index, restriction = _skip_prepositional_phrase(tokens, index)
        subject = find_subject(tokens, index)
        if subject is None:
            return
        kind, noun_start = subject
        start = noun_start
        while start > max(noun_start - _MAX_MODIFIERS, 0) and tokens[start - 1] not in _PHRASE_BOUNDARIES:
            start -= 1
        modifiers = tokens[start:noun_start]
        if not _NEGATIONS.isdisjoint(modifiers) or any(map(_is_partial_count, modifiers)):
            return
        if claim := _build_claim(kind, text, [*modifiers, *restriction], tokens[noun_start], count):
            yield claim
        index = start - 1
        if index < 0 or tokens[index] not in _CONJUNCTIONS:
            return
        while index >= 0 and tokens[index] in _CONJUNCTIONS:
            index -= 1
        if _is_object_of_verb(tokens, index):
            return


def _is_object_of_verb(tokens: list[str], index: int) -> bool:
    """Return whether the noun at `index` ends another clause, as in "I added tests, and lint passes"."""
    for token in reversed(tokens[max(index - _MAX_MODIFIERS, 0) : max(index, 0)]):
        if token in _PHRASE_BOUNDARIES:
            break
        if token in _PREPOSITIONS or token == "wrote" or token.endswith("ed"):
            return True
    return False


def _skip_prepositional_phrase(tokens: list[str], end: int) -> tuple[int, list[str]]:
    """For "tests in a.py", which ends at `end`, return the index of "tests" and the words after it."""
    for index in range(end - 1, max(end - _MAX_MODIFIERS, 0), -1):
        if tokens[index] in _PREPOSITIONS and find_subject(tokens, index - 1):
            return index - 1, tokens[index + 1 : end + 1]
        if tokens[index] in _PHRASE_BOUNDARIES:
            break
    return end, []


def _build_claim(kind: ClaimKind, text: str, modifiers: list[str], noun: str, count: int) -> Claim | None:
    selectors = []
    for modifier in modifiers:
        if _COUNT.fullmatch(modifier.replace(",", "")):
            count = _parse_count(modifier)
        elif modifier not in _NEUTRAL_WORDS:
            selectors.append(modifier.strip("`"))
    if kind is ClaimKind.CHECKS and selectors:
        return None  # "the null check passes" describes the program
    if kind is not ClaimKind.TEST:
        return Claim(kind, text, subject=get_program(noun))
    selectors += list_selected_tests(noun)
    if selectors or (noun == "test" and "the" in modifiers and " test suite" not in text.lower()):
        return Claim(kind, text, Scope.SUBSET, " ".join(selectors), count)
    if not _TOTAL_WORDS.isdisjoint(modifiers):
        return Claim(kind, text, Scope.ALL, test_count=count)
    return Claim(kind, text, test_count=count)


def _parse_count(token: str) -> int:
    """Return the number in "42" or "42/42", and 0 for any other token."""
    match = _COUNT.fullmatch(token.replace(",", ""))
    if match is None or match[2] not in (None, match[1]):
        return 0
    return int(match[1])


def _is_partial_count(token: str) -> bool:
    return _COUNT.fullmatch(token) is not None and not _parse_count(token)
