"""The regression gate of one work tree: the public Python API, which the command line also uses."""

import os
import re
import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, get_args

from antidrift.config import Config, load_config
from antidrift.config.regress import BuiltInAgent
from antidrift.errors import AntidriftError, ConfigError
from antidrift.regression import promotion
from antidrift.regression.agents import Agent, AgentCommand, AgentFunction, get_configured_agent
from antidrift.regression.cases import (
    CASES_DIRECTORY,
    Case,
    compute_fingerprint,
    load_cases,
    parse_case,
    validate_case,
    validate_suite,
)
from antidrift.regression.drafts import draft_case
from antidrift.regression.history import edit_history, load_history
from antidrift.regression.promotion import Switch
from antidrift.regression.reports import ReportWriter
from antidrift.regression.results import Comparison, Report
from antidrift.regression.runner import CaseRunner, ProgressCallback, TraceSource, has_only_logs
from antidrift.regression.versions import (
    Version,
    compute_hash,
    find_differences,
    read_revision_files,
    read_work_tree_files,
)
from antidrift.util.masking import mask_secrets
from antidrift.util.text import escape_unprintable, format_list
from antidrift.util.timestamps import format_timestamp
from antidrift.workspace import CONFIG_PATH, Workspace, files

type Override = AgentFunction | str | os.PathLike[str]


class Recorded(NamedTuple):
    """The result of `Gate.record`."""

    file: Path
    case: Case
    turn_count: int  # the number of prompts in the log


