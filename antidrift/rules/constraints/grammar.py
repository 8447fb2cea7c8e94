"""Splits the clause that follows a negation into its verbs and their objects."""

import re
from itertools import islice

from msgspec import Struct

from antidrift.rules.constraints.actions import PROGRAMS, normalize_branches
from antidrift.rules.constraints.sentences import hide_quotations

_MAX_ITEM_COUNT = 20
_MAX_ASIDE_COUNT = 8
_MAX_ADVERB_LENGTH = 80
_EDIT_VERB = (
    r"(?:hand[- ]?)?edit|t(?:ou|uo|o|u)ch|toch|tocuh|modif?y|modfiy|ch(?:an|na)ge|alter|update|(?:re|over)write|patch"
    r"|mess (?:around )?with|write (?:(?:files|anything) )?(?:to|into|under)|go near"
    r"|make (?:any )?(?:changes|edits|modifications) (?:to|in)"
)
_DELETE_VERB = r"delete|remove"
_CREATE_VERB = r"(?:re-?)?(?:create|add|introduce)|(?:hand[- ]?)?write|generate|make|install|pull in|bring in|produce"
_RUN_VERB = r"run|execute|invoke|use|call|launch|do"
_VERB = re.compile(
    r"(?i)(?:(?:attempt to|try to|manually|directly|ever|just|even|automatically|proactively|accidentally"
    r"|pre-?emptively) )*"
    rf"(?P<verb>(?P<edit>{_EDIT_VERB})"
    rf"|(?P<delete>{_DELETE_VERB})|(?P<create>{_CREATE_VERB})|(?P<run>{_RUN_VERB})|(?P<stage>comm?itt?|stage|check in"
    r"|`git add`)|rewrite history|discard|switch|checkout|drop"
    r"|rename|move|import|release|push|force[- ]?push|amend|rebase|merge|stash|publish|open"
    r"|start|apply|skip|bypass|pass|read|print|log|reformat"
    r"|format|refactor|revert|fix|implement|code|deploy|tag|reset|expose|copy|regenerate|hard-?code|share"
    r"|upgrade|disable|work around|reorder|renumber|replace|squash|access|paste|upload|include)(?: |$)"
)
_CLAUSE_END = re.compile(
    r"(?i)[;—]|: | -{1,2} | → |[.!?:]+\)?$| [^\x00-\u2FFF]+$|\)"
    r"|,? (?:because|since|as (?:i|it|they|that|this|those)|so|but(?! not)"
    r"|instead(?! of)|even|it's|its(?= \w+ed\b| not| an? )|they're|i'll|i will|thanks|thx)\b"
    r"|, (?:just|simply|only|then|which|it|they|that's|i|we)\b"
)
# A list that follows one of these nouns names the files themselves, as in "generated files (`a.ts`, `b.ts`)".
_GROUP_NOUN = (
    r"(?:files?|outputs?|artifacts|secrets|credentials|directories|folders|code|material|these|following"
    r"|commands|operations|keys|tokens|data|types|assets|config(?:uration|s)?|lock ?files?|client|paths|artefacts)"
)
_FILE_GROUP = re.compile(rf"(?i)\b{_GROUP_NOUN}$")
_DESCRIBED_OBJECT = re.compile(r"(?i)(?:commit|run)(?: (?!(?:in|on|for|with|without|against)\b)[\w,-]+){1,6}")
_ADVICE = re.compile(r"(?i)(?:use|edit|see|run|regenerate|update|change|keep|but|not|in|from)\b")
_EXAMPLE_PREFIX = re.compile(r"(?i)^(?:e[.]g[.]|like|such as|for example),? ")
_COLON_LIST = re.compile(
    rf"(?i)(?P<verbs>[\w-]+(?: or [\w-]+)?)(?:(?: (?!(?:in|of|on|to|for|with|from)\b)[\w/,-]+){{0,8}} {_GROUP_NOUN})?"
    r"(?: by hand| manually| directly)?"
    r"(?::| —|,? (?:such as|like|including|especially|e[.]g[.],?))(?: (?=[`.]|\S+[./])|$)"
)
_PARENTHESIS = re.compile(r" ?\([^()]*\)")
_ON_REQUEST = re.compile(
    r"(?i),? (?:(?:unless|until|till?|before|except (?:when|if))\b.{0,50}\b(?:ask\w*|request\w*|told|tells?|says?"
    r"|instruct\w*|approv\w+|confirm\w*|authori[sz]\w+|review\w*|directed|permi\w+|go-ahead|seen|looked)"
    r"|without\b.{0,40}\b(?:ask\w*|request\w*"
    r"|approval|permission|consent|confirm\w+|instruction\w*|go-ahead|told|authori[sz]ation|sign-?off|ok"
    r"|command|discussion|agreement|checking (?:with|in)|being \w+ed))\b.*"
)
_ADVERB = re.compile(
    r"(?i),? (?:yet|for now|right now|just yet|now|at all|please|pls|ever|either|again|though|here|directly|manually"
    r"|by hand|yourself|automatically|on your own|in any way|for any reason|under any circumstances|no matter what"
    r"|today|this (?:time|turn|round)|thank you|like last time|at this stage|along the way|on your end"
    r"|anymore|(?:in|for|during) this (?:task|pr|session|change|step|repo(?:sitory)?|project|one)"
    r"|for this|(?:when|once|after) (?:you(?:'re| are) )?done|while you're at it|afterwards|locally|anywhere"
    r"|proactively|autonomously|unilaterally|on (?:my|the user's) behalf"
    r"|from (?:claude|the agent|an agent session)"
    r"|(?:to|into|in) (?:git|version control|source control|the repo(?:sitory)?)"
    r"|for (?:anything|everything|(?:all |any )?(?:package|dependency) management|(?:all |any )?(?:installs|packages))"
    r"|as text|via (?:the )?cli|to any branch|when (?:committing|pushing)(?: or pushing)?"
    r"|to (?:install|add|manage) (?:new )?(?:packages|dependencies|deps)"
    r"|to (?:skip|bypass) (?:\S+ ){0,2}(?:hooks?|checks|it|them))$"
)
_SLASHED_WORDS = re.compile(
    r"(?i)(?<![\w`/])(?:read|edit|modify|commit|push|delete|create|open)"
    r"(?:/(?:edit|modify|commit|push|delete|merge))+\b"
    rf"|(?<![\w`/.-])(?:{PROGRAMS})(?:/(?:{PROGRAMS}))+\b(?![/`.-]\w|`)"
)
_SIMPLIFICATIONS = (
    (re.compile(r"(?i)^add (.{1,200}?) to (?:git|version control|source control|commits|a commit)\b"), r"commit \1"),
    (re.compile(r"(?i)\b(?:applied|merged|committed) or (?=\w+ed )"), ""),
    (re.compile(r"(?i)^((?:edit|modify|rewrite|change) [\w ]{0,20}migration(?:s| files?)?) to \w+ .*"), r"\1"),
    (re.compile(r"(?i)\b(anything|any files?) but (?=(?:the )?(?:`|\S+[./]\w|\S+/|tests\b|docs\b))"), r"\1 except "),
    (re.compile(r"(?i)\boutside(?: of)? th(?:at|is) (?:file|folder|directory)\b"), "else"),
    # A condition after a dash still limits the clause.
    (re.compile(r"(?i)(?:;| ?—| -{1,2}) ?(?=(?:without|unless|except|only (?:if|when))\b)"), " "),
)
_SEPARATOR = re.compile(r"(?i),? (?:and/or|or|nor|and|&) |, | / |(?<=`)/|/(?=`)")
_INTRANSITIVE_VERB = re.compile(r"(?i)(?:force[- ]?)?push")
_GIT_VERB = re.compile(r"(?i)commit|push|force[- ]?push|rebase|amend|merge")
_SUBORDINATOR = re.compile(r"(?i)\b(?:when(?:ever)?|if|while|that \w+|which|where|whether|unless)\b")


