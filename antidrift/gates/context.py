"""The argument of every check: the subject and config of a run, with values that are derived once and on demand."""

import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from antidrift.config import Config
from antidrift.errors import AntidriftError
from antidrift.gates import changes
from antidrift.gates.model import SkipCheck, Subject
from antidrift.gates.progress import Progress
from antidrift.gates.task_documents import list_planned_patterns
from antidrift.gates.text import decode_text
from antidrift.store.documents import TaskDocument
from antidrift.tree.diffs import FileDiff, read_staged_diffs
from antidrift.tree.git import Git
from antidrift.util.globs import compile_patterns
from antidrift.workspace import Workspace


class Context:
    def __init__(self, subject: Subject, config: Config, gate: str = "") -> None:
        self.subject = subject
        self.config = config
        self.gate = gate
        self.settings = config.anti_drift.gates
        self.progress = subject.progress or Progress()
        self._shared_values: dict[object, Any] = {}

    @cached_property
    def workspace(self) -> Workspace:
        if self.subject.root is None:
            raise SkipCheck("no work tree was given")
        return Workspace.find(Path(self.subject.root))

    @cached_property
    def git(self) -> Git:
        return Git(self.workspace.root)

    @property
    def working_directory(self) -> Path:
        """The directory in which commands run, and against which relative paths are resolved."""
        if self.subject.root is None:
            return Path.cwd()
        return self.workspace.root

    @property
    def task_file_path(self) -> str:
        """The path of ACTIVE_TASKS.md, relative to the work tree."""
        return self.workspace.get_task_file_path(self.config.anti_drift.active_tasks_file)

    @property
    def task(self) -> TaskDocument:
        if self.subject.task is None:
            raise SkipCheck("no task is open")
        return self.subject.task

    @property
    def intent(self) -> str:
        if self.subject.intent or not self.subject.task:
            return self.subject.intent
        return self.subject.task["intent"]

    @property
    def planned_patterns(self) -> list[str]:
        if not self.subject.task:
            return []
        return list_planned_patterns(self.subject.task)

    @cached_property
    def changed(self) -> list[FileDiff]:
        """The diff of every file to check. `subject.text` is represented as one new file."""
        subject = self.subject
        if subject.commit:
            return list(subject.commit.files)
        if subject.text is not None:
            return [changes.build_text_diff(subject.text, subject.language)]
        if subject.files:
            return changes.read_files_as_diffs(self.working_directory, subject.files)
        if self.gate == "pre-commit" and subject.base is None:
            return read_staged_diffs(self.git)
        if subject.task and subject.base is None:
            return changes.read_task_diffs(self.workspace, self.git, subject.task)
        include_config = self.gate == "pre-commit"
        return changes.read_diffs_since(self.git, subject.base, self.task_file_path, include_config=include_config)

    @cached_property
    def written_files(self) -> list[FileDiff]:
        """The diffs in `changed`, without deletions and ignored paths."""
        return [diff for diff in self.changed if diff.after is not None and not self.is_ignored(diff.path)]

    @property
    def texts(self) -> dict[str, str]:
        """The output to check, by path: `subject.text`, or the content of `subject.files`."""
        if self.subject.text is not None:
            return {changes.TEXT_PATH: self.subject.text.removeprefix("\ufeff").replace("\r\n", "\n")}
        if not self.subject.files:
            raise SkipCheck("no text or file was given")
        return {diff.path: decode_text(diff.after) for diff in self.changed}

    @property
    def is_end_of_turn(self) -> bool:
        return self.gate == "post-execute" and not self.subject.by_hand

    @property
    def is_enforce_mode(self) -> bool:
        return self.config.anti_drift.mode == "enforce"

    def is_required(self, check_name: str) -> bool:
        return check_name in self.settings.required

    def is_ignored(self, path: str) -> bool:
        """Return whether the `ignore` setting excludes `path` from content checks."""
        if not self.settings.ignore:
            return False
        return compile_patterns(self.settings.ignore)(path)

    def require_trust(self) -> None:
        """Skip the check unless the config is trusted. Call this before a setting runs code or sends data."""
        if not self.subject.trusted:
            raise SkipCheck("not run until `antidrift config accept` has shown you its settings")

    def check_deadline(self) -> None:
        """Raise AntidriftError if `subject.deadline` has passed."""
        self.get_timeout()

    def get_timeout(self, max_seconds: float | None = None) -> float:
        """Return the timeout of one slow step: `max_seconds` or the `timeout` setting, capped by the deadline."""
        if self.progress.is_cancelled:
            raise AntidriftError("a newer run of the gate has replaced this one")
        timeout = max_seconds or self.settings.timeout
        if self.subject.deadline is None:
            return timeout
        remaining_seconds = self.subject.deadline - time.monotonic()
        if remaining_seconds <= 0:
            raise AntidriftError("the gate's deadline has passed")
        return min(timeout, remaining_seconds)

    def compute_once[Value](self, compute: Callable[[Context], Value]) -> Value:
        """Return `compute(self)`, which is evaluated once for all the checks of this run."""
        if compute not in self._shared_values:
            self._shared_values[compute] = compute(self)
        return cast(Value, self._shared_values[compute])
