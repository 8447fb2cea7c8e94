"""Evaluates a command at the end of a turn: reuses earlier results, and tells new failures from pre-existing ones."""

import re
import time
from collections import Counter
from typing import NamedTuple

from msgspec.structs import replace

from antidrift.errors import AntidriftError
from antidrift.events import CheckStatus
from antidrift.gates.cache import load_cached_value, store_cached_value
from antidrift.gates.command_runs import (
    CommandRun,
    CommandSpec,
    format_failing_lines,
    read_manifest,
    run_in_baseline_copy,
    run_in_work_tree,
)
from antidrift.gates.context import Context
from antidrift.gates.model import SkipCheck
from antidrift.shell.check_keys import is_covered_by_runs
from antidrift.util.masking import format_excerpt

_COPY_CACHE_KEY_SUFFIX = "in a copy"
_DURATION_CACHE_KEY_SUFFIX = "duration"
_MAX_START_ERROR_LINES = 8
_START_ERROR = re.compile(
    r"^(?:.*: (?:command )?not found|make\S*: \S+: No such file or directory|\S*python\S*: No module named .*"
    r"|error: (?:no such command|Failed to spawn|.* is not installed).*)$",
    re.MULTILINE,
)


class Verdict(NamedTuple):
    status: CheckStatus
    headline: str
    failing_lines: str = ""


def evaluate_command(context: Context, spec: CommandSpec) -> Verdict:
    try:
        if context.gate == "post-execute":
            return _evaluate_changes(context, spec)
        return _describe_run(spec, run_in_work_tree(context, spec).run)
    except SkipCheck as reason:
        return Verdict("not_started", f"{_quote_command(spec)} cannot start: {reason}")


def _evaluate_changes(context: Context, spec: CommandSpec) -> Verdict:
    manifest = context.compute_once(read_manifest)
    cache_key = [spec.line, manifest.digest]
    # A command that reads the intent or the changed paths can give different results for the same content.
    depends_on_task = "ANTIDRIFT_" in spec.line
    if depends_on_task:
        cache_key.append(context.intent)
        cache_key.extend(diff.path for diff in context.changed)
    elif is_covered_by_runs(spec.line, str(context.working_directory), context.subject.passing_runs):
        store_cached_value(context, cache_key, CommandRun(failed=False))
        return Verdict("passed", f"{_quote_command(spec)} passed (not run again: the agent ran it on these files)")

    execution = None
    run = _load_run(context, cache_key)
    if run is None:
        _report_expected_duration(context, spec)
        started_at = time.monotonic()
        execution = run_in_work_tree(context, spec)
        store_cached_value(context, [spec.line, _DURATION_CACHE_KEY_SUFFIX], time.monotonic() - started_at)
        run = execution.run
    # The result does not describe `manifest` if the agent has edited a file during the run.
    is_cacheable = execution is not None and manifest.entries.items() <= read_manifest(context).entries.items()

    new_keys = None
    if run.failed and context.is_end_of_turn and not depends_on_task:
        new_keys = _find_new_problems(context, spec, run)
    if execution and new_keys:
        run = replace(run, output_tail=format_failing_lines(execution, new_keys))
    if is_cacheable:
        store_cached_value(context, cache_key, run)
    if new_keys == set():
        return _describe_preexisting_failure(spec, run)
    return _describe_run(spec, run, is_cached=execution is None)


def _report_expected_duration(context: Context, spec: CommandSpec) -> None:
    last_duration = load_cached_value(context, [spec.line, _DURATION_CACHE_KEY_SUFFIX], float)
    if last_duration and last_duration > context.settings.wait:
        context.progress.is_slow = True


def _load_run(context: Context, cache_key: list[str]) -> CommandRun | None:
    run = load_cached_value(context, cache_key, CommandRun)
    if run and run.abort_reason and run.timeout < context.settings.timeout:
        return None
    return run


def _find_new_problems(context: Context, spec: CommandSpec, run: CommandRun) -> set[str] | None:
    """Return the keys of the problems that the baseline has less often, or None if there is no baseline."""
    try:
        baseline_run = _get_baseline_run(context, spec, run)
    except AntidriftError, OSError, SkipCheck:
        return None
    if run.signature:
        return set() if run.signature == baseline_run.signature else None
    return set(Counter(run.problem_counts) - Counter(baseline_run.problem_counts))


def _get_baseline_run(context: Context, spec: CommandSpec, run: CommandRun) -> CommandRun:
    baseline_manifest = context.compute_once(read_manifest).revert_diffs(context.changed)
    work_tree_key = [spec.line, baseline_manifest.digest]
    # A copy lacks some ignored files, so its result has a separate key and never replaces one from the work tree.
    copy_key = [*work_tree_key, _COPY_CACHE_KEY_SUFFIX]
    cached_run = _load_run(context, work_tree_key) or _load_run(context, copy_key)
    if cached_run and (run.signature or not cached_run.signature):  # problem counts are not comparable to a signature
        return cached_run
    baseline_run = run_in_baseline_copy(context, spec)
    store_cached_value(context, copy_key, baseline_run)
    return baseline_run


def _describe_preexisting_failure(spec: CommandSpec, run: CommandRun) -> Verdict:
    if run.abort_reason:
        return Verdict("inconclusive", f"{_quote_command(spec)} {run.abort_reason}, as it did before this task")
    # A task runner starts, and fails with a few lines of its own.
    if run.output_tail.count("\n") < _MAX_START_ERROR_LINES and (match := _START_ERROR.search(run.output_tail)):
        return Verdict("not_started", f"{_quote_command(spec)} cannot start: {match[0]}")
    return Verdict("preexisting", f"{_quote_command(spec)} fails as it did before this task", run.output_tail)


def _describe_run(spec: CommandSpec, run: CommandRun, *, is_cached: bool = False) -> Verdict:
    if not run.failed:
        result = "passed"
    elif run.abort_reason:
        result = run.abort_reason
    elif run.exit_code != 0:
        result = f"exited with code {run.exit_code}"
    else:
        result = "reported a failure"
    headline = f"{_quote_command(spec)} {result}"
    if is_cached:
        headline += " (not run again: the files are the same)"
    return Verdict("failed" if run.failed else "passed", headline, run.output_tail)


def _quote_command(spec: CommandSpec) -> str:
    return f"`{format_excerpt(spec.line)}`"
