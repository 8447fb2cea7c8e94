"""Classifies the options of test runners, linters, type checkers and coverage tools by how they can be relaxed."""

import re
from enum import Enum, auto
from posixpath import basename
from typing import NamedTuple

from antidrift.analysis.cheats.settings.parsing import Setting


class Effect(Enum):
    EXCLUDES = auto()  # a list; another item relaxes it
    INCLUDES = auto()  # a list; one item less relaxes it
    ENFORCES = auto()  # a flag; false relaxes it
    TOLERATES = auto()  # a flag; true relaxes it
    SEVERITY = auto()
    MINIMUM = auto()
    MAXIMUM = auto()


class Option(NamedTuple):
    tool: str
    effect: Effect
    name: str  # equal for one option in different file formats
    value: str
    path: str
    label: str  # as written


TEST_TOOLS = ("pytest", "jest", "vitest", "mocha", "playwright", "ava", "cargo")

# The first pattern that matches "file name/key/key" determines the tool.
_TOOL_PATTERNS = {
    "coverage": r"cover|nyc|\bc8|tarpaulin",
    "ruff": r"ruff",
    "flake8": r"flake8|pycodestyle",
    "pylint": r"pylint",
    "mypy": r"mypy",
    "pyright": r"pyright|/tool/(?:ty|pyrefly)/",
    "pytest": r"pytest|conftest",
    "eslint": r"eslint|oxlint",
    "biome": r"biome",
    "tsc": r"[tj]sconfig|^next\.config.*/typescript",
    "golangci-lint": r"golangci",
    "clippy": r"clippy|cargo\.toml/(?:workspace/)?lints",
    "jest": r"jest",
    "vitest": r"^vite.*/test/",
    "mocha": r"mocha",
    "playwright": r"^playwright",
    "ava": r"/ava/|^ava\.",
    "cargo": r"cargo\.toml/(?:lib|test|bin|package/autotests)",
    "pre-commit": r"^\.pre-commit-config",
}
# Matched against the end of the key path, in lower case and without "-" and "_".
_EFFECT_PATTERNS = {
    Effect.SEVERITY: r"(?:rules|lints)/(?:\w+/)?(?!level$)[\w@/]+|report[a-z]{5,}|typecheckingmode",
    Effect.EXCLUDES: r"(?:extend)?(?:ignores?|excludes?)|perfileignores(?:/.*)?|\w*ignore(?:patterns|paths|glob)"
    r"|testignore"
    r"|collectignore|norecursedirs|disable|disableerrorcode|omit|exclude(?:lines|also|dirs|files)|skip(?:dirs|files)"
    r"|grepinvert|(?:exclusions|excluderules)/.*(?:paths?|text|linters)",
    Effect.INCLUDES: r"(?:extend)?select|enable|enableerrorcode|testpaths|testmatch|testregex|pythonfiles"
    r"|pythonfunctions"
    r"|include|files|roots|spec|extends|collectcoveragefrom|source|testdir|testnamepattern|grep",
    Effect.TOLERATES: r"ignore(?:errors|missingimports|builderrors|duringbuilds)|allow(?:untyped\w+|unreachablecode)"
    r"|passwithnotests|nocheck|disableall|informational|dangerouslyignoreunhandlederrors|exitzero",
    Effect.ENFORCES: r"strict\w*|no(?:implicit|unused|unchecked|fallthrough)\w+|disallow\w+|warn\w+|checkuntypeddefs"
    r"|checkjs|xfailstrict|checkcoverage|enableall|linter/enabled|recommended|(?:auto|doc)?tests?"
    r"|exactoptional\w+|branch",
    Effect.MINIMUM: r"failunder|\w*threshold\w*(?:/.*)?/(?:branches|lines|functions|statements|total|package|file)"
    r"|(?:nyc\w*|c8\w*|json)/(?:branches|lines|functions|statements)|status/.*/target",
    Effect.MAXIMUM: r"max(?:complexity|linelength|args|branches|statements|warnings)|mincomplexity|linelength"
    r"|\w+threshold",
}
_COMPILED_TOOLS = {tool: re.compile(pattern) for tool, pattern in _TOOL_PATTERNS.items()}
_COMPILED_EFFECTS = {effect: re.compile(f"/({pattern})$") for effect, pattern in _EFFECT_PATTERNS.items()}
_MAX_KEY_PATH_LENGTH = 500  # the patterns take quadratic time
_UNRELATED_KEYS = re.compile(r"(?i)dependencies|/(?:scripts|format\w*|isort|deps|optimizedeps|watch\w*|transform\w*)\b")


def classify_setting(path: str, setting: Setting) -> Option | None:
    """Return the option that `setting` sets, or None if it cannot relax a check."""
    keys = [key for key in setting.keys if not key.isdigit()]
    key_path = "/".join([basename(path), *keys]).lower()
    if len(key_path) > _MAX_KEY_PATH_LENGTH:
        return None
    tool = _find_tool(key_path)
    if not tool or not keys or _UNRELATED_KEYS.search(key_path):
        return None
    normalized_path = re.sub(r"[-_]", "", key_path).removesuffix("/level")
    for effect, pattern in _COMPILED_EFFECTS.items():
        match = pattern.search(normalized_path)
        if match is None or (effect is Effect.SEVERITY and not is_severity(setting)):
            continue
        name = match[1].replace("extend", "", 1) if match[1] != "extends" else match[1]
        return Option(tool, effect, name, setting.value, path, ".".join(keys[-2:]))
    return None


def is_severity(setting: Setting) -> bool:
    if setting.value in ("true", "false") and not setting.keys[-1].startswith("report"):
        return False  # an option of a rule
    is_later_item = setting.keys[-1].isdigit() and setting.keys[-1] != "0"
    return get_severity_rank(setting.value) is not None and not is_later_item and "recommended" not in setting.keys


def get_severity_rank(value: str) -> int | None:
    if value in ("off", "0", "allow", "none", "false", "ignore"):
        return 0
    if value in ("warn", "1", "warning", "information", "info", "basic"):
        return 1
    if value in ("error", "2", "deny", "forbid", "true", "standard"):
        return 2
    if value == "strict":
        return 3
    return None


def _find_tool(key_path: str) -> str:
    for tool, pattern in _COMPILED_TOOLS.items():
        if pattern.search(key_path):
            return tool
    return ""
