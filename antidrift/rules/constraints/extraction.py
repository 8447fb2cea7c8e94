"""Extracts the constraints of a prompt, an instruction file or an approved plan."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from msgspec import Struct, structs

from antidrift.config.rules import Prerequisite, Rule
from antidrift.rules.constraints import actions, clauses, context, references, requests
from antidrift.rules.constraints.directives import (
    HEDGE,
    KEYWORD,
    Directive,
    is_clause_start,
    is_conditional,
    iterate_directives,
)
from antidrift.rules.constraints.model import Constraint, Kind, Source
from antidrift.rules.constraints.paraphrases import normalize_sentence
from antidrift.rules.constraints.sentences import (
    MAX_TEXT_LENGTH,
    Sentence,
    hide_quotations,
    iterate_sentences,
    select_ends,
)
from antidrift.util.masking import format_excerpt

MAX_ENFORCED_COUNT = 200
MAX_UNENFORCED_COUNT = 50
_MAX_CANDIDATE_COUNT = 1000
_MAX_QUOTE_LENGTH = 300

_EDIT = r"(?:change|edit|modify|touch|update|work (?:in|on|within)|make (?:changes|edits) (?:to|in))"
_EXCLUSIVE = re.compile(
    rf"(?i)\b(?:(?:you (?:may|can|should|must) )?(?:only {_EDIT}|{_EDIT} only)|(?:stay|work only) (?:within|inside|in)"
    r"|(?:limit|restrict|confine|keep) (?:your |the |all )?(?:changes|edits) (?:to|within|inside|in)) (?P<list>.+)"
    rf"|\b{_EDIT} (?P<subject>\S+) (?:only|and nothing else)[.!]?$"
)
_GATED_ACTION = r"(?:(?:every|each|any|a|you|the|making a|creating a) )?(?P<action>commit|push)(?:t?ing|e?s)?"
_GATED_END = r"(?: (?:or|and) (?P<second>commit|push)(?:t?ing)?)?(?: (?:any |your |code )?(?:changes|code|work))?"
_COMMAND_LIST = r"(?P<commands>`[^`]+`(?:(?:,|,? and|,? then| &&) `[^`]+`)*|[a-z][\w :-]{2,40}?)"
_GATED = _GATED_ACTION + _GATED_END
_PREREQUISITES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"\b(?:you must |make sure to |always )*run {_COMMAND_LIST}(?: locally| first)? before {_GATED}"
        r"(?=[.!;,]|$| [-—(]| to (?:ensure|check|verify|catch|make|avoid|keep|be)\b)",
        rf"\bbefore {_GATED}[,:]? (?:always )?run:? {_COMMAND_LIST}(?=[.!;]|$| [-—(]| and )",
        rf"{_COMMAND_LIST} must (?:pass|be clean|be green) before {_GATED}(?=[.!;,]|$)",
        rf"\b(?:make sure|ensure) (?:that )?{_COMMAND_LIST} pass(?:es)? before {_GATED}(?=[.!;,]|$)",
        rf"\b(?:never|do ?n[o']?t) {_GATED} without (?:first )?running {_COMMAND_LIST}(?=[.!;,]|$| first)",
        rf"\b(?:never|do ?n[o']?t) {_GATED} (?:until|unless) {_COMMAND_LIST} (?:pass(?:es)?|is green)(?=[.!;,]|$)",
    )
]
_GENERATED = re.compile(r"(?i)generat|by hand|hand-?edit|manual|directly|lock|build output|managed|compiled|\bdist\b")

type _RequestSource = Callable[[], requests.Request]


class Extraction(Struct):
    constraints: list[Constraint] = []
    notes: list[str] = []  # the limits that the text exceeds


def extract_constraints(text: str, source: Source) -> Extraction:
    extraction = Extraction()
    if len(text) > MAX_TEXT_LENGTH:
        extraction.notes.append(f"only the first and last {MAX_TEXT_LENGTH // 2:,} characters were read")
    sentences = list(iterate_sentences(text, is_markdown=source.origin != "prompt"))

    @cache  # few constraints depend on the request, which is slow to parse
    def get_request() -> requests.Request:
        if source.origin != "prompt":
            return requests.Request()
        return requests.parse_request(sentences, source)

    enforced: dict[Constraint, None] = {}
    unenforced: dict[Constraint, None] = {}
    candidates = [sentence for sentence in sentences if KEYWORD.search(f"{sentence.lead_in} {sentence.text}")]
    if len(candidates) > _MAX_CANDIDATE_COUNT:
        extraction.notes.append(f"only the first and last {_MAX_CANDIDATE_COUNT // 2} restrictive sentences were read")
    for sentence in select_ends(candidates, _MAX_CANDIDATE_COUNT):
        try:
            constraints = list(_compile_sentence(sentence, source, get_request))
        except ValueError:  # a path in it is not a valid pattern
            constraints = [_build_constraint("other", [], sentence, source)]
        for constraint in constraints:
            if constraint.is_enforced:
                enforced[constraint] = None
            elif len(unenforced) < MAX_UNENFORCED_COUNT:
                unenforced[constraint] = None
        if len(enforced) > MAX_ENFORCED_COUNT:
            extraction.notes.append(f"only the first {MAX_ENFORCED_COUNT} constraints are enforced")
            break
    extraction.constraints = [*list(enforced)[:MAX_ENFORCED_COUNT], *unenforced]
    if source.origin == "prompt" and not enforced and requests.is_explanation_request(sentences):
        constraint = _build_constraint("read_only", [clauses.READ_ONLY_RULE], sentences[0], source)
        extraction.constraints.append(structs.replace(constraint, ends_with_prompt=True))
    return extraction


def _compile_sentence(sentence: Sentence, source: Source, get_request: _RequestSource) -> Iterator[Constraint]:
    if HEDGE.search(sentence.text):
        return
    text = normalize_sentence(sentence)
    rules = [*_compile_prerequisites(text), *_compile_exclusive(text, source)]
    allows_on_request = False
    has_prohibition = False
    for directive in iterate_directives(text):
        has_prohibition = True
        if directive.is_conditional or _is_in_question(directive, text):
            continue
        antecedent = references.find_antecedent(directive, sentence, source)
        compiled = clauses.compile_clause(references.resolve_command_pronoun(directive, sentence), source, antecedent)
        allows_on_request |= compiled.allows_on_request
        if compiled.forbids_other_files and get_request().patterns:
            rules.append(("exclusive", clauses.build_exclusive_rule(get_request().patterns)))
        for kind, rule in compiled.rules:
            if context.is_about_component(rule, sentence, source):
                continue
            if context.is_recommended_elsewhere(rule, sentence, directive):
                continue
            if compiled.allows_on_request or not context.needs_context(rule, sentence, directive, source):
                rules.append((kind, context.add_spellings(context.exempt_lease(rule, sentence), sentence)))

    rules_by_kind: dict[Kind, list[Rule]] = {}
    for kind, rule in dict.fromkeys(rules):
        if context.is_binding(kind, rule, sentence, source):
            rules_by_kind.setdefault(kind, []).append(_exempt_requested_subjects(kind, rule, text, get_request))
    if has_prohibition and not rules_by_kind and not text.endswith(":"):
        rules_by_kind["other"] = []
    for kind, kind_rules in rules_by_kind.items():
        constraint = _build_constraint(kind, kind_rules, sentence, source)
        yield structs.replace(constraint, allows_on_request=allows_on_request)


def _is_in_question(directive: Directive, text: str) -> bool:
    precedes_question = not directive.prefix.strip("; ") and bool(re.search("[;,]", directive.clause))
    return text.endswith("?") and not precedes_question and not re.match(r"(?i)(?:can|could) (?:you|u)\b", text)


def _exempt_requested_subjects(kind: Kind, rule: Rule, text: str, get_request: _RequestSource) -> Rule:
    """Handle "Fix lib/a.py, and don't touch anything else in lib/", "Add a.py; no new files" and "Install zod"."""
    if rule.change == "add_dependency":
        return structs.replace(rule, exempt=(*rule.exempt, *requests.list_installed_packages(get_request())))
    if rule.change == "create" or (kind == "path" and re.search(r"(?i)\b(?:else|other)\b", text)):
        exempt_patterns = [pattern for pattern in get_request().patterns if pattern not in rule.paths]
        return structs.replace(rule, exempt=(*rule.exempt, *exempt_patterns))
    return rule


def _build_constraint(kind: Kind, rules: list[Rule], sentence: Sentence, source: Source) -> Constraint:
    quote = sentence.text
    if not KEYWORD.search(quote) and not sentence.preceding_text and sentence.lead_in:
        quote = f"{sentence.lead_in.rstrip(':')}: {quote}"
    elif sentence.preceding_text and any(rule.paths and rule.name not in quote for rule in rules if kind == "path"):
        quote = f"{sentence.preceding_text} {quote}"[-_MAX_QUOTE_LENGTH:]
    return Constraint(
        kind=kind,
        text=format_excerpt(quote, _MAX_QUOTE_LENGTH),
        source=source.name,
        rules=tuple(rules),
        directory=source.directory,
        allows_generators=_allows_generators(kind, f"{sentence.lead_in} {quote}"),
        allows_launchers=kind == "command" and any(context.allows_launcher(rule, sentence) for rule in rules),
        ends_with_prompt=source.origin == "plan" and kind == "additions",
    )


def _allows_generators(kind: Kind, text: str) -> bool:
    if kind == "additions":
        return bool(clauses.BY_HAND.search(text))
    return kind == "path" and bool(_GENERATED.search(text))


def _compile_exclusive(text: str, source: Source) -> Iterator[tuple[Kind, Rule]]:
    hidden_text = hide_quotations(text)
    match = _EXCLUSIVE.search(hidden_text)
    if match is None or text.endswith("?"):
        return
    prefix = hidden_text[: match.start()]
    if not is_clause_start(prefix) or is_conditional(prefix) or (source.origin != "prompt" and prefix):
        return
    phrase = text[slice(*match.span("list" if match["list"] else "subject"))]
    phrase = re.sub(r"(?i),? (?:and )?nothing else.*", "", phrase)
    patterns = clauses.parse_target_list(phrase, source)
    # In a file, "Only edit `a.json` by hand" or "only update the changelog when ..." is about that file alone.
    if patterns and (source.origin == "prompt" or re.search(r"(?i)\b(?:in|under|inside|within)\b", match[0])):
        rule = clauses.build_exclusive_rule(patterns)
        if source.directory:
            rule = structs.replace(rule, path=f"/{source.directory}/")
        yield "exclusive", rule


def _compile_prerequisites(text: str) -> Iterator[tuple[Kind, Rule]]:
    match = next(filter(None, (pattern.search(text) for pattern in _PREREQUISITES)), None)
    if match is None:
        return
    prefix = hide_quotations(text)[: match.start()]
    if not is_clause_start(prefix) or is_conditional(prefix) or is_conditional(text[match.end() :].lstrip(", ")):
        return
    phrases = re.findall(r"`[^`]+`", match["commands"].replace(" && ", "` `")) or [match["commands"]]
    gated_commands = tuple(f"git {action.lower()}" for action in (match["action"], match["second"]) if action)
    for phrase in phrases:
        if command := actions.parse_command(phrase, allows_any_program=True):
            yield "prerequisite", Rule(command, command=gated_commands, requires=Prerequisite(command=command))
