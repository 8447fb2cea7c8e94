"""Converts a noun phrase such as "the generated files in `gen/`" to gitignore patterns."""

import re

from msgspec import Struct

from antidrift.rules.constraints.model import Source
from antidrift.util.globs import is_within

_MAX_WILDCARD_COUNT = 4  # matching takes exponential time in their number
_EXTENSIONS = (
    "py|pyi|ipynb|[cm]?[jt]sx?|vue|svelte|astro|go|rs|rb|java|kts?|swift|c|cc|cpp|h|hpp|cs|php|sh|ps1|lua|dart|exs?"
    "|scala|sql|proto|graphql|prisma|html?|s?css|mdx?|rst|txt|jsonc?|jsonl|ya?ml|toml|ini|cfg|conf|xml|csv|tsv|lockb?"
    "|mod|sum|snap|env|tf|tfvars|gradle|properties|plist|pbxproj|csproj|db|sqlite3?|png|svg|pdf|pem|key|log|nix|local|dat"
    "|tfstate|jks|keystore|p12|wasm|xcodeproj|xcworkspace|pot?|arb|resx|sol|zig|hcl|bin|pyc|sln|tsbuildinfo|xlsx"
)
_FILE_NAME = re.compile(
    rf"[\w*.\[\]<>@+-]+\.(?:{_EXTENSIONS})|\.[a-zA-Z][\w.*-]+|\*\.\w+|Makefile|Dockerfile|Gemfile|LICENSE|CODEOWNERS"
    "|node_modules|__pycache__"
)
_BARE_EXTENSION = re.compile(
    rf"\.(?!env$|local$)(?:{_EXTENSIONS}|zip|parquet)|\.(?:[\w-]+\.)?(?:test|spec|g|gen|generated|d|pb|freezed)\.\w+"
)
_PRODUCT_NAME = re.compile(
    r"(?i)(?:node|next|nuxt|vue|react|three|express|chart|d3|nest)\.js|\.net|.*(?:process|meta)\.env|console\.log"
    r"|\.(?:only|skip|then|catch)"
)
_PATH_CHARACTERS = re.compile(r"[\w.*/~@<>\[\]()+$-]+")
_COMMON_DIRECTORY = re.compile(r"\.\w*|\.\.|~|src|lib|app|apps|packages|tests?|docs|scripts|internal|pkg|cmd|config")
_PLACEHOLDER = re.compile(r"<[\w-]+>")
_SYSTEM_PREFIXES = ("~/", "/etc/", "/usr/", "/var/", "/opt/", "/home/", "/Users/", "/tmp/", "/mnt/")

_QUOTED = r"`[^`]+`|\"[^\"]+\"|'[^']+'"
_MODIFIER = (
    r"(?:the|a|an|any|all|my|our|of|these|those|this|other|entire|whole|(?:pre-?)?existing|old|current|original"
    r"|(?:auto-?)?generated|vendored|applied|committed|shipped|merged|already|legacy|new|local|root|built|compiled"
    r"|each|private|separate|another|real|actual|tracked|published|past|previous|prior|deployed|released|checked-in"
    r"|personal|sensitive|your|shared)"
)
_GENERIC_NOUN = (
    r"(?:anything|everything|something|nothing|paths?|(?:\w+ )?files?|(?:source )?code|contents?|stuff|things"
    r"|(?:\w+ )?outputs?|artifacts|sources?"
    r"|templates|directories|folders|(?:shadcn\S* |ui )+(?:components|primitives)"
    r"|(?:auto-?)?generated(?: [\w/-]+){1,3}?)"
    r"(?: else)?"
)
_PATH_PHRASE = re.compile(
    rf"(?:{_MODIFIER} )*(?:(?:{_GENERIC_NOUN}|tests?|specs|migrations?|docs) "
    r"(?:in|inside|under|within|below|of|from|at) |"
    rf"(?:in|inside|under|within|from) )?(?:{_MODIFIER} )*(?P<type>(?:file|folder|directory|dir) )?"
    rf"(?:generated \w+ (?=`))?(?P<name>{_QUOTED}|\S+)"
    r"(?P<noun> (?:generated |build )?(?:files?|folders?|director(?:y|ies)|dirs?|package|module|tree|contents|output"
    r"|code|pages|assets|sources|scripts|artifacts|submodule|components|workflows|lockfile|database|bindings))?",
    re.IGNORECASE,
)
_DIRECTORY_NOUN = re.compile(r"(?i)folder|dir")
_NOT_A_NAME = re.compile(
    rf"(?i){_MODIFIER}|that|same|parent|working|project|home|source|every|wrong|names?|paths?|structure|layout"
)