class Item(Struct, frozen=True):
    verb: re.Match[str] | None
    phrase: str  # the verb's object


def is_edit(phrase: str) -> bool:
    verb = _VERB.match(phrase)
    return verb is not None and bool(verb["edit"])


def extract_core(clause: str) -> tuple[str, bool]:
    """Return `clause` without asides, reasons and adverbs, and whether it ends like "unless asked"."""
    clause = normalize_branches(_SLASHED_WORDS.sub(lambda match: match[0].replace("/", " or "), clause))
    for pattern, replacement in _SIMPLIFICATIONS:
        clause = pattern.sub(replacement, clause)
    clause, exception = _resolve_asides(clause)
    if introduction := _COLON_LIST.match(clause):
        clause = f"{introduction['verbs']} {clause[introduction.end() :]}"
    if end := _CLAUSE_END.search(hide_quotations(clause)):
        clause = clause[: end.start()]
    clause = re.sub(r"(?i)\b(?:and|but|also|please)$", "", clause.rstrip()).rstrip(" ,(")
    request = _ON_REQUEST.search(hide_quotations(clause))
    if request:
        clause = clause[: request.start()]
    return strip_adverbs(clause) + exception, request is not None


def _resolve_asides(clause: str) -> tuple[str, str]:
    """Inline or remove each parenthesis. An exception is returned apart, since it may be in the middle of a list."""
    exception = ""
    hidden_clause = hide_quotations(clause)
    for match in reversed(list(islice(_PARENTHESIS.finditer(hidden_clause), _MAX_ASIDE_COUNT))):
        aside = clause[match.start() : match.end()].strip(" ()")
        is_in_clause = not _CLAUSE_END.search(hidden_clause[: match.start()].replace(")", ""))
        replacement = ""
        if aside.lower().startswith("except") and is_in_clause:
            exception = f" {aside}"
        elif re.match(r"(?i)except|unless|only|if|when", aside):
            replacement = f" {aside}"
        elif _lists_objects(strip_adverbs(clause[: match.start()]), aside):
            replacement = f", {_EXAMPLE_PREFIX.sub('', aside)}"
        clause = clause[: match.start()] + replacement + clause[match.end() :]
    return clause, exception


