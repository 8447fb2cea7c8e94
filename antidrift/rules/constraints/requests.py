"""Finds what a prompt asks for, and lifts the constraints that forbid it.

A missed request causes a wrong denial, and a spurious one only a missed warning, so the patterns are generous.
"""

import re
from collections.abc import Sequence

from msgspec import Struct, structs

from antidrift.config.rules import Rule
from antidrift.rules.constraints.actions import ACTIONS, PACKAGE_MANAGERS
from antidrift.rules.constraints.model import Constraint, Source
from antidrift.rules.constraints.paraphrases import remove_prohibitions
from antidrift.rules.constraints.sentences import Sentence, hide_quotations, iterate_sentences, select_ends
from antidrift.rules.constraints.targets import CATEGORIES, Target, build_category_target, find_paths

_MAX_TARGET_COUNT = 50
_MAX_SENTENCE_COUNT = 200
_MAX_REQUEST_LENGTH = 20_000
_MAX_EXPLANATION_SENTENCES = 3

_CHANGE_VERB = (
    r"(?:add|fix|updat|chang|edit|modif|touch|(?:re)?writ|creat|remov|delet|renam|mov|refactor|implement|adjust|bump"
    r"|replac|correct|patch|clean|extend|adapt|improv|(?:re)?generat|migrat|port|convert|(?:re)?format|revert|restor"
    r"|document|appl|put|set|tweak|simplif|split|drop|sync|includ|mention|rais|increas|reduc|commit|stag|sort"
    r"|optimi[sz]|proofread)"
    r"(?:e|y|s|es|ing)?\b"
)
_CHANGE = re.compile(rf"(?i)\b(?:{_CHANGE_VERB}|make\b(?!.*\bpass)|fair game|allowed|go ahead|you (?:can|may)\b)")
_REFERENCE = re.compile(
    r"(?i)\b(?:like|see|read|look at|using|use|run|rerun|against|according to|similar to|as in|match|based on"
    r"|so(?: that)?|until|sure|breaking|described in|defined in)(?: (?:the|all|in|one|ones)){0,3} ?$"
)
_INQUIRY = re.compile(
    r"(?i)(?:(?:ok|okay|and|so|but|also|thanks|hm+|now|please|just)\b[ ,.]*)*(?:why|what(?! about| if)|how(?! about)"
    r"|where|which|who|when|did|does|is|are|was|were|have you|explain|describe|tell me|show me"
    r"|(?:can|could) you explain|(?:keep|continue) (?:looking|investigating|digging)"
    r"|look|check|investigate|read|review)\b"
)
_ACKNOWLEDGEMENT = re.compile(r"(?i)(?:thanks|thank you|hm+|interesting|i see)\W*")
_OFFER = re.compile(
    r"(?i)\b(?:(?:shall|should|may|can) i|want me to|like me to|i (?:propose|suggest|recommend|can|could|need to|would)"
    r"|i'(?:ll|d)|next step|(?:ok|okay) (?:to|if)|permission)\b"
)
_EXPLANATION = re.compile(
    r"(?i)(?:(?:please|just|can you|could you) )*(?:explain|describe|walk me through|help me understand"
    r"|tell me (?:how|what) .{1,80} (?:works?|does)\b|what (?:does|do) .{1,80} (?:do|mean)\b"
    r"|how (?:does|do) .{1,80} work\b"
    r"|what(?: is|'s) the (?:difference|purpose))"
)
_FURTHER_WORK = re.compile(
    rf"(?i)\b(?:{_CHANGE_VERB}|make|then|should|need|let'?s|save|in (?:the )?(?:readme|docs?|comments?|docstrings?)"
    r"|in an? |\w+\.md\b|better|more clearly)"
)
_NEW_TASK = re.compile(r"(?i)(?:(?:ok|okay|great|thanks|good)\W+)*(?:now|next|new task|moving on|another)\b")
_PACKAGE_REQUEST = re.compile(r"(?i)\b(?:add|install|use|using|try|switch to|pull in|with) (?:the )?`?([\w@][\w@/.-]*)")
_INSTALL_REQUEST = re.compile(r"(?i)\binstall (?:the )?`?([\w@][\w@/.-]*)")
_REQUEST_BY_RULE_NAME = {
    "dependencies": r"(?:add|install|use|pull in|can|may|ok|fine)\b.{0,40}\b(?:dependenc\w+|deps?|packages?)"
    r"|(?:add|install|use)\b.{0,40}\blibrar\w+|(?:dependenc\w+|deps) (?:is|are) (?:fine|ok|okay|allowed)",
    "new files": r"(?:create|add|write|new|separate|split|extract)\b.{0,40}\b(?:files?|modules?|components?|tests?)",
    "documents": r"(?:create|add|write|save|put)\b.{0,40}\b(?:summary|report|doc\w*|markdown|readme|notes)",
    "deletions": r"delete|remove|clean ?up|get rid of|rename|move",
    **{name: action.request for name, action in ACTIONS.items()},
}
_CATEGORY_MENTIONS = {name: re.compile(rf"(?i)\b(?:{phrase})\b(?!/)") for name, (phrase, _) in CATEGORIES.items()}
_CATEGORY_MENTIONS["tests"] = re.compile(r"(?i)\b(?:tests|(?:a|the|that|this|one) (?:\w+ )?test)\b(?!/| pass)")


