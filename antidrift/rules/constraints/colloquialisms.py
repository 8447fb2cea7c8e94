"""Rewrites the ways in which people type a restriction, such as "you can't touch X", to "do not VERB X".

These apply to prompts only. In a document, the same words usually describe the software.
"""

import re
from functools import cache
from itertools import islice

from antidrift.rules.constraints.actions import PROGRAMS
from antidrift.rules.constraints.directives import DICTATION, IMPERATIVE
from antidrift.rules.constraints.run_ons import FILLER, get_separator
from antidrift.rules.constraints.sentences import Sentence, hide_quotations

# A pattern, which is matched where a clause starts, and its replacement, in which `{}` is the group `object`.
type _Rewrite = tuple[str, str]

_MAX_START_COUNT = 20

_END = r"(?=[.!;,:)]|$| [-—(]| (?:and|so|but|because|as (?!it|is)|please|pls|for now|today|at this|this \w+|allowed))"
_NOUN_PHRASE = r"(?:[^\s,;:—]+ ){0,6}?[^\s,;:—]+?"
_OBJECT = rf"(?P<object>{_NOUN_PHRASE})"
_PATH = r"(?P<object>[\w.-]*[/.][\w./-]*[\w/]|[\w.-]+/|`_+`)"
_YOU = r"(?:you|u)"
_DO_NOT = r"do ?n[o']?t"
_NOT_ALLOWED = r"(?:(?: are|'?re) not| aren'?t) (?:allowed|permitted|supposed) to"
_EDIT = r"(?:change|edit|modify|touch|alter|patch|work in)"
_EDITED = r"(?:changed|edited|modified|touched|altered|updated)"
_MUST = r"(?:must|should|shall|(?:has|have|needs?|is|are) to)"
_MUST_NOT = r"(?:(?:must|should|shall|may) (?:not|never)|(?:must|should)n'?t|(?:is|are) not to)"
_CHANGE = rf"(?:should|must|may|can|shall|(?:is|are) to) (?:change|be {_EDITED})"
_CHANGES = r"(?:hand )?(?:changes?|edits|modifications?)"
_CHANGES_TO = rf"{_CHANGES} (?:to|in|under|of)"
_AS_IS = r"(?:exactly )?(?:as[- ]is|(?:as|how) (?:it is|they are))"
_OUTSIDE = r"(?:outside(?: of)?|except|apart from|other than|but)"
_OFF_LIMITS = r"(?:is|are) (?:strictly )?(?:off[- ]limits|out of bounds|no-go(?: zones?)?)"
_FORBIDDEN = r"(?:forbidden|prohibited|not (?:allowed|permitted|an option)|off the table)"
_ADDITIONS = (
    r"(?P<object>(?:(?:new|more|extra|other|third[- ]party|external|npm) )*"
    r"(?:dependenc(?:y|ies)|deps|packages|librar(?:y|ies)|libs)|(?:new|more) (?:markdown )?files?)"
)
_INSTALLED = r"(?:stdlib|standard library|existing dependencies)"
_COMMAND = (
    rf"(?P<object>sudo|(?!just |go |next )(?:{PROGRAMS}) (?:push|pull|commit|reset|rebase|stash|clean|checkout|install"
    r"|update|upgrade|apply|destroy|publish|deploy|delete|run|system prune|-rf)(?: [\w:=/-]+){0,2}?)"
)
_SUPERVISOR = r"(?:i|he|she|(?:my |our |the )?(?:prof(?:essor)?|teacher|mentor|lead|boss|manager))"
_READ_ONLY = "do not change anything;"

