"""Secrets with no label, and the identifiers that resemble them."""

import random
import string
import subprocess
import sys

import pytest

from antidrift.util.masking import MASK, Confidence, find_secrets, mask_secrets

BASE62 = string.ascii_letters + string.digits
HEXADECIMAL = "0123456789abcdef"


def generate_string(length, alphabet=BASE62):
    return "".join(random.Random(length).choices(alphabet, k=length))


VENDOR_TOKENS = [
    *(prefix + generate_string(36) for prefix in ("ghp_", "glpat-", "npm_", "hf_", "sk-ant-api03-", "AIza", "ya29.")),
    "AKIA" + generate_string(16, string.ascii_uppercase),
    "SK" + generate_string(32, HEXADECIMAL),
    "sq0csp-" + generate_string(43),
    "sk_live_" + generate_string(24),
    "xoxb-" + "1234567890-" + generate_string(24),
    generate_string(32, HEXADECIMAL) + "-us12",
    f"SG.{generate_string(22)}.{generate_string(43)}",
]
OTHER_TOKENS = [
    "acme_" + generate_string(32),
    "acme_v1_" + generate_string(64, HEXADECIMAL),
    "dapi" + generate_string(32, HEXADECIMAL),
    "acme-" + generate_string(48, string.ascii_lowercase + string.digits),
    f"{generate_string(13)}/{generate_string(26)}",
    f"eyJ{generate_string(17)}.eyJ{generate_string(40)}.{generate_string(43)}",
]
IDENTIFIERS = [
    *(generate_string(length, HEXADECIMAL) for length in (7, 32, 40, 64)),
    "123e4567-e89b-42d3-a456-426614174000",
    "v1.2.0-14-g" + generate_string(40, HEXADECIMAL),
    "sha256:" + generate_string(64, HEXADECIMAL),
    f"sha512-{generate_string(86)}==",
    "toolu_01" + generate_string(22),
    "01" + generate_string(24, string.ascii_uppercase + string.digits),
    f"/tmp/{generate_string(24)}/output",
    f"dist/index-{generate_string(20)}.js",
    f"https://example.invalid/me/app/commit/{generate_string(40, HEXADECIMAL)}",
    "src/components/OAuth2Provider/useHTTP2Client",
    "TestParseX509CertificateWithSHA256Signature",
    "npm_config_fetch_retry_maxtimeout",
    "x86_64-unknown-linux-gnu",
]


@pytest.mark.parametrize("token", VENDOR_TOKENS + OTHER_TOKENS)
@pytest.mark.parametrize("template", ["use {} now", "f('{}')", "a={}&b", "{}."])
def test_token_is_masked(template, token):
    assert mask_secrets(template.format(token)).removesuffix(".") == template.format(MASK).removesuffix(".")


@pytest.mark.parametrize("token", VENDOR_TOKENS + OTHER_TOKENS)
def test_only_a_vendor_format_has_high_confidence(token):
    confidence = max(secret.confidence for secret in find_secrets(f"f('{token}')", identify_vendors=True))
    assert (confidence is Confidence.HIGH) == (token in VENDOR_TOKENS)


@pytest.mark.parametrize("identifier", IDENTIFIERS)
def test_identifier_is_unchanged(identifier):
    assert mask_secrets(f"see {identifier} now") == f"see {identifier} now"


@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\\n", "\n    ", '\\n" +\n  "', "\n+", " "])
@pytest.mark.parametrize("has_footer", [True, False])
def test_private_key_is_masked(line_break, has_footer):
    lines = ["-----BEGIN RSA PRIVATE " + "KEY-----", "A" * 64, "B" * 64, "CCCC=="]
    if has_footer:
        lines.append("-----END RSA PRIVATE KEY-----")
    masked = mask_secrets(line_break.join(lines))
    assert not any(line[:4] in masked for line in lines[1:4])


def test_ordinary_text_does_not_import_the_vendor_library():
    script = (
        "import sys; from antidrift.util.masking import mask_secrets;"
        "mask_secrets(sys.argv[1]); print('detect_secrets' in sys.modules)"
    )
    text = " ".join(identifier for identifier in IDENTIFIERS[:9])
    assert subprocess.check_output([sys.executable, "-c", script, text], text=True) == "False\n"
