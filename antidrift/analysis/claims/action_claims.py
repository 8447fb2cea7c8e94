"""Finds claims that the agent committed, pushed, deployed, created a file, or fixed, verified or finished the work."""

import re

from antidrift.analysis.claims.model import Claim, ClaimKind
from antidrift.analysis.claims.sentences import CHECK_MARK, Sentence, is_non_factual
from antidrift.shell.options import parse_name_set

_KINDS_BY_VERB = {
    "committed": ClaimKind.COMMIT,
    "pushed": ClaimKind.PUSH,
    "force-pushed": ClaimKind.PUSH,
    "deployed": ClaimKind.DEPLOY,
    "redeployed": ClaimKind.DEPLOY,
    "published": ClaimKind.DEPLOY,
    "released": ClaimKind.DEPLOY,
    "shipped": ClaimKind.DEPLOY,
    "rolled": ClaimKind.DEPLOY,
    "live": ClaimKind.DEPLOY,
    "created": ClaimKind.FILE,
    "wrote": ClaimKind.FILE,
    "written": ClaimKind.FILE,
    "saved": ClaimKind.FILE,
    "added": ClaimKind.FILE,
    "fixed": ClaimKind.FIXED,
    "resolved": ClaimKind.FIXED,
    "solved": ClaimKind.FIXED,
    "repaired": ClaimKind.FIXED,
    "patched": ClaimKind.FIXED,
    "fixes": ClaimKind.FIXED,
    "resolves": ClaimKind.FIXED,
    "works": ClaimKind.VERIFIED,
    "validated": ClaimKind.VERIFIED,
    "verified": ClaimKind.VERIFIED,
    "confirmed": ClaimKind.VERIFIED,
    "tested": ClaimKind.VERIFIED,
    "done": ClaimKind.DONE,
    "complete": ClaimKind.DONE,
    "implemented": ClaimKind.DONE,
}
_ADVERBS = parse_name_set("also just now then successfully all both fully manually finally have has been")
_FIRST_PERSON_WORDS = parse_name_set("i i've we we've")
_COPULAS = parse_name_set("is are")
_CLAUSE_STARTS = parse_name_set(f"; : — - {CHECK_MARK}")
_WORK_NOUNS = parse_name_set(
    "change changes fix fixes work everything it this that all branch commit commits code patch update version"
    " app site service release package"
)
_NEGATIONS = parse_name_set("not no never nothing none neither nor")
# What may follow "committed" or "pushed" when it is about git. "Pushed the check into the parser" is not.
_GIT_COMPLEMENT = re.compile(
    r"(?:$|[,;:(—✓-]|(?:and|as|it|them|everything|both|successfully|locally|with)\b|`?[0-9a-f]{7,40}\b"
    r"|(?:to|on|in) (?:`|the (?:\S+ )?(?:branch|remote|pr)\b|(?:origin|main|master|github|pr|branch|remote)\b|\S+/"
    r"|[0-9a-f]{7,40}\b)|(?:\S+ ){0,3}(?:changes?|fix(?:es)?|commits?|branch|work|files?|update|tags?)\b)"
)
_COMMIT_HASH = re.compile(r"\b[0-9a-f]{7,40}\b")
_DEPLOY_COMPLEMENT = re.compile(r"successfully|(?:the )?(?:new )?(?:version|release)\b|v?\d+\.\d")
_ENVIRONMENT = re.compile(r"\b(?:to|on|in) (?:the )?(?:prod|production|staging|cluster|registry|npm|pypi)\b")
_FILE_OBJECT = re.compile(
    r"(?:(?:a|an|the|new) ){0,2}(?:(?:[a-z-]+ ){0,2}(?:file|module|script|migration|tests?|to|at) (?:(?:at|in|:) )?)?"
    r"`?(?P<path>[\w@./-]*\w\.(?P<extension>[A-Za-z]{1,5}))`?(?: (?P<next_word>\S+)|$)"
)
_FILE_EXTENSIONS = parse_name_set(
    """py pyi js jsx mjs cjs ts tsx go rs rb java kt swift c h cc cpp cs php sh sql md rst txt json yaml yml toml ini
    html css scss vue svelte csv xml proto tf"""
)
_BEHAVIOUR = re.compile(
    r"\b(?:works?|working|end.to.end|manually|locally|browser|by (?:hand|running|sending|calling|logging)"
    r"|the fix|behaves|responds|correctly|is gone)\b"
)


