import socket

import pytest

from tests.gates.helpers import AWS_KEY, GITHUB_TOKEN, TWILIO_KEY, build_task, run_check, run_check_on_edit

RANDOM_VALUE = "q8Zr2Lm9" + "Xv4Tb7Kc1Wn6"
PRIVATE_KEY_HEADER = "-----BEGIN RSA " + "PRIVATE KEY-----"


def check_secrets(repo, path, content, **options):
    return run_check_on_edit(repo, "secrets", path, content, **options)


@pytest.mark.parametrize(
    ("line_template", "value"),
    [
        ("id = '{}'", AWS_KEY),
        ("curl -H 'x: {}'", GITHUB_TOKEN),
        ("Client({!r})", TWILIO_KEY),
        ("Anthropic({!r})", f"sk-ant-api03-{RANDOM_VALUE}{RANDOM_VALUE}"),
        ("maps({!r})", f"AIza{RANDOM_VALUE}{RANDOM_VALUE[:15]}"),
        ("post({!r})", f"xoxb-1234567890-1234567890-{RANDOM_VALUE}"),
        ("DB_PASSWORD = {!r}", RANDOM_VALUE),
        ("API_KEY={}", RANDOM_VALUE),
        ("url = 'postgres://app:{}@db.shop.com/a'", RANDOM_VALUE[:10]),
        (PRIVATE_KEY_HEADER + "\n{}", RANDOM_VALUE * 3),
        ('"key": "' + PRIVATE_KEY_HEADER + '\\n{}"', RANDOM_VALUE * 3),
    ],
)
def test_secret_fails_without_disclosure_or_network_access(repo, monkeypatch, line_template, value):
    network_calls = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **options: network_calls.append(args))
    monkeypatch.setattr(socket.socket, "connect", lambda *args: network_calls.append(args))
    result = check_secrets(repo, "app.py", f"import os\n{line_template.format(value)}\n")
    assert result.result == "fail"
    assert result.message.startswith("app.py line 2 holds a secret")
    assert value not in str(result)
    assert network_calls == []


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("a.py", "password = os.environ['DATABASE_PASSWORD_V2']"),
        ("a.py", "token = 'oauth2_access_token_name'"),
        ("a.py", "key = 'ghp_" + "x" * 36 + "'"),
        ("a.py", "url = 'postgres://postgres:hunter2-22@localhost/a'"),
        ("a.py", f"if text.startswith('{PRIVATE_KEY_HEADER}'):"),
        ("a.py", "commit = '9f8e7d6c5b4a39281706f5e4d3c2b1a09f8e7d6c'"),
        ("a.py", "setting = 'npm_config_fetch_retry_maxtimeout'"),
        ("a.py", f"id = '{AWS_KEY}'  # pragma: allowlist secret"),
        ("package-lock.json", f'"integrity": "sha512-{(RANDOM_VALUE * 5)[:86]}=="'),
        ("tests/test_login.py", f"password = '{RANDOM_VALUE}'"),
        ("README.md", "AKIAIOSFODNN7" + "EXAMPLE"),
    ],
)
def test_placeholders_identifiers_and_hashes_pass(repo, path, line):
    assert check_secrets(repo, path, line).result == "pass"


@pytest.mark.parametrize("path", ["tests/test_a.py", "README.md", ".env.example"])
def test_vendor_token_fails_in_tests_docs_and_templates(repo, path):
    assert check_secrets(repo, path, f"KEY={GITHUB_TOKEN}\n").result == "fail"


def test_secret_is_detected_in_utf_16_and_in_a_long_line(repo):
    assert check_secrets(repo, "a.ps1", f"$k = '{AWS_KEY}'\r\n".encode("utf-16")).result == "fail"
    assert check_secrets(repo, "a.ps1", "f(a1);" * 100_000 + f"k='{AWS_KEY}'").result == "fail"


def test_binary_file_is_reported_as_unread(repo):
    result = check_secrets(repo, "a.bin", f"\0{AWS_KEY}")
    assert result.message == "none in 0 files; not read, being binary or very large: a.bin"


def test_only_added_lines_are_scanned(repo):
    old_line = f"id = '{AWS_KEY}'\n"
    assert check_secrets(repo, "a.py", f"import os\r\n{old_line}", committed_content=old_line).result == "pass"
    repo.run_git("mv", "a.py", "b.py")
    assert run_check(repo, "post-execute", "secrets").result == "pass"


def test_task_is_compared_with_its_baselines(repo):
    old_line = f"id = '{AWS_KEY}'\n"
    repo.write("a.py", old_line)
    blob_id = repo.run_git("hash-object", "a.py").strip()
    repo.write(f".git/antidrift/snapshots/{blob_id}", old_line)
    repo.write("a.py", f"{old_line}x = 1\n")
    editing_task = build_task(touched=["a.py"], baselines={"a.py": blob_id})
    assert run_check(repo, "post-execute", "secrets", task=editing_task).result == "pass"
    creating_task = build_task(touched=["a.py"], baselines={"a.py": ""})
    assert run_check(repo, "post-execute", "secrets", task=creating_task).result == "fail"


def test_ignored_paths_are_not_scanned(repo):
    repo.write("other.py")
    assert check_secrets(repo, "keys/a.py", AWS_KEY, config_text="anti_drift.gates.ignore = ['keys/']").result == "pass"
