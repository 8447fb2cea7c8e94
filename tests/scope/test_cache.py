import random
from pathlib import Path

from antidrift.scope import Request
from antidrift.scope.inference import evaluate_scope
from antidrift.scope.repository_index import create_empty_index
from antidrift.tree.diffs import FileDiff
from antidrift.util.run_cache import RunCache

TOPICS = ["coupon_discount", "smtp_timeout", "banner_colour", "invoice_number"]


def test_a_shared_cache_does_not_change_the_results_of_a_changing_session():
    generator = random.Random(1)
    repository = create_empty_index()
    cache = RunCache()
    prompts = ["Fix coupon_discount"]
    diffs = {}
    reasons = set()

    def read_text(path):
        return ""

    for step in range(24):
        topic = generator.choice(TOPICS)
        if step % 8 == 7:
            prompts.append(f"Now double the {topic}")
        else:
            path = f"shop/{generator.choice(TOPICS)}.py"
            diffs[path] = FileDiff(path, b"pass\n", f"def get_{topic}():\n    return {topic} + {step}\n".encode())
        arguments = (Request(tuple(prompts)), list(diffs.values()), repository, Path("/project"), read_text)
        expected = evaluate_scope(*arguments)
        assert evaluate_scope(*arguments, cache=cache) == expected
        reasons.update(expected.explained.values())

    assert len(reasons) > 3
