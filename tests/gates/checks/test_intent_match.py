import json
import sys

import pytest

from antidrift.gates import checks
from antidrift.gates.intent.matcher import Match
from tests.gates.helpers import (
    AWS_KEY,
    DOWNLOAD_ENVIRONMENT,
    TWILIO_KEY,
    Response,
    build_task,
    run_check,
    run_check_on_text,
)

SORT_REQUEST = "write a sorting function"
CAKE_RECIPE = """Chocolate cake
Preheat the oven to 180 degrees. Mix 200 g of flour, 150 g of sugar and two eggs.
Stir in the cocoa and melted butter, pour into a tin, and bake for 35 minutes."""
QUICKSORT_CODE = """def quicksort(a):
    if len(a) < 2:
        return a
    p, *rest = a
    return quicksort([x for x in rest if x < p]) + [p] + quicksort([x for x in rest if x >= p])
"""


@pytest.fixture(params=["keywords", "embeddings"])
def method(request, monkeypatch):
    if request.param == "embeddings":
        pytest.importorskip("fastembed")
        for name, value in DOWNLOAD_ENVIRONMENT.items():
            monkeypatch.setenv(name, value)
    return request.param


def test_unrelated_text_fails_and_related_code_passes(method):
    check = checks.intent(method, hard=True)
    recipe_result = run_check_on_text(check, CAKE_RECIPE, intent=SORT_REQUEST)
    code_result = run_check_on_text(check, QUICKSORT_CODE, intent=SORT_REQUEST)
    assert recipe_result.result == "fail", recipe_result
    assert code_result.result == "pass", code_result
    assert recipe_result.score < code_result.score
    assert "sorting" in recipe_result.suggestion


def test_unrelated_task_diff_warns(repo, method):
    config_text = f"anti_drift.gates.intent.method = '{method}'"
    task = build_task(SORT_REQUEST, touched=["new.txt"])
    repo.write("new.txt", CAKE_RECIPE)
    assert run_check(repo, "post-execute", "intent", config_text, task=task).result == "warn"
    repo.write("new.txt", QUICKSORT_CODE)
    assert run_check(repo, "post-execute", "intent", config_text, task=task).result == "pass"


def test_edit_with_few_new_words_is_skipped(repo, method):
    repo.write("cake.txt", CAKE_RECIPE)
    repo.commit()
    repo.write("cake.txt", CAKE_RECIPE.replace("Stir in", "Then stir in"))
    config_text = f"anti_drift.gates.intent = {{ method = '{method}', threshold = 0.5 }}"
    assert run_check(repo, "post-execute", "intent", config_text, intent="Mend the grammar").result == "skipped"


@pytest.mark.skipif(sys.version_info < (3, 15), reason="the embeddings extra installs fastembed")
def test_embeddings_are_skipped_on_python_3_15():
    result = run_check_on_text(checks.intent("embeddings"), QUICKSORT_CODE, intent=SORT_REQUEST)
    assert result.result == "skipped"
    assert result.message == "fastembed needs onnxruntime, which has no build for Python 3.15; use Python 3.14"


@pytest.mark.parametrize("intent", ["", "yes, go ahead", "fix the failing tests", "写一个排序函数"])
def test_request_without_topic_words_is_skipped(intent):
    assert run_check_on_text(checks.intent(), QUICKSORT_CODE, intent=intent).result == "skipped"


def test_custom_matcher_threshold_can_be_overridden():
    class ConstantMatcher:
        threshold = 0.3

        def match(self, intent, excerpts, timeout):
            return Match(0.4, f"{intent}: {excerpts[0].added}", "try harder")

    assert run_check_on_text(checks.intent(ConstantMatcher()), "b", intent="a").message == "a: b"
    assert run_check_on_text(checks.intent(ConstantMatcher(), threshold=0.5), "b", intent="a").result == "warn"


def test_llm_score_decides_the_outcome(create_llm_check, http_server):
    check = create_llm_check('{"score": 0.0, "description": "A recipe.", "correction": "Sort."}')
    result = run_check_on_text(check, CAKE_RECIPE, intent=SORT_REQUEST)
    assert (result.result, result.score, result.message, result.suggestion) == ("fail", 0, "A recipe.", "Sort.")
    check = create_llm_check('```json\n{"score": 0.95, "description": "Quicksort."}\n```')
    assert run_check_on_text(check, QUICKSORT_CODE, intent=SORT_REQUEST).result == "pass"

    prompt = json.loads(json.loads(http_server.requests[0].body)["messages"][0]["content"])
    assert prompt["request"] == SORT_REQUEST
    assert prompt["files"][0]["added"] == CAKE_RECIPE


@pytest.mark.parametrize(
    "response_text", ["", "Looks good!", '{"score": 7, "description": ""}', '{"score": true}', "[1]"]
)
def test_invalid_llm_output_fails(create_llm_check, response_text):
    result = run_check_on_text(create_llm_check(response_text), QUICKSORT_CODE, intent=SORT_REQUEST)
    assert result.result == "fail"
    assert result.message == "the judge's response could not be parsed."


@pytest.mark.parametrize(
    "response", [Response(401, '{"error": {"message": "no"}}'), Response(200, "<p>A proxy"), Response(200, "{}")]
)
def test_invalid_api_response_fails(create_llm_check, http_server, response):
    check = create_llm_check("")
    http_server.routes["/v1/messages"] = response
    result = run_check_on_text(check, QUICKSORT_CODE, intent=SORT_REQUEST)
    assert result.result == "fail"
    assert result.message.startswith("the judge")


def test_llm_request_is_redacted_and_cached(repo, create_llm_check, http_server):
    create_llm_check('{"score": 1, "description": "Fine."}')
    config_text = f"[anti_drift.gates.intent]\nmethod = 'judge'\nbase_url = '{http_server.url}'"
    repo.write("sort.py", f"{QUICKSORT_CODE}\nconnect('{AWS_KEY}', '{TWILIO_KEY}')\n")
    repo.write(".env", "DATABASE=plain-words\n")
    intent = f"{SORT_REQUEST} with {AWS_KEY}"
    for _ in range(2):
        assert run_check(repo, "post-execute", "intent", config_text, intent=intent).result == "pass"
    (request,) = http_server.requests
    assert "quicksort" in request.body
    for secret in (AWS_KEY, TWILIO_KEY, "plain-words"):
        assert secret not in request.body


def test_llm_requires_configuration_and_an_api_key(repo, create_llm_check, http_server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", http_server.url)
    repo.write("sort.py", QUICKSORT_CODE)
    assert run_check(repo, "post-execute", "intent", intent=SORT_REQUEST).result == "pass"
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert run_check_on_text(create_llm_check(""), QUICKSORT_CODE, intent=SORT_REQUEST).result == "skipped"
    assert http_server.requests == []