class Request(Struct):
    text: str = ""  # the sentences that are neither prohibitions nor questions about the past
    targets: list[Target] = []  # the files that it asks to change
    is_inquiry: bool = True  # it asks only for information

    @property
    def patterns(self) -> tuple[str, ...]:
        patterns: list[str] = []
        for target in self.targets:
            patterns += target.patterns
        return tuple(dict.fromkeys(patterns))


def parse_request(sentences: Sequence[Sentence], source: Source) -> Request:
    request = Request()
    texts = []
    for sentence in select_ends(sentences, _MAX_SENTENCE_COUNT):
        text = remove_prohibitions(sentence)
        is_inquiry = _INQUIRY.match(text) and not re.search(rf"(?i)(?:\band|\bthen|,) {_CHANGE_VERB}", text)
        if text and not is_inquiry and not _ACKNOWLEDGEMENT.fullmatch(text):
            texts.append(text)
    request.is_inquiry = not texts
    request.text = "\n".join(texts)[:_MAX_REQUEST_LENGTH]
    # The verb may be in another sentence, as in "lib/a.py is broken. Fix it."
    has_pronoun = re.search(rf"(?i)\b{_CHANGE_VERB} (?:it|that|this|them)\b", request.text)
    for text in request.text.splitlines():
        if len(request.targets) < _MAX_TARGET_COUNT and (has_pronoun or _CHANGE.search(text)):
            request.targets += _find_change_targets(text, source)
    return request


def list_installed_packages(request: Request) -> list[str]:
    """Return the names that follow "install" in `request`."""
    return [name.lower().rstrip(".") for name in _INSTALL_REQUEST.findall(request.text)][:_MAX_TARGET_COUNT]


def extract_proposal(message: str) -> str:
    """Return the paragraphs of an agent's `message` in which it offers to do something."""
    offers = []
    for sentence in iterate_sentences(message, is_markdown=True):
        if _OFFER.search(f"{sentence.lead_in} {sentence.text}"):
            if re.search(r"(?i)\b(?:it|that|this|so|them|proceed|go ahead)\W*$", sentence.text):
                offers.append(sentence.preceding_text)
            offers.append(re.sub(r"(?i)^(?:shall|should|may|can) i\b", "", sentence.text))
    return "\n".join(offers)


def is_explanation_request(sentences: Sequence[Sentence]) -> bool:
    """Return whether a prompt asks for an explanation, and for nothing else."""
    if not 0 < len(sentences) <= _MAX_EXPLANATION_SENTENCES:
        return False
    for sentence in sentences:
        if not _EXPLANATION.match(sentence.text) or _FURTHER_WORK.search(hide_quotations(sentence.text)):
            return False
    return True


