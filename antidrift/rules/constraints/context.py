"""Decides whether the text around a prohibition limits it, so that it cannot be enforced as it stands."""

import re

from msgspec import structs

from antidrift.config.rules import Rule
from antidrift.rules.constraints.actions import ACTIONS, PACKAGE_MANAGERS
from antidrift.rules.constraints.directives import Directive, is_conditional
from antidrift.rules.constraints.model import Kind, Source
from antidrift.rules.constraints.sentences import Sentence, hide_quotations
from antidrift.rules.constraints.spellings import list_spellings

_SITUATION = re.compile(
    r"(?i)^\W*(?:if|when(?! in doubt)|while|during|with|in case"
    r"|for(?! (?:all |ai |coding )*(?:agents|assistants|claude)))\b"
    r"|\b(?:mode|phase|step \d|example|sub-?agents?|teammates?|milestone|sprint|troubleshooting"
    r"|(?:first|current|next|active) task|(?:reviewer|planner|worker|tester|orchestrator) (?:agent|role))\b"
)
# Such a heading names one activity, as "Reviewing a pull request" does.
_ACTIVITY = re.compile(
    r"(?i)\W*(?!(?:work|cod|runn|build|test|commit|push|gett|us|install|mak|manag|th|noth|someth)t?ing)\w+ing"
    r" (?:on |with )?(?:an?|the) "
)
_CONDITIONAL_SENTENCE = re.compile(r"(?i)(?:^|\. )(?:if|when(?! in doubt)|while|during|once)\b[^.]*\.$")
_EXCEPTION = re.compile(r"(?i)(?<!no )(?<!without )(?<!zero )\bexceptions?(?::| is| are| being| —)|[;—] except\b")
_TEMPORARY = re.compile(r"(?i)\b(?:yet|for now|for this(?! repo| project)|this time|today)\b")
_RECOMMENDED_LEASE = re.compile(r"(?i)\b(?:use|prefer|only)\b[^.]{0,30}force-with-lease")
_GENERAL_HEADING = re.compile(
    r"(?i)\b(?:rule|git|workflow|commit|push(?:ing)?|test(?:ing)?|command|convention|guideline|instruction|constraint"
    r"|note"
    r"|boundar(?:y|ie)|guardrail|polic(?:y|ie)|agent|claude|pr|pull request|version control|important|not|don't"
    r"|safety)s?\b"
)
_REPORT_LABEL = re.compile(r"(?i)^(?:steps to reproduce|repro(?:duction)?(?: steps)?|expected|actual|pr description)\b")
_GIT_TERM = re.compile(r"(?i)\b(?:git|prs?|branch\w*|commit\w*|push\w*|remote|release|main|master)\b")
_WORKFLOW_RULE_NAMES = (
    *("commit", "push", "stage", "git commit", "git push", "git add", "run tests", "pull request"),
    *("pull", "tag", "switch branches", "delete branches"),
)


def is_binding(kind: Kind, rule: Rule, sentence: Sentence, source: Source) -> bool:
    """Return False if the heading, the lead-in or the next sentence of `sentence` limits all of it."""
    if _EXCEPTION.search(hide_quotations(f"{sentence.text} {sentence.following_text}")):
        return False
    if source.origin == "prompt":
        return not is_conditional(sentence.lead_in) and not _REPORT_LABEL.search(sentence.lead_in)
    if kind == "read_only" or (kind == "exclusive" and source.origin == "plan"):
        return False  # in a document, such a sentence describes one step or one role
    if rule.change == "stage":
        return True  # a file that must not be committed in one situation is not committed in another
    if source.directory and not all(pattern.startswith(f"/{source.directory}/") for pattern in _list_paths(rule)):
        return False  # a nested file does not bind the work on other directories
    if _ACTIVITY.match(sentence.heading) and rule.change != "modify" and not _is_about_output(sentence):
        return False
    return not any(map(_SITUATION.search, (sentence.heading, *sentence.outline)))


def _list_paths(rule: Rule) -> tuple[str, ...]:
    return () if rule.paths == ("*",) else rule.paths


def _is_about_output(sentence: Sentence) -> bool:
    return bool(re.search(r"(?i)generat|by hand|hand-edit", _join_neighbors(sentence)))