class Gate:
    """The regression gate of the work tree that contains `directory`, with one method for each `regress` command.

    `agent` replaces the configured agent, and `cases` replaces `.agents/cases/`. `progress` is called when each case
    starts and ends. A method that rejects a request raises `AntidriftError`.
    """

    def __init__(
        self,
        directory: str | os.PathLike[str] = ".",
        *,
        agent: AgentFunction | BuiltInAgent | None = None,
        cases: Sequence[Case] | None = None,
        progress: ProgressCallback | None = None,
    ) -> None:
        if isinstance(agent, str) and agent not in get_args(BuiltInAgent):
            raise ConfigError(f"no built-in agent is named {agent}; available: {', '.join(get_args(BuiltInAgent))}")
        self._workspace = Workspace.find(Path(directory))
        self._agent = agent
        self._cases = cases
        self._progress = progress

    @property
    def config(self) -> Config:
        return load_config(self._workspace.config_file)

    def load_cases(self) -> list[Case]:
        """Return the validated `cases` argument of the constructor, or else the cases in `.agents/cases/`."""
        if self._cases is None:
            cases = load_cases(self._workspace.root)
        else:
            cases = [validate_case(case, f"case {case.name}") for case in self._cases]
        validate_suite(cases)
        return cases

    def record(self, log: str | os.PathLike[str], name: str | None = None, *, turn: int = 1) -> Recorded:
        """Draft a case file from prompt number `turn` of `log`. An existing file is never overwritten."""
        if name is not None:
            _validate_name(name)
        draft = draft_case(Path(log).absolute(), self.config, name, turn)
        path = f"{CASES_DIRECTORY}/{draft.name}.toml"
        content = draft.text.encode()
        case = parse_case(content, Path(path))
        file = files.resolve_inside_work_tree(self._workspace, path)
        if not files.replace_if_unchanged(file, content, None):
            raise AntidriftError(f"{path} already exists; choose another name")
        return Recorded(file, case, draft.turn_count)

    def run(
        self,
        version: str | None = None,
        *,
        only: Collection[str] = (),
        overrides: Mapping[str, Override] | None = None,
        report: Path | None = None,
        junit: Path | None = None,
    ) -> Report:
        """Run the cases on `version`, or on the current work tree, and write the report.

        `only` selects cases by name. `overrides` maps a case name to the callable, recorded log (`*.jsonl`) or script
        that replaces its agent.
        """
        config = self.config
        overrides = overrides or {}
        cases = self.load_cases()
        _validate_case_names([*only, *overrides], cases)
        if only:
            cases = [case for case in cases if case.name in only]
        sources = self._resolve_sources(config, cases, overrides)
        registered_version = None
        if version is not None:
            registered_version = load_history(self._workspace).get_version(version)
        writer = ReportWriter(self._workspace, report, junit)
        with CaseRunner(self._workspace, config, self._progress) as runner:
            result = runner.run_cases(cases, sources, registered_version)
        writer.write_reports(result)
        return result

    def register(self, name: str, note: str = "", *, model: str | None = None, revision: str | None = None) -> Version:
        """Store the instruction files of `revision`, or of the work tree. The first version becomes the active one."""
        _validate_name(name)
        version = self._build_version(name, note, model, revision)
        with edit_history(self._workspace) as history:
            if name not in history.versions:
                history.add_version(version)
            elif history.versions[name].hash != version.hash:
                raise AntidriftError(f"version {name} is already registered and is immutable; choose a new name")
            return history.versions[name]

    def compare(self, old: str, new: str, *, report: Path | None = None, junit: Path | None = None) -> Comparison:
        """Run every case on the versions `old` and `new`, and record the verdict."""
        history = load_history(self._workspace)
        config = self.config
        cases = self.load_cases()
        old_version = history.get_version(old)
        new_version = history.get_version(new)
        _validate_coverage(old_version, new_version)
        _validate_coverage(new_version, old_version)
        sources = self._resolve_sources(config, cases, overrides={})
        if has_only_logs(sources):
            raise AntidriftError("every case is a recorded log, so none can distinguish the versions")
        cases_fingerprint = compute_fingerprint(self._workspace.root, cases)
        writer = ReportWriter(self._workspace, report, junit)
        with CaseRunner(self._workspace, config, self._progress) as runner:
            comparison = Comparison(
                old=runner.run_cases(cases, sources, old_version),
                new=runner.run_cases(cases, sources, new_version),
            )
        promotion.record_comparison(self._workspace, old, new, comparison, cases_fingerprint)
        writer.write_reports(comparison)
        return comparison

    def promote(self, name: str | None = None) -> Switch:
        """Activate the version `name`, or the last one compared. It needs a GO against the active version."""
        return promotion.promote_version(self._workspace, name, self._compute_cases_fingerprint)

    def rollback(self, name: str, note: str = "") -> Switch:
        """Activate any registered version, without requiring a GO."""
        return promotion.roll_back_to_version(self._workspace, name, note)

    def versions(self) -> list[Version]:
        """Return the registered versions, oldest first."""
        return list(load_history(self._workspace).versions.values())

    def get_active_version(self) -> Version | None:
        history = load_history(self._workspace)
        if not history.active_name:
            return None
        return history.get_version(history.active_name)

    def list_differing_files(self, name: str) -> list[str]:
        """Return the paths of the instruction files that differ between the work tree and the version `name`."""
        version = load_history(self._workspace).get_version(name)
        return list(find_differences(self._workspace, version))

    def _compute_cases_fingerprint(self) -> str:
        return compute_fingerprint(self._workspace.root, self.load_cases())

    def _build_version(self, name: str, note: str, model: str | None, revision: str | None) -> Version:
        settings = self.config.anti_drift.regress
        patterns = settings.instructions
        if model is None:
            model = settings.model
        if revision:
            stored_files = read_revision_files(self._workspace, patterns, revision)
        else:
            stored_files = read_work_tree_files(self._workspace, patterns)
        if not stored_files and not model:
            raise AntidriftError(
                f"nothing to register: no model is set, and no file matches {format_list(list(patterns))}"
            )
        for text in (*stored_files, model):
            escaped_text = escape_unprintable(text)
            if escaped_text != text:
                raise AntidriftError(f"{escaped_text} is not printable UTF-8, so it cannot be part of a version")
        return Version(
            name=name,
            note=escape_unprintable(mask_secrets(note)),
            timestamp=format_timestamp(time.time()),
            model=model,
            patterns=patterns,
            files=stored_files,
            hash=compute_hash(stored_files, model),
        )

    def _resolve_sources(
        self, config: Config, cases: list[Case], overrides: Mapping[str, Override]
    ) -> dict[str, TraceSource]:
        """Return the agent or the recorded log of each case, by case name."""
        default_agent: Agent | None
        if callable(self._agent):
            default_agent = self._agent
        else:
            default_agent = get_configured_agent(config.anti_drift.regress, self._agent)
        sources: dict[str, TraceSource] = {}
        for case in cases:
            if case.name in overrides:
                sources[case.name] = _resolve_override(overrides[case.name])
            elif case.log:
                sources[case.name] = self._workspace.root / case.log
            elif case.script:
                sources[case.name] = AgentCommand([str(self._workspace.root / case.script)])
            elif default_agent is not None:
                sources[case.name] = default_agent
            else:
                raise ConfigError(
                    f'no agent to run case {case.name}: set agent = "claude-code", agent = "codex" or a command'
                    f" in [anti_drift.regress] of {CONFIG_PATH}"
                )
        return sources


def _resolve_override(override: Override) -> TraceSource:
    if callable(override):
        return override
    file = Path(override).resolve()
    if not file.is_file():
        raise AntidriftError(f"{override}: no such log or script")
    if file.suffix == ".jsonl":
        return file
    return AgentCommand([str(file)])


def _validate_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w.+-]{0,79}", name):
        raise AntidriftError(f"{name!r} is not a valid name: use up to 80 letters, digits and . _ + -")


def _validate_case_names(requested_names: list[str], cases: list[Case]) -> None:
    case_names = [case.name for case in cases]
    for name in requested_names:
        if name not in case_names:
            raise AntidriftError(f"no case is named {name}; available: {format_list(case_names)}")


def _validate_coverage(version: Version, other: Version) -> None:
    """Raise if `version` has an instruction file that the patterns of `other` do not match.

    A run of `other` would take that file from the work tree, which may contain the content of `version`.
    """
    uncovered_paths = []
    for path in sorted(version.files.keys() - other.files):
        if version.matches_path(path) and not other.matches_path(path):
            uncovered_paths.append(path)
    if uncovered_paths:
        raise AntidriftError(
            f"{version.name} contains {format_list(uncovered_paths)}, which `instructions` did not match when"
            f" {other.name} was registered; register that version again under a new name"
        )
