"""Compiles the clause that follows a negation, such as "edit or delete `gen/` by hand", to rules."""

import re
from collections.abc import Iterator

from msgspec import Struct

from antidrift.config.rules import ChangeKind, Rule
from antidrift.rules.constraints import actions
from antidrift.rules.constraints.grammar import Item, extract_core, is_edit, list_items, split_list, strip_adverbs
from antidrift.rules.constraints.model import Kind, Source
from antidrift.rules.constraints.sentences import hide_quotations
from antidrift.rules.constraints.targets import Target, bind_patterns, parse_target

READ_ONLY_RULE = Rule("read-only", path="*")
_NO_CODE_RULE = Rule("read-only", path="*", exempt=("docs/", "doc/", "*.md", "*.mdx", "*.rst", "*.txt"))

BY_HAND = re.compile(r"(?i)\b(?:by hand|hand-|manual|directly)")

_EXCEPTION = re.compile(r"(?i),? (?:except(?: for)?|other than|besides|apart from|outside(?: of)?|but) ")
_LIMIT = re.compile(
    r"(?i)\b(?:if|when(?:ever)?|while|during|unless|once|after|before|until|without|against|just to|in order to"
    r"|to (?:make|fix|get|add|silence|work|pass|satisfy)|for|on|at|as|with|by)\b|` to\b"
)
_TIME_LIMIT = re.compile(r"(?i)\b(?:until|while|during|before|unless)\b")
_QUALIFIER = re.compile(r"(?i)\b(?:in|of|from|to|into|inside|under|like|such|by|with|without|for|another|other)\b|'s ")
_ANYTHING = re.compile(
    r"(?i)(?:(?:(?:fix|edit|modify|change) or )?(?:edit|touch|modify|change|alter|write|implement|fix|do)"
    r" (?:anything|a thing|everything(?= else))|(?:edit|touch|modify|change"
    r"|write) (?:any |the |my )?(?:source )?(?:code(?:base)?|files?)|make (?:any )?(?:code |file )?(?:changes?|edits?"
    r"|modifications))(?P<other> else)?|(?:edit|touch|modify|change) (?:any )?(?P<others>other) (?:files?|code)"
)
_NOT_YET = re.compile(r"(?i)(?:implement|fix|code|edit|change|start (?:coding|implementing))(?: it| this| them)?")
_DEPENDENCIES = re.compile(
    r"(?i)(?:(?:any|a|new|more|extra|additional|external|third[- ]party|npm|python|other) )*"
    r"(?:dep[ea]nd[ea]nc(?:y|ies)|deps|packages|librar(?:y|ies)|libs|crates)"
)
_NEW = r"(?:(?:any|a|an|new|more|extra|additional|separate) )*"
_NEW_FILES = re.compile(rf"(?i){_NEW}files?")
_SUMMARIES = re.compile(
    rf"(?i){_NEW}(?:summary|report)(?: markdown| md| \.md)? (?:documents?|docs?|files?|markdown)"
    rf"|{_NEW}markdown summar(?:y|ies)(?: files?)?"
)
_MARKDOWN = re.compile(
    rf"(?i){_NEW}(?:markdown|`?\*?\.?md`?|documentation)(?: documentation)? (?:files?|documents?|docs)"
)
_SUMMARY_WORDS = "summary report notes changes implementation complete findings analysis recap walkthrough"
_SUMMARY_PATTERNS = " ".join(f"*{word}*.md *{word.upper()}*.md" for word in _SUMMARY_WORDS.split()) + " *Summary*.md"
_PRONOUN = re.compile(
    r"(?i)|it|them|either|(?:this|that|these|those)(?: generated)?(?: files?| directory| folder)?"
    r"|(?:its|their) contents"
    r"|that one|(?:anything|files) (?:in )?(?:there|it)|(?:the )?generated (?:files?|output|code|copies)"
)
# Whatever describes such a path, as in "production `.env` files", none of it belongs in a commit.
_DESCRIBED_PATH = re.compile(
    r"^(?:(?!(?:an?|in|of|to|from|with)\b)[\w-]+ ){0,3}(`\.env[^`]*`|`[^`]+/`)(?: [\w-]+){0,2}$"
)
_DESTINATION = re.compile(r"(?i)^(?:any |new )*(?:files|anything) (?:in)?to (?=\S+/`?$|the \S+ (?:folder|directory)$)")
_SECRET_CONTENT = re.compile(
    r"(?i) (?:containing|with) (?:real |actual )?(?:secrets|credentials|values|(?:api )?keys)$"
)
_ENV_TEMPLATE_PATTERNS = ("*.example", "*.sample", "*.template")
_EXISTING = re.compile(r"(?i)\b(?:existing|old|applied|committed|shipped|merged|original|past|previous|published)\b")


