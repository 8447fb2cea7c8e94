"""Extracts the file paths, directories and globs that a text mentions."""

import re
from fnmatch import fnmatchcase
from posixpath import basename, join, normpath

_MAX_GLOBS = 10
_MAX_PATH_CHARS = 300

_UNQUOTED_CANDIDATE = re.compile(r"[\w.*\[\]()+$/-]+")
_QUOTED_CANDIDATE = re.compile(r"[`\"']([^`\"'\n]{1,200})[`\"']")
_PATH_LIKE = re.compile(r"\w.*[./]|[./].*\w|\wfile$")
_LEADING_PUNCTUATION = re.compile(r"^(?:[(\[]|\.\.?/)+")


class PathMentions:
    def __init__(self, text: str) -> None:
        words = " ".join(filter(_may_contain_path, set(text.split())))
        candidates = filter(_may_contain_path, {*_UNQUOTED_CANDIDATE.findall(words), *_QUOTED_CANDIDATE.findall(text)})
        self._paths = set(filter(_is_path_like, map(_strip_punctuation, candidates)))
        self._globs = sorted(path for path in self._paths if "*" in path)[:_MAX_GLOBS]
        self._directories = {path.strip("/") for path in self._paths if "/" in path}
        self.file_names = set(map(basename, self._paths))

    def has_file(self, path: str) -> bool:
        """Return whether the text mentions `path`, a suffix of it, or a longer path to it, as a traceback does."""
        if path.rpartition("/")[2] not in self.file_names:
            return False
        rooted_path = f"/{path}"
        return any(rooted_path.endswith(f"/{mention}") or mention.endswith(rooted_path) for mention in self._paths)

    def find_patterns_matching(self, path: str) -> list[str]:
        """Return the mentioned directories that contain `path` and the mentioned globs that match it."""
        directories = [directory for directory in self._directories if f"/{directory}/" in f"/{path}"]
        globs = [glob for glob in self._globs if fnmatchcase(path, glob.replace("**/", "*"))]
        return directories + globs

    def list_paths_under(self, root: str) -> list[str]:
        """Return the mentioned paths that are under `root`, relative to it. They need not exist."""
        prefix = f"{root}/"
        relative_paths = []
        for mention in sorted(self._paths):
            absolute_path = normpath(join(root, mention))
            if absolute_path.startswith(prefix):
                relative_paths.append(absolute_path.removeprefix(prefix))
        return relative_paths


def _may_contain_path(text: str) -> bool:
    """A necessary condition for `_PATH_LIKE`, which excludes most words at a fraction of its cost."""
    return "." in text or "/" in text or "file" in text


def _is_path_like(candidate: str) -> bool:
    return len(candidate) < _MAX_PATH_CHARS and bool(_PATH_LIKE.search(candidate))


def _strip_punctuation(candidate: str) -> str:
    """Remove the punctuation and Markdown emphasis around `candidate`."""
    if candidate.startswith("**") and "**" in candidate[2:] and not candidate.startswith("**/"):
        candidate = candidate[2:].partition("**")[0]
    return _LEADING_PUNCTUATION.sub("", candidate).rstrip(".)]")
