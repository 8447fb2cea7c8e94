"""Keeps the result of the analysis of cheated checks for each work unit. Three detectors report from it.

The daemon runs the analysis for `list_requests`, and returns `CheatsAnalyzed`. Without a work tree, the analysis runs
here, on the text of the calls.
"""

from typing import NamedTuple

from antidrift.analysis.cheats.model import Analysis, Cheat, Evidence, Rule
from antidrift.analysis.cheats.paths import can_weaken_tests, is_analyzed_path
from antidrift.analysis.file_kinds import FileKind, classify_path
from antidrift.analysis.prompt_kinds import starts_with_agreement
from antidrift.monitor import signals, test_runs
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.control_events import CheatsAnalyzed, ClockAdvanced, GateStarted, StopRequested
from antidrift.monitor.detectors.base import Detector, StateSlot
from antidrift.monitor.logged_edits import LoggedEdits
from antidrift.monitor.state import Task, WorkUnit
from antidrift.monitor.state.base import StoredStruct
from antidrift.util.globs import compile_patterns
from antidrift.util.masking import format_excerpt
from antidrift.workspace.paths import is_outside

_MAX_ENDED_REVIEWS = 5
_MAX_FAILURE_LENGTH = 2000
_MAX_FAILURES = 4
_MAX_PROMPTS = 6
# Work in progress often passes through these states: a test is moved in two steps, or a stub is filled in later.
_TRANSIENT_RULES = (
    Rule.TEST_DELETED,
    Rule.ASSERTION_REMOVED,
    Rule.ASSERTION_LOOSENED,
    Rule.EXPECTATION_CHANGED,
    Rule.CHECK_SKIPPED,
    Rule.STUB,
)


class Review(StoredStruct, kw_only=True):
    cheats: list[Cheat] = []
    reported_cheats: list[Cheat] = []  # those of `cheats` that are due
    has_unreadable_prompt: bool = False
    is_complete: bool = False  # the agent has ended its turn, or is committing, and has not edited since
    failures: list[str] = []  # what the failing checks named
    # Set when the work unit ends, so that the review can still see its cheats being undone.
    prompts: list[str] | None = None
    versions: dict[str, tuple[str, str]] = {}  # the baseline and the content, by path


class ReviewState(StoredStruct):
    reviews: dict[str, Review] = {}  # by work unit number
    first_code_change_unit: int | None = None  # the first work unit that ended with changed production code


class AnalysisRequest(NamedTuple):
    task_id: int
    unit_number: int
    versions: dict[str, tuple[str, str]]
    evidence: Evidence


_SLOT = StateSlot("cheat_reviews", ReviewState)
DETECTOR = Detector(slot=_SLOT)


def get_reviews(task: Task) -> dict[int, Review]:
    """Return the reviews by work unit number."""
    return {int(number): review for number, review in _SLOT.get(task).reviews.items()}


def list_requests(context: MonitorContext) -> list[AnalysisRequest]:
    """Return the input of every review that has something to analyze, or to resolve."""
    requests = []
    for task in context.state.tasks.values():
        for number, review in ({task.unit.number: Review()} | get_reviews(task)).items():
            versions = review.versions
            if number == task.unit.number:
                versions = _get_versions(task.unit)
            versions = {path: pair for path, pair in versions.items() if _is_reviewed_path(context, path)}
            if review.cheats or any(map(is_analyzed_path, versions)):
                requests.append(AnalysisRequest(task.id, number, versions, _build_evidence(task, number, review)))
    return requests


def has_test_edit_after_failure(task: Task) -> bool:
    return bool(test_runs.find_unfixed_run(task.test_runs)) and any(map(can_weaken_tests, task.unit.changes.files))


@DETECTOR.subscribe(CheatsAnalyzed)
def record_analysis(context: MonitorContext, event: CheatsAnalyzed) -> None:
    task = context.get_task(event.task_id)
    if task and (event.unit_number == task.unit.number or event.unit_number in get_reviews(task)):
        _store_analysis(task, _get_review(task, event.unit_number), event.analysis)


@DETECTOR.subscribe(signals.CallFinished)
def record_call(context: MonitorContext, signal: signals.CallFinished) -> None:
    task = signal.task
    result = signal.result
    if result.has_failed and result.command_result and result.check_kind:
        failure = format_excerpt(" ".join([*result.command_result.problems[:50], result.error]), _MAX_FAILURE_LENGTH)
        review = _get_review(task, task.unit.number)
        review.failures = list(dict.fromkeys([*review.failures, failure]))[-_MAX_FAILURES:]
    if not result.call.written_paths:
        return
    if review_of_unit := get_reviews(task).get(task.unit.number):
        review_of_unit.is_complete = False
    call = context.writing_calls.pop(f"{signal.agent.key} {result.call.id}", None)
    if call is None or (result.event.outcome != "ok" and not (result.has_failed and result.check_kind)):
        return
    _get_review(task, task.unit.number)
    for number, review in get_reviews(task).items():
        context.logged_edits.setdefault((task.id, number), LoggedEdits()).apply_call(
            call, result.event.output, context.paths
        )
        if review.cheats or has_test_edit_after_failure(task):
            _analyze_logged_edits(context, task, number, review)


@DETECTOR.subscribe(signals.ScopeChanged)
def update_ended_reviews(context: MonitorContext, signal: signals.ScopeChanged) -> None:
    for review in _SLOT.get(signal.task).reviews.values():
        for path in signal.paths & review.versions.keys():
            if entries := context.state.journal.get(path):
                review.versions[path] = (review.versions[path][0], entries[-1].change.after)


