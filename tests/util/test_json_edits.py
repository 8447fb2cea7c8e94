import json
import random

import pytest

from antidrift.util.json_edits import replace_json_value

SCALAR_TEXTS = ("1.50", "1e3", "true", "null", '"\\u00e9"', '"a, b: }"', '"é\\/"')


def generate_text(generator, depth=0):
    """Return a JSON object or array with irregular whitespace, and scalars that `json.dumps` would rewrite."""
    if depth == 3 or (depth and generator.random() < 0.4):
        return generator.choice(SCALAR_TEXTS)

    def pad(text):
        return generator.choice(("", " ", "\n\t")) + text + generator.choice(("", "", " "))

    values = [generate_text(generator, depth + 1) for _ in range(generator.randint(1, 4))]
    if generator.random() < 0.4:
        return "[" + ",".join(map(pad, values)) + "]"
    return "{" + ",".join(pad(f'"k{index}"') + ":" + pad(value) for index, value in enumerate(values)) + "}"


@pytest.mark.parametrize("seed", range(5))
def test_adding_and_removing_a_member_restores_the_text(seed):
    generator = random.Random(seed)
    for _ in range(100):
        text = f'{{"a" : {generate_text(generator)} }}' + generator.choice(("", "\r\n"))
        old_value = json.loads(text)
        new_value = old_value | {"hooks": {"Stop": [{"command": "é"}]}}
        new_text = replace_json_value(text, new_value)
        assert json.loads(new_text) == new_value
        assert new_text.startswith(text.rstrip().removesuffix(" }"))
        assert replace_json_value(new_text, old_value) == text


@pytest.mark.parametrize("seed", range(5))
def test_any_value_can_replace_any_other(seed):
    generator = random.Random(seed)
    for _ in range(200):
        new_value = json.loads(generate_text(generator))
        assert json.loads(replace_json_value(generate_text(generator), new_value)) == new_value


def test_new_element_follows_the_indentation():
    assert replace_json_value('{\n\t"a": [\n\t\t1.50\n\t]\n}', {"a": [1.5, [2]]}) == (
        '{\n\t"a": [\n\t\t1.50,\n\t\t[\n\t\t\t2\n\t\t]\n\t]\n}'
    )
