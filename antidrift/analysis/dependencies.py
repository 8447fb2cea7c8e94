"""Finds the packages that an edit of a manifest adds. It reads lines, so that it also works on a fragment of a file."""

import re
from posixpath import basename

_MAX_TEXT_LENGTH = 500_000
_JSON_SECTION = re.compile(r'"(?:\w*[dD]ependencies|require(?:-dev)?)"\s*:\s*\{([^{}]*)')
_JSON_KEY = re.compile(r'"([^"\s]{1,200})"\s*:')
_JSON_VERSIONED_KEY = re.compile(r'"(?!(?:version|node|npm)")([^"\s]{1,200})"\s*:\s*"(?:[\^~]|>=)?\d+\.')
_REQUIREMENT_NAME = r"([A-Za-z0-9][\w.-]{0,200})"
_QUOTED_REQUIREMENT = re.compile(rf"""["']{_REQUIREMENT_NAME}(?:\[[\w, -]*\])? ?([<>=~!]=?|["';@])""")
_TOML_HEADER = re.compile(r"\s*\[+([\w.'\"() =-]+)\]+\s*(?:#.*)?")
_TOML_KEY = re.compile(r"\s*([\w-]+)(?:\.\w+)?\s*=(.*)")
_TOML_VERSION = re.compile(r'\s*(?:\{\s*version\s*=\s*)?"[\^~]?\d')
_TOML_METADATA_KEYS = frozenset({"version", "edition", "rust-version", "python", "resolver", "minversion"})
_LINE_PATTERNS = {
    "go.mod": re.compile(r"^[ \t]*(?:require )?([\w.-]+\.\w+/\S+) v\d\S*[ \t\r]*$", re.MULTILINE),
    "Gemfile": re.compile(r"""^[ \t]*gem ["']([\w.-]+)""", re.MULTILINE),
    "requirements": re.compile(rf"^{_REQUIREMENT_NAME}(?![\w+.-]*:)", re.MULTILINE),
}
_REQUIREMENTS_FILE = re.compile(r"(?:^|/)requirements[\w./-]{0,60}\.(?:txt|in)$")
_JSON_MANIFESTS = ("package.json", "composer.json")
_TOML_MANIFESTS = ("pyproject.toml", "Cargo.toml")
MANIFEST_NAMES = (*_JSON_MANIFESTS, *_TOML_MANIFESTS, "go.mod", "Gemfile", "requirements.txt", "requirements-dev.txt")


def is_manifest(path: str) -> bool:
    return basename(path) in MANIFEST_NAMES or bool(_REQUIREMENTS_FILE.search(path))


def find_added_dependencies(path: str, old_text: str, new_text: str) -> list[str]:
    return sorted(list_dependencies(path, new_text) - list_dependencies(path, old_text))


def list_dependencies(path: str, text: str) -> set[str]:
    name = basename(path)
    text = text[:_MAX_TEXT_LENGTH]
    if name in _JSON_MANIFESTS:
        names = _list_json_dependencies(text)
    elif name in _TOML_MANIFESTS:
        names = _list_toml_dependencies(text)
    else:
        names = _LINE_PATTERNS.get(name, _LINE_PATTERNS["requirements"]).findall(text)
    return set(map(normalize_package_name, names))


def normalize_package_name(name: str) -> str:
    return name.lower().replace("_", "-")


def _list_json_dependencies(text: str) -> list[str]:
    sections = _JSON_SECTION.findall(text)
    if sections or text.lstrip().startswith("{"):
        return _JSON_KEY.findall("\n".join(sections))
    return _JSON_VERSIONED_KEY.findall(text)


def _list_toml_dependencies(text: str) -> list[str]:
    names = []
    table = None  # unknown until the first header
    key = ""
    for line in text.splitlines():
        if header := _TOML_HEADER.fullmatch(line[:200]):
            table = header[1]
            key = ""
            names += re.findall(r"^(?:[\w-]+[.-])?dependencies\.([\w-]+)$", table)
            continue
        value = line
        if assignment := _TOML_KEY.match(line):
            key, value = assignment.groups()
            is_table_entry = table is not None and table.endswith("dependencies") and "optional" not in table
            if key not in _TOML_METADATA_KEYS and (is_table_entry or (table is None and _TOML_VERSION.match(value))):
                names.append(key)
                continue
        is_list = key.endswith("dependencies") or table in ("project.optional-dependencies", "dependency-groups")
        for name, terminator in _QUOTED_REQUIREMENT.findall(value.partition("#")[0]):
            if is_list or (table is None and terminator[0] in "<>=~!"):
                names.append(name)
    return names
