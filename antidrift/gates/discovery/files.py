"""Reads a project's files. A missing, oversized or malformed file is empty, and so is a value of the wrong type."""

import json
import os
import posixpath
import re
import time
from collections.abc import Callable
from functools import cached_property
from glob import translate as translate_glob
from pathlib import Path
from typing import Any, cast

import tomli
import yaml

from antidrift.gates.discovery import limits
from antidrift.gates.text import decode_text

type Table = dict[str, Any]


class ProjectFiles:
    """All paths are relative to `root`, and the root directory is "".

    Attributes:
        paths: The files that git does not ignore.
        accessed_paths: The paths whose content or existence was queried.
        skip_reasons: Why a file or a package was not read, by path.
    """

    def __init__(self, root: Path, paths: list[str]) -> None:
        self.root = root.resolve()
        self.paths = frozenset(paths)
        self.accessed_paths: set[str] = set()
        self.skip_reasons: dict[str, str] = {}
        self._parsed: dict[tuple[object, str], object] = {}
        self._deadline = float("inf")

    def reset_deadline(self) -> None:
        """CPU time, unlike elapsed time, gives the same result on a busy machine."""
        self._deadline = time.thread_time() + limits.MAX_PACKAGE_CPU_SECONDS

    def check_deadline(self) -> None:
        if time.thread_time() > self._deadline:
            raise limits.DiscoveryTimeoutError

    @cached_property
    def names_by_directory(self) -> dict[str, list[str]]:
        """The sorted file names in every directory that has a file at any depth."""
        names: dict[str, list[str]] = {"": []}
        for path in sorted(self.paths):
            directory, _, name = path.rpartition("/")
            names.setdefault(directory, []).append(name)
        for directory in list(names):
            for ancestor in list_ancestors(directory):
                names.setdefault(ancestor, [])
        return names

    def list_paths(self, directory: str) -> list[str]:
        """Return the paths of the files directly in `directory`."""
        return [join_path(directory, name) for name in self.names_by_directory.get(directory, ())]

    def find_file(self, directory: str, *names: str) -> str:
        """Return the path of the first of `names` that is in `directory`, or ""."""
        for name in names:
            if (path := join_path(directory, name)) in self.paths:
                return path
        return ""

    def match_directories(self, glob: str, file_name: str) -> set[str]:
        """Return the directories that match `glob` and contain `file_name`."""
        pattern = re.compile(translate_glob(f"{glob}/{file_name}", recursive=True, include_hidden=True))
        directories = set()
        for directory, names in self.names_by_directory.items():
            if file_name in names and pattern.match(f"{directory}/{file_name}"):
                directories.add(directory)
        return directories

    def to_relative(self, absolute_path: str) -> str:
        return join_path("", os.path.relpath(absolute_path, self.root))

    def exists_on_disk(self, path: str) -> bool:
        """Unlike `paths`, this includes ignored files."""
        self.accessed_paths.add(path)
        return os.path.exists(self.root / path)

    def read_text(self, path: str) -> str:
        if path not in self.paths:
            return ""
        self.accessed_paths.add(path)
        file = self.root / path
        try:
            if not file.is_file():
                return ""
            if file.stat().st_size > limits.MAX_FILE_BYTES:
                self.skip_reasons[path] = f"it is larger than {limits.MAX_FILE_BYTES >> 20} MB"
                return ""
            return decode_text(file.read_bytes()).replace("\r\n", "\n")
        except OSError:
            return ""

    def parse_once[Value](self, path: str, parse: Callable[[ProjectFiles, str], Value]) -> Value:
        self.check_deadline()
        if (parse, path) not in self._parsed:
            self._parsed[parse, path] = parse(self, path)
        return cast(Value, self._parsed[parse, path])

    def read_table(self, path: str) -> Table:
        """Return the top-level mapping of a JSON, TOML or YAML file."""
        return self.parse_once(path, _parse_table)


def _parse_table(files: ProjectFiles, path: str) -> Table:
    text = files.read_text(path)
    if not text:
        return {}
    try:
        if path.endswith(".json"):
            return get_table(json.loads(text))
        if path.endswith(".toml"):
            return tomli.loads(text)
        limits.validate_yaml_size(text)
        # BaseLoader keeps every scalar as text, including a workflow's `on` key, and accepts unknown tags.
        return get_table(yaml.load(text, yaml.CBaseLoader))
    except RecursionError:
        files.skip_reasons[path] = "it is nested too deeply"
    except (ValueError, yaml.YAMLError) as error:
        files.skip_reasons[path] = str(error)
    return {}


def get_table(value: object, *keys: str) -> Table:
    """Return the mapping at the nested `keys` of `value`."""
    for key in keys:
        value = get_table(value).get(key)
    return value if isinstance(value, dict) else {}


def get_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def get_items(value: object) -> list[Any]:
    """Return `value` if it is a list. Many formats allow a single item in place of one."""
    if isinstance(value, list):
        return value
    return [value] if value else []


def get_texts(value: object) -> list[str]:
    return [item for item in get_items(value) if isinstance(item, str)]


def join_path(directory: str, path: str) -> str:
    joined = posixpath.normpath(posixpath.join(directory, path))
    return "" if joined == "." else joined


def list_ancestors(directory: str) -> list[str]:
    """Return `directory`, followed by its parents up to the root."""
    ancestors = [directory]
    while directory:
        directory = directory.rpartition("/")[0]
        ancestors.append(directory)
    return ancestors
