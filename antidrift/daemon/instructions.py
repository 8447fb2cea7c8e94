"""Reads the instruction files that bind a session, with their imports."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from antidrift.clients.claude_code.commands import read_invoked_command
from antidrift.clients.instructions import (
    INSTRUCTION_LOCATIONS,
    MAX_FILE_COUNT,
    InstructionLocations,
    get_instruction_locations,
)
from antidrift.errors import GitError
from antidrift.events import Agent, AgentEvent, Prompt
from antidrift.monitor import constraints
from antidrift.monitor.control_events import InstructionFile, InstructionsLoaded
from antidrift.monitor.core import Monitor, MonitorEvent
from antidrift.rules.constraints.sentences import MAX_TEXT_LENGTH
from antidrift.tree.git import Git
from antidrift.workspace import Workspace, files

_MAX_FILE_BYTES = 4 << 20
_MAX_TOTAL_LENGTH = 600_000
_MAX_IMPORT_DEPTH = 5
_MAX_NOTE_COUNT = 10
_CODE = re.compile(r"^```.*?(?:^```|\Z)|`[^`\n]*`", re.MULTILINE | re.DOTALL)
_IMPORT = re.compile(r"(?<!\S)@([\w~./-]{1,300}\.(?:mdc?|txt|markdown))\b")
_FRONT_MATTER = re.compile(r"---\r?\n(.{0,2000}?)\n---", re.DOTALL)
# Such a file applies only to some files, or when the agent selects it.
_CONDITIONAL_FIELD = re.compile(
    r"""^(?:paths:|alwaysApply: *false|applyTo:(?! *["']?\*\*(?:/\*)?["']?\s*$))""", re.MULTILINE
)


class InstructionReader:
    def __init__(self, workspace: Workspace, list_dirty_paths: Callable[[], Iterable[str]] = list) -> None:
        self._workspace = workspace
        self._list_dirty_paths = list_dirty_paths
        self._tracked_paths: list[str] = []
        self._index_signature: object = ()

    def apply_with_instructions(self, monitor: Monitor, event: MonitorEvent, environment: Mapping[str, str]) -> None:
        """Apply `event`, after the instruction files if it needs them."""
        if isinstance(event, AgentEvent) and constraints.needs_instructions(monitor.context, event):
            prompt = event.text if isinstance(event, Prompt) else ""
            monitor.apply(self.build_event(event.timestamp, event.agent, environment, prompt))
        monitor.apply(event)

    def build_event(
        self, timestamp: float, agent: Agent, environment: Mapping[str, str], prompt: str = ""
    ) -> InstructionsLoaded:
        root = self._workspace.root
        home = Path(environment.get("HOME") or Path.home())
        collector = _Collector(root, home)
        for file, directory in self._list_files(get_instruction_locations(agent.client), environment):
            collector.add_file(file, directory, ())
        return InstructionsLoaded(
            timestamp,
            agent=agent,
            files=collector.files,
            notes=list(dict.fromkeys(collector.notes))[:_MAX_NOTE_COUNT],
            root_entries=_list_entries(root),
            command_text=read_invoked_command(prompt, root, home),
        )

    def _list_files(
        self, locations: InstructionLocations, environment: Mapping[str, str]
    ) -> Iterator[tuple[Path, str]]:
        """Yield each candidate with the directory that it binds, the most general first."""
        root = self._workspace.root
        for pattern in (*locations.names, *locations.root_globs):
            for file in sorted(root.glob(pattern)):
                yield file, ""
        for file in locations.list_user_files(environment):
            yield file, ""
        paths = [*self._list_tracked_paths(), *self._list_dirty_paths()]
        nested_paths = {path for path in paths if "/" in path and path.rpartition("/")[2] in locations.names}
        for path in sorted(nested_paths, key=lambda path: (path.count("/"), path)):
            yield root / path, os.path.dirname(path)

    def _list_tracked_paths(self) -> list[str]:
        """git runs only if the index has changed."""
        signature = files.get_stat_signature(self._workspace.git_dir / "index")
        if signature != self._index_signature:
            pathspecs: set[str] = set()
            for locations in INSTRUCTION_LOCATIONS.values():
                pathspecs.update(f"*/{name}" for name in locations.names)
            with suppress(GitError):  # the scanner reports a broken repository
                output = Git(self._workspace.root).run("--no-literal-pathspecs", "ls-files", "-z", "--", *pathspecs)
                self._tracked_paths = os.fsdecode(output).split("\0")
                self._index_signature = signature
        return self._tracked_paths


class _Collector:
    def __init__(self, root: Path, home: Path) -> None:
        self._root = root
        self._home = home
        self._seen_paths: set[str] = set()
        self._remaining_length = _MAX_TOTAL_LENGTH
        self.files: list[InstructionFile] = []
        self.notes: list[str] = []

    def add_file(self, file: Path, directory: str, importers: tuple[str, ...]) -> None:
        real_path = os.path.realpath(file)
        name = self._format_name(file)
        if real_path in importers:
            self.notes.append(f"{name}: its imports form a cycle, so each file was read once")
        if real_path in self._seen_paths or not os.path.isfile(real_path):
            return
        if len(importers) > _MAX_IMPORT_DEPTH:
            self.notes.append(f"{name}: not read, because imports are nested more than {_MAX_IMPORT_DEPTH} deep")
            return
        if len(self._seen_paths) >= MAX_FILE_COUNT or self._remaining_length <= 0:
            limits = f"{MAX_FILE_COUNT} files or {_MAX_TOTAL_LENGTH:,} characters"
            self.notes.append(f"{name}: not read, because the instruction files exceed {limits}")
            return
        self._seen_paths.add(real_path)
        text = self._read_text(file, name)
        self._remaining_length -= min(len(text), MAX_TEXT_LENGTH)
        front_matter = _FRONT_MATTER.match(text)
        if not text or (front_matter and _CONDITIONAL_FIELD.search(front_matter[1])):
            return
        self.files.append(InstructionFile(name, directory, text[front_matter.end() if front_matter else 0 :]))
        for path in list(dict.fromkeys(_IMPORT.findall(_CODE.sub("", text))))[:MAX_FILE_COUNT]:
            imported_file = self._home / path[2:] if path.startswith("~/") else file.parent / path
            self.add_file(imported_file, directory, (*importers, real_path))

    def _read_text(self, file: Path, name: str) -> str:
        try:
            with file.open("rb") as stream:
                content = stream.read(_MAX_FILE_BYTES + 1)
        except OSError as error:
            self.notes.append(f"{name}: not read: {error.strerror}")
            return ""
        if b"\0" in content:
            self.notes.append(f"{name}: not read, because it is binary or not UTF-8")
            return ""
        if len(content) > _MAX_FILE_BYTES:
            self.notes.append(f"{name}: the part after {_MAX_FILE_BYTES >> 20} MB was not read")
        return content.decode("utf-8-sig", errors="replace")

    def _format_name(self, file: Path) -> str:
        path = os.path.normpath(file)
        if path.startswith(f"{self._root}/"):
            return path.removeprefix(f"{self._root}/")
        return path.replace(f"{self._home}/", "~/", 1)


def _list_entries(directory: Path) -> frozenset[str]:
    entries = set()
    with suppress(OSError):
        for entry in os.scandir(directory):
            entries.add(f"{entry.name}/" if entry.is_dir() else entry.name)
    return frozenset(entries)