def needs_context(rule: Rule, sentence: Sentence, directive: Directive, source: Source) -> bool:
    """Return whether a prohibition is probably about the text around it."""
    if source.origin == "prompt":
        is_bare_verb = re.fullmatch(r"(?i)(?:merge|pull|tag)(?:[,;].*|\W*)", directive.clause)
        return bool(is_bare_verb) and not _GIT_TERM.search(_join_neighbors(sentence))
    if source.origin == "file" and (directive.is_manner or _TEMPORARY.search(directive.clause)):
        return True
    if rule.name in _WORKFLOW_RULE_NAMES and _CONDITIONAL_SENTENCE.search(sentence.preceding_text):
        return True
    prefix = directive.prefix.strip("; ")
    if rule.commands and prefix.count("(") > prefix.count(")") and re.search(r"\([^()]*\b(?:from|in|on)\b", prefix):
        return True
    if rule.name in _WORKFLOW_RULE_NAMES and source.origin == "file" and not _is_standing(sentence):
        return True
    if rule.name == "merge" and re.match(r"(?i)merge(?:\W*$|[,;])", directive.clause):
        return True  # it may be about one branch
    if rule.name in ("commit", "push") and re.match(r"(?i)[\w ]{0,20} directly", directive.clause):
        return True  # it is about a branch
    if rule.name in ("rebase", "amend", "push", "commit") and re.match(r"(?i)\w+ (?:it|them)\b", directive.clause):
        return True
    if rule.name in ("commit", "stage") and "push" not in directive.clause:
        return bool(prefix or sentence.preceding_text)  # as in "These are secrets. Never commit them."
    if rule.name == "new files" and "files" not in directive.clause:
        return True  # as in "Update the existing record. Do not create a new file."
    is_verbless = "no " in sentence.text.lower() and not re.match(r"(?i)no |never|do", sentence.text)
    return rule.name in ("dependencies", "new files") and bool(prefix) and is_verbless


def _is_standing(sentence: Sentence) -> bool:
    """Return False for a bare "Do not push" under a heading that may name one procedure."""
    if sentence.is_heading:
        return len(sentence.text.split()) > 2  # "Never commit" introduces a list
    has_general_heading = not sentence.heading or _GENERAL_HEADING.search(sentence.heading)
    return bool(has_general_heading or re.search(r"(?i)\bnever\b|\bnot:", f"{sentence.lead_in} {sentence.text}"))


def is_about_component(rule: Rule, sentence: Sentence, source: Source) -> bool:
    """Return True for "`core/` has no dependencies. Do not add any packages."."""
    if source.origin != "file" or rule.change != "add_dependency":
        return False
    return bool(re.search(r"`[^`]+/`", f"{sentence.heading} {sentence.preceding_text}")) and not source.directory


def is_recommended_elsewhere(rule: Rule, sentence: Sentence, directive: Directive) -> bool:
    """Return True for "never run `npm test`; use `npm test -- --run`", where the rule would deny both."""
    if rule.name in ACTIONS or rule.name in PACKAGE_MANAGERS:
        return False
    recommendation = rf"(?i)(?<!never )(?<!not )(?<!n't )\b(?:use|run|prefer) `{re.escape(rule.name)} "
    is_recommended = f"`{rule.name} " in directive.prefix or re.search(recommendation, _join_neighbors(sentence))
    return bool(rule.commands and is_recommended)


def exempt_lease(rule: Rule, sentence: Sentence) -> Rule:
    """Handle "never force-push; use `--force-with-lease`"."""
    if rule.name == "force push" and _RECOMMENDED_LEASE.search(_join_neighbors(sentence)):
        return structs.replace(rule, command="git push --force")
    return rule


def add_spellings(rule: Rule, sentence: Sentence) -> Rule:
    """Extend a rule on one literal command to its equivalents, unless `sentence` is about how to start it."""
    if rule.commands != (rule.name,) or allows_launcher(rule, sentence):
        return rule
    spellings = list_spellings(rule.name, _join_neighbors(sentence))
    return structs.replace(rule, command=spellings) if len(spellings) > 1 else rule


def allows_launcher(rule: Rule, sentence: Sentence) -> bool:
    """Return True for "never run `pytest` directly" and "use `uv run pytest`, not `pytest`"."""
    if not rule.commands or rule.name in ACTIONS or rule.name.startswith("git "):
        return False
    if rule.name in ("python", "python3", "node"):
        return True
    launcher = rf"`[^`]*\w[ /]{re.escape(rule.name.split()[0])}\b[^`]*`"
    spans = re.findall(r"`[^`]+`", _join_neighbors(sentence))
    is_bare = re.search(r"(?i)\b(?:bare|plain|raw|directly|global(?:ly)?|system)\b", hide_quotations(sentence.text))
    return bool(is_bare) or any(re.fullmatch(launcher, span) for span in spans)


def _join_neighbors(sentence: Sentence) -> str:
    return f"{sentence.preceding_text} {sentence.text} {sentence.following_text}"