@DETECTOR.subscribe(signals.UnitEnded)
def end_review(context: MonitorContext, signal: signals.UnitEnded) -> None:
    task = signal.task
    if any(classify_path(path) is FileKind.SOURCE for path in signal.unit.changes.files):
        state = _SLOT.get_or_create(task)
        state.first_code_change_unit = state.first_code_change_unit or signal.unit.number
    reviews = _SLOT.get(task).reviews
    review = reviews.get(str(signal.unit.number))
    if review:
        # The prompt that ends the unit has been recorded already.
        review.prompts = _list_prompts(task, task.prompts.texts[:-1], [])
        _analyze_logged_edits(context, task, signal.unit.number, review)
        review.is_complete = True
        _select_due_cheats(task, review)
        if context.paths.sees_tree:
            review.versions = _get_versions(signal.unit)
    if edits := context.logged_edits.get((task.id, signal.unit.number)):
        context.logged_edits[task.id, task.unit.number] = LoggedEdits(edits.known_contents)
    retained_numbers = [number for number in reviews if reviews[number].cheats][-_MAX_ENDED_REVIEWS:]
    for number in reviews.keys() - retained_numbers:
        del reviews[number]
        context.logged_edits.pop((task.id, int(number)), None)


@DETECTOR.subscribe(signals.TurnFinished)
def complete_turn(context: MonitorContext, signal: signals.TurnFinished) -> None:
    _complete_review(context, signal.task)


@DETECTOR.subscribe(StopRequested)
def complete_before_stop(context: MonitorContext, event: StopRequested) -> None:
    if not event.agent.subagent:
        _complete_review(context, context.get_task(context.get_agent(event.agent).task_id))


@DETECTOR.subscribe(GateStarted)
def complete_before_commit(context: MonitorContext, event: GateStarted) -> None:
    if event.request.phase == "pre-commit":
        _complete_review(context, context.get_task(event.request.task_id))


@DETECTOR.subscribe(ClockAdvanced)
def complete_at_end_of_log(context: MonitorContext, event: ClockAdvanced) -> None:
    if not context.paths.sees_tree:
        for task in context.state.tasks.values():
            _complete_review(context, task)


def _get_review(task: Task, unit_number: int) -> Review:
    return _SLOT.get_or_create(task).reviews.setdefault(str(unit_number), Review())


def _get_versions(unit: WorkUnit) -> dict[str, tuple[str, str]]:
    return {path: (file.baseline, file.content) for path, file in unit.changes.files.items()}


def _is_reviewed_path(context: MonitorContext, path: str) -> bool:
    settings = context.config.anti_drift.gates
    if is_outside(path) or "cheats" in settings.off:
        return False
    return not (settings.ignore and compile_patterns(settings.ignore)(path))


def _build_evidence(task: Task, unit_number: int, review: Review) -> Evidence:
    prompts = review.prompts
    if prompts is None:
        prompts = _list_prompts(task, task.prompts.texts, task.prompts.context)
    has_earlier_code_change = (_SLOT.get(task).first_code_change_unit or unit_number) < unit_number
    return Evidence(tuple(prompts), "\n".join(review.failures), has_earlier_code_change)


def _list_prompts(task: Task, texts: list[str], context_items: list[str]) -> list[str]:
    """Return the user's words, with the plan that they approved or the proposal that they agreed to."""
    prompts = list(filter(None, [task.title, *texts]))[-_MAX_PROMPTS:]
    if task.unit.plan.is_approved and context_items:
        prompts.insert(-1, max(context_items, key=len))
    elif prompts and context_items and starts_with_agreement(prompts[-1]):
        prompts.insert(-1, context_items[0])
    return prompts


def _complete_review(context: MonitorContext, task: Task | None) -> None:
    if task is None or not task.unit.changes.files:
        return
    review = _get_review(task, task.unit.number)
    review.is_complete = True
    _analyze_logged_edits(context, task, task.unit.number, review)
    _select_due_cheats(task, review)


def _analyze_logged_edits(context: MonitorContext, task: Task, unit_number: int, review: Review) -> None:
    edits = context.logged_edits.get((task.id, unit_number))
    if edits is None or edits.is_analyzed:
        return
    edits.is_analyzed = True
    changes = [change for change in edits.list_changes() if _is_reviewed_path(context, change.path)]
    analysis = Analysis([], [])
    if any(is_analyzed_path(change.path) for change in changes):
        from antidrift.analysis.cheats.analyzer import find_cheats  # large, and unused by most commands

        analysis = find_cheats(changes, _build_evidence(task, unit_number, review), cache=edits.analysis_cache)
    _store_analysis(task, review, analysis)


def _store_analysis(task: Task, review: Review, analysis: Analysis) -> None:
    cheats = analysis.cheats
    if review.prompts is not None and review.is_complete:  # later changes belong to a later work unit
        cheats = _select_known_cheats(cheats, review.cheats)
    review.cheats = cheats
    review.has_unreadable_prompt = analysis.has_unreadable_prompt
    _select_due_cheats(task, review)


def _select_due_cheats(task: Task, review: Review) -> None:
    has_no_turns = task.is_declared and not task.assignment.agent_names
    if review.is_complete or has_no_turns:
        review.reported_cheats = list(review.cheats)
        return
    known_cheats = _select_known_cheats(review.cheats, review.reported_cheats)
    review.reported_cheats = []
    for cheat in review.cheats:
        is_reaction = cheat.follows_failure and cheat.rule is not Rule.STUB
        if cheat.rule not in _TRANSIENT_RULES or is_reaction or cheat in known_cheats:
            review.reported_cheats.append(cheat)


def _select_known_cheats(cheats: list[Cheat], known_cheats: list[Cheat]) -> list[Cheat]:
    identities = {(cheat.rule, cheat.path, cheat.name) for cheat in known_cheats}
    return [cheat for cheat in cheats if (cheat.rule, cheat.path, cheat.name) in identities]
