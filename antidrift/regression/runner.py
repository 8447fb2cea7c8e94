"""Runs each case in its own copy of the work tree, and evaluates the agent's trace."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec

from antidrift.config import Config
from antidrift.errors import AntidriftError
from antidrift.install import hook_files
from antidrift.regression import copies, logs, versions
from antidrift.regression.agents import Agent, AgentCommand, Trial, run_agent
from antidrift.regression.cases import Case
from antidrift.regression.expectations import find_mismatches
from antidrift.regression.json_values import map_strings, mask_value, parse_json_or_text
from antidrift.regression.path_lists import include_link_targets, list_instruction_paths, walk_files
from antidrift.regression.results import CaseResult, Report
from antidrift.regression.traces import Trace, build_trace
from antidrift.regression.versions import Version
from antidrift.tree.scanner import Scanner
from antidrift.util.masking import format_excerpt
from antidrift.util.processes import ProcessSpec, run_command
from antidrift.util.timestamps import format_timestamp
from antidrift.workspace import Workspace

_MAX_REPORTED_STRING_CHARS = 2000
_MAX_ERROR_CHARS = 1000


class Progress(msgspec.Struct):
    """The argument of the progress callback. `result` is None when the case starts, and set when it ends."""

    version: str | None
    number: int
    total: int
    case: str
    result: CaseResult | None = None


class _TracedRun(NamedTuple):
    trace: Trace
    log_files: list[Path]


type ProgressCallback = Callable[[Progress], None]
type TraceSource = Agent | Path  # a Path is a recorded log


def has_only_logs(sources: Mapping[str, TraceSource]) -> bool:
    return all(isinstance(source, Path) for source in sources.values())


class CaseRunner:
    """A context manager that runs cases. All runs start from one base copy, which is deleted on exit."""

    def __init__(self, workspace: Workspace, config: Config, progress_callback: ProgressCallback | None) -> None:
        self._workspace = workspace
        self._config = config
        self._settings = config.anti_drift.regress
        self._progress_callback = progress_callback
        self._exit_stack = ExitStack()
        self._base_copy: Path | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._exit_stack.close()

    def run_cases(self, cases: Sequence[Case], sources: Mapping[str, TraceSource], version: Version | None) -> Report:
        """Run `cases` on `version`, or on the work tree's instructions if it is None. `sources` is by case name."""
        if self._base_copy is None and not has_only_logs(sources):
            self._base_copy = self._create_base_copy()
        report = Report(version=None, model=self._settings.model, timestamp=format_timestamp(time.time()), cases=[])
        if version is not None:
            report.version = version.name
            report.model = version.model
        for number, case in enumerate(cases, 1):
            self._report_progress(Progress(report.version, number, len(cases), case.name))
            result = self._evaluate_case(case, sources[case.name], version, report.model)
            report.cases.append(result)
            self._report_progress(Progress(report.version, number, len(cases), case.name, result))
        return report

    def _report_progress(self, progress: Progress) -> None:
        if self._progress_callback is not None:
            self._progress_callback(progress)

    def _create_base_copy(self) -> Path:
        root = self._workspace.root
        ignored_paths: list[str] = []
        for path in self._settings.copy_ignored:
            ignored_paths.extend(walk_files(root, str(Path(path))))
        ignored_paths.extend(include_link_targets(root, list_instruction_paths(root, self._settings.instructions)))
        return self._exit_stack.enter_context(copies.create_base_copy(self._workspace, ignored_paths))

    def _evaluate_case(self, case: Case, source: TraceSource, version: Version | None, model: str) -> CaseResult:
        start_time = time.monotonic()
        result = CaseResult(name=case.name, result="error", seconds=0)
        try:
            if isinstance(source, Path):
                run = self._trace_recorded_log(source)
            else:
                run = self._trace_agent(case, source, version, model)
        except (AntidriftError, OSError) as error:
            result.error = format_excerpt(str(error), _MAX_ERROR_CHARS)
        else:
            result.mismatches = find_mismatches(case.expect, run.trace)
            result.result = "fail" if result.mismatches else "pass"
            result.actual = _build_trace_document(run.trace)
            result.logs = [str(file) for file in run.log_files if file.exists()]
        result.seconds = round(time.monotonic() - start_time, 2)
        return result

    def _trace_recorded_log(self, log_file: Path) -> _TracedRun:
        log_files = logs.find_session_logs(log_file)
        return _TracedRun(build_trace(logs.read_recording(log_files), self._config), log_files)

    def _trace_agent(self, case: Case, agent: Agent, version: Version | None, model: str) -> _TracedRun:
        assert self._base_copy is not None
        with copies.create_case_copy(self._base_copy) as copy:
            self._prepare_copy(copy, version)
            scanner = Scanner(copy, None, {})
            scanner.scan((), full_scan=True)

            started_at = time.time()
            trial = Trial(case.name, case.prompt, model, copy.root)
            run_agent(self._relocate_program(agent, copy), trial, case.timeout or self._settings.timeout)

            changes = [change for change in scanner.scan((), full_scan=True).changes if change.before != change.after]
            log_files = logs.find_run_logs(copy.root, started_at)
            if not log_files:
                raise AntidriftError("the agent wrote no log; a custom agent must write its events to $ANTIDRIFT_LOG")
            recording = logs.read_recording(log_files)._replace(cwd=str(copy.root))
            return _TracedRun(build_trace(recording, self._config, changes, scanner), log_files)

    def _prepare_copy(self, copy: Workspace, version: Version | None) -> None:
        """Write the files of `version` to `copy`, and run the `setup` command in it."""
        if version is not None:
            versions.restore_files(copy, version, versions.find_differences(copy, version))
            hook_files.remove_managed_hooks(copy.root, version.files)
        if self._settings.setup:
            spec = ProcessSpec("setup", copy.root, {"PWD": str(copy.root)}, self._settings.timeout)
            run_command(spec, self._settings.setup)

    def _relocate_program(self, agent: Agent, copy: Workspace) -> Agent:
        """Use the copy of a program in the work tree, so that paths relative to the program are in `copy` too."""
        if not isinstance(agent, AgentCommand):
            return agent
        program = Path(agent.argv[0])
        if not program.is_relative_to(self._workspace.root):
            return agent
        copied_program = copy.root / program.relative_to(self._workspace.root)
        if not copied_program.exists():
            return agent
        return agent._replace(argv=[str(copied_program), *agent.argv[1:]])


def _build_trace_document(trace: Trace) -> dict[str, Any]:
    """Return `trace` with JSON results parsed, secrets masked and long strings truncated."""
    document = msgspec.to_builtins(trace)
    for call in document["calls"]:
        if call["result"]:
            call["result"] = parse_json_or_text(call["result"])
    masked_document: dict[str, Any] = map_strings(mask_value(document), lambda text: text[:_MAX_REPORTED_STRING_CHARS])
    return masked_document