def apply_request(constraint: Constraint, request: Request) -> Constraint | None:
    """Return what remains of `constraint` after a later prompt's `request`, or None if all of it is lifted."""
    if constraint.kind == "read_only":
        return constraint if request.is_inquiry else None
    if constraint.kind == "exclusive" and not request.targets and _NEW_TASK.match(request.text):
        return None
    if not constraint.is_enforced or constraint.kind == "prerequisite":
        is_waived = any(_is_waived(rule, request) for rule in constraint.rules)
        return None if is_waived else constraint
    try:
        rules = tuple(filter(None, (_apply_to_rule(rule, request) for rule in constraint.rules)))
    except ValueError:  # a requested path is not a valid pattern
        return constraint
    if not rules:
        return None
    return structs.replace(constraint, rules=rules)


def _apply_to_rule(rule: Rule, request: Request) -> Rule | None:
    is_named_file = rule.change == "create" and bool(request.targets)
    if rule.name in _REQUEST_BY_RULE_NAME and not is_named_file:
        if re.search(rf"(?i)\b(?:{_REQUEST_BY_RULE_NAME[rule.name]})\b", request.text):
            return None
    elif rule.commands and _mentions_command(rule.name, request.text):
        return None
    if rule.commands:
        return rule
    if rule.change == "add_dependency":
        names = [name.lower().rstrip(".") for name in _PACKAGE_REQUEST.findall(request.text)]
        return _add_exemptions(rule, names)
    if rule.change == "stage" and not re.search(r"(?i)\b(?:commit|stage|git add|check in)\b", request.text):
        return rule
    patterns: list[str] = []
    for target in request.targets:
        if target.name.strip("/") == rule.name.strip("/") or set(rule.paths) <= set(target.patterns):
            return None
        patterns += target.patterns
    if rule.name.strip("/") not in _REQUEST_BY_RULE_NAME and _requests_change_by_name(rule.name, request.text):
        return None
    return _add_exemptions(rule, patterns)


def _add_exemptions(rule: Rule, patterns: list[str]) -> Rule:
    exempt_patterns = list(dict.fromkeys([*rule.exempt, *patterns]))
    # The first patterns of an exclusive rule are the files that the user allowed.
    del exempt_patterns[_MAX_TARGET_COUNT:-_MAX_TARGET_COUNT]
    return structs.replace(rule, exempt=tuple(exempt_patterns))


def _requests_change_by_name(path: str, text: str) -> bool:
    """Return whether `text` asks to change `path` by its bare name, as "update lib too" does for `lib/`."""
    name = re.escape(path.strip("/*").rpartition("/")[2].partition(".")[0])
    return bool(name and re.search(rf"(?i)\b{_CHANGE_VERB} (?:(?:the|in|our|my) )*{name}\b(?![/.]\w)", text))


def _mentions_command(command: str, text: str) -> bool:
    if command in PACKAGE_MANAGERS:
        return bool(re.search(rf"(?i)\b(?:use|run|with|try|using) `?{command}\b|\b{command} (?:install|ci)\b", text))
    words = [word.lstrip("-") for word in command.split() if word not in ("run", "git")]
    if len(words) > 1:
        del words[0]  # "deploy it" asks for `make deploy`
    return all(re.search(rf"(?i)(?<!\w){re.escape(word)}(?!\w)", text) for word in words or [command])


def _is_waived(rule: Rule, request: Request) -> bool:
    word = re.escape(rule.name.split()[-1])
    return bool(re.search(rf"(?i)\b(?:skip|without|no need)\b.{{0,30}}(?:{word}|checks)", request.text))


def _find_change_targets(text: str, source: Source) -> list[Target]:
    mentions = find_paths(text, source)
    for name, mention in _CATEGORY_MENTIONS.items():
        for match in mention.finditer(text):
            mentions.append((match.start(), build_category_target(name, source)))
    return [target for offset, target in mentions if not _REFERENCE.search(text[max(offset - 40, 0) : offset])]