class CompiledClause(Struct):
    rules: list[tuple[Kind, Rule]] = []
    allows_on_request: bool = False
    forbids_other_files: bool = False  # as in "anything else"; the allowed files are named elsewhere


def compile_clause(clause: str, source: Source, antecedent: Target | None) -> CompiledClause:
    """`antecedent` is what a pronoun, or a verb with no object, refers to."""
    compiled = CompiledClause()
    if re.fullmatch(r"[\w -]+:", clause):
        return compiled  # it introduces a list, whose items are its objects
    core, compiled.allows_on_request = extract_core(clause)
    exempt_patterns: tuple[str, ...] = ()
    if exception := _EXCEPTION.search(hide_quotations(core)):
        exempt_patterns = parse_target_list(core[exception.end() :], source)
        if not exempt_patterns:
            return compiled
        core = core[: exception.start()]
    if match := _ANYTHING.fullmatch(core):
        if exempt_patterns:
            compiled.rules.append(("exclusive", build_exclusive_rule(exempt_patterns)))
        elif match["other"] or match["others"]:
            compiled.forbids_other_files = True
        elif re.search(r"(?i)\byet\b", clause) or not re.search(r"(?i)\b(?:code|source)\b", core):
            compiled.rules.append(("read_only", READ_ONLY_RULE))
        elif not re.search(r"(?i)the code|my code", core):
            compiled.rules.append(("read_only", _NO_CODE_RULE))
    elif _NOT_YET.fullmatch(core) and re.search(r"(?i)\byet\b", clause):
        compiled.rules.append(("read_only", READ_ONLY_RULE))
    elif exempt_patterns and re.fullmatch(r"(?i)\w+(?: any)?(?: files| code)?", core) and is_edit(core):
        compiled.rules.append(("exclusive", build_exclusive_rule(exempt_patterns)))
    else:
        for kind, rule in _compile_items(core, source, antecedent, exempt_patterns):
            # "Never add dependencies by hand" allows the package manager to add them.
            if not (rule.change == "add_dependency" and BY_HAND.search(clause.partition(";")[0])):
                compiled.rules.append((kind, rule))
    return compiled


def build_exclusive_rule(allowed_patterns: tuple[str, ...]) -> Rule:
    return Rule("other files", path="*", exempt=allowed_patterns)


def parse_target_list(text: str, source: Source) -> tuple[str, ...]:
    """Return the patterns of the targets that `text` lists, or none if one of its items is no target."""
    patterns: list[str] = []
    for phrase, _ in split_list(extract_core(text)[0]):
        target = parse_target(re.sub(r"(?i)^(?:its|their) test(?:s| file)?$", "tests", phrase), source)
        if target is None:
            return ()
        patterns += target.patterns
    return tuple(patterns)


def _compile_items(
    core: str, source: Source, antecedent: Target | None, exempt_patterns: tuple[str, ...]
) -> Iterator[tuple[Kind, Rule]]:
    items = list_items(core)
    if not any(_refers_back(item, source, antecedent) for item in items) and (rule := actions.find_action(core)):
        yield "command", rule
        return
    results: list[tuple[Item, tuple[Kind, Rule]]] = []
    unknown_item: Item | None = None
    for item in items:
        result = _compile_item(item, source, antecedent, exempt_patterns)
        hidden_phrase = hide_quotations(strip_adverbs(item.phrase))
        if result:
            if not (unknown_item and _shares_qualifier(unknown_item, item)):
                results.append((item, result))
            continue
        if item.verb is None and not results:
            return  # the list continues an unknown verb
        if _TIME_LIMIT.search(hidden_phrase):
            return  # it may apply to every verb of the list
        if _has_limit(item.verb, hidden_phrase):
            # The limit may also apply to the verb's earlier objects.
            results = [entry for entry in results if entry[0].verb is not item.verb]
        if not (unknown_item and _shares_qualifier(unknown_item, item)):
            unknown_item = item
    for _, result in results:
        yield result


