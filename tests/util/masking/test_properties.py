"""Seeded properties of masking and truncation."""

import random
import re
import string

import pytest

from antidrift.util.masking import format_excerpt, mask_head, mask_secrets, mask_tail

FRAGMENTS = [
    *("password", "--token", "API_KEY", "mysql -p", "curl -u me:", "Cookie: a=", "://me:", "@host", "Bearer", "echo"),
    *("=", ": ", " ", " ", "\n", '"', '"', "'", "'", "`", "\\", "|", ";", "(", ")", "<", ">", "k3Jd8sLq0Zp", "word"),
]
SECRET = "".join(random.Random(0).choices(string.ascii_uppercase + string.digits, k=24))
TEMPLATES = [
    "postgres://me:{}@db/app",
    "password: '{}'",
    "mysql -u me -p{}",
    "<secret>{}</secret>",
    "ghp_{0}{0}",
    "echo {} | docker login --password-stdin",
    "-----BEGIN PRIVATE " + "KEY-----\n{0}\n{0}\n-----END PRIVATE KEY-----",
]


def list_quotes(text):
    """Return the quotes of `text`, each with whether a backslash escapes it."""
    return [(len(backslashes) % 2, quote) for backslashes, quote in re.findall(r"""(\\*)(["'`])""", text)]


def contains_secret_fragment(text):
    return any(SECRET[index : index + 3] in text for index in range(len(SECRET) - 2))


def test_masking_preserves_quoting():
    generator = random.Random(1)
    masked_count = 0
    for _ in range(5000):
        text = "".join(generator.choices(FRAGMENTS, k=12))
        masked = mask_secrets(text)
        masked_count += masked != text
        assert list_quotes(masked) == list_quotes(text), text
    assert masked_count > 500


@pytest.mark.parametrize("template", TEMPLATES)
def test_no_cut_exposes_part_of_a_secret(template):
    text = f"before {template.format(SECRET)} after"
    for length in range(len(text) + 1):
        assert not contains_secret_fragment(mask_head(text, length)), length
        assert not contains_secret_fragment(mask_tail(text, length)), length


@pytest.mark.parametrize("template", TEMPLATES)
def test_excerpt_is_masked_when_whitespace_moves_the_cut_into_view(template):
    for space_count in range(700, 800):
        assert not contains_secret_fragment(format_excerpt(" " * space_count + template.format(SECRET), 100))


def test_text_without_secrets_is_sliced():
    assert (mask_head("one two", 3), mask_tail("one two", 3), mask_tail("one", 9)) == ("one", "two", "one")
