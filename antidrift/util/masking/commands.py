"""Finds the passwords that programs take in a short option, an operand or their standard input."""

import re
from collections.abc import Iterator

from antidrift.util.masking import values
from antidrift.util.masking.model import Secret
from antidrift.util.masking.values import Value, read_value

_MAX_LOOKBEHIND_LENGTH = 400
_OPTION = re.compile(
    r"""-(?<![^\s"']-)(?P<name>[pPawkKNb]|[sSfLkiv]{0,4}[uU]|-(?:proxy-)?user|-auth|-body)"""
    r"""(?P<separator>["'], ?(?=["'])|[ \t=]{0,20}+)(?![\s-])"""
)
_QUOTED_STRING = re.compile(r""" "[^"]*"(?!,)| '[^']*'(?!,)""")
_COMMAND_SEPARATOR = re.compile(r"[|;&]|(?<!\\)\n")
# By option, the programs for which its argument is a secret.
_PROGRAMS = {
    option: re.compile(rf"(?<![\w-])(?:{programs})(?![\w-])")
    for option, programs in {
        "p": r"mongo(?:sh|dump|restore|export|import|stat)?|login|cqlsh|cypher-shell|useradd|usermod|\w{1,9}-keychain",
        "P": r"sqlcmd|bcp|[iot]sql|zip|unzip|mosquitto_[ps]ub|ipmitool|ssh-keygen|security",
        "a": r"(?:redis|valkey)-(?:cli|benchmark)",
        "w": r"ldap[a-z]{3,8}|add-\w{1,9}-password",
        "k": r"openssl",
        "K": r"openssl",
        "N": r"ssh-keygen",
        "b": r"curl|secret set",
        "-body": r"secret set",
    }.items()
}
# These programs prompt for the password unless it is attached to the option: in `-p app`, `app` is a database.
_ATTACHED_PASSWORD_PROGRAM = re.compile(r"\b(?:mysql|mariadb|7z[az]?\b|(?:un)?rar\b)")
_SSHPASS = re.compile(r"\bsshpass(?: -\w)* \Z")
_USER_OPTION = re.compile(r"\s(?:-[uU]|--user(?:name)?)[ =]?\w")
_USER_PREFIX = re.compile(r"[^\s:%]{0,100}[:%](?!//)")
_USER_AND_GROUP = re.compile(r"[\d:]+$|root:root$|\$")
_HTTP_CLIENT = re.compile(r"\b(?:curl|https?|xh|smbclient)\b")

_ARGUMENT = r"""("[^"\n]{1,200}"|'[^'\n]{1,200}'|[^\s"'|;&<>]{1,200}+)"""
_ECHO = rf"\b(?:echo|printf)(?: -n| ['\"]?%s(?:\\n)?['\"]?)? {_ARGUMENT} ?\| ?[^|;&\n]{{0,200}}?"
# Each pattern runs only on text that contains its keyword. Its first group is the secret.
_OPERAND_PATTERNS = [
    (keyword, re.compile(pattern))
    for keyword, pattern in (
        ("-stdin", rf"{_ECHO}--password-stdin"),
        ("--with-token", rf"{_ECHO}--with-token"),
        ("sudo -S", rf"{_ECHO}sudo -S"),
        ("passwd", rf"{_ECHO}\b(?:ch)?passwd\b"),
        (" secret ", rf"{_ECHO} secret (?:set|put|create)\b"),
        ("htpasswd", rf"htpasswd -(?=\w{{0,5}}b)(?:\w{{0,5}}n\w{{0,5}}|\w{{1,6}} \S{{1,200}}) \S{{1,100}} {_ARGUMENT}"),
        ("rabbitmqctl", rf"rabbitmqctl (?:add_user|change_password) \S{{1,100}} {_ARGUMENT}"),
        ("vault login", rf"vault login (?![-\w]{{1,30}}=|-){_ARGUMENT}"),
        ("SecureString", rf"ConvertTo-SecureString (?:-String )?(?!-){_ARGUMENT}"),
        ("sqlplus", r"sqlplus(?: -\w{1,10})? \w{1,60}/([^\s@]{1,200}+)"),
    )
]


def find_command_secrets(text: str) -> Iterator[Secret]:
    index = 0
    while option := _OPTION.search(text, index):
        index = option.end()
        if value := _find_option_secret(text, option):
            index = value.find_end(text)
            yield Secret(value.start, index)
    for keyword, pattern in _OPERAND_PATTERNS:
        if keyword in text:
            for match in pattern.finditer(text):
                value = read_value(text, match.start(1), is_shell_word=True)
                if not values.is_placeholder(value.text):
                    yield Secret(value.start, min(value.find_end(text), match.end(1)))


def _find_option_secret(text: str, option: re.Match[str]) -> Value | None:
    value = read_value(text, option.end(), is_shell_word=True)
    if values.is_placeholder(value.text) or values.is_path(value.text):
        return None
    name = option["name"]
    command = _get_command_prefix(text, option.start())
    if name in _PROGRAMS and _PROGRAMS[name].search(command):
        return value
    if name == "p" and _SSHPASS.search(command):
        return value
    if name == "p" and not option["separator"] and _ATTACHED_PASSWORD_PROGRAM.search(command):
        return value
    if name in ("p", "P"):
        return value if _is_password_of_unknown_program(command, value) else None
    if name.endswith(("u", "U", "user", "auth")) or (name == "a" and _HTTP_CLIENT.search(command)):
        return _find_user_password(command, value)
    return None


def _get_command_prefix(text: str, index: int) -> str:
    """Return the part of the simple command before `index`, without its quoted arguments."""
    prefix = text[max(index - _MAX_LOOKBEHIND_LENGTH, 0) : index]
    return _COMMAND_SEPARATOR.split(_QUOTED_STRING.sub(" ", prefix))[-1]


def _is_password_of_unknown_program(command: str, value: Value) -> bool:
    """`-p` is also a port, a package or a project, so it needs a user option and a value that is no name."""
    if not _USER_OPTION.search(command) or values.is_plain(value.text):
        return False
    return any(map(str.isalpha, value.text)) and ":" not in value.text and "/" not in value.text


def _find_user_password(command: str, value: Value) -> Value | None:
    """Return the password in a value of the form `user:password`."""
    user = _USER_PREFIX.match(value.text)
    if not user or _USER_AND_GROUP.match(value.text):
        return None
    password = value.text[user.end() :]
    is_http_client = _HTTP_CLIENT.search(command)
    if not password and is_http_client:  # an API key in place of the user name
        return value
    if values.is_placeholder(password) or (not is_http_client and (values.is_plain(password) or "%" in user[0])):
        return None
    if len(value.text) == values.MAX_INSPECTED_LENGTH:
        return value
    return value._replace(start=value.start + user.end(), text=password)
