"""The `regress` commands."""

import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from antidrift.cli.common import json_option, print_json, print_text
from antidrift.util.text import format_count, format_duration, format_line, format_list

if TYPE_CHECKING:
    from antidrift.config.regress import BuiltInAgent
    from antidrift.regression import CaseResult, Gate, Progress, Switch, Version

_OUTPUT_FILE = click.Path(dir_okay=False, path_type=Path)
_agent_option = click.option(
    "--agent", metavar="NAME", help="Use claude-code or codex instead of the configured agent."
)
_report_option = click.option(
    "--report", type=_OUTPUT_FILE, help="Write the full report here, and no regression_report.json."
)
_junit_option = click.option("--junit", type=_OUTPUT_FILE, help="Also write JUnit XML.")


@click.group()
def regress() -> None:
    """Test a change to the agent's instructions against cases."""


@regress.command()
@click.argument("log", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--name", help="The case's name. By default, the prompt's first words.")
@click.option(
    "--turn", type=click.IntRange(1), default=1, help="Which of the session's prompts. By default, the first."
)
@json_option
def record(log: Path, name: str | None, turn: int, as_json: bool) -> None:
    """Draft a case from a real session."""
    from antidrift.util.masking import MASK

    file, case, turn_count = _create_gate().record(log, name, turn=turn)
    if as_json:
        print_json({"name": case.name, "file": str(file), "turn": turn, "turns": turn_count})
        return
    print_text(f"Drafted {file} with {format_count(len(case.expect.calls), 'call')}. Keep only what must always hold.")
    if MASK in case.prompt:
        print_text(f"A secret in the prompt was replaced by {MASK}; reword the prompt to do without it.", "yellow")
    if turn_count > 1:
        print_text(f"This is prompt {turn} of {turn_count}; --turn picks another.")


@regress.command()
@click.argument("only", metavar="[CASE]...", nargs=-1)
@click.option("--version", metavar="NAME", help="Run a registered version instead of the work tree's instructions.")
@click.option(
    "--override", "override_args", metavar="CASE=FILE", multiple=True, help="A log (*.jsonl) or a script for one case."
)
@_agent_option
@_report_option
@_junit_option
@json_option
def run(
    only: tuple[str, ...],
    version: str | None,
    override_args: tuple[str, ...],
    agent: BuiltInAgent | None,
    report: Path | None,
    junit: Path | None,
    as_json: bool,
) -> None:
    """Run the cases, each in a temporary copy of the repository."""
    overrides = _parse_overrides(override_args)
    gate = _create_gate(agent, show_progress=not as_json)
    result = gate.run(version, only=only, overrides=overrides, report=report, junit=junit)
    if as_json:
        print_json(result.to_document())
    else:
        failed_cases = [case for case in result.cases if not case.passed]
        _print_results(failed_cases, result.summary, is_success=result.passed)
    if not result.passed:
        sys.exit(1)


@regress.command()
@click.argument("name")
@click.option("--note", default="", help="What changed, and why.")
@click.option("--model", help="Store this model instead of the configured one.")
@click.option("--from", "revision", metavar="REV", help="Take the files from a commit instead of the work tree.")
@json_option
def register(name: str, note: str, model: str | None, revision: str | None, as_json: bool) -> None:
    """Store the instruction files and the model as an immutable version."""
    gate = _create_gate()
    version = gate.register(name, note, model=model, revision=revision)
    is_active = version == gate.get_active_version()
    if as_json:
        print_json({**_build_version_document(version), "active": is_active})
        return
    contents = sorted(version.files)
    if version.model:
        contents.append(f"model {version.model}")
    label = version.short_hash
    if is_active:
        label += ", active"
    print_text(f"Registered {name} ({label}): {format_list(contents)}")


@regress.command()
@click.argument("old")
@click.argument("new")
@_agent_option
@_report_option
@_junit_option
@json_option
def compare(
    old: str, new: str, agent: BuiltInAgent | None, report: Path | None, junit: Path | None, as_json: bool
) -> None:
    """Run the cases on two versions: NO-GO if NEW breaks any that OLD passes."""
    comparison = _create_gate(agent, show_progress=not as_json).compare(old, new, report=report, junit=junit)
    if as_json:
        print_json(comparison.to_document())
    else:
        broken_cases = [case for case in comparison.new.cases if case.name in comparison.broken]
        undecided_cases = [case for case in comparison.old.cases if case.name in comparison.undecided]
        _print_results(broken_cases + undecided_cases, comparison.summary, is_success=comparison.is_go)
    if not comparison.is_go:
        sys.exit(1)


@regress.command()
@click.argument("name", required=False)
@json_option
def promote(name: str | None, as_json: bool) -> None:
    """Activate a version that has a GO. By default, the one compared last."""
    from antidrift.regression import NotApproved

    gate = _create_gate()
    try:
        _print_switch(gate, gate.promote(name), as_json=as_json)
    except NotApproved as error:
        if as_json:
            print_json({"refused": str(error)})
        else:
            print_text(f"antidrift: {error}", err=True)
        sys.exit(1)


@regress.command()
@click.argument("name")
@click.option("--note", default="", help="The reason for the rollback.")
@json_option
def rollback(name: str, note: str, as_json: bool) -> None:
    """Activate any registered version, without a GO."""
    gate = _create_gate()
    _print_switch(gate, gate.rollback(name, note), as_json=as_json)


@regress.command()
@json_option
def versions(as_json: bool) -> None:
    """List the registered versions."""
    gate = _create_gate()
    registered_versions = gate.versions()
    active_version = gate.get_active_version()
    active_name = None
    differing_files = []
    if active_version is not None:
        active_name = active_version.name
        differing_files = gate.list_differing_files(active_name)
    if as_json:
        documents = [_build_version_document(version) for version in registered_versions]
        print_json({"active": active_name, "differing_files": differing_files, "versions": documents})
        return
    _print_versions(registered_versions, active_name)
    if active_name is None:
        print_text("No versions yet: `antidrift regress register NAME` stores the first.")
    elif differing_files:
        print_text(f"The work tree differs from {active_name} in {format_list(differing_files)}", "yellow")


def _create_gate(agent: BuiltInAgent | None = None, *, show_progress: bool = False) -> Gate:
    from antidrift.regression import Gate

    # The agent is in its own process group, so only unwinding the stack kills it and deletes its copy.
    for signal_number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(signal_number) is not signal.SIG_IGN:
            signal.signal(signal_number, _exit_on_signal)
    return Gate(agent=agent, progress=_print_progress if show_progress else None)


def _exit_on_signal(signal_number: int, frame: object) -> None:
    sys.exit(128 + signal_number)


def _parse_overrides(override_args: tuple[str, ...]) -> dict[str, str]:
    """Return the file of each `CASE=FILE` argument, by case name."""
    overrides = {}
    for argument in override_args:
        case_name, _, file = argument.partition("=")
        if not file or case_name in overrides:
            raise click.BadParameter("expected CASE=FILE, at most once per case", param_hint="--override")
        overrides[case_name] = file
    return overrides


def _print_progress(progress: Progress) -> None:
    result = progress.result
    if result is not None:
        print_text(f"{result.result} ({format_duration(result.seconds)})", "green" if result.passed else "red")
        return
    position = f"{progress.number}/{progress.total}"
    if progress.version:
        position = f"{progress.version} {position}"
    click.echo(f"[{position}] {progress.case} ... ", nl=False)


def _print_results(failed_cases: list[CaseResult], summary: str, *, is_success: bool) -> None:
    for case in failed_cases:
        print_text(f"\n{case.result.upper()} {case.name}", "red")
        for line in case.explanation():
            print_text(f"  {line}")
    print_text(f"\n{summary}", "green" if is_success else "red")


def _print_versions(registered_versions: list[Version], active_name: str | None) -> None:
    name_width = max((len(version.name) for version in registered_versions), default=0)
    for version in registered_versions:
        marker = "*" if version.name == active_name else " "
        columns = [
            version.name.ljust(name_width),
            version.short_hash,
            version.timestamp[:10],
            version.model,
            format_line(version.note),
        ]
        print_text(f"{marker} " + "  ".join(filter(None, columns)))


def _print_switch(gate: Gate, switch: Switch, *, as_json: bool) -> None:
    version, previous_name, changed_paths = switch
    if as_json:
        print_json(
            {"active": version.name, "previous": previous_name, "changed": changed_paths, "model": version.model}
        )
        return
    print_text(f"{version.name} is active (was {previous_name}); changed: {format_list(changed_paths) or 'no file'}")
    if version.model != gate.config.anti_drift.regress.model:
        print_text(
            f'It was registered with model = "{version.model}". Set that in the config, which is unchanged.', "yellow"
        )


def _build_version_document(version: Version) -> dict[str, Any]:
    return {
        "name": version.name,
        "note": version.note,
        "at": version.timestamp,
        "model": version.model,
        "hash": version.hash,
        "files": sorted(version.files),
    }