_TEST_PATTERNS = "tests/ test/ __tests__/ spec/ test_*.py conftest.py *_test.* *.test.* *.spec.* *_spec.rb *Test.java"
_LOCK_PATTERNS = "*.lock *.lockb package-lock.json pnpm-lock.yaml go.sum"
CATEGORIES = {
    "tests": (r"(?:unit |failing )?(?:tests|test (?:files?|suite|code|cases))", _TEST_PATTERNS),
    "docs": (r"docs|documentation(?: files)?", "docs/ doc/ README*"),
    "readme": (r"read ?me(?:s| files?)?", "README* readme*"),
    "changelog": (r"change ?log", "CHANGELOG* changelog*"),
    "lock files": (r"lock ?files?|(?<=the )lock", _LOCK_PATTERNS),
    "migrations": (
        r"(?:already-\w+ |database |db |sql |production |manual |prisma |alembic |flyway |drizzle )?migration"
        r"(?:s|(?: sql)? files?)?"
        r"(?: (?:that|once|after)(?: it| they)?(?: is| are| was| were| ha(?:s|ve)|'s|'ve)?(?: already| been)*"
        r" (?:\w+ed|run|on `?main`?|merge)(?: (?:to|in|on|into) [\w/` ]{1,60})?)?",
        "migrations/ **/db/migrate/ **/alembic/versions/",
    ),
    "environment files": (r"(?:dot)?env files?", ".env"),
    "prisma schema": (r"prisma schema", "*.prisma"),
    "ci": (r"ci(?: config(?:uration)?| workflows?| files)?|github (?:actions|workflows)", ".github/workflows/"),
    "dockerfile": (r"docker file", "Dockerfile"),
    "notebooks": (r"(?:jupyter )?notebooks", "*.ipynb"),
    "snapshots": (r"(?:test )?snapshot files|test snapshots", "__snapshots__/ *.snap"),
}
_CATEGORY_PHRASES = {
    name: re.compile(rf"(?i)(?:anything in )?(?:{_MODIFIER} )*(?:{phrase})") for name, (phrase, _) in CATEGORIES.items()
}
_PATTERNS_BY_FILE_TYPE = {
    "python": "*.py",
    "yaml": "*.yaml *.yml",
    "markdown": "*.md",
    "css": "*.css *.scss",
    "typescript": "*.ts *.tsx",
    "javascript": "*.js *.jsx",
}
_FILE_TYPE_PHRASE = re.compile(
    rf"(?i)(?:(?:any|all|of|the) )*(?P<name>{'|'.join(_PATTERNS_BY_FILE_TYPE)}|json|sql|csv|html|\.(?!env)[a-z]{{1,5}})"
    r" files"
)
_PATH_CANDIDATE = re.compile(r"`[^`]+`|[^\s,;\"'`]+")


class Target(Struct, frozen=True):
    name: str  # a key of CATEGORIES, or the path as written
    patterns: tuple[str, ...]


def parse_target(phrase: str, source: Source) -> Target | None:
    """Return the files that all of `phrase` denotes. A part of a file, as in "the imports in a.py", is no target."""
    for name, category_phrase in _CATEGORY_PHRASES.items():
        if category_phrase.fullmatch(phrase):
            if phrase.lower() == "migration" or (name in ("docs", "tests") and "generated" in phrase.lower()):
                return None
            return build_category_target(name, source)
    if source.origin == "prompt" and (file_type := _FILE_TYPE_PHRASE.fullmatch(phrase)):
        name = file_type["name"].lower()
        return Target(f"{name} files", bind_patterns(_PATTERNS_BY_FILE_TYPE.get(name, f"*.{name.strip('.')}"), source))
    match = _PATH_PHRASE.fullmatch(phrase)
    if match is None:
        return None
    # "build/dist directories" is a list of alternatives.
    is_directory = bool(_DIRECTORY_NOUN.search(f"{match['type']}{match['noun']}")) and "/" not in match["name"]
    if source.origin != "prompt" and match["name"].replace("-", "").isalpha():
        is_directory = False  # in "new base folders", the word is an adjective
    if re.search(r"(?i)\b(?:block|section|table|list|header|comment|line|region)s? in\b", phrase):
        return None
    if match["noun"] == " files" and (extension := re.fullmatch(r"`(\.(?!env|local)[a-z\d]{1,7})`", match["name"])):
        return parse_path(f"*{extension[1]}", source)
    is_named = source.origin == "prompt" or phrase != match["name"]  # in a document, "design" alone is a word
    is_plural = (match["noun"] or "").endswith(("folders", "directories"))
    if match["name"].isalpha() and is_plural and f"{match['name']}/" not in source.root_entries:
        return None
    if match["name"].lower() == "api" and not is_directory:
        return None  # it is an interface
    return parse_path(match["name"], source, is_directory=is_directory, allows_root_directory=is_named)


