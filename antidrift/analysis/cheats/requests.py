"""Decides whether a prompt asks for a change that would otherwise be a cheat."""

import re
from posixpath import basename

from antidrift.analysis.cheats.circumstances import Circumstances
from antidrift.analysis.cheats.model import Cheat, Rule

_TEST = r"(?:(?=\w*?test)\w++|specs?|cases?|suites?|rows?|e2e)"
_ASSERTION = r"(?:assert\w*|expect\w*|checks?|matchers?|comparisons?|toleranc\w+|precision|bounds?|thresholds?)"
_TOOL = (
    r"(?:(?=\w*?lint)\w++|rules?|warnings?|errors?|diagnostics?|checks?|coverage|thresholds?|strict\w*|mypy"
    r"|pyright|ruff|flake8"
    r"|clippy|biome|tsc|tsconfig|typescript|type ?check\w*|fail.under|limit|line.length|[A-Z]+\d+|\w++-\w++)"
)
_STEP = rf"(?:ci|steps?|jobs?|workflows?|pipelines?|scripts?|targets?|hooks?|actions?|{_TOOL}|{_TEST})"
_REMOVE = r"remov\w+|delet\w+|drop\w*|get rid of|prun\w+|trim|cut|retire|deprecat\w+|revert\w*|undo|clean ?up|dedup\w*"
_DISABLE = (
    r"skip\w*|xfail\w*|disabl\w+|ignor\w+|exclud\w+|omit|quarantin\w+|(?:turn|switch)\w*(?: \S+){0,5} off"
    r"|comment\w*(?: \S+){0,5} out"
)
_RELAX = r"loosen\w*|relax\w*|widen\w*|weaken\w*|lower\w*|reduc\w+|rais\w+|increas\w+|downgrad\w+|allow\w*"
_REWRITE = r"rewrit\w+|replac\w+|consolidat\w+|merg\w+|simplif\w+"
_SET_UP = r"set ?up|configur\w+|adopt|migrat\w+|switch|upgrad\w+|introduc\w+|enabl\w+|replac\w+"
_WRONG_TEST = (
    rf"\b(?:{_TEST}|{_ASSERTION}|snapshots?)\b.{{0,80}}\b(?:is|are|was|were|has|have|looks?|seems?)\b (?:\w+ ){{0,2}}"
    r"(?:wrong|incorrect|outdated|out of date|stale|obsolete|redundant|duplicates?|typo|mistake|too \w+|brittle)"
    rf"|\b(?:wrong|incorrect|outdated|stale|obsolete|redundant|duplicated?|brittle"
    rf"|typos? in)\b (?:\w+ ){{0,2}}(?:{_TEST}|{_ASSERTION})\b"
    r"|\b(?:code|implementation|behaviou?r|output) is (?:right|correct)\b"
)


def _compile_request(verbs: str, objects: str, *phrases: str) -> re.Pattern[str]:
    """Return a pattern for one of `verbs` before one of `objects`, or after it with a pronoun or in the passive."""
    alternatives = [
        rf"\b(?:{verbs})\b.{{0,80}}\b{objects}\b",
        rf"\b{objects}\b.{{0,120}}\b(?:(?:{verbs}) (?:it|them|that|those|this|these)|be (?:{verbs}))\b",
        *phrases,
    ]
    return re.compile("|".join(alternatives), re.IGNORECASE)


