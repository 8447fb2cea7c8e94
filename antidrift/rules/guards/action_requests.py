"""Finds the git actions that a text asks for or forbids.

A missed request causes a wrong denial, and a spurious one only a missed warning, so the patterns are generous.
"""

import re
from functools import lru_cache

from msgspec import Struct

from antidrift.analysis.prompt_kinds import is_readable, starts_with_agreement
from antidrift.analysis.sentences import OFFER_PATTERN, split_statements
from antidrift.util.text import contains_any

_MAX_TEXT_LENGTH = 100_000
_MAX_PROPOSAL_LENGTH = 1_000
_CLAUSE_END = re.compile(r",? but |, (?:just|only|then|and) | then | - | — ")
_NEGATION = re.compile(r"\b(?:do ?n[o']?t|never|no need to|without|avoid|not to|must ?n[o']?t|should ?n[o']?t|no)\b")
_REMINDER = re.compile(r"\b(?:do ?n[o']?t|never) (?:forget|hesitate|stop|wait|ask)\b|\bno-verify|\bno ff\b|^no\b,")
_STANDING = re.compile(r"\b(?:always|whenever|every|each|from now on|going forward|as you go|any ?time|feel free)\b")
_DEFAULT_BRANCH = r"(?:main|master|trunk|default branch)\b"
_PUSH = r"\bp(?:us|su)h(?:es|ed|ing)?\b(?! (?:notifications?|back|button|messages?|events?|subscriptions?)\b)"
_PATTERNS: dict[str, re.Pattern[str]] = {
    # Any git work, which allows commits and local history rewrites.
    "git": re.compile(
        r"\b(?:git|gh|github|gitlab|com+it+(?:s|ed|ing)?|commi|prs?|mrs?|pull.requests?|branch\w*|worktrees?|cherry.?pick\w*"
        r"|check (?:it |this |them )?in|upstream|conflicts?|ci|tag|stag(?:e|ed))\b"
    ),
    "rewrite": re.compile(
        r"\b(?:rebas\w+|amend\w*|squash\w*|reword\w*|fix-?up|rewrit\w+ (?:\w+ ){0,3}history)\b"
        r"|\b(?:split|revise|rename|update|change|edit|fix|trim|drop|combine|undo|remove) (?:\S+ ){0,2}"
        r"(?:the|th[ia][st]|th[eo]se|last|latest|top) (?:\w+ )?commits?\b"
    ),
    # A push of the current branch, whichever it is.
    "push": re.compile(rf"{_PUSH}|\bsync\b.{{0,20}}\b(?:remote|origin|github)\b"),
    "push_default": re.compile(rf"(?:{_PUSH}|\b(?:commit|land|put|get)\b).{{0,60}}\b{_DEFAULT_BRANCH}"),
    "force_push": re.compile(
        r"\bforce[- ]?(?:push|with-lease)|\bpush\w*\b.{0,40}(?:\bforce|\s-f\b)|\boverwrite (?:the )?(?:remote|origin)"
        r"|\bforce (?:it|that)\b"
    ),
    "merge": re.compile(r"\b(?:merg(?:e|es|ed|ing)|land|ship|deploy)\b(?! conflicts?)"),
    "publish": re.compile(
        rf"\b(?:publish\w*|releas\w+|ship|deploy\w*|upload)\b|{_PUSH}.{{0,30}}\b(?:image|gem|chart)s?\b"
    ),
    # A commit that includes changes which the session did not make.
    "commit_all": re.compile(
        r"\b(?:commit|stage|add|push|include|check in)\w*\b.{0,40}"
        r"(?:\b(?:all|everything|every file|my|our|remaining|uncommitted|unstaged|untracked|staged|pending|existing"
        r"|outstanding|current changes|the rest|other (?:changes|files)|working (?:tree|copy|directory))\b"
        r"|\s-a\b|\s\.\s)"
    ),
    "skip_hooks": re.compile(
        r"no[- ]verify|\b(?:skip|bypass|ignore|disable)\w*\b.{0,30}"
        r"\b(?:hooks?|pre-?commit|pre-?push|husky|lint\w*|checks?)"
        r"|\b(?:commit|push)\b.{0,15}\b(?:anyway|regardless)"
    ),
}
# Each match of `_PATTERNS` contains a match of this. Most sentences have none, and are searched only once.
_KEYWORD = re.compile(
    r"\b(?:git|gh\b|com+i|[pm]rs?\b|pull|branch|worktree|cherry|check (?:it |this |them )?in|upstream|conflict|ci\b"
    r"|tag\b|stag|rebas|amend|squash|reword|fix-?up|rewrit|push|psuh|sync|main|master|trunk|force|overwrite|merg|land"
    r"|ship|deploy|publish|releas|upload|add|include|skip|bypass|ignore|disable|verify)"
)
_IMPLIED_PERMISSIONS: dict[str, tuple[str, ...]] = {
    "force_push": ("push",),
    "merge": ("push_default",),
    "publish": ("push_default",),
}
_PROPOSAL_KEYWORDS = ("commit", "push", "merge", "publish", "release", "rebase", "squash", "amend", "deploy", " pr")
_OFFER = re.compile(rf"\b(?:{OFFER_PATTERN}|next\b|ready to\b)")
_CHOICE = re.compile(r"\W*(?:both|all|option|[a-c1-4])\b", re.IGNORECASE)
_INSTRUCTION = re.compile(
    r"\b(?:always|must|should|may|can|when|after|once|directly|feel free)\b"
    r"|^\W*(?:\d+\W+)?(?:commit|push|git push|merge)\b",
    re.IGNORECASE,
)
_INVOCATION = re.compile(r"(?:^\s*/|(?:^|\s|\[)\$)[a-z][\w:.-]*(?:\s|\]|$)|<skill>")


