"""Stores a document for each prompt. A background thread adds the line counts and commits, which need git."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import batched, chain
from typing import NamedTuple

from antidrift.analysis.line_diffs import compare_lines
from antidrift.clients import format_resume_command
from antidrift.daemon.loop import Loop
from antidrift.errors import GitError
from antidrift.monitor.context import MonitorContext, Outbox
from antidrift.monitor.prompt_records import PromptSummary, summarize_prompt
from antidrift.outputs.prompt_documents import GitDetails, build_prompt_document
from antidrift.store.documents import CommitDocument
from antidrift.store.tables import PROMPTS
from antidrift.store.writing import Store
from antidrift.tree import history
from antidrift.tree.scanner import Scanner
from antidrift.util.masking import format_excerpt

_BATCH_FILE_COUNT = 20  # bounds the memory for contents
_MAX_COMMITS = 50
_WORKING_INTERVAL_SECONDS = 5.0
_CLOSE_TIMEOUT_SECONDS = 2.0


class _Input(NamedTuple):
    version_pairs: frozenset[tuple[str, str]]
    commit_intervals: tuple[tuple[float, float], ...]


class _Entry:
    def __init__(self, summary: PromptSummary) -> None:
        self.summary = summary
        self.has_ended = False
        self.details = GitDetails({}, [])
        self.details_input = _Input(frozenset(), ())
        self.requested_at = 0.0
        self.future: Future[GitDetails] | None = None


class PromptRecorder:
    """The methods run on the loop unless stated otherwise."""

    def __init__(self, loop: Loop, store: Store, scanner: Scanner, on_change: Callable[[], None]) -> None:
        self._loop = loop
        self._store = store
        self._scanner = scanner
        self._on_change = on_change
        self._entries: dict[int, _Entry] = {}  # by record id
        self._executor = ThreadPoolExecutor(1, thread_name_prefix="prompts")

    def store_prompts(self, context: MonitorContext, outbox: Outbox) -> None:
        for summary in outbox.ended_prompts:
            self._update_entry(summary).has_ended = True
        for task in [*outbox.closed_tasks, *context.state.tasks.values()]:
            if task.prompt_record:
                entry = self._update_entry(summarize_prompt(context, task, task.prompt_record))
                entry.has_ended = task.closed_at is not None
        self._store_entries(is_urgent=False)

    def wait_for_details(self, timeout: float) -> None:
        """Block a request's thread until the details of the saved prompts are known, or for `timeout` seconds."""
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline and (futures := self._loop.call_and_wait(self._request_all_details)):
            wait(futures, deadline - time.monotonic())

    def close(self) -> None:
        """Add the missing details to the store's buffer."""
        deadline = time.monotonic() + _CLOSE_TIMEOUT_SECONDS
        while time.monotonic() < deadline and (futures := self._request_all_details()):
            wait(futures, deadline - time.monotonic())

    def _update_entry(self, summary: PromptSummary) -> _Entry:
        entry = self._entries.setdefault(summary.record.id, _Entry(summary))
        entry.summary = summary
        return entry

    def _request_all_details(self) -> list[Future[GitDetails]]:
        self._store_entries(is_urgent=True)
        return [entry.future for entry in self._entries.values() if entry.future]

    def _store_entries(self, *, is_urgent: bool) -> None:
        for record_id, entry in list(self._entries.items()):
            if entry.future and entry.future.done():
                entry.details = entry.future.result()
                entry.future = None
            is_due = time.monotonic() - entry.requested_at > _WORKING_INTERVAL_SECONDS
            if entry.future is None and (is_urgent or is_due or entry.summary.state != "working"):
                self._request_details(entry)
            agent = entry.summary.record.agent
            resume_command = format_resume_command(agent.client, agent.session) if agent else ""
            self._store.put_document(PROMPTS, build_prompt_document(entry.summary, entry.details, resume_command))
            if entry.has_ended and entry.future is None:
                del self._entries[record_id]

    def _request_details(self, entry: _Entry) -> None:
        version_pairs = frozenset((file.before, file.after) for file in entry.summary.files.values())
        new_input = _Input(version_pairs, tuple(entry.summary.record.results.commit_intervals))
        if new_input == entry.details_input:
            return
        entry.future = self._executor.submit(self._read_details, new_input, entry.details_input, entry.details)
        entry.future.add_done_callback(lambda _: self._loop.call_soon_once(self._on_change))
        entry.details_input = new_input
        entry.requested_at = time.monotonic()

    def _read_details(self, new_input: _Input, old_input: _Input, old_details: GitDetails) -> GitDetails:
        """Runs on the background thread."""
        old_counts = old_details.line_counts
        line_counts = {pair: old_counts[pair] for pair in new_input.version_pairs & old_counts.keys()}
        commits = old_details.commits
        try:
            if new_input.commit_intervals != old_input.commit_intervals:
                commits = self._read_commits(new_input.commit_intervals)
            for pairs in batched(new_input.version_pairs - old_input.version_pairs, _BATCH_FILE_COUNT, strict=False):
                line_counts |= self._count_lines(pairs)
        except (GitError, OSError) as error:
            logging.warning("Cannot read a prompt's diffstat and commits: %s", error)
        except Exception:  # the future must not raise during a save
            logging.exception("Internal error")
        return GitDetails(line_counts, commits)

    def _read_commits(self, intervals: tuple[tuple[float, float], ...]) -> list[CommitDocument]:
        common_dir = self._scanner.workspace.common_dir
        commits = history.list_created_commits(self._scanner.git, common_dir, intervals)[-_MAX_COMMITS:]
        return [{"id": commit_id, "subject": format_excerpt(subject)} for commit_id, subject in commits]

    def _count_lines(self, version_pairs: tuple[tuple[str, str], ...]) -> dict[tuple[str, str], tuple[int, int]]:
        texts = self._scanner.snapshots.read_texts(set(chain.from_iterable(version_pairs)))
        line_counts = {}
        for before, after in version_pairs:
            if before in texts and after in texts:
                markers = compare_lines(texts[before], texts[after])
                line_counts[before, after] = (markers.count("+"), markers.count("-"))
        return line_counts