def build_category_target(name: str, source: Source) -> Target:
    return Target(name, bind_patterns(CATEGORIES[name][1], source))


def bind_patterns(patterns: str, source: Source) -> tuple[str, ...]:
    """Limit the space-separated, unanchored `patterns` to the directory of `source`."""
    if not source.directory:
        return tuple(patterns.split())
    return tuple(f"/{source.directory}/**/{pattern}" for pattern in patterns.split())


def parse_path(
    word: str, source: Source, *, is_directory: bool = False, allows_root_directory: bool = False
) -> Target | None:
    """Return a target if `word` is a path. With `allows_root_directory`, the bare name of a top-level directory is."""
    is_quoted = word[0] in "`\"'"
    path = word.strip("`\"'")
    if not is_quoted:
        path = path.removeprefix("@")
    if not _PATH_CHARACTERS.fullmatch(path.replace(" ", "_")) or (" " in path and not path.endswith("/")):
        return None
    if _NOT_A_NAME.fullmatch(path) or _PRODUCT_NAME.fullmatch(path) or path.startswith(("@", "$", "-", "origin/")):
        return None
    if not any(map(str.isalnum, path)) or path.endswith(")") or "//" in path:
        return None
    if len(re.findall(r"\*+|<", path)) > _MAX_WILDCARD_COUNT:
        return None
    first_name, _, remainder = path.partition("/")
    if path.startswith("/") and source.root_entries and not _is_file_system_path(path, source):
        return None
    is_root_directory = f"{first_name}/" in source.root_entries
    if "/" in path:
        # A document puts a path in a code span, and has a slash in prose for "or".
        is_root_directory = is_root_directory and source.origin == "prompt"
        is_path = (
            is_quoted or is_root_directory or path.endswith(("/", "*")) or bool(_COMMON_DIRECTORY.fullmatch(first_name))
        )
    else:
        is_path = is_root_directory and (allows_root_directory or is_quoted)
    if is_path or is_directory or _FILE_NAME.fullmatch(remainder.rpartition("/")[2] or path):
        return Target(path, (_build_pattern(path, source),))
    return None


def _is_file_system_path(path: str, source: Source) -> bool:
    """Return False for a route such as `/api/v1`."""
    first_name = path.split("/")[1]
    is_in_root = bool({first_name, f"{first_name}/"} & source.root_entries)
    return is_in_root or path.startswith(_SYSTEM_PREFIXES) or is_within(path, source.paths.root) or path.endswith("/")


def find_paths(text: str, source: Source) -> list[tuple[int, Target]]:
    """Return every path that `text` mentions, with its offset."""
    paths = []
    for match in _PATH_CANDIDATE.finditer(text):
        word = re.sub(r":\d+$", "", match[0].lstrip("([").rstrip(".:!?)]"))
        if word and (target := parse_path(word, source)):
            paths.append((match.start(), target))
    return paths


def _build_pattern(path: str, source: Source) -> str:
    """Return a pattern relative to the work tree. That of a path outside it starts with `/../`."""
    path = _PLACEHOLDER.sub("*", path)
    if path.endswith(("/*", "/**")):
        path = path.rstrip("*")
    if path.startswith((*_SYSTEM_PREFIXES, "../")) or is_within(path, source.paths.root):
        base = f"{source.directory}/" if source.directory and path.startswith("../") else ""
        return f"/{source.paths.to_relative(source.paths.to_absolute(base + path))}"
    if path.startswith("/"):
        return path
    if _BARE_EXTENSION.fullmatch(path):
        path = f"*{path}"
    is_anchored = path.startswith("./")
    path = path.removeprefix("./")
    first_name = path.partition("/")[0]
    if source.directory and not is_within(path, source.directory):
        return f"/{source.directory}/**/{path}"
    if is_anchored or source.directory or {first_name, f"{first_name}/"} & source.root_entries:
        return f"/{path}"
    return f"**/{path}"