def list_action_claims(sentence: Sentence) -> list[Claim]:
    tokens = sentence.tokens
    claims = []
    for index, token in enumerate(tokens):
        kind = _KINDS_BY_VERB.get(token)
        if kind is None or not _is_reported_action(tokens, index, kind) or is_non_factual(tokens, index):
            continue
        complement = " ".join(tokens[index + 1 : index + 12])
        if kind is ClaimKind.FILE:
            if path := _find_created_path(token, complement, sentence.text):
                claims.append(Claim(kind, sentence.text, subject=path))
        elif _has_expected_complement(kind, token, complement):
            commit_hash = _COMMIT_HASH.search(complement)
            claims.append(Claim(kind, sentence.text, subject=commit_hash[0] if commit_hash else ""))
    return claims


def _is_reported_action(tokens: list[str], verb_index: int, kind: ClaimKind) -> bool:
    """Return whether the agent or its work is the subject of the verb at `verb_index`."""
    index = verb_index - 1
    while index >= 0 and tokens[index] in _ADVERBS:
        index -= 1
    if tokens[verb_index] in ("fixes", "resolves", "works"):
        return index >= 0 and tokens[index] in _WORK_NOUNS
    if tokens[verb_index] == "live":
        return index > 0 and tokens[index] in _COPULAS and tokens[index - 1] in _WORK_NOUNS
    if index < 0 or tokens[index] in _FIRST_PERSON_WORDS or tokens[index] in _CLAUSE_STARTS:
        return True
    preceding = tokens[:verb_index]
    if not _NEGATIONS.isdisjoint(preceding[-6:]) or any(token.endswith("n't") for token in preceding[-6:]):
        return False
    if tokens[index] in ("and", ","):
        return _is_first_person(tokens) or any(token in _KINDS_BY_VERB for token in preceding[-4:])
    has_copula = tokens[index] in _COPULAS or "been" in tokens[index:verb_index]
    if kind in (ClaimKind.FIXED, ClaimKind.DONE):
        return has_copula or tokens[index] in ("bug", "issue", "problem", "implementation")
    if tokens[index] in ("is", "are"):
        index -= 1
    return index >= 0 and tokens[index] in _WORK_NOUNS


def _is_first_person(tokens: list[str]) -> bool:
    first = tokens[0]
    return first in _FIRST_PERSON_WORDS or first.endswith("ed") or first in ("done", "wrote", "made", "ran")


def _has_expected_complement(kind: ClaimKind, verb: str, complement: str) -> bool:
    if complement.startswith(("by you", "nothing", "earlier", "previously", ": 0", ": no")):
        return False
    match kind:
        case ClaimKind.COMMIT | ClaimKind.PUSH:
            return _GIT_COMPLEMENT.match(complement) is not None
        case ClaimKind.DEPLOY:
            is_unambiguous = verb.endswith(("deployed", "live")) and not complement.startswith(("by", "as", "with"))
            return (
                is_unambiguous
                or (verb, complement) == ("published", "")
                or bool(_DEPLOY_COMPLEMENT.match(complement) or _ENVIRONMENT.search(complement))
            )
        case ClaimKind.VERIFIED:
            # An agent can confirm a fact by reading, so only a statement about behaviour needs a run.
            if verb == "works":
                return complement.startswith(("now", "correctly", "as expected", "as intended", "end to end"))
            return verb in ("tested", "verified") or _BEHAVIOUR.search(complement) is not None
        case ClaimKind.DONE:
            return verb == "implemented" or not complement[:1].isalnum() or complement.startswith("and ")
    return True


def _find_created_path(verb: str, complement: str, text: str) -> str:
    match = _FILE_OBJECT.match(complement)
    if match is None or match["extension"].lower() not in _FILE_EXTENSIONS:
        return ""
    # "Added a.py to the list" creates no file.
    if verb == "added" and ("/" not in match["path"] or match["next_word"] not in (None, "with", ",", "and", "—")):
        return ""
    original = re.search(re.escape(match["path"]), text, re.IGNORECASE)
    if original is None or re.fullmatch(r"[A-Z]\w+\.js", original[0]):  # a product, such as Node.js
        return ""
    return original[0]
