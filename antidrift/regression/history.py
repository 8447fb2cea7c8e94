"""Stores the registered versions and the decisions about them in `regress.json`, and appends to the changelog."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct, field

from antidrift.errors import AntidriftError
from antidrift.outputs import mistakes
from antidrift.outputs.markdown import format_code_span
from antidrift.regression.versions import Version, compute_hash
from antidrift.util.text import format_list
from antidrift.util.timestamps import format_timestamp
from antidrift.workspace import Workspace, excludes, files

_CHANGELOG_PATH = "AGENT_CHANGELOG.md"
_MAX_LISTED_PATHS = 20


class Decision(Struct, kw_only=True):
    """A changelog entry. `base_version` is the old version of a comparison, or the one active before a switch."""

    action: Literal["register", "GO", "NO-GO", "promote", "rollback"]
    version: str
    base_version: str = field(default="", name="against")
    cases_fingerprint: str = field(default="", name="cases")  # of the compared cases
    details: list[str] = []  # lines of Markdown
    timestamp: str = field(default_factory=lambda: format_timestamp(time.time()), name="at")

    @property
    def is_comparison(self) -> bool:
        return self.action in ("GO", "NO-GO")


class History(Struct):
    active_name: str = field(default="", name="active")
    versions: dict[str, Version] = {}
    decisions: list[Decision] = []
    logged_count: int = field(default=0, name="logged")  # the number of decisions in the changelog

    def get_version(self, name: str) -> Version:
        """Return the version `name`. Raise AntidriftError if it is not registered or does not match its hash."""
        if name not in self.versions:
            registered_names = format_list(list(self.versions)) or "none"
            raise AntidriftError(f"no version is named {name}; registered: {registered_names}")
        version = self.versions[name]
        if compute_hash(version.files, version.model) != version.hash:
            raise AntidriftError(f"version {name} no longer matches its hash: its stored copy was modified")
        return version

    def add_version(self, version: Version) -> None:
        """Register `version`. The first version becomes the active one."""
        self.versions[version.name] = version
        if not self.active_name:
            self.active_name = version.name
        details = [*describe_version(version), f"Files: {format_paths(sorted(version.files), 'none')}"]
        self.decisions.append(Decision(action="register", version=version.name, details=details))

    def list_comparisons(self) -> list[Decision]:
        """Return the comparisons, newest first."""
        return [decision for decision in reversed(self.decisions) if decision.is_comparison]

    def has_been_active(self, name: str) -> bool:
        if name == next(iter(self.versions)):  # the first version is activated by its registration
            return True
        return any(
            decision.version == name and decision.action in ("promote", "rollback") for decision in self.decisions
        )


def describe_version(version: Version) -> list[str]:
    """Return the changelog lines for the note, the model and the hash of `version`."""
    values_by_label = {"Note": version.note, "Model": version.model, "Hash": version.short_hash}
    return [f"{label}: {format_code_span(value)}" for label, value in values_by_label.items() if value]


def format_paths(paths: list[str], empty_text: str) -> str:
    return format_code_span(format_list(paths, _MAX_LISTED_PATHS) or empty_text)


def load_history(workspace: Workspace) -> History:
    file = _get_history_file(workspace)
    content = files.read_optional(file)
    if content is None:
        return History()
    try:
        return msgspec.json.decode(content, type=History)
    except msgspec.DecodeError as error:
        raise AntidriftError(f"{file} is corrupt: {error}") from None


@contextmanager
def edit_history(workspace: Workspace) -> Iterator[History]:
    """Yield the history under an exclusive lock. Unless the block raises, save it and update the changelog."""
    changelog = files.resolve_inside_work_tree(workspace, _CHANGELOG_PATH)
    workspace.create_state_directory()
    excludes.exclude_paths(workspace, _CHANGELOG_PATH)
    with (workspace.state_directory / "regress.lock").open("w") as lock_file:
        fcntl.flock(lock_file, fcntl.LOCK_EX)
        history = load_history(workspace)
        yield history
        # The decisions are saved first, so that the changelog never has one that a crash discarded.
        _save_history(workspace, history)
        _append_to_changelog(history, changelog)
        _save_history(workspace, history)
        if content := files.read_optional(changelog):
            files.write_backup(workspace, _CHANGELOG_PATH, content)


def _get_history_file(workspace: Workspace) -> Path:
    return workspace.state_directory / "regress.json"


def _save_history(workspace: Workspace, history: History) -> None:
    file = _get_history_file(workspace)
    files.replace_if_unchanged(file, msgspec.json.encode(history), files.read_optional(file))


def _append_to_changelog(history: History, changelog: Path) -> None:
    if not changelog.exists():  # `git clean` deletes excluded files
        history.logged_count = 0
    for number, decision in enumerate(history.decisions[history.logged_count :], history.logged_count + 1):
        mistakes.append_mistakes_entry(changelog, _format_changelog_entry(number, decision))
    history.logged_count = len(history.decisions)


def _format_changelog_entry(number: int, decision: Decision) -> list[str]:
    date_and_time = decision.timestamp[:19].replace("T", " ")
    heading = f"## {number}. {date_and_time} UTC: {decision.action} {decision.version}"
    if decision.is_comparison:
        heading += f" against {decision.base_version}"
    elif decision.base_version:
        heading += f" from {decision.base_version}"
    return [heading, *(f"- {line}" for line in decision.details)]
