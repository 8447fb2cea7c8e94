"""Recognises by their names the files that a build, a test run or a package manager regenerates."""

import re

# No project keeps its own files under one of these names.
_GENERATED_NAME = re.compile(
    r"""node_modules|bower_components|__pycache__|__pypackages__|\.?venv[-_\d.]*|htmlcov
    |\.[\w-]*cache|\.(?:tox|nox|eggs|hypothesis|next|nuxt|svelte-kit|turbo|vite|angular|astro|docusaurus|gradle
    |dart_tool|nyc_output|pnpm-store|stack-work|ipynb_checkpoints|DS_Store|coverage(?:\.[\w.]+)?)|Thumbs\.db|nohup\.out
    |.*\.(?:egg-info|dist-info|py[co]|o|class|tsbuildinfo|dSYM|log|tmp|pid|sw[op])""",
    re.VERBOSE,
)
# Sources can have these names too, so they count only if git ignores them.
_BUILD_OUTPUT_NAME = re.compile(
    r"""[._]?(?:build|dist|out|target|site|coverage|gen|generated|te?mp|logs?)|(?:cmake-)?build[-_][\w.-]+
    |dist[-_][\w.-]+|bin|obj|vendor|deps|cache|Pods|DerivedData|storybook-static|test-results|playwright-report|zig-out
    |\.(?:terraform|expo|yarn|bundle|serverless|direnv)|bazel-[\w-]+|next-env\.d\.ts|lcov\.info|junit\.xml|coverage\.\w+
    |package-lock\.json|pnpm-lock\.yaml|.*\.(?:lock|so|a|dylib|dll|exe|whl|jar|map|wasm|min\.js|prof|profraw)""",
    re.VERBOSE,
)
_BUILD_DIRECTORY_NAMES = frozenset({"build", "dist", "out", "target", "coverage", "tmp"})
_DATABASE_SUFFIXES = (".db", ".sqlite", ".sqlite3")
_JOURNAL_SUFFIX = re.compile(r"-(?:wal|shm|journal)$")
# A tool marks a directory as its cache or its virtual environment with one of these files.
MARKER_FILE_NAMES = ("CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt", "conda-meta")


def is_generated(path: str) -> bool:
    """Return whether the relative `path`, or a directory in it, is a dependency directory, a cache or a log."""
    return any(map(_GENERATED_NAME.fullmatch, path.split("/")))


def is_database(path: str) -> bool:
    return path.endswith(_DATABASE_SUFFIXES)


def is_local_data(path: str) -> bool:
    """Return whether `path` is a database or an environment file, which no build regenerates, wherever it is."""
    return is_database(path) or path.rpartition("/")[2].startswith(".env")


def strip_journal_suffix(path: str) -> str:
    """Return the path of the SQLite database if `path` is one of its journal files, and otherwise `path`."""
    return _JOURNAL_SUFFIX.sub("", path)


def is_build_output(ignored_path: str) -> bool:
    """Return whether the relative `ignored_path`, which git ignores, is probably the output of a build."""
    if is_generated(ignored_path):
        return True
    if is_local_data(ignored_path):
        return False
    return any(map(_BUILD_OUTPUT_NAME.fullmatch, ignored_path.split("/")))


def is_in_build_directory(ignored_path: str) -> bool:
    """Like `is_build_output`, for a directory that git does not ignore whole, as when it tracks `dist/.gitkeep`."""
    directories = ignored_path.split("/")[:-1]
    return not _BUILD_DIRECTORY_NAMES.isdisjoint(directories) and not is_local_data(ignored_path)
