"""In a large change set, only the lines near each change are parsed."""

import random

import pytest

from antidrift.scope.excerpts import extract_excerpts
from antidrift.tree.diffs import FileDiff


@pytest.mark.parametrize("seed", range(40))
def test_excerpts_of_a_large_change_set_have_exactly_the_changed_lines(seed):
    rng = random.Random(seed)
    old_lines = [f"line {number}\n" for number in range(rng.randrange(2000))]
    start = rng.choice([0, len(old_lines), rng.randint(0, len(old_lines))])
    end = start + rng.randrange(4)
    added_lines = [f"line {number} added\n" for number in range(rng.randint(1, 3))]
    new_lines = old_lines[:start] + added_lines + old_lines[end:]
    diff = FileDiff("a.txt", "".join(old_lines).encode(), "".join(new_lines).encode())

    old_text, new_text = extract_excerpts(diff, file_count=500)

    assert set(new_text.splitlines(True)) - set(old_text.splitlines(True)) == set(added_lines)
    assert set(old_text.splitlines(True)) - set(new_text.splitlines(True)) == set(old_lines[start:end])
    assert len(old_text) < 600


def test_binary_file_has_no_excerpt_even_if_its_change_is_far_from_a_nul():
    content = b"\0header\n" + b"payload\n" * 500
    assert extract_excerpts(FileDiff("a.bin", content, content + b"tail\n"), file_count=500) == ("", "")