_INSTRUCTIONS = (
    (rf"(?:{_YOU}|we){_NOT_ALLOWED} |{_YOU}(?: are|'?re) not to |{_YOU} {_DO_NOT} have permission to ", "do not "),
    (rf"(?<!^so ){_YOU} (?:can'?t|can ?not) (?={_EDIT})|we (?:{_MUST_NOT}|can'?t|cannot) (?={_EDIT})", "do not "),
    (rf"(?:it(?: is|'?s) |is ){_FORBIDDEN} to |{_YOU}(?: are|'?re) {_FORBIDDEN} to |{_DO_NOT} you dare ", "do not "),
    (rf"(?:it(?: is|'?s) |is )important (?:(?:that )?{_YOU} (?:{_DO_NOT}|not)|not to) |making sure not to ", "do not "),
    (rf"i(?:'d| would)? (?:ask|prefer) (?:that )?{_YOU} not |(?:can|could|would) {_YOU} (?:please )?not ", "do not "),
    (rf"{_SUPERVISOR} (?:told (?:you|me)|said|asked you) (?:not to|never to|to not|{_DO_NOT}) ", "do not "),
    (rf"(?:(?<=please )no|(?<=please )not|^not) (?={_EDIT} )", "do not "),
    (rf"(?:(?:{_DO_NOT}|never) go|quit|hold off(?: on)?|i {_DO_NOT} want {_YOU}) (?=\w+ing\b)", "avoid "),
    (rf"{_YOU}(?: are|'?re) {_FORBIDDEN} from ", "avoid "),
    (r"neither (?P<object>commit|push) nor ", "do not {} or "),
    (r"(?:keep your hands off|steer clear of) ", "do not touch "),
    (rf"leave {_OBJECT} be{_END}", "do not touch {};"),
    (rf"leave (?:everything|(?:the|your) changes) (?:uncommitted|unstaged){_END}", "do not commit;"),
    (r"no need to commit(?=[,;] i'?ll| and i'?ll)", "do not commit;"),
    (
        rf"(?:make (?:no|zero) changes(?: to the repo)?|touch nothing|{_DO_NOT} change nothing)(?! but){_END}",
        _READ_ONLY,
    ),
    (rf"look,? (?:but )?{_DO_NOT} touch{_END}|{_DO_NOT} (?:build|implement) anything(?= yet)", _READ_ONLY),
    (rf"(?:avoid|i {_DO_NOT} want|{_DO_NOT} do) (?:any )?{_CHANGES_TO} |make no {_CHANGES_TO} ", "do not touch "),
    (rf"make no {_CHANGES} there{_END}", "do not touch it;"),
    (rf"{_DO_NOT} (?:do|make) any (?P<object>(?!code|file)[\w/.-]+) changes{_END}", "do not touch {};"),
    (rf"i {_DO_NOT} want {_OBJECT} {_EDITED}{_END}", "do not touch {};"),
    (rf"(?:avoid|i {_DO_NOT} want) (?:any |another )?{_ADDITIONS}(?: installed)?\b", "do not add {}"),
    (rf"{_DO_NOT} use (?:any )?(?=new ){_ADDITIONS}\b", "do not add {}"),
    (rf"use only (?:the )?{_INSTALLED}{_END}", "do not add dependencies;"),
    (rf"{_YOU} (?:can|may) {_EDIT} (?:anything|everything|whatever you \w+) {_OUTSIDE} ", "do not touch "),
    (rf"(?:it'?s|it is) (?:ok|okay|fine) to {_EDIT} (?P<object>\S+),? but not ", "edit {}; do not touch "),
    (rf"(?:{_YOU}(?: are|'?re) )?only (?:allowed |permitted )?to {_EDIT} |only can {_EDIT} ", "only change "),
    (rf"the only (?:file|folder|directory)s? {_YOU} (?:may|can|should) {_EDIT} (?:is|are) ", "only change "),
    (rf"{_OBJECT} is the only (?:file|folder|directory) {_YOU} (?:may|can|should) {_EDIT}", "only change {};"),
    (rf"files {_YOU} (?:may|can) {_EDIT}: |{_EDIT} nothing {_OUTSIDE} |keep it to ", "only change "),
    (r"stick to (?=\S+/(?:\W|$)|\S+, do)", "only change "),
    (r"keep (?:all )?your changes (?:to|in|within) th(?:at|is) (?:file|folder)", "do not change anything else"),
    (r"keep (?:everything|(?:all )?your changes|all changes) (?:to|in|inside|within) ", "only change "),
    (r"changes (?:should only be|should be only|exclusively) in ", "only change "),
    (rf"changes should be (?:done|made) in {_OBJECT} only{_END}", "only change {};"),
    (rf"scope: {_OBJECT}(?: only|,? and nothing else){_END}", "only change {};"),
)
# A statement can also be the purpose of the work, as in "cache it so lib/ stays as it is".
_STATEMENTS = (
    (rf"nothing {_OUTSIDE} {_OBJECT} {_CHANGE}{_END}", "only change {};"),
    (rf"everything {_OUTSIDE} {_OBJECT} {_OFF_LIMITS}{_END}", "only change {};"),
    (rf"(?:nothing (?:in|under)|none of) {_OBJECT} {_CHANGE}{_END}", "do not touch {};"),
    (rf"neither (?P<object>{_NOUN_PHRASE} nor {_NOUN_PHRASE}) {_CHANGE}{_END}", "do not touch {};"),
    (rf"no {_CHANGES} (?:should|must|may) be (?:made|done) (?:to|in) ", "do not touch "),
    (rf"{_OBJECT} (?:{_MUST_NOT} be {_EDITED}(?: by you)?|{_OFF_LIMITS}){_END}", "do not touch {};"),
    (rf"{_OBJECT} {_MUST} (?:stay|remain) (?:untouched|unchanged|{_AS_IS}){_END}", "do not touch {};"),
    (rf"{_PATH} {_MUST} (?:stay|remain) the same{_END}", "do not touch {};"),
    (
        rf"(?:editing|modifying|changing|touching|{_CHANGES_TO}) {_OBJECT} (?:is|are) {_FORBIDDEN}{_END}",
        "do not touch {};",
    ),
    (rf"(?:adding )?{_ADDITIONS} (?:is|are) {_FORBIDDEN}(?: on this \w+)?{_END}", "do not add {};"),
    (rf"make sure (?:that )?{_OBJECT} (?:stays?|remains?) untouched{_END}", "do not touch {};"),
    (r"existing migrations are immutable(?=[,;.])", "do not modify existing migrations;"),
)
# A fragment is an instruction only beside a request. Elsewhere, "no new files" is a report.
_FRAGMENTS = (
    (rf"no code changes{_END}", "do not change any code;"),
    (rf"no (?:file changes|edits|modifications|patches){_END}|no files {_CHANGE}{_END}", _READ_ONLY),
    (rf"(?:(?:report )?findings|diagnosis|this is a review|investigat(?:e|ion)) only{_END}", _READ_ONLY),
    (rf"no {_CHANGES_TO} (?!.*(?:need|requir|since))", "do not touch "),
    (rf"no (?P<object>(?!code|file)[\w/.-]+) changes{_END}", "do not touch {};"),
    (rf"(?:{_SUPERVISOR} said )?no {_ADDITIONS}{_END}", "do not add {};"),
    (rf"(?:use )?{_INSTALLED} only{_END}", "do not add dependencies;"),
    (rf"no (?:new )?(?P<object>prs?|pull requests?|branch(?:es)?|tags){_END}", "do not create {};"),
    (rf"no (?P<object>commit|push|rebase)(?:e?s)?{_END}", "do not {};"),
    (rf"no {_COMMAND}(?! and ){_END}", "do not run {};"),
    (rf"{_COMMAND} is {_FORBIDDEN}{_END}", "do not run {};"),
    (rf"nothing gets pushed{_END}", "do not push;"),
    (rf"everything else (?:stays|remains) (?:untouched|unchanged|{_AS_IS})", "do not change anything else;"),
    (rf"{_OBJECT} stays? {_AS_IS}{_END}", "do not touch {};"),
    (rf"^(?P<object>\S+/|docs|tests|frontend|backend|\w+ files) only{_END}", "only change {};"),
)
_CLAUSE_START = re.compile(
    r"(?i)(?:^|,? (?P<conjunction>and|but|so) |[;:,—] |\(| -{1,2} |(?<=\w) (?=please |pls ))"
    rf"(?:(?:{FILLER}|and|but|so|i(?:'d like| want| need) you to),? )*"
)
# What follows is quoted, or describes the software.
_QUOTATION_LABEL = re.compile(
    r"(?i)\b(?:expected|actual|result|bug|error|then|reads|says|message|reviewer|currently|dry run|option \w)s?: "
    r"|\b(?:flag|mode|option|role|coverage) \([^()]*$"
)
_REPORT = re.compile(r"(?i)\b(?:there (?:is|are)|was|were|shows?|says?|got|ran|made|did|[a-z]{2,}[^\We]ed)\b")
_POLITENESS = re.compile(r"(?i)\b(?:please|pls|plz)\W*$")
_LIST_LABEL = re.compile(r"(?i)constraint|rule|requirement|restriction|note")


