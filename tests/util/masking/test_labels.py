"""Secrets that a label or their position identifies. `{}` in a template is the secret."""

import pytest

from antidrift.shell import mask_words
from antidrift.util.masking import MASK, is_secret_name, mask_secrets

# None of these values is found without a label.
GENERATED_VALUES = ["k3Jd8sLq0Zp", "3f9a1c7e5b2d4680" + "ace13579bdf02468", "Winter2031!"]
DICTIONARY_PASSWORD = "swordfish"

NAMES = """
    password passwd passphrase SECRET token credentials apiKey API_KEY access-key accessKey privateKey AccountKey
    DB_PASS MYSQL_PWD PGPASSWORD OPENAI_KEY SECRET_KEY_BASE ldap.bind.password clientSecret _authToken mail_pw
    STRIPE_KEY_LIVE API_TOKEN_3 password2 GITHUB_PAT Ocp-Apim-Subscription-Key SharedAccessKey
""".split()  # noqa: SIM905
ASSIGNMENTS = [
    *("NAME={}", "export NAME='{}'", 'NAME = "{}"', "NAME: {}", "NAME := `{}`", '"NAME": "{}",', "'NAME' => '{}'"),
    *('{{\\"NAME\\":\\"{}\\"}}', "<NAME>{}</NAME>", "--NAME {}", "--NAME={}", "/login?a=1&NAME={}&b=2", "NAME {}"),
    *('config["NAME"] = "{}"', 'NAME: str = "{}"', 'getenv("NAME", "{}")', "- name: NAME\n  value: {}", "NAME:\n  {}"),
    *(
        '<add key="NAME" value="{}"/>',
        '{{"name": "NAME", "value": "{}"}}',
        "NAME: |\n  {}",
        "**NAME:** {}",
        "NAME%3D{}",
    ),
    *("| NAME | {} |", "Host=db;NAME={};Port=1", "${{NAME:-{}}}", 'env.NAME || "{}"', "NAME=\x1b[32m{}\x1b[0m"),
    *('["--NAME", "{}"]', "<key>NAME</key>\n<string>{}</string>", '"a\\nNAME={}\\nb"', "NAME=“{}”"),
]
PASSWORD_TEMPLATES = [
    *('docker run -e "DB_PASSWORD=a {}" image', "password (admin): {}", "ConvertTo-SecureString '{}' -AsPlainText"),
    *("the password is {}", "My password for the test server is {}.", "I changed the password to {}", "password: {}"),
    *("DB_PASSWORD={} make", "password = {}", '{{"pwd": "{}"}}', "<Password>{}</Password>", "Passwort: {}", "密码:{}"),
    *("mysql -u me -p{} app", 'mysql -e "select 1; select 2" -p{}', "mysqldump -p'{}' app", "sshpass -p {} ssh host"),
    *("docker login -u me -p {}", "redis-cli -h db -a {}", "mongodump -p {}", "bcp t out f -P {}", "unzip -P {} a.zip"),
    *("ldapsearch -x -w {}", "7z a -p{} a.7z", "keytool -storepass {}", "openssl pkcs12 -passout pass:{}"),
    *("curl -u me:{} host", "curl -sume:{} host", "curl --user 'me:{}' host", "http -a me:{} host", "ssh-keygen -N {}"),
    *("smbclient -U me%{} //host/a", "echo {} | sudo -S ls", "echo '{}' | docker login -u me --password-stdin"),
    *("htpasswd -bc users me {}", "gh secret set DEPLOY --body {}", "sqlplus me/{}@db", "mysql \\\n  -p{}"),
    *(
        "postgres://me:{}@db/app",
        "redis://:{}@db",
        "amqp://me:p@{}@db",
        "https://me:a/b#{}@host/a",
        "me:{}@tcp(db)/app",
    ),
    *("CREATE USER me IDENTIFIED BY '{}';", "ALTER ROLE me WITH PASSWORD '{}';", "db:5432:app:me:{}"),
    *("machine host login me password {}", "get(url, auth=('me', '{}'))", "Cookie: theme=dark; sid={}"),
    *("Set-Cookie: id={}; Path=/", 'run(["mysql", "-p{}"])', "Uid=me;Pwd={{a;{}}};"),
]
GENERATED_TEMPLATES = [
    *("login: admin / {}", "requirepass {}", "vault login {}", "Password for 'https://me@host': {}"),
    *("Authorization: Bearer {}", "-H 'Proxy-Authorization: Basic {}'", '"Authorization": "Token {}"', "X-Auth: {}"),
    *("the API key is {}", "Invalid token supplied: {}", "here is the access key for staging: {}", "setPassword('{}')"),
    *("aws configure set aws_secret_access_key {}", "ENV APP_SECRET {}", "dbtool -u me -p {}", "the password is\t{}"),
]
READABLE_TEXTS = [
    "git push -u origin task-list && mkdir -p build2 && ssh -p 2222 host && cargo test -p core2",
    "docker run -u 1000:1000 -p 8080:80 image && mysql -u me -p app && psql -U me -p 5432",
    "the token is missing; the password is wrong. The password is hashed, and the secret is out",
    "The password reset broke in 9f8e7d6c5b4a39281706f5e4d3c2b1a09f8e7d6c, see the token change in 3f9a1c7",
    "session: 123e4567-e89b-42d3-a456-426614174000, key=123e4567-e89b-42d3-a456-426614174000",
    "TOKEN=$TOKEN API_KEY=${KEY} password={{ vault }} secret=<your-secret> PASSWORD=$(cat file) pwd=%s",
    "PWD=/home/me/app PASSWORD_FILE=/run/secrets/db TOKEN_URL=https://example.invalid/oauth2 max_tokens=4096",
    "password = os.environ['DB_PASSWORD']\ntoken = get_token()\nlogin(password=password, token=self.token)",
    "password: string;\ntoken: Optional[str] = None\nsecret: true\npassword: 'Password is required'",
    "fields = ['password', 'email']; sort_key = 'created_at'; primary_key=True",
    "--- PASS: TestLoginV2 (0.02s)\nPASS src/auth/token.test.ts\ntests pass: 12",
    "src/auth/password.py:12: error\nsecrets/token:14:5\n/var/folders/zz/8k2j3h4g5f6d7s8a9q1w2e3r0000gn/T/a",
    'grep "token=" a.py && pytest -k "x"',
    "https://example.invalid:8443/users/@me and git@example.invalid:me/app.git",
    "use a bearer token, hash the password with argon2id, and count tokens for model-4o-mini",
    "docker login --password-stdin -u me && gh auth login --with-token < file",
]


