"""Resolves the object of a prohibition that has a pronoun or no object, as in "`gen/` is generated. Do not edit."."""

import re
from itertools import chain

from msgspec import Struct

from antidrift.rules.constraints.directives import IMPERATIVE, Directive
from antidrift.rules.constraints.model import Source
from antidrift.rules.constraints.sentences import Sentence, hide_quotations, split_sentences
from antidrift.rules.constraints.targets import Target, find_paths, parse_target

_PRAISED_SUBJECT = re.compile(r"(?i)(.{3,40}?) (?:is|are) (?:all )?(?:correct|right|fine|the spec\w*)\b[^`/]*$")
_LAST_ENV_FILE = re.compile(r"(`[\w/-]*\.env(?:\.local)?`)(?:[^`.]|\.(?=\W*$)){0,50}$")
_GENERATED_CATEGORY = re.compile(
    r"(?i)((?:generated|applied|existing) migrations|(?:the )?lock ?files?)(?: \([^()]*\))? (?:is|are) [^`]*$"
)
_SUBJECT_PREFIX = re.compile(
    r"(?i)(?:[\w -]{1,30}: )?(?:(?:the|all|everything|anything|files?|in|under|generated(?: \w+(?= in))?) )*"
)
_LIST_GAP = re.compile(r"`?(?:,|,? and|,? or| ?/| \(?\+) ?")
# The path that follows is an input or a generator of the files that the text is about.
_INPUT_PREFIX = re.compile(
    r"(?i)(?:\b(?:from|by|via|with|of|run|using|through|see|like|unlike)\b(?:(?! (?:into|to|generates) )[^;—])*"
    r"|\b(?:edit|change|update|modify|source(?: of truth)?(?: is|:)?) (?:the )?)$"
)
_INPUT_SUFFIX = re.compile(r"(?i)`? (?:is the (?:\w+ )?source|(?:re)?(?:generates|writes|produces|builds|emits))\b")
_GENERATING_VERB = re.compile(r"(?i)generates? $")
_COPULA = re.compile(r"(?i)`?(?: files?)?(?: (?:is|are|—|-)\b(?! where| what)| [—(-]|[:;,]|$)")
_QUANTIFIED = re.compile(
    r"(?i)\b(?:some|several|many|most|few|certain|one|two|three|four|five|\d+)(?: \w+){1,2} "
    r"(?:in|under|inside|within) \W?$"
)
_DERIVED = re.compile(r"(?i)generat|derived|build output|compiled|vendored|git-?ignored|submodule|managed by")
_FILE_PART = re.compile(
    r"(?i)\b(?:block|section|table|field|line|marker|entr(?:y|ie)|list|version|key|value|header|region|comment|id)s?\b"
)
_PRIVATE_NAME = re.compile(r"\.env|local|secret|/$")
_COMMAND_PRONOUN = re.compile(r"(?i)run (?:it|this)\b")
_BRANCH_PRONOUN = re.compile(r"(?i)(?:commit|push|force.push)[\w ]{0,25}? (?:to|on) (it)\b")
_PATH_PRONOUN = re.compile(r"(?i)\b(?:there|th(?:at|is) (?:file|folder|directory|one))\b")
_PASSING_TESTS = re.compile(r"(?i)\b(?:make|get) (the (?:failing )?tests) (?:to )?(?:pass|green)(?:,? but|,)?$")
_STATEMENT = re.compile(
    r"(?i)(?:^|[,;:] |\b(?:and|but) )(?P<subject>(?:the |anything under )?(?:\w+ in )?\S+(?: folder| directory)?) "
    r"(?:is|are|comes from|(?<=\.env )has)\b(?! (?:where|what|how|why|missing)\b)(?:(?! is | are ).)*$"
)


class _PathList(Struct):
    start: int
    end: int
    targets: list[Target]


def resolve_command_pronoun(directive: Directive, sentence: Sentence) -> str:
    """Return the clause of "`make deploy` is for CI; never run it" as "run `make deploy`". The same for a branch."""
    text = f"{sentence.preceding_text} {directive.prefix}".strip()
    if pronoun := _COMMAND_PRONOUN.match(directive.clause):
        subject = re.fullmatch(r"(`[^`]+`)[^`]+", directive.prefix or text)
        if subject:
            return f"run {subject[1]}{directive.clause[pronoun.end() :]}"
    pronoun = _BRANCH_PRONOUN.match(directive.clause)
    if pronoun and re.search(r"\b(?:main|master)\b", _get_last_sentence(text)):
        return f"{directive.clause[: pronoun.start(1)]}main{directive.clause[pronoun.end() :]}"
    return directive.clause