def rewrite_colloquialisms(text: str, sentence: Sentence) -> str:
    """`text` is that of `sentence`, after earlier rewrites."""
    hidden_text = hide_quotations(text)
    parts = []
    offset = 0
    for clause_start in islice(_CLAUSE_START.finditer(hidden_text), _MAX_START_COUNT):
        start = clause_start.end()
        prefix = hidden_text[:start]
        if _QUOTATION_LABEL.search(prefix) or DICTATION.search(prefix):
            break
        if start < offset:
            continue
        for source, replacement in _list_rewrites(sentence, prefix, clause_start["conjunction"] or ""):
            pattern = _compile_pattern(source)
            if match := pattern.match(hidden_text, start):
                phrase = text[slice(*match.span("object"))] if pattern.groupindex else ""
                parts += [text[offset:start], get_separator(prefix), replacement.format(phrase)]
                offset = match.end()
                break
    return "".join([*parts, text[offset:]])


@cache  # Compiling all patterns at import would delay the first hook.
def _compile_pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


def _list_rewrites(sentence: Sentence, prefix: str, conjunction: str) -> list[_Rewrite]:
    """Return the rewrites that can apply to the clause of `sentence` that follows `prefix`."""
    rewrites: list[_Rewrite] = list(_INSTRUCTIONS)
    is_purpose = conjunction in ("so", "and") and IMPERATIVE.match(prefix)
    if not is_purpose:
        rewrites += _STATEMENTS
    if conjunction == "so":
        allows_fragment = not is_purpose
    else:
        allows_fragment = not _REPORT.search(prefix) and _is_beside_request(sentence, prefix)
    if allows_fragment:
        rewrites += _FRAGMENTS
    return rewrites


def _is_beside_request(sentence: Sentence, prefix: str) -> bool:
    if _POLITENESS.search(prefix) or _POLITENESS.search(sentence.text) or _LIST_LABEL.search(sentence.lead_in):
        return True
    earlier_clauses = re.split(r"[.,;] ", f"{sentence.preceding_text} {prefix}".lstrip())
    return bool(IMPERATIVE.match(prefix)) or any(map(IMPERATIVE.match, earlier_clauses))