class ActionRequests(Struct):
    requested: set[str] = set()
    standing: set[str] = set()  # worded to outlast the prompt
    forbidden: set[str] = set()


def find_action_requests(text: str) -> ActionRequests:
    requests = ActionRequests()
    for sentence in split_statements(text[:_MAX_TEXT_LENGTH].lower().replace("\u2019", "'")):
        if not _KEYWORD.search(sentence):
            continue
        is_standing = _STANDING.search(sentence) is not None
        for clause in _CLAUSE_END.split(sentence):
            negation = _NEGATION.search(_REMINDER.sub(lambda match: " " * len(match[0]), clause))
            split_index = negation.start() if negation else len(clause)
            permissions = _match_permissions(clause[:split_index])
            requests.requested |= permissions
            if negation:
                requests.forbidden |= _match_permissions(clause[split_index:], include_implied=False)
            if is_standing:
                requests.standing |= permissions
    requests.forbidden -= requests.requested
    return requests


def _match_permissions(text: str, *, include_implied: bool = True) -> set[str]:
    permissions = {permission for permission, pattern in _PATTERNS.items() if pattern.search(text)}
    if include_implied and permissions:
        for permission in list(permissions):
            permissions.update(_IMPLIED_PERMISSIONS.get(permission, ()))
        if permissions - {"commit_all", "skip_hooks"}:
            permissions.add("git")
    return permissions


def find_proposed_actions(message: str) -> set[str]:
    """Return the actions that the end of an agent's `message` offers to do."""
    ending = message[-_MAX_PROPOSAL_LENGTH:].lower()
    if not contains_any(ending, _PROPOSAL_KEYWORDS):
        return set()
    offer = _OFFER.search(ending)
    return find_action_requests(ending[offer.start() :]).requested if offer else set()


@lru_cache(maxsize=16)  # every prompt reads the same files
def find_instructed_actions(text: str) -> frozenset[str]:
    """Return the actions that an instruction file asks for. Most such files only describe how a release is made."""
    permissions = find_action_requests(text).requested & {"git"}
    for line in text[:_MAX_TEXT_LENGTH].splitlines():
        if _INSTRUCTION.search(line):
            permissions |= find_action_requests(line).requested
    return frozenset(permissions)


def is_affirmative(prompt: str) -> bool:
    """Return whether `prompt` starts by accepting what the agent proposed."""
    return starts_with_agreement(prompt) or _CHOICE.match(prompt) is not None


def is_readable_request(prompt: str) -> bool:
    """Return whether `prompt` is English and complete. A slash command or skill stands for text that is not shown."""
    return is_readable(prompt) and not _INVOCATION.search(prompt[:_MAX_TEXT_LENGTH])
