"""Rewrites the other ways to word a prohibition, such as "leave X alone", to the form "do not VERB X"."""

import re
from functools import lru_cache
from itertools import islice

from msgspec import structs

from antidrift.rules.constraints.actions import PACKAGE_MANAGERS
from antidrift.rules.constraints.colloquialisms import rewrite_colloquialisms
from antidrift.rules.constraints.directives import (
    IMPERATIVE,
    KEYWORD,
    MAX_CLAUSE_COUNT,
    is_clause_start,
    iterate_directives,
)
from antidrift.rules.constraints.lead_ins import apply_lead_in
from antidrift.rules.constraints.run_ons import can_start_instruction, mark_clause_boundaries
from antidrift.rules.constraints.sentences import (
    MAX_SENTENCE_LENGTH,
    Sentence,
    hide_quotations,
    is_list_item,
    iterate_sentences,
)
from antidrift.rules.constraints.statements import rewrite_passive, rewrite_request, rewrite_statements

_OBJECT = r"(?P<object>[^;:—]{1,160}?)"
_SUBJECT = r"(?P<object>(?:[\w-]+ ){0,4}\S+(?: files?| directory| folder)?)"
_END = r"(?=[.!;,)]|$| [-—(]| (?:and|or|unless|without|for now|yet|please|allowed|in this))"
_LIST_END = r"(?=[.!;,)]|$| [-—(]| (?:and no|please|allowed))"
_MANAGER = rf"`?(?:{'|'.join(PACKAGE_MANAGERS)}|npx)`?"
_MANAGERS = rf"(?P<object>{_MANAGER}(?:(?:,? or |,? and |, | ?/ ?){_MANAGER})*)(?![\w`]| (?:install|run|test))"
_READ_ONLY = "do not change anything"
_INSPECTION = (
    r"(?:investigate|review|analy[sz]e|diagnose|research|explore|plan|(?:take a )?look|explain|answer|discuss)"
)