def assert_is_masked(template, value):
    masked = mask_secrets(f"before\n{template.format(value)}\nafter")
    assert value[-6:] not in masked and value[:6] not in masked, masked
    assert masked.startswith("before\n") and masked.endswith("\nafter")
    assert mask_secrets(masked) == masked


@pytest.mark.parametrize("assignment", ASSIGNMENTS)
def test_each_name_is_a_label_in_each_syntax(assignment):
    for name in NAMES:
        for value in GENERATED_VALUES:
            assert_is_masked(assignment.replace("NAME", name), value)


@pytest.mark.parametrize("template", PASSWORD_TEMPLATES)
def test_any_password_is_masked(template):
    for value in (*GENERATED_VALUES, DICTIONARY_PASSWORD):
        assert_is_masked(template, value)


@pytest.mark.parametrize("template", GENERATED_TEMPLATES)
def test_generated_value_is_masked(template):
    for value in GENERATED_VALUES:
        assert_is_masked(template, value)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("password: p@ss;w0rd&(x)y now", "password: # now"),
        ("password: purple monkey dishwasher\nuser: me", "password: #\nuser: me"),
        ("--password 'one two three' -v", "--password '#' -v"),
        ('PASSWORD="a\\"b c" make', 'PASSWORD="#\\"" make'),
        ("pytest --api-key k3Jd8sLq0Zp|tail -5", "pytest --api-key #|tail -5"),
        ("TOKEN=k3Jd8sLq0Zp&&make", "TOKEN=#&&make"),
        ("Pwd=k3Jd8sLq0Zp;Initial Catalog=app", "Pwd=#;Initial Catalog=app"),
        ("Log in with Winter2031! as the password", "Log in with # as the password"),
        ("The password, should you need it, remains Winter2031!", "The password, should you need it, remains #"),
        ("curl -u me:k3Jd8sLq0Zp host", "curl -u me:# host"),
        ("/a?sig=3f9a1c7e5b2d4680ace13579&v=2", "/a?sig=#&v=2"),
        ("api_key: 123e4567-e89b-42d3-a456-426614174000", "api_key: #"),
        ("İİİ password=k3Jd8sLq0Zp", "İİİ password=#"),
        ("token=" + "k3Jd8sLq0Zp" * 100 + " now", "token=# now"),
    ],
)
def test_exactly_the_value_is_masked(text, expected):
    assert mask_secrets(text) == expected.replace("#", MASK)


@pytest.mark.parametrize("text", READABLE_TEXTS)
def test_text_without_secrets_is_unchanged(text):
    assert mask_secrets(text) == text


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (("tool", "--password", "a b;c9", "-v"), ("tool", "--password", MASK, "-v")),
        (("env", "DB_PASS=one two3", "make"), ("env", f"DB_PASS={MASK}", "make")),
        (("curl", "-H", "X-Api-Key: k3Jd8sLq0Zp", "host"), ("curl", "-H", f"X-Api-Key: {MASK}", "host")),
        (("grep", "token=", "a.py"), ("grep", "token=", "a.py")),
    ],
)
def test_words_are_masked_one_for_one(words, expected):
    assert mask_words(words) == expected


def test_field_names_are_classified():
    assert all(map(is_secret_name, NAMES))
    assert not any(map(is_secret_name, ["key", "token_count", "passwordFile", "author", "bypass", "public_key"]))