def find_antecedent(directive: Directive, sentence: Sentence, source: Source) -> Target | None:
    """Return the files that the text before `directive` is about, or None if that is ambiguous."""
    if directive.clause.partition(" ")[2].startswith("`"):
        return None  # the search is slow, and such a clause needs no antecedent
    text = f"{sentence.preceding_text} {directive.prefix}".strip()
    if match := _PRAISED_SUBJECT.match(text):
        return parse_target(match[1], source)
    if re.match(r"(?i)(?:\w+ or )?commit\b", directive.clause) and (match := _LAST_ENV_FILE.search(text[-200:])):
        return parse_target(match[1], source)
    if source.origin == "prompt" and (target := _find_typed_antecedent(text, directive.clause, source)):
        return target
    if match := _GENERATED_CATEGORY.match(_get_last_sentence(text)):
        return parse_target(match[1], source)
    for candidate in (_get_last_sentence(text), text):
        path_lists = _list_output_paths(candidate, source)
        if len(path_lists) == 1 and _is_topic(path_lists[0], candidate, directive.clause):
            return _merge_targets(path_lists[0].targets)
    if re.fullmatch(r"`[^`]+`|\S+/", sentence.heading) and not find_paths(text, source) and _DERIVED.search(text):
        return parse_target(sentence.heading, source)
    return None


def _find_typed_antecedent(text: str, clause: str, source: Source) -> Target | None:
    """Handle "vendor/ is a fork, leave it alone" and "clients use api/v1/, so change nothing in there"."""
    last_sentence = _get_last_sentence(text.rstrip("; "))
    if match := _PASSING_TESTS.search(last_sentence):
        return parse_target(match[1], source)
    paths = find_paths(last_sentence, source)
    if len(paths) == 1:
        offset, target = paths[0]
        is_part = re.search(r"(?i)\b(?:in|of|from|to) (?:the )?$", last_sentence[:offset])
        is_reason = not is_part and re.search(r"(?i)\bso\W*$", last_sentence) and not IMPERATIVE.match(last_sentence)
        if _PATH_PRONOUN.search(clause) or (is_reason and not _FILE_PART.search(last_sentence)):
            return target
    statement = _STATEMENT.search(last_sentence)
    if statement is None or len(paths) > 1 or _FILE_PART.search(last_sentence):
        return None
    return parse_target(statement["subject"], source)


def _list_output_paths(text: str, source: Source) -> list[_PathList]:
    """Return the lists of paths in `text`, except those of inputs and generators."""
    path_lists: list[_PathList] = []
    for offset, target in find_paths(text, source):
        end = text.find(target.name, offset) + len(target.name)
        if path_lists and _LIST_GAP.fullmatch(text, path_lists[-1].end, offset):
            path_lists[-1].targets.append(target)
            path_lists[-1].end = end
        else:
            path_lists.append(_PathList(offset, end, [target]))
    outputs = []
    for path_list in path_lists:
        last_sentence = hide_quotations(text[: path_list.start]).rpartition(". ")[2]
        if not (_INPUT_PREFIX.search(last_sentence[-80:]) or _INPUT_SUFFIX.match(text, path_list.end)):
            outputs.append(path_list)
    generated = [item for item in outputs if _GENERATING_VERB.search(text[: item.start][-20:])]
    return generated or outputs


def _is_topic(path_list: _PathList, text: str, clause: str) -> bool:
    """Return whether a pronoun after `text` stands for all of the files of `path_list`."""
    names = [target.name for target in path_list.targets]
    is_derived = bool(_DERIVED.search(hide_quotations(text)) or re.search(r"(?i)by hand|hand-", clause))
    if _SUBJECT_PREFIX.fullmatch(text, 0, path_list.start):
        if names[0].endswith(("/", "*")) or re.search(r"(?i)\b(?:commit|stage)\b", clause):
            return True
        # In "`a.js` sets two options; don't remove them", the pronoun is about the content.
        is_plural = len(names) == 1 and "*" not in names[0] and re.match(r"(?i)(?:\S+ ){1,3}them\b", clause)
        is_described = _COPULA.match(text, path_list.end) and not is_plural
        return bool(is_described or (is_derived and not _FILE_PART.search(hide_quotations(text))))
    if _FILE_PART.search(hide_quotations(text[: path_list.start])) and not names[0].endswith("/"):
        return False
    remainder = hide_quotations(text[path_list.end :].lstrip("`"))
    if re.fullmatch(r"\W*(?:(?:and|(?:is )?git-?ignored)\W*)?", remainder) and all(map(_PRIVATE_NAME.search, names)):
        return bool(re.search(r"(?i)\b(?:in|under|to) \W?$|: $", text[: path_list.start]))
    if _QUANTIFIED.search(text[: path_list.start][-80:]):
        return False  # as in "four pages in `docs/` are generated"
    return is_derived and not re.search(r"\. \w", remainder)


def _get_last_sentence(text: str) -> str:
    return "".join(split_sentences(text)[-1:])


def _merge_targets(targets: list[Target]) -> Target:
    return Target(targets[0].name, tuple(chain.from_iterable(target.patterns for target in targets)))
