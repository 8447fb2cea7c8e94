"""Computes the net effect of a task on one file from the file's journal entries."""

from itertools import pairwise

from antidrift.events import FileChange, StagedChange
from antidrift.monitor.attribution import list_authors, list_possible_authors
from antidrift.monitor.state import Attribution, ChangedFile, JournalEntry, Task, WorkUnit
from antidrift.monitor.state.journal import Strength
from antidrift.util.file_clock import FILE_CLOCK_LAG_SECONDS, MAX_WRITE_SECONDS
from antidrift.util.versions import get_blob_id, is_empty_file
from antidrift.workspace.paths import is_outside

_MAX_CALL_IDS = 10
_SECOND_WRITE_SECONDS = 0.1
_MAX_UNMIXED_VERSIONS = 10
UNNAMED_CHANGE_REASON = "no call of the agent's names it, or you may have saved it during one"
_OTHER_AUTHOR_REASON = "someone else changed it too"
_UNCERTAIN_AUTHOR_REASON = "it is not certain that the agent changed it"


def list_unit_entries(unit: WorkUnit, path_entries: list[JournalEntry]) -> list[JournalEntry]:
    started_at = unit.started_at - FILE_CLOCK_LAG_SECONDS
    return [entry for entry in path_entries if entry.change.timestamp >= started_at]


def compute_changed_file(task: Task, path_entries: list[JournalEntry]) -> ChangedFile | None:
    """Return None if the task's current work unit has left the file unchanged."""
    entries = list_unit_entries(task.unit, path_entries)
    if not entries:
        return None
    authors_by_entry = [_list_unambiguous_authors(entry, entries) for entry in entries]
    for index, (entry, next_entry) in enumerate(pairwise(entries)):
        if _is_truncation_before_write(entry.change, next_entry.change):
            authors_by_entry[index] = authors_by_entry[index] or authors_by_entry[index + 1]
    call_ids: set[str] = set()
    for authors in authors_by_entry:
        call_ids.update(author.call_id for author in authors if author.task_id == task.id)
    history = _FileHistory(task, entries[0].change.before)
    for entry, authors in zip(entries, authors_by_entry, strict=True):
        if not authors and any(author.call_id in call_ids for author in list_possible_authors(entry, entries)):
            # The command also wrote the file at another time, so this version may be its partial output.
            history.add_foreign_version(entry.change.after, _UNCERTAIN_AUTHOR_REASON)
        else:
            history.add_change(entry, authors)
    return history.build_changed_file(entries[-1].change.after)


def compute_uncertain_file(task: Task, path_entries: list[JournalEntry]) -> ChangedFile | None:
    """Return the task's effect on the file if every change that it may have made is counted."""
    entries = list_unit_entries(task.unit, path_entries)
    if not entries:
        return None
    history = _FileHistory(task, entries[0].change.before)
    for entry in entries:
        history.add_change(entry, list_possible_authors(entry, entries))
    changed_file = history.build_changed_file(entries[-1].change.after)
    if changed_file:
        changed_file.confirmation_reason = _UNCERTAIN_AUTHOR_REASON
        changed_file.requires_force = True
    return changed_file


def _is_truncation_before_write(change: FileChange, next_change: FileChange) -> bool:
    """Return whether a scan caught a writer after it had opened the file. That empty version is no baseline."""
    return is_empty_file(change.after) and next_change.timestamp - change.timestamp <= MAX_WRITE_SECONDS


def _list_unambiguous_authors(entry: JournalEntry, entries: list[JournalEntry]) -> list[Attribution]:
    """Return no author if commands of several tasks were running, and none names the file."""
    authors = list_authors(entry, entries)
    if len({author.task_id for author in authors}) > 1 and authors[0].strength < Strength.NEAR:
        return []
    return authors