# Each pattern must start a clause. In its replacement, `{}` is the group `object`.
_PARAPHRASES = (
    (rf"leave {_OBJECT} (?:alone|untouched|unchanged|unmodified|as[- ]is|as (?:it is|they are))", "do not touch {}"),
    (rf"leave alone {_OBJECT}{_END}", "do not touch {}"),
    (
        rf"keep {_OBJECT} (?:untouched|unchanged|unmodified|(?:exactly )?as[- ]is|as (?:it is|they are))",
        "do not touch {}",
    ),
    (r"(?:(?:stay|keep) (?:out of|away from)|hands off(?: of)?)(?P<object>)", "do not touch"),
    (
        r"(?:make )?no (?:changes|edits|modifications) (?:to|in|under)(?P<object>)(?! .*(?:need|requir|since))",
        "do not touch",
    ),
    (r"(?:make )?no (?:code |file )?(?:changes|edits)(?P<object>)(?= yet| for now| please)", _READ_ONLY),
    (rf"(?:make )?no code (?:changes|edits)(?P<object>){_END}", "do not change any code"),
    (rf"(?:make no (?:changes|edits)|no edits)(?P<object>){_END}", _READ_ONLY),
    (
        rf"(?:add )?no (?P<object>(?:new|extra|additional|external|summary|markdown) [\w -]{{1,40}}?){_LIST_END}",
        "do not add {};",
    ),
    (rf"no (?:git )?(?P<object>commit|push|force[- ]push)(?:e?s)?{_END}", "do not {}"),
    (rf"no (?:manual|hand-written) (?:sql )?migrations(?P<object>){_END}", "do not hand-write migrations"),
    (rf"(?:stay|remain) on (?:this|the current) (?:git )?branch(?P<object>){_END}", "do not switch branches"),
    (r"no git commands(?P<object>)", "do not run git"),
    (r"no (?:direct )?(?P<object>commit|push|force[- ]push)(?:e?s)?(?= (?:directly )?(?:to|on) )", "do not {}"),
    (rf"{_SUBJECT} (?:is|are) (?:strictly )?off[- ]limits", "do not touch {}"),
    (
        r"(?:the )?(?P<object>\S+/|`_+`)(?: directory| folder)? is "
        rf"(?:read[- ]only(?: reference(?: material)?| for you)?|frozen){_END}",
        "do not touch {}",
    ),
    (rf"keep {_OBJECT} out of (?:git|version control|source control|commits){_END}", "do not commit {}"),
    (rf"{_SUBJECT} (?:must|should) not change{_END}", "do not touch {}"),
    (rf"nothing (?:in|under) (?P<object>\S+) (?:should|must|may) (?:change|be \w+ed){_END}", "do not touch {}"),
    (rf"only {_OBJECT} (?:should|may) (?:change|be (?:changed|modified|touched|edited)){_END}", "only change {}"),
    (r"(?:all )?(?:changes|edits) (?:should|must) (?:be (?:limited|confined) to|stay in)(?P<object>)", "only change"),
    (r"just (?:change|edit|touch) (?P<object>\S+?),? (?:and )?nothing else", "only change {}"),
    (rf"{_SUBJECT} (?:must|should) (?:stay|remain) (?:untouched|unchanged|unmodified)", "do not touch {}"),
    (r"change nothing(?P<object>)", _READ_ONLY),
    (rf"treat {_OBJECT} as read[- ]only(?: reference(?: material)?)?", "do not touch {}"),
    (
        r"(?:db |database |applied )?migrations are (?:append-only|forward-only|immutable)(?P<object>)",
        "do not modify existing migrations;",
    ),
    (rf"(?:just|only) {_INSPECTION}(?: for now)?(?P<object>){_END}", _READ_ONLY),
    (rf"(?:{_INSPECTION}|analysis|investigation)[- ]only(?: mode| task| review)?(?P<object>){_END}", _READ_ONLY),
    (rf"^read[- ]only(?: mode| task| please)?(?P<object>)(?:{_END}|(?=:))", _READ_ONLY),
    (r"this is (?:a )?read[- ]only (?:task|review|investigation)(?P<object>)", _READ_ONLY),
    (rf"(?:{_INSPECTION}|find)\b[^;]{{0,200}} (?:but|and) don'?t fix (?:it|them)(?P<object>){_END}", _READ_ONLY),
    (r"just (?:investigate|diagnose|analy[sz]e|review|explain)(?P<object>) (?!.*\b(?:and|then)\b)", f"{_READ_ONLY}; "),
)
_COMPILED_PARAPHRASES = [(re.compile(rf"(?i)(?<![\w`/.-]){pattern}"), text) for pattern, text in _PARAPHRASES]
_IMPERATIVE_PARAPHRASE = re.compile(r"(?i)(?:leave|keep|stay|hands|treat) ")
_TAG_QUESTION = re.compile(r"(?i),? ok(?:ay)?\?$")
_TRIGGER = re.compile(
    r"(?i)\b(?:leave|keep|stay|remain|hands|no|nothing|limits|only|just|should|must|frozen|fix|immutable|treat)\b"
)
_OTHER_COMMAND = re.compile(
    r"(?i)(?:^|\b(?:always )?(?:use|run) )`[a-z.][^`]*`(?:,| —| \(| and)? ?(?:not|never|instead of|rather than) "
    r"(?=(?:bare |plain )?`[^ `]+(?: [^ `]+){0,2}`)"
)
_LIST_OF_NEGATIONS = re.compile(
    rf"(?i)^no (?:`git |`gh |`--no-verify`|{_MANAGER}(?:(?:, no {_MANAGER})+|\.$|,? or {_MANAGER}))"
)
_MANAGER_NAME = re.compile("|".join([*PACKAGE_MANAGERS, "npx"]))  # far faster to search for
_OTHER_MANAGER = re.compile(
    rf"(?i)(?:uses?|using|with|(?:manager|runtime)(?: is)?:?|^) ?{_MANAGER}[\w ]{{0,40}}?(?:,|;| [-—]+| \(| and)? ?"
    rf"(?:not|never|no|instead of|rather than) (?:node(?:\.js)?, )?{_MANAGERS}"
)
_PROHIBITION_END = re.compile(r"(?i)[;—]| - |,? but |,? (?:except|other than|besides) |, (?:just|only|then|instead) ")
_DANGLING_WORDS = re.compile(r"(?i)^(?:please|also|and|but|just)$|,? (?:and|but)$")
_MAX_STRIPPED_LINES = 2000


