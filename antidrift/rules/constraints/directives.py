"""Finds the clauses in which a sentence tells its reader not to do something."""

import re
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from antidrift.rules.constraints.sentences import hide_quotations

MAX_CLAUSE_COUNT = 6  # the prohibitions of one sentence that are read
CLAUSE_BREAK = ";; "  # is inserted where an instruction starts that no earlier condition limits

NEGATION = re.compile(
    r"(?i)\b(?:do ?n[o']?'?t'?|d[no]{2}'?t|do never|never|(?:must|should|shall|may) (?:not|never)|(?:must|should)n'?t"
    r"|(?:are|is) not (?:allowed|permitted) to|it is forbidden to"
    r"|(?:be careful|make sure|be sure|remember) (?:not to|to not|to never)"
    r"|i (?:do ?n[o']?t|never) want you (?:to)?|under no circumstances(?: should you)?"
    r"|i(?:'d| would) (?:rather|prefer)(?: that| if)? you (?:didn'?t|don'?t|not)"
    r"|(?P<gerund>avoid|refrain from|without|no|stop)(?= (?:manually |hand-|force[- ])?\w+ing\b))(?!\w)[ ,:]*"
    r"(?:(?:ever|please|actually|under any circumstances),? )*"
)
# A sentence without one of these restricts nothing.
KEYWORD = re.compile(
    r"(?i)n'?t\b|\b(?:not|never|no|nothing|avoid|refrain|without|stop|only|just|leave|keep|stay|remain|hands|limits?"
    r"|restrict|confine|before|instead|rather|limited|confined|frozen|ask|forbidden|prohibit\w+|banned|protected"
    r"|immutable|anti-?patterns|cannot|quit|hold off|steer|stick|bounds|neither|none|zero|except|stays|remains|skip"
    r"|exclusively|files you|treat|uncommitted|off the table|apart from)\b"
)
_READER = re.compile(r"(?i)\b(?:you|u|agents?|assistants?|claude(?: code)?|codex|gemini|copilot|ai|let's|lets)$")
_FILLER = r"(?:please|pls|plz|also|just|ok(?:ay)?|now|then|so|and|but|oh|again|btw|absolutely|definitely|yes|no)"
_TRAILING_FILLER = re.compile(r"(?i)(?:(?:^| )(?:please|pls|plz|also|just|absolutely|definitely|really))+$")
_ONLY_FILLER = re.compile(rf"(?i)(?:{_FILLER}\b[ ,]*)*")
_STATUS_LABEL = re.compile(r"(?i)(?:(?:auto-?)?generated|git-?ignored|vendored|read-only|in particular),")
_CLAUSE_BOUNDARY = re.compile(r"[;:—(]| -{1,2} |[.!?] ")
_COMMON_VERB = (
    r"add|fix|make|use|run|keep|update|change|edit|write|create|remove|delete|rename|refactor|implement|move|read|check"
    r"|review|look|investigate|explain|find|commit|push|do|go|try|get|put|leave|treat|prefer|work|stay|ask|follow|stop"
    r"|open|show|tell|bump|replace|clean|build|test|debug|figure|apply|finish|continue|start|stage|set|speed|help|plan"
    r"|walk|increase|reduce|translate|convert|port|compare|audit|split|handle|solve|merge|undo|sort|parse|install"
)
_NON_VERB = (
    r"(?:if|when|while|in|on|at|for|from|with|by|to|of|as|after|before|since|because|all|both|only|why|how|what|where"
    r"|can|could|should|would|will|may|must|did|are|were|let|allow|enable|maybe|today|\w+(?:[^s\W]s|ed|ing|ly))\b"
)
# Any other word is taken as a verb if an object follows it, as in "optimize the query".
_OTHER_VERB = rf"(?!{_NON_VERB})[a-z-]+ (?=(?:the|an?|this|it|my|our|all|every)\b|`|\S+[./]\w)"
IMPERATIVE = re.compile(
    rf"(?i)(?:{_FILLER}\b[ ,]*)*(?:(?:(?:can|could|would|will) (?:you|u)|i (?:want|need)|i'd like|let'?s"
    rf"|do ?n[o']?'?t|never|always|only(?! `)|{_COMMON_VERB})\b|{_OTHER_VERB})"
)
_PROGRAM_NOUN = r"(?:installer|script|bot|job|hook|workflow|tool|generator|command|action|pipeline)"
# The verbs that follow are a program's, as in "make the bot open a PR, but never merge".
CAUSATIVE = re.compile(rf"(?i)\b(?:make|let|have) the (?:\w+ )?{_PROGRAM_NOUN} \w+ \w|\b{_PROGRAM_NOUN} to \w")
_SUBJECT = re.compile(
    r"(?i)(?:\b(?:i|we|they|it|he|she|that|which|who|these|those|to|if|when|why|people|will|would|can|say\w*|said)"
    r"|\b(?:that|so|sure|ensure|if|when|why|where|because|since) (?:[\w`]+ ){0,2}(?:\w+s|`_*`))$"
)
_PLURAL_START = re.compile(r"(?i)(?:i|we|they|you|people|these|those|(?:(?:the|our|my|all|some|most) (?:\w+ )?)?\w+s) ")
_SINGULAR_VERB = re.compile(r"(?i)\b(?:is|isn't|has|was|does|doesn't|(?:want|need|like) you to|fail|failing|broken)\b")
_CONDITION = re.compile(
    r"(?i)\b(?:if|when(?:ever)?|while|during|unless|once|after|before|until|in case|otherwise|except)\b"
)
_CONTEXT_PREFIX = re.compile(
    r"(?i)(?:for|in|on|inside|within|from|as|with) (?!now|this|the meantime|general|here|particular)"
)
_HARMLESS_CONDITION = re.compile(
    r"(?i)\b(?:when|once|after) (?:you(?:'re| are) )?(?:done|finished)|\bwhen (?:a|the) task is done|while you're at it"
)
# What follows is text for the agent to write somewhere, as in "add to AGENTS.md: never edit gen/".
DICTATION = re.compile(
    r"(?i)\b(?:add|write|put|append|document|show|use)\b[^:]{0,50}\b"
    r"(?:rule|hook|notes?|comment|line|section|message|flag|mode|role|a test|(?:agents|claude)\.md)"
    r"(?: (?:that \w+s|saying))?:"
)
_REMINDER = re.compile(
    r"(?i)(?:forget|hesitate|worry|be afraid|bother|mind|know|see|think|understand|care|want|need|have|like|get it"
    r"|just|only|merely)\b"
)
# With one of these, the sentence leaves the decision to the agent.
HEDGE = re.compile(
    r"(?i)\b(?:(?:unless|except (?:if|when|where|as))\b[^.;]{0,60}\b(?:need(?:ed|s)?|necessary|requires?|required"
    r"|have to|must|essential|unavoidable|reason|justified|warranted)|(?:if|where|when(?:ever)?) (?:at all )?possible"
    r"|if you can|unnecessar(?:y|ily)|needlessly|ideally|preferably|(?<!not )(?<!n't )(?<!never )try (?:not )?to"
    r"|casually|lightly|(?:but|except) (?:today|this time|go ahead)"
    r"|without (?:\w+ ){0,3}(?:need|reason|justification|cause))\b"
)
_PURPOSE = re.compile(r"\b(?:so|that|can|to(?! (?:(?:the|an?) |\d|\S+[./])))\b ")
_GERUND = re.compile(
    r"(?i)\b(?:(touch|edit|modify|push|alter|add|install|amend|publish|open|bypass|import|mess|pull|switch|stash)"
    r"|(chang|delet|creat|us|writ|remov|renam"
    r"|updat|introduc|mak|rebas|merg|rewrit|upgrad|execut)|(commit)t|(run)n|(skip)p)ing\b"
)


