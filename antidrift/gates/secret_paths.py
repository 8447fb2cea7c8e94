"""Recognizes by path the files that contain secrets, and their templates."""

import posixpath
import re

_ENV_FILE_NAME = re.compile(r"(?i)\.env(?:[._-].+)?")
_CODE_OR_ENCRYPTED_SUFFIX = re.compile(r"(?i)\.(?:[cm]?[jt]s|py|rb|go|md|enc|encrypted|gpg|age|vault)$")
_TEMPLATE_PATH = re.compile(r"(?i)(^|[./_-])(examples?|samples?|templates?|tmpl|tpl|dist|defaults?|schema)($|[./_-])")


def is_template_path(path: str) -> bool:
    return bool(_TEMPLATE_PATH.search(path))


def is_env_file(path: str) -> bool:
    """Return whether `path` is a dotenv file with plaintext values, unlike `.env.example` or `.env.gpg`."""
    name = posixpath.basename(path)
    if not _ENV_FILE_NAME.fullmatch(name):
        return False
    return not is_template_path(name) and not _CODE_OR_ENCRYPTED_SUFFIX.search(name)