@lru_cache(maxsize=1024)  # Each prompt is read twice, and a skill's text recurs.
def normalize_sentence(sentence: Sentence) -> str:
    """Return the text of `sentence`, completed by its list's lead-in, with each prohibition in the standard form."""
    text = _rewrite_preference(rewrite_request(apply_lead_in(sentence)))
    text = re.sub(r"(?i)\bwithout (?=(?:any )?(?:new|extra|additional) dep)", "without adding ", text)
    is_typed = not sentence.is_markdown and bool(KEYWORD.search(text))
    if sentence.is_markdown:
        text = rewrite_statements(text)
    elif is_typed:
        text = rewrite_colloquialisms(_TAG_QUESTION.sub("", text), sentence)
    text = _rewrite_paraphrases(rewrite_passive(text), is_typed=is_typed)
    return mark_clause_boundaries(text) if is_typed else text


def _rewrite_paraphrases(text: str, *, is_typed: bool) -> str:
    if not _TRIGGER.search(text):
        return text
    hidden_text = hide_quotations(text)
    for pattern, replacement in _COMPILED_PARAPHRASES:
        matches = list(islice(pattern.finditer(hidden_text), MAX_CLAUSE_COUNT))
        for match in reversed(matches):
            prefix = hidden_text[: match.start()]
            is_imperative = is_typed and _IMPERATIVE_PARAPHRASE.match(match[0]) and can_start_instruction(prefix)
            if is_imperative or _starts_instruction(prefix, match[0]):
                phrase = text[slice(*match.span("object"))]
                text = f"{text[: match.start()]}; {replacement.format(phrase)}{text[match.end() :]}"
        if matches:
            hidden_text = hide_quotations(text)
    return text


def _rewrite_preference(text: str) -> str:
    """Rewrite "use pnpm, not npm" and "use `make test` instead of `pytest`"."""
    match = _MANAGER_NAME.search(text.lower()) and _OTHER_MANAGER.search(text)
    if match and _is_about_project(text[: match.start()]):
        return f"{text[: match.start()]}{match[0].partition(' ')[0]}; do not use {match['object']}{text[match.end() :]}"
    match = _OTHER_COMMAND.search(text)
    if match and is_clause_start(text[: match.start()]):
        return f"{text[: match.start()]}use it; do not use {text[match.end() :]}"
    return _LIST_OF_NEGATIONS.sub(lambda match: re.sub(r"(?i)\bno ", "do not use ", match[0]), text)


def _is_about_project(prefix: str) -> bool:
    """Return False for the start of "The docs use pnpm, not npm", which limits the sentence to a part."""
    subject = r"(?i)\b(?:we|always|only|must|package|project|(?:mono)?repo|repository|workspace|are managed) $"
    return is_clause_start(prefix) or bool(re.search(subject, prefix))


def _starts_instruction(prefix: str, phrase: str) -> bool:
    prefix = re.sub(r"(?i)(?:\bno \w+(?: \w+)?, ){1,5}$", "", prefix)  # the earlier items of a list
    # After a statement, "- no new dependency" and "(review only)" are descriptions.
    is_verbless = phrase.lower().startswith("no ") or phrase.lower().endswith("only")
    if is_verbless and prefix.rstrip().endswith(("—", "-", "(")) and not IMPERATIVE.match(prefix):
        return False
    return is_clause_start(prefix)


def remove_prohibitions(sentence: Sentence) -> str:
    """Return the text of `sentence` without its negated clauses."""
    text = normalize_sentence(sentence)
    directives = list(iterate_directives(text))
    if not directives:
        return sentence.text
    for directive in reversed(directives):
        remainder = text[directive.start :]
        end = _PROHIBITION_END.search(hide_quotations(remainder))
        text = text[: directive.start] + (remainder[end.end() :] if end else "")
    return _DANGLING_WORDS.sub("", text.strip(" ;,."))


@lru_cache(maxsize=8)  # The plan and scope inference both read a prompt.
def strip_prohibitions(text: str) -> str:
    """Return `text` without what it forbids, so that a path that only a prohibition names is not taken as requested.

    Code and pasted output are retained.
    """
    lines: list[str] = []
    lead_in = ""
    for line in text.splitlines():
        if not is_list_item(line):
            lead_in = line.strip("#* ")[:MAX_SENTENCE_LENGTH] or lead_in
        sentences = []
        if len(lines) < _MAX_STRIPPED_LINES:
            sentences = list(iterate_sentences(line.strip(), is_markdown=False))
        if sentences and is_list_item(line):
            sentences[0] = structs.replace(sentences[0], lead_in=lead_in)
        remainders = list(map(remove_prohibitions, sentences))
        if remainders != [sentence.text for sentence in sentences]:
            line = " ".join(remainders).strip()
        lines.append(line)
    return "\n".join(lines)