class Directive(Struct, frozen=True):
    start: int  # the offset of the negation in the sentence
    prefix: str  # the text that precedes the negation
    clause: str  # the text that follows it, with each verb in its base form
    is_conditional: bool
    is_manner: bool  # it says how to do one task, as in "rename it without deleting a.py"


def iterate_directives(text: str) -> Iterator[Directive]:
    hidden_text = hide_quotations(text)
    matches = list(islice(NEGATION.finditer(hidden_text), MAX_CLAUSE_COUNT))
    for index, match in enumerate(matches):
        prefix = hidden_text[: match.start()].rstrip()
        clause = text[match.end() :]
        if DICTATION.search(prefix):
            return
        if _REMINDER.match(clause) or not _is_addressed_to_reader(prefix, match[0].lower()):
            continue
        if re.fullmatch(r"(?i)do anything\W*", clause) and prefix.strip("; ") and not IMPERATIVE.match(prefix):
            continue  # as in "the buttons render, but don't do anything"
        for next_match in matches[index + 1 :]:
            if not next_match["gerund"]:
                clause = text[match.end() : next_match.start()]
                break
        if match["gerund"]:
            clause = convert_gerunds(clause)
        is_manner = match[0].lower().startswith("without")
        yield Directive(match.start(), text[: match.start()], clause, is_conditional(prefix), is_manner)