def _shares_qualifier(earlier: Item, item: Item) -> bool:
    """Return True for "the imports in a.py or b.py" and for "speculative abstractions or dependencies"."""
    if earlier.verb is not item.verb or item.verb is None or item.verb["stage"]:
        return False
    is_bare_noun = item.phrase.isalpha() and " " in earlier.phrase
    return is_bare_noun or bool(_QUALIFIER.search(hide_quotations(strip_adverbs(earlier.phrase))))


def _has_limit(verb: re.Match[str] | None, phrase: str) -> bool:
    """In "commit secrets to git" or "from `.env`", the preposition sets no limit."""
    if verb and verb["stage"]:
        return bool(re.search(r"(?i)\b(?:if|when(?:ever)?|once|after|on)\b", phrase))
    return bool(_LIMIT.search(phrase) or re.search(r"(?i)\b(?:to|from|in an?)\b", phrase))


def _refers_back(item: Item, source: Source, antecedent: Target | None) -> bool:
    if antecedent is None or item.verb is None or not _PRONOUN.fullmatch(item.phrase):
        return False
    # In a prompt, "don't commit it" is about the work.
    return bool(item.verb["edit"] or item.verb["delete"] or (item.verb["stage"] and source.origin != "prompt"))


def _compile_item(
    item: Item, source: Source, antecedent: Target | None, exempt_patterns: tuple[str, ...]
) -> tuple[Kind, Rule] | None:
    verb = item.verb
    phrase = strip_adverbs(item.phrase)
    refers_back = _refers_back(Item(verb, phrase), source, antecedent)
    if verb is None:
        if rule := actions.find_action(phrase):
            return "command", rule
        return _compile_command(phrase, allows_any_program=False)
    if not refers_back and (rule := actions.find_action(f"{verb['verb']} {phrase}".strip())):
        return "command", rule
    if verb["run"]:
        return _compile_command(phrase, allows_any_program=verb["run"].lower() in ("run", "execute", "launch"))
    if verb["verb"].lower() == "install" and phrase.lower() in ("anything", "anything new"):
        phrase = "dependencies"
    if verb["create"] and (rule := _compile_addition(phrase, source)):
        return "additions", rule
    if (
        verb["delete"]
        and re.fullmatch(r"(?i)(?:any |existing )*files?|anything", phrase)
        and verb["delete"].lower() == "delete"
    ):
        return "path", Rule("deletions", path="*", change="delete")

    target = antecedent
    if not refers_back:
        if verb["stage"]:
            phrase = _DESCRIBED_PATH.sub(r"\1", _SECRET_CONTENT.sub("", phrase))
        if verb["create"]:
            phrase = _DESTINATION.sub("", phrase)
        target = parse_target(phrase, source) if phrase else None
    if target is None:
        return None
    change: ChangeKind | None = None
    kind: Kind = "path"
    if verb["delete"]:
        change = "delete"
    elif verb["create"]:
        kind, change = "additions", "create"
    elif verb["stage"]:
        kind, change = "command", "stage"
    elif not verb["edit"]:
        return None
    elif _is_about_existing_files(phrase, target) and not verb["edit"].lower().startswith("t"):
        change = "modify"
    if ".env" in target.name and "*" in target.name:
        exempt_patterns += _ENV_TEMPLATE_PATTERNS
    return kind, Rule(target.name, path=target.patterns, exempt=exempt_patterns, change=change)


def _is_about_existing_files(phrase: str, target: Target) -> bool:
    return "migration" in f"{phrase} {target.name}".lower() or bool(_EXISTING.search(hide_quotations(phrase)))


def _compile_command(phrase: str, *, allows_any_program: bool) -> tuple[Kind, Rule] | None:
    if command := actions.parse_command(phrase, allows_any_program=allows_any_program):
        return "command", actions.build_command_rule(command)
    if rule := actions.compile_branch_command(phrase):
        return "command", rule
    return None


def _compile_addition(phrase: str, source: Source) -> Rule | None:
    if _DEPENDENCIES.fullmatch(phrase):
        return Rule("dependencies", path="*", change="add_dependency")
    if _NEW_FILES.fullmatch(phrase):
        return Rule("new files", path=bind_patterns("*", source), change="create")
    if _SUMMARIES.fullmatch(phrase):
        return Rule("documents", path=bind_patterns(_SUMMARY_PATTERNS, source), change="create")
    if _MARKDOWN.fullmatch(phrase):
        return Rule("documents", path=bind_patterns("*.md", source), change="create")
    return None
