"""The `intent` check: a change must be related to the request."""

from typing import Literal

from antidrift.errors import AntidriftError
from antidrift.gates.cache import load_cached_value, store_cached_value
from antidrift.gates.check import Check, FunctionCheck, define_check
from antidrift.gates.context import Context
from antidrift.gates.intent.embeddings import EmbeddingMatcher
from antidrift.gates.intent.excerpts import DiffExcerpt, collect_excerpts
from antidrift.gates.intent.keywords import KeywordMatcher
from antidrift.gates.intent.llm import LlmMatcher
from antidrift.gates.intent.matcher import Match, Matcher
from antidrift.gates.model import Finding, SkipCheck
from antidrift.util.timeouts import run_with_timeout


def intent(
    method: Literal["keywords", "embeddings", "judge"] | Matcher = "keywords",
    threshold: float | None = None,
    model: str = "",
    base_url: str | None = None,
    *,
    hard: bool = False,
) -> Check:
    """Return a check that `method` scores the change or text at least `threshold` against the subject's intent."""
    matcher = _create_matcher(method, model, base_url)
    min_score = matcher.threshold if threshold is None else threshold

    def run_check(context: Context) -> Finding:
        if not context.intent.strip():
            raise SkipCheck("no intent is known")
        excerpts = collect_excerpts(context)
        if not excerpts:
            raise SkipCheck("no text was changed")
        match = _get_match(context, matcher, excerpts)
        if match.score >= min_score:
            return Finding("pass", match.description, match.score)
        if not match.is_certain:
            return Finding("skipped", "the change is too small to judge by its words", match.score)
        return Finding("fail", match.description, match.score, match.correction)

    return FunctionCheck("intent", run_check, hard)


@define_check("intent", hard=False)
def check_intent(context: Context) -> Finding:
    settings = context.settings.intent
    if settings.is_risky:
        context.require_trust()
    return intent(settings.method, settings.threshold, settings.model, settings.base_url)(context)


def _create_matcher(method: str | Matcher, model: str, base_url: str | None) -> Matcher:
    match method:
        case "keywords":
            return KeywordMatcher()
        case "embeddings":
            return EmbeddingMatcher(model)
        case "judge":
            return LlmMatcher(model, base_url)
        case str():
            raise AntidriftError(f"unknown method {method!r}; choose from keywords, embeddings, judge")
        case _:
            return method


def _get_match(context: Context, matcher: Matcher, excerpts: list[DiffExcerpt]) -> Match:
    """Run `matcher` with a timeout. The results of the matchers that run a model are cached."""
    timeout = context.get_timeout()

    def compute_match() -> Match:
        return run_with_timeout(timeout, "the intent check", lambda: matcher.match(context.intent, excerpts, timeout))

    if not isinstance(matcher, EmbeddingMatcher | LlmMatcher):
        return compute_match()
    cache_key = [matcher.cache_key, context.intent, excerpts]
    match = load_cached_value(context, cache_key, Match)
    if match is None:
        match = compute_match()
        store_cached_value(context, cache_key, match)
    return match
