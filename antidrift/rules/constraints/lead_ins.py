"""Completes a list item with its lead-in, as in "Never:" followed by "- Edit `gen/`"."""

import re

from antidrift.rules.constraints.directives import convert_gerunds
from antidrift.rules.constraints.sentences import Sentence

# A number, a symbol or an aside does not change what a lead-in means.
_DECORATION = re.compile(r"(?i)^[\d. ]+|[\"*]|\s*\((?!do not|don't|never|if|when|for|in |during)[^()]*\)|[^\w)]+$")
_ON_REQUEST = (
    r"(?:,? (?:without|unless) [\w ]{0,25}(?:ask|agreement|approv|permission|request|confirm|instruct)\w*"
    r"(?: first| from (?:the user|me))?)?"
)
_NEGATIVE = re.compile(
    r"(?i)(?:(?:(?:things|what) )?(?:(?:you|agents?|claude|the agent|ai) )?(?:must|should) (?:not|never)|never"
    r"|(?:things |what )?(?:to never|not to|never to)|do ?n[o']?ts?"
    r"|(?:strictly |absolutely )?(?:forbidden|prohibited|banned|not allowed)(?: actions| commands| operations)?"
    rf"|prohibitions)(?: do)?(?: (?:this|these|the following))?(?: things)?{_ON_REQUEST}"
)
_INTRODUCTION = re.compile(
    r"(?i)(?:^|\b(?:must|should) )(?:never|not|do not|don't) (?:\w+ or )?(?:do|perform) (?:any of )?"
    r"(?:these|the following)"
    rf"(?: actions| things| operations)?{_ON_REQUEST}$"
)
_MISTAKES = re.compile(r"(?i)(?:things |what )?(?:to )?avoid|anti-?patterns(?: to avoid)?")
_MISTAKE = re.compile(r"(?i)(?:manually |hand-)?\w+ing |`[^`]+`(?: or `[^`]+`)*(?:$| — use )")
_NEVER_COMMITTED = re.compile(r"(?i)what never goes in(?:to)? (?:a commit|git)|never committed")
_ASK_FIRST = re.compile(r"(?i)(?:always )?ask (?:first|before(?: doing)?)")
_VERB = re.compile(
    r"(?i)(?:(?:what|(?:files|paths|directories|commands)(?: and \w+)?) (?:that )?(?:you |to )?)?"
    r"(?:(?:you |agents )?(?:must|should) )?(?:never|do ?n[o']?t|not)(?: to| be)? (?:manually |directly |hand-)?"
    r"(?P<verb>edit|modif|touch|chang|run|commit|stage|use|delete)\w*(?: or \w+)?"
    r"(?: (?:these|the following|any of these|any of the following)(?: \w+){0,2})?"
    rf"(?: manually| by hand| directly)?{_ON_REQUEST}"
)
_BASE_FORMS = {"modif": "modify", "chang": "change"}
_PREREQUISITE = re.compile(r"(?i)before (?:(?:every|each|you) )?(?:commit|push)(?:t?ing)?")
_PROTECTED_LABEL = (
    r"(?:off[- ]limits(?: files| paths)?|out of scope \(do not (?:edit|modify|touch)\)|"
    r"(?:protected|read-only) (?:files|paths|directories)"
    r"|[\w -]{0,30}(?:files|code|output|generated)\W{1,3}"
    r"(?:do not|don't|never) (?:hand-)?(?:edit|modify|touch)(?: these| them| manually| by hand| directly)*"
    r"(?:, regenerate[\w ]*)?\)?|generated files[\w ]{0,30} must not be (?:hand-)?edited(?: by hand)?)"
)
_PROTECTED = re.compile(rf"(?i){_PROTECTED_LABEL}")
_PROTECTED_LIST = re.compile(rf"(?i){_PROTECTED_LABEL}: ")
_FILE_LIST = re.compile(
    r"(?i)(?:(?:^|\b(?:you|agents?) (?:must|should) )(?:never|not|do not|don't) (?:directly |manually )?"
    r"(?:edit|modify|touch)[\w, ]{0,30} (?:the following|these) (?:files|paths|directories)"
    r"|\bgenerated\b.{0,40}\b(?:never|not) (?:be )?(?:hand-)?edit(?:ed)?(?: them| by hand| manually| directly)*)$"
)
_ITEM_LABEL = re.compile(r"^[\w &/-]{1,40}: (?=`)")
_NEGATED = re.compile(r"(?i)(?:do ?n[o']?t|never|no|avoid)\b")


def apply_lead_in(sentence: Sentence) -> str:
    text = sentence.text
    if match := _PROTECTED_LIST.match(text):
        return f"do not touch {text[match.end() :]}"
    if sentence.preceding_text or _NEGATED.match(text):
        return text
    lead_in = _DECORATION.sub("", sentence.lead_in)
    if _PREREQUISITE.fullmatch(lead_in) and text.lower().startswith(("run `", "always run `")):
        return f"{lead_in}, {text}"
    if (
        _NEGATIVE.fullmatch(lead_in)
        or _INTRODUCTION.search(lead_in)
        or (_MISTAKES.fullmatch(lead_in) and _MISTAKE.match(text))
    ):
        return f"do not {convert_gerunds(text)}"
    if _ASK_FIRST.fullmatch(lead_in):
        return f"ask before {text}"
    paths = _ITEM_LABEL.sub("", text)
    if match := _VERB.fullmatch(lead_in):
        verb = match["verb"].lower()
        return f"do not {_BASE_FORMS.get(verb, verb)} {text if verb == 'use' else paths}"
    if _NEVER_COMMITTED.fullmatch(lead_in):
        return f"do not commit {paths}"
    if _PROTECTED.fullmatch(lead_in) or _FILE_LIST.search(lead_in):
        return f"do not touch {paths}"
    return text