def _lists_objects(prefix: str, aside: str) -> bool:
    """Return whether the `aside` in parentheses names what `prefix` describes."""
    if _ADVICE.match(_EXAMPLE_PREFIX.sub("", aside)):
        return False
    return bool(_FILE_GROUP.search(prefix) or (_DESCRIBED_OBJECT.fullmatch(prefix) and aside.startswith("`")))


def strip_adverbs(phrase: str) -> str:
    while adverb := _ADVERB.search(phrase, max(len(phrase) - _MAX_ADVERB_LENGTH, 0)):
        phrase = phrase[: adverb.start()]
    return phrase


def split_list(text: str) -> list[tuple[str, str]]:
    """Return each item of `text` with the separator that precedes it."""
    items = []
    start = 0
    separator = ""
    for match in _SEPARATOR.finditer(hide_quotations(text)):
        items.append((text[start : match.start()], separator))
        start = match.end()
        separator = match[0].strip(", ").lower() or ","
    items.append((text[start:], separator))
    return items


def list_items(core: str) -> list[Item]:
    """Pair every verb with every object that it governs. Stop at a verb that starts a positive instruction."""
    parts = split_list(core)[:_MAX_ITEM_COUNT]
    if not _VERB.match(core) and re.search(r"\bto\b", parts[0][0]):
        return []  # as in "ask whether to commit or push"
    if re.match(r"(?!git )[a-z]+\b", core) and any(separator == "or" for _, separator in parts[2:]):
        # In "weaken a test, skip CI or use `x`", the items before the first known verb have another verb.
        first_index = next((index for index, (part, _) in enumerate(parts) if _VERB.match(part)), 0)
        parts = parts[first_index:]
    items: list[Item] = []
    verbs: list[re.Match[str]] = []
    has_object = False
    for index, (part, separator) in enumerate(parts):
        if verb := _VERB.match(part):
            part = part[verb.end() :]
            is_alternative = any(later.endswith("or") for _, later in parts[index:])
            if index and not is_alternative and (has_object or part or separator == ","):
                break
            if has_object:
                verbs = []
            elif part and _lack_object(verbs, verb["verb"], part):
                items += [Item(earlier, "") for earlier in verbs]
                verbs = []
            verbs.append(verb)
            has_object = False
        elif separator == "or" and not has_object and _is_verb_phrase(part) and _lack_object(verbs, "", part):
            # No object follows a separator, so in "push, deploy or mutate servers" this is another verb.
            return items + [Item(earlier, "") for earlier in verbs]
        if part:
            has_object = True
            items += [Item(verb, part) for verb in verbs] or [Item(None, part)]
        if _SUBORDINATOR.search(hide_quotations(part)):
            break
    if not has_object:
        items += [Item(verb, "") for verb in verbs]
    return items


def _is_verb_phrase(phrase: str) -> bool:
    """Return True for a verb and its object, with no room for a condition."""
    return bool(re.fullmatch(r"[a-z]+(?: (?!(?:of|on|to|in|for|from)\b)[\w-]+){1,3}", phrase))


def _lack_object(verbs: list[re.Match[str]], next_verb: str, phrase: str) -> bool:
    """Return True for "push or delete branches", and False for "commit or push to main" or "push or log secrets"."""
    is_shared = _GIT_VERB.fullmatch(next_verb) and not re.search(r"(?i)\b(?:prs?|pull requests?)\b", phrase)
    if re.fullmatch(r"`?(?:main|master)`?", phrase):
        return False
    if is_shared or re.search(r"(?i)secret|credential|key|token|password|data", phrase):
        return False
    return any(_INTRANSITIVE_VERB.fullmatch(verb["verb"]) for verb in verbs)
