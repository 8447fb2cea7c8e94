"""Detects prompts that are too vague or too broad to evaluate changes against."""

import re

from antidrift.scope.tokenizer import extract_words

# Words that any request could contain, whatever its topic.
GENERIC_WORDS = extract_words("""
actually add address adjust ahead allow already alright anything apply approach approved avoid awesome best better
broken bug carry change check clean cleanup close code codebase commit continue cool correct create currently
everything file find fine finish first fix get give go going good great handle hello help hey hi idea implement
improve issue keep last lgtm little look looks lot make maybe minor need needed new next nice nope ok okay one option
perfect plan pls polish possible problem proceed project properly push quick really refactor remaining remove repo
repository rest resume right second see seem set simplify small something sounds start step stuff suggestion support
sure take task thank thanks thing think third tidy try tweak two update use used using way well work wrong yeah yep
yes yup
""")

# Requests whose changes are determined by the output of a tool or a review, which the prompt does not contain.
_OPEN_ENDED = re.compile(
    r"(?i)\b(?:fix|address|resolve|handle|make|get)\b[^.\n]{0,30}"
    r"\b(?:tests?|ci|build|lint\w*|type ?check\w*|errors?|warnings?|conflicts?|comments|feedback|findings|issues)\b"
    r"|\b(?:tests?|ci|build)\b[^.\n]{0,20}\b(?:fail|red\b|broken)|\b(?:rebase|merge)\b"
)
_MAINTENANCE_WORDS = extract_words("""
branch build checks ci comments conflicts errors failing failures feedback findings green handle latest lint linter main
master merge onto pass pr rebase red resolve review run suite tests type typecheck warnings
""")
_PROJECT_WIDE = re.compile(
    r"(?i)\b(?:everywhere|throughout|(?:whole|entire|across the|all over the) (?:code ?base|repo\w*|project|app\w*)"
    r"|(?:all|every) (?:of )?(?:the |our |my )?(?:\w+ )?(?:files?|modules?|packages?|code)"
    r"|(?:repo|project|codebase)-wide|(?:refactor|clean up|format|review|audit|moderni[sz]e) (?:the|this|our) "
    r"(?:code ?base|repo|repository|project)\b(?! \w))\b"
)
# The first match in the headline gives the type of work. A prefix such as "docs:" therefore takes precedence.
_WORK_TYPE = re.compile(
    r"(?i)\b(?:(?P<docs>docs?|documentation|document|readme|typos?|changelog)|(?P<tests>tests?|testing|coverage)"
    r"|(?P<ci>ci|workflows?|actions)|(?P<dependencies>deps|dependenc\w+|bump|upgrade|pin)|(?P<release>release|version)"
    r"|(?P<style>style|lint\w*|format\w*|refactor|clean ?up|rename|simplify))\b"
    r"|^\W*(?:(?P<fix>fix|bug|perf)(?:[(!:])|(?P<feature>feat))"
)
_SUBSTITUTION = re.compile(r"(?i)\b(?:rename|replace|swap|switch|change)\b.{1,80}\b(?:to|with|for|by)\b")
_SLASH_COMMAND = re.compile(r"/[\w:-]+")
_MAX_PROJECT_WIDE_TOPIC_WORDS = 12


def extract_topic_words(text: str) -> set[str]:
    return extract_words(text) - GENERIC_WORDS


def classify_work(headline: str) -> str:
    """Return the name of the group of _WORK_TYPE that matches `headline`, or "other"."""
    match = _WORK_TYPE.search(headline)
    return match.lastgroup if match and match.lastgroup else "other"


def is_open_ended(text: str) -> bool:
    return bool(_OPEN_ENDED.search(text))


def get_skip_reason(prompt: str) -> str:
    """Return the reason that no change can be evaluated against `prompt`, whatever preceded it, or ""."""
    if _SLASH_COMMAND.fullmatch(prompt.strip()):
        return "the request is only the name of a command"
    topic_words = extract_topic_words(prompt)
    if topic_words <= _MAINTENANCE_WORDS and is_open_ended(prompt):
        return "the request does not say where its fixes lie"
    # "Rename X to Y everywhere" covers every file, but specifies the change to each.
    is_short = len(topic_words) <= _MAX_PROJECT_WIDE_TOPIC_WORDS
    if is_short and _PROJECT_WIDE.search(prompt) and not _SUBSTITUTION.search(prompt):
        return "the request covers the whole project"
    return ""
