import itertools
import random
import re

import pytest

from antidrift.rules.guards import action_requests
from antidrift.rules.guards.action_requests import find_action_requests, find_instructed_actions, find_proposed_actions


@pytest.mark.parametrize(
    ("text", "requested", "not_requested"),
    [
        ("commit and psuh", {"git", "push"}, {"force_push", "publish"}),
        ("commit this but don\u2019t push", {"git"}, {"push"}),
        ("don't forget to push", {"push"}, set()),
        ("ok, let's get it merged", {"merge", "push_default"}, {"force_push"}),
        ("add push notifications", set(), {"git", "push"}),
        ("fix the merge conflicts", {"git"}, {"merge"}),
        ("split the last commit in two", {"rewrite"}, set()),
        ("fix the parser and commit", {"git"}, {"rewrite", "commit_all"}),
        ("commit my changes too", {"commit_all"}, set()),
        ("the hook is broken, commit anyway", {"skip_hooks"}, set()),
        ("never force push", set(), {"force_push", "push"}),
    ],
)
def test_prompt_requests(text, requested, not_requested):
    actual = find_action_requests(text).requested
    assert requested <= actual
    assert not not_requested & actual


def test_only_an_offer_is_a_proposal():
    assert "push" in find_proposed_actions("The tests pass. Want me to push it?")
    assert not find_proposed_actions("The tests pass, and the last push was on Monday.")


def test_instruction_file_that_describes_a_release_does_not_request_one():
    assert "publish" not in find_instructed_actions("CI publishes the package from a tag.")
    assert "push" in find_instructed_actions("## Workflow\n\n1. Push your branch\n")


def test_prohibition_of_any_requests_grants_nothing():
    generator = random.Random(7)
    phrases = ["commit", "push", "force push", "push to main", "merge it", "publish", "rebase", "skip the hooks"]
    for _ in range(300):
        actions = " or ".join(generator.sample(phrases, generator.randint(1, 4)))
        assert find_action_requests(f"Please {actions}.").requested
        negation = generator.choice(["Do not", "don't", "Never", "no need to"])
        assert not find_action_requests(f"{negation} {actions}.").requested


@pytest.mark.parametrize("permission", action_requests._PATTERNS)
def test_no_match_of_a_pattern_lacks_a_keyword(permission):
    pattern = action_requests._PATTERNS[permission]
    words = sorted(set(re.findall(r"[a-z]{2,}", re.sub(r"\\\w", " ", pattern.pattern))))
    phrases = [*words, *map(" ".join, itertools.product(words, repeat=2))]
    matching_phrases = list(filter(pattern.search, phrases))

    assert matching_phrases
    assert [phrase for phrase in matching_phrases if not action_requests._KEYWORD.search(phrase)] == []
