"""Infers scope during a replay, from the prompts and the text of the edits, with no repository."""

from pathlib import Path

from antidrift.analysis.cheats.model import SourceChange
from antidrift.events import ScopeInferred
from antidrift.monitor import plans
from antidrift.monitor.core import Monitor
from antidrift.monitor.detectors import inferred_scope
from antidrift.monitor.state import Task
from antidrift.scope import MAX_FILE_COUNT, Request, ScopeResult
from antidrift.scope.inference import evaluate_scope
from antidrift.scope.repository_index import RepositoryIndex, create_empty_index
from antidrift.tree.diffs import FileDiff
from antidrift.util.run_cache import RunCache


def build_request(task: Task) -> Request:
    prompts = tuple(filter(None, (task.title, *task.prompts.texts)))
    return Request(prompts, tuple(task.prompts.context), tuple(inferred_scope.get_earlier_paths(task)))


class LoggedScopeInference:
    """Runs at each possible end of a turn. Most runs have the input of the previous one, or differ in one file."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._repository = create_empty_index()
        self._results = RunCache()
        self._intermediate_results = RunCache()

    def apply_results(self) -> None:
        """Apply the result of inference for each current work unit that has enough changed files for an alert."""
        context = self._monitor.context
        threshold = context.config.anti_drift.signals.scope_creep_threshold
        self._results.start_run()
        for task in list(context.state.tasks.values()):
            if threshold < len(task.unit.changes.paths) <= MAX_FILE_COUNT and plans.needs_inference(task):
                inputs = (build_request(task), self._list_changes(task), context.paths.root)
                result = self._results.call(_evaluate_changes, *inputs, self._repository, self._intermediate_results)
                event = ScopeInferred(context.now, task.id, task.unit.number, result.unplanned, result.skip_reason)
                self._monitor.apply(event)

    def _list_changes(self, task: Task) -> tuple[SourceChange, ...]:
        """Return the files whose edits the log shows. Those that a program wrote have no text to go by."""
        edits = self._monitor.context.logged_edits.get((task.id, task.unit.number))
        if edits is None:
            return ()
        return tuple(change for change in edits.list_changes() if change.path in task.unit.changes.files)


def _evaluate_changes(
    request: Request, changes: tuple[SourceChange, ...], root: str, repository: RepositoryIndex, cache: RunCache
) -> ScopeResult:
    diffs = [FileDiff(change.path, _encode_text(change.before), _encode_text(change.after)) for change in changes]
    return evaluate_scope(request, diffs, repository, Path(root), _read_no_text, explain=False, cache=cache)


def _read_no_text(path: str) -> str:
    return ""


def _encode_text(text: str | None) -> bytes | None:
    return None if text is None else text.encode(errors="replace")