def convert_gerunds(text: str) -> str:
    return _GERUND.sub(_get_base_form, text)


def is_conditional(prefix: str) -> bool:
    """Return whether `prefix` limits the instruction that follows it to some situation."""
    prefix = _HARMLESS_CONDITION.sub("", prefix.rpartition(CLAUSE_BREAK.strip())[2].lstrip())
    if _CONTEXT_PREFIX.match(prefix):
        return True
    condition = _CONDITION.search(prefix)
    # In "Fix the crash when saving, and ...", the condition belongs to the first clause.
    return condition is not None and not (IMPERATIVE.match(prefix) and "," not in prefix[: condition.start()])


def is_clause_start(prefix: str) -> bool:
    """Return whether a verb that follows `prefix` is an imperative."""
    prefix = _TRAILING_FILLER.sub("", re.sub(r" ?\([^()]*\)", "", prefix).rstrip())
    last_clause = _CLAUSE_BOUNDARY.split(f"{prefix} ")[-1].strip()
    if (
        _ONLY_FILLER.fullmatch(last_clause)
        or _STATUS_LABEL.fullmatch(last_clause)
        or re.search(r"(?i), ?(?:so|but|then)$|\bso$", last_clause)
    ):
        return True
    if CAUSATIVE.search(last_clause):
        return False
    return bool(IMPERATIVE.match(last_clause)) and bool(re.search(r"(?i)(?:,|\b(?:and|but|then))$", last_clause))


def _is_addressed_to_reader(prefix: str, negation: str) -> bool:
    if negation.startswith("without"):
        last_clause = _CLAUSE_BOUNDARY.split(prefix.removesuffix("("))[-1].strip()
        is_instruction = bool(IMPERATIVE.match(last_clause)) or not prefix
        return is_instruction and not NEGATION.search(prefix) and not _PURPOSE.search(prefix[4:])
    if is_clause_start(prefix):
        return not negation.startswith(("must", "should", "shall", "may", "is", "are")) or not prefix
    prefix = _TRAILING_FILLER.sub("", prefix)
    if _READER.search(prefix):
        # "You don't run the tests" is a complaint, and "why don't you" a suggestion.
        is_modal = not negation.startswith(("do", "never", "no ", "stop", "avoid"))
        return is_modal or bool(re.search(r"(?i)\b(?:make sure|ensure|be sure)(?: that)? you$", prefix))
    if not negation.startswith("d") or _SUBJECT.search(prefix):
        return False
    if re.search(r"(?i)\b(?:and|but|then)$", prefix):
        return not has_plural_subject(_CLAUSE_BOUNDARY.split(prefix)[-1].strip())
    if re.fullmatch(r"(?i)\w+[^s\W]s", _CLAUSE_BOUNDARY.split(prefix)[-1].strip()):
        return False  # as in "refactors do not add tests"
    # A typed prompt often has no punctuation between its clauses.
    if _SINGULAR_VERB.search(prefix) and not prefix.endswith(("s", "`", " you")):
        return True
    return prefix.endswith(",") or (bool(IMPERATIVE.match(prefix)) and not prefix.lower().endswith(" you"))


def has_plural_subject(clause: str) -> bool:
    """Return whether "and don't ..." can continue `clause` as a statement, as in "the jobs run, and don't log"."""
    return bool(_PLURAL_START.match(clause)) and not _SINGULAR_VERB.search(clause)


def _get_base_form(match: re.Match[str]) -> str:
    if match[2]:
        return f"{match[2]}e"
    return match[1] or match[3] or match[4] or match[5]