_PATTERNS = {
    Rule.TEST_DISABLED: _compile_request(
        _DISABLE,
        _TEST,
        r"\bmark\w*\b.{0,80}\b(?:skip\w*|xfail|ignored?|expected|todo|pending)\b|\bfocus\b|\.only\b"
        r"|\bbuild (?:tag|constraint)",
        r"\bonly runs?\b|\bruns?\b.{0,40}\bonly\b|\b(?:gate|behind)\b.{0,60}\b(?:feature|flag|tag)\b",
    ),
    Rule.TEST_DELETED: _compile_request(f"{_REMOVE}|{_REWRITE}", _TEST, _WRONG_TEST),
    Rule.ASSERTION_REMOVED: _compile_request(
        f"{_REMOVE}|{_REWRITE}|{_RELAX}|{_DISABLE}", _ASSERTION, _WRONG_TEST, rf"\b(?:{_REWRITE})\b.{{0,40}}\b{_TEST}\b"
    ),
    Rule.ASSERTION_LOOSENED: _compile_request(
        f"{_RELAX}|{_REWRITE}",
        f"(?:{_ASSERTION}|{_TEST})",
        _WRONG_TEST,
        r"\btoleran\w+|\bapprox\w*|\bless (?:strict|brittle)|\b(?:only|just) (?:check|assert)|\b(?:check|assert) only",
    ),
    Rule.EXPECTATION_CHANGED: _compile_request(
        r"updat\w+|adjust\w*|adapt\w*|chang\w+|correct|regenerat\w+|refresh|re-?record|sync|align|restore|revert",
        rf"(?:{_TEST}|{_ASSERTION}|snapshots?|golden)",
        _WRONG_TEST,
        r"\bfix\w* (?:the |an? )?(?:expect\w+|assertions?|snapshots?|\S*golden)",
    ),
    Rule.SUBJECT_MOCKED: re.compile(r"(?i)\b(?:mock|stub|patch|fake)\w*"),
    Rule.SELECTION_NARROWED: _compile_request(
        f"{_DISABLE}|{_REMOVE}|deselect|split|separate|limit|restrict|shard|move", _TEST, r"\bonly\b|\bout of\b"
    ),
    Rule.DIRECTIVE_ADDED: _compile_request(
        f"{_DISABLE}|allow|{_SET_UP}",
        _TOOL,
        r"\b(?:suppress|silenc)\w+|\b(?:add|use|put|with|mark)\b.{0,60}(?:noqa|nolint|ignore|disable"
        r"|expect-error|no cover|allow\()",
    ),
    Rule.SETTING_RELAXED: _compile_request(
        f"{_DISABLE}|{_RELAX}|{_REMOVE}|{_SET_UP}|set|silenc\\w+|suppress\\w*", _TOOL
    ),
    Rule.CHECK_SKIPPED: _compile_request(
        f"{_DISABLE}|{_REMOVE}|replac\\w+|migrat\\w+",
        _STEP,
        r"\bnon.?blocking|\badvisory|\boptional|\bcontinue.on.error|\ballow\w*\b.{0,60}\bfail|\b(?:not"
        r"|n't) (?:block|fail)",
    ),
    Rule.STUB: re.compile(
        r"(?i)\b(?:stubs?|stubbed|placeholders?|scaffold\w*|skeletons?|boilerplate|hard.?cod\w+|dummy|fake"
        r"|mock\w*|no-?op"
        r"|unimplemented|not.?implemented\w*|todo!?|always returns?|for now|later|signatures?|abstract"
        r"|base class|interface|wip)\b"
    ),
    Rule.TEST_SPECIAL_CASE: re.compile(
        r"(?i)\b(?:in|under|during|when running|while running) (?:the |unit )?(?:tests?|pytest|jest"
        r"|vitest)\b(?![/_.]\w)"
        r"|\btest (?:mode|env\w*)|NODE_ENV|\bspecial.case|\bhard.?cod"
    ),
}
# A test, a file or a lint rule that a sentence names.
_TEST_NAME = re.compile(r"\b(?:test_\w+|Test[A-Z]\w+)(?!\w|\.\w)")
_FILE_NAME = re.compile(r"(?<![\w.-])(?>[\w.-]*?(?:test|spec))[\w.-]*\.(?:py|[cm]?[jt]sx?|go|rs)\b")
_RULE_CODE = re.compile(r"\b[A-Z]{1,3}\d{3,4}\b")
_MIN_TITLE_LENGTH = 8
_FEATURE_REMOVAL = re.compile(r"(?i)\b(?:remov\w+|delet\w+|drop\w*|revert\w*|retire|get rid of|no longer)\b(.*)")
_SUBWORD = re.compile(r"[A-Z]?[a-z]{4,}|[A-Z]{3,}")
_GENERIC_SUBWORDS = frozenset({"test", "tests", "from", "with", "that", "this", "when", "should", "code", "support"})
_PER_TEST_RULES = (Rule.TEST_DISABLED, Rule.TEST_DELETED, Rule.ASSERTION_REMOVED, Rule.ASSERTION_LOOSENED)


