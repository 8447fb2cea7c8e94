"""Runs the gates that hooks request, each on its own thread. The methods run on the loop."""

import logging
import threading
import time
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

from antidrift import gates
from antidrift.config import Config
from antidrift.daemon.core import Daemon
from antidrift.events import Agent, Call, CheckOutcome
from antidrift.gates.model import Result
from antidrift.gates.progress import Progress
from antidrift.monitor.control_events import GateFinished, GateRequest, GateResult, GateStarted, GateWarning
from antidrift.monitor.decisions import gates as gate_decisions
from antidrift.monitor.passing_runs import has_changed_code_since, list_current_keys
from antidrift.outputs.documents import build_task_document
from antidrift.util.bounded import insert_with_eviction
from antidrift.util.text import format_line

# Clients are configured to wait 600 seconds for a hook. The post-execute gate continues in the background.
_TIMEOUT_SECONDS = {"pre-execute": 20, "pre-commit": 300, "post-execute": 3600, "post-deploy": 540}
GATE_THREAD_NAME = "gate"

type GateRun = Future[GateResult | None]  # None if it was cancelled, or the command line commits nothing


class _Job(NamedTuple):
    request: GateRequest
    subject: gates.Subject
    config: Config
    call: Call | None


class StopGate(NamedTuple):
    """A run of the post-execute gate."""

    request: GateRequest
    run: GateRun
    progress: Progress
    started_at: float


class GateScheduler:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._context = daemon.monitor.context
        self._deploy_runs: dict[str, GateRun] = {}  # by session key
        self._stop_gates: dict[str, StopGate] = {}  # the latest, by task id

    def start_gate(
        self, request: GateRequest, agent: Agent, call: Call | None = None, progress: Progress | None = None
    ) -> GateRun:
        """Start the gate for `request`. `call` is the call that is about to run, if there is one."""
        job = _Job(request, self._build_subject(request, agent, progress), self._context.config, call)
        self._daemon.apply([GateStarted(self._daemon.now(), request)])
        run: GateRun = Future()
        threading.Thread(target=lambda: run.set_result(_run_gate(job)), name=GATE_THREAD_NAME, daemon=True).start()
        return run

    def start_stop_gate(self, request: GateRequest, agent: Agent) -> StopGate:
        """Start the post-execute gate, and cancel the task's earlier run, whose content is outdated."""
        if previous_gate := self._stop_gates.get(str(request.task_id)):
            previous_gate.progress.is_cancelled = not previous_gate.run.done()
        progress = Progress()
        started_at = self._daemon.now()
        gate = StopGate(request, self.start_gate(request, agent, progress=progress), progress, started_at)
        insert_with_eviction(self._stop_gates, str(request.task_id), gate)
        return gate

    def move_to_background(self, gate: StopGate, agent: Agent) -> GateRun:
        """Record the result of `gate` when it finishes. Return a finished run with its results so far."""

        def record_result() -> None:
            # Otherwise the end of the current turn runs the gate again.
            if not has_changed_code_since(self._context, gate.request.task_id, gate.started_at):
                self.record_results(list_results([gate.run]), agent)

        gate.run.add_done_callback(lambda _: self._daemon.loop.call_soon(record_result))
        partial_run: GateRun = Future()
        partial_run.set_result(_build_partial_result(gate))
        return partial_run

    def take_deploy_runs(self, agent: Agent, *, include_running: bool) -> list[GateRun]:
        """Start the post-deploy gate after a push, and return it once it has finished: the agent does not wait."""
        task = self._context.get_task(self._context.get_agent(agent).task_id)
        if request := gate_decisions.find_deploy_gate(self._context, task):
            self._deploy_runs[agent.session_key] = self.start_gate(request, agent)
        run = self._deploy_runs.get(agent.session_key)
        if run and (include_running or run.done()):
            return [self._deploy_runs.pop(agent.session_key)]
        return []

    def record_results(self, results: list[GateResult], agent: Agent) -> None:
        if results:
            self._daemon.apply([GateFinished(self._daemon.now(), agent, result) for result in results])

    def record_when_finished(self, run: GateRun, agent: Agent) -> None:
        def record_result() -> None:
            self.record_results(list_results([run]), agent)

        run.add_done_callback(lambda _: self._daemon.loop.call_soon(record_result))

    def _build_subject(self, request: GateRequest, agent: Agent, progress: Progress | None) -> gates.Subject:
        context = self._context
        build_document = partial(build_task_document, state=context.state, config=context.config)
        task = context.get_task(request.task_id)
        competing_tasks = []
        if task and request.files:
            competing_tasks = gate_decisions.list_competing_tasks(context, task, context.get_agent(agent))
        untrusted_keys = self._daemon.config_manager.untrusted_keys
        return gates.Subject(
            root=self._daemon.workspace.root,
            task=build_document(task) if task else None,
            others=tuple(map(build_document, competing_tasks)),
            agent=context.get_agent_names(context.get_agent(agent).identity),
            deadline=time.monotonic() + _TIMEOUT_SECONDS[request.phase],
            trusted=not any(key.startswith("anti_drift.gates.") for key in untrusted_keys),
            files=request.files,
            passing_runs=list_current_keys(context, task) if task else frozenset(),
            progress=progress,
        )


def list_results(finished_runs: list[GateRun]) -> list[GateResult]:
    return list(filter(None, (run.result() for run in finished_runs)))


def _run_gate(job: _Job) -> GateResult | None:
    phase = job.request.phase
    try:
        subject: gates.Subject | None = job.subject
        if job.call and phase == "pre-commit":
            subject = gates.commit_subject(job.call.command, job.call.cwd or job.subject.root or ".", job.subject)
        if subject is None:
            return None
        report = gates.run_phase(phase, subject, job.config)
    except Exception:  # a check that crashes fails, but a fault in antidrift must not block the agent
        logging.exception("Internal error")
        report = gates.Report(phase, (Result("gate", "warn", "it could not be run.", hard=False),))
    progress = job.subject.progress or Progress()
    if progress.is_cancelled:
        return None
    return _build_result(job.request, report, progress.outcomes, is_complete=True)


def _build_partial_result(gate: StopGate) -> GateResult:
    results = {result.name: result for result in list(gate.progress.results)}
    outcomes = list(gate.progress.outcomes)
    for outcome in outcomes:  # the running check may have failed for one package already
        if outcome.status == "failed":
            message = "\n".join([f"{outcome.headline}:", *outcome.failing_lines])
            results.setdefault(outcome.kind, Result(outcome.kind, "fail", message, hard=True))
    report = gates.Report(gate.request.phase, tuple(results.values()))
    return _build_result(gate.request, report, outcomes, is_complete=False)


def _build_result(
    request: GateRequest, report: gates.Report, outcomes: list[CheckOutcome], *, is_complete: bool
) -> GateResult:
    texts = {warning.name: str(warning) for warning in report.warnings}
    for outcome in outcomes:
        if outcome.status == "inconclusive":  # it becomes an alert
            texts.pop(outcome.kind, None)
        elif outcome.status == "preexisting" and outcome.kind in texts:
            texts[outcome.kind] = f"{outcome.headline}."  # without the output, so that it is delivered only once
    warnings = []
    for name, text in texts.items():
        warnings.append(GateWarning(name, f"antidrift: {request.phase}: {format_line(text, 400)}"))
    failures = {failure.name: str(failure) for failure in report.failures}
    return GateResult(request, report.summary, failures, warnings, outcomes, is_complete)