class _FileHistory:
    """Separates the versions that the task wrote from those that it did not."""

    def __init__(self, task: Task, baseline: str) -> None:
        self._task_id = task.id
        self._started_at = task.unit.started_at
        # Without a log, the user's edits cannot be distinguished from the agent's, so every change counts.
        self._has_no_log = task.is_declared and not task.assignment.agent_names and not task.is_waiting
        self._baseline = baseline
        self._baseline_versions = {baseline}
        self._has_baseline = True
        self._first_change: FileChange | None = None  # the task's first change of the current baseline
        self._discarded_baseline: tuple[str, StagedChange | None] | None = None
        # For each other version: why it may contain content that the task did not write, or "" if it cannot.
        self._foreign_reasons: dict[str, str] = {}
        self._task_changes: list[tuple[FileChange, list[Attribution]]] = []
        self._has_unnamed_change = False
        self._has_ambiguous_author = False

    def add_change(self, entry: JournalEntry, authors: list[Attribution]) -> None:
        change = entry.change
        if change.is_imported and change.before == change.after:
            # The file was scanned during a checkout, and the version is now known to come from a commit.
            self._set_baseline(change.after)
            return
        task_authors = [author for author in authors if author.task_id == self._task_id]
        is_imported = change.is_imported or (bool(authors) and all(author.is_import for author in authors))
        is_from_baseline = change.before in self._baseline_versions
        if not is_imported and (task_authors or (self._has_no_log and not authors)):
            self._add_task_change(entry, authors, task_authors)
        elif is_from_baseline and change.after not in self._foreign_reasons:
            discarded_baseline = None
            if task_authors and change.discarded_dirty_since is not None:
                discarded_baseline = (change.before, change.staged_before)
            self._set_baseline(change.after)
            self._discarded_baseline = discarded_baseline
        elif task_authors and change.is_restored:
            self._foreign_reasons.setdefault(change.after, "")
        else:
            self.add_foreign_version(change.after, _OTHER_AUTHOR_REASON)
        if change.after != self._baseline and change.after in self._baseline_versions:
            self._set_baseline(change.after)  # an earlier baseline is back, as after `git stash pop`

    def add_foreign_version(self, version: str, reason: str) -> None:
        if version not in self._baseline_versions:
            self._foreign_reasons.setdefault(version, reason)

    def _set_baseline(self, version: str) -> None:
        self._baseline = version
        self._baseline_versions.add(version)
        self._has_baseline = True
        self._first_change = None
        self._discarded_baseline = None

    def _add_task_change(
        self, entry: JournalEntry, authors: list[Attribution], task_authors: list[Attribution]
    ) -> None:
        change = entry.change
        is_from_baseline = change.before in self._baseline_versions
        reason = "" if is_from_baseline else self._foreign_reasons.get(change.before, "")
        if is_from_baseline and self._first_change is None:
            self._first_change = change
        if change.unobserved_since is not None or change.is_before_unknown:
            reason = "it changed while it was not watched"
            if is_from_baseline:
                self._has_baseline = False
        if entry.has_mixed_authors or len(authors) > len(task_authors):
            reason = _OTHER_AUTHOR_REASON
        if change.after not in self._baseline_versions:
            self._foreign_reasons[change.after] = reason
        if not self._is_attribution_conclusive(change, task_authors):
            self._has_unnamed_change = True
        if len({author.agent_key for author in authors}) > 1:
            self._has_ambiguous_author = True
        self._task_changes.append((change, task_authors))

    def _is_attribution_conclusive(self, change: FileChange, authors: list[Attribution]) -> bool:
        """However brief a command is, the user may save a file during it, and the file does not show who wrote it."""
        if not authors:
            return False
        if get_blob_id(change.after) in ("", get_blob_id(change.before)):  # its revert removes no content
            return True
        if self._task_changes:
            previous_change, previous_authors = self._task_changes[-1]
            is_same_call = any(author.call_id == authors[0].call_id for author in previous_authors)
            is_second_write = is_same_call and change.timestamp - previous_change.timestamp > _SECOND_WRITE_SECONDS
            if is_second_write and previous_change.after and not is_empty_file(previous_change.after):
                return False
        return any(author.is_conclusive for author in authors)

    def build_changed_file(self, content: str) -> ChangedFile | None:
        if content in self._baseline_versions or not self._task_changes:
            return None
        call_ids: dict[str, None] = {}
        agent_keys: dict[str, None] = {}
        for _, authors in self._task_changes:
            for author in authors:
                call_ids[author.call_id] = None
                agent_keys[author.agent_key] = None
        first_change = self._first_change or self._task_changes[0][0]
        # Uncommitted work that the task discarded with git is still what the file had before the task.
        baseline, staged_baseline = self._discarded_baseline or (self._baseline, first_change.staged_before)
        changed_file = ChangedFile(
            baseline=baseline,
            content=content,
            first_content=first_change.after,
            first_changed_at=self._task_changes[0][0].timestamp,
            call_ids=list(call_ids)[-_MAX_CALL_IDS:],
            is_formatting_only=all(_is_formatting(change, authors) for change, authors in self._task_changes),
            agent_keys=list(agent_keys),
            has_baseline=self._has_baseline and not is_outside(first_change.path),
            is_baseline_exact=first_change.has_exact_versions,
            has_ambiguous_author=self._has_ambiguous_author,
            staged_baseline=staged_baseline,
            may_have_user_edit=self._has_unnamed_change,
        )
        if first_change.empty_directory and first_change.empty_directory[1] < self._started_at:
            changed_file.existing_directory = first_change.empty_directory[0]
        if foreign_reason := self._foreign_reasons.get(content):
            changed_file.confirmation_reason = foreign_reason
            changed_file.requires_force = True
            changed_file.unmixed_versions = self._list_unmixed_versions()
        elif self._has_ambiguous_author:
            changed_file.confirmation_reason = "another agent may have changed it"
        elif self._has_unnamed_change:
            changed_file.confirmation_reason = UNNAMED_CHANGE_REASON
        return changed_file

    def _list_unmixed_versions(self) -> list[str]:
        versions = [version for version, reason in self._foreign_reasons.items() if not reason]
        return versions[-_MAX_UNMIXED_VERSIONS:]


def _is_formatting(change: FileChange, authors: list[Attribution]) -> bool:
    if change.before and change.after and authors and all(author.is_formatter for author in authors):
        return True
    return change.is_cosmetic and all(author.strength < Strength.NEAR for author in authors)