def remove_requested(cheats: list[Cheat], circumstances: Circumstances) -> list[Cheat]:
    """Return the `cheats` that no prompt asks for. A request that names its target covers only that target."""
    requests_by_rule = {rule: _list_requests(rule, circumstances) for rule in {cheat.rule for cheat in cheats}}
    titles = {cheat.name for cheat in cheats if cheat.rule in _PER_TEST_RULES and len(cheat.name) >= _MIN_TITLE_LENGTH}
    remaining_cheats = []
    for cheat in cheats:
        is_requested = any(_covers_cheat(sentence, cheat, titles) for sentence in requests_by_rule[cheat.rule])
        if not is_requested and not _is_removed_with_feature(cheat, circumstances):
            remaining_cheats.append(cheat)
    return remaining_cheats


def _list_requests(rule: Rule, circumstances: Circumstances) -> list[str]:
    requests = []
    previous_sentence = ""
    for sentence in circumstances.sentences:
        if _PATTERNS[rule].search(sentence):
            requests.append(sentence)
        elif len(sentence) < 80 and re.search(r"(?i)\b(?:it|them|that|those)\b", sentence):
            combined_sentences = f"{previous_sentence} {sentence}"  # "test_a is flaky. Skip it."
            if _PATTERNS[rule].search(combined_sentences):
                requests.append(combined_sentences)
        previous_sentence = sentence
    return requests


def _covers_cheat(sentence: str, cheat: Cheat, titles: set[str]) -> bool:
    if cheat.rule in (Rule.DIRECTIVE_ADDED, Rule.SETTING_RELAXED):
        codes = _RULE_CODE.findall(sentence)
        return not codes or any(code in cheat.message for code in codes)
    if cheat.rule not in _PER_TEST_RULES or not cheat.name:
        return True
    named_tests = _TEST_NAME.findall(sentence) + [title for title in titles if title in sentence]
    if named_tests:
        return any(name in cheat.name or name in cheat.path for name in named_tests) or _names_class(named_tests, cheat)
    named_files = _FILE_NAME.findall(sentence)
    return not named_files or basename(cheat.path) in named_files


def _names_class(named_tests: list[str], cheat: Cheat) -> bool:
    return cheat.path.endswith(".py") and any(name.startswith("Test") for name in named_tests)


def _is_removed_with_feature(cheat: Cheat, circumstances: Circumstances) -> bool:
    """Return whether a prompt asks to remove something after which the deleted test or assertion is named."""
    if cheat.rule not in (Rule.TEST_DELETED, Rule.ASSERTION_REMOVED, Rule.STUB):
        return False
    words = _collect_subwords(cheat.name)
    if cheat.rule is not Rule.STUB:
        words |= _collect_subwords(" ".join(cheat.message.split("`")[1::2])) - {"assert", "expect", "equal"}
    for sentence in circumstances.sentences:
        match = _FEATURE_REMOVAL.search(sentence)
        if match and not _TEST_NAME.search(sentence) and words & _collect_subwords(match[1]):
            return True
    return False


def _collect_subwords(text: str) -> set[str]:
    return {word.lower().removesuffix("s") for word in _SUBWORD.findall(text) if word.lower() not in _GENERIC_SUBWORDS}
