"""Compares a trace with the expectations of a case, by literal equality and patterns only."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from msgspec import UNSET, Struct

from antidrift.regression.cases import Expect, ExpectedCall
from antidrift.regression.json_values import is_strictly_equal, mask_value, matches_shape, parse_json_or_text
from antidrift.regression.path_lists import matches_any_pattern
from antidrift.regression.traces import Trace, TracedCall

_ABSENT = "(absent)"


class Mismatch(Struct):
    """An expectation that was not met. `key` is its path in `[expect]`. Secrets in the values are masked."""

    key: str
    expected: Any
    actual: Any


def find_mismatches(expect: Expect, trace: Trace) -> list[Mismatch]:
    mismatches = [
        *_compare_tools(expect, trace.tools),
        *_compare_calls(expect.calls, trace.calls),
        *_compare_files(expect, trace.files),
        *_compare_alerts(expect, trace),
    ]
    if expect.reply is not None and expect.reply.strip() != trace.reply:
        mismatches.append(Mismatch("reply", expect.reply, trace.reply))
    for mismatch in mismatches:
        mismatch.expected = mask_value(mismatch.expected, mismatch.key)
        mismatch.actual = mask_value(mismatch.actual, mismatch.key)
    return mismatches


def _compare_tools(expect: Expect, tools: list[str]) -> Iterator[Mismatch]:
    if expect.tools is not None and expect.tools != tools:
        yield Mismatch("tools", expect.tools, tools)
    if not _is_subsequence(expect.tools_include, tools):
        yield Mismatch("tools_include", expect.tools_include, tools)
    if any(_is_excluded_tool(tool, expect.tools_exclude) for tool in tools):
        yield Mismatch("tools_exclude", expect.tools_exclude, tools)


def _is_subsequence(items: list[str], sequence: list[str]) -> bool:
    remaining = iter(sequence)  # `in` consumes the iterator up to the match
    return all(item in remaining for item in items)


def _is_excluded_tool(tool: str, patterns: list[str]) -> bool:
    return tool in patterns or any(fnmatchcase(tool, pattern) for pattern in patterns)


def _compare_files(expect: Expect, changed_paths: list[str]) -> Iterator[Mismatch]:
    if expect.files is not None:
        expected_paths = {path.removeprefix("./") for path in expect.files}
        if expected_paths != set(changed_paths):
            yield Mismatch("files", sorted(expect.files), changed_paths)
    for pattern in expect.files_include:
        if not any(matches_any_pattern(path, [pattern]) for path in changed_paths):
            yield Mismatch("files_include", expect.files_include, changed_paths)
            break
    excluded_paths = [path for path in changed_paths if matches_any_pattern(path, expect.files_exclude)]
    if excluded_paths:
        yield Mismatch("files_exclude", expect.files_exclude, excluded_paths)


def _compare_alerts(expect: Expect, trace: Trace) -> Iterator[Mismatch]:
    if expect.alerts is not None:
        actual_kinds = trace.alerts if "checkpoint" in expect.alerts else trace.drift_alerts
        if set(expect.alerts) != set(actual_kinds):
            yield Mismatch("alerts", sorted(expect.alerts), actual_kinds)
    if not set(expect.alerts_include).issubset(trace.alerts):
        yield Mismatch("alerts_include", expect.alerts_include, trace.alerts)
    if not set(expect.alerts_exclude).isdisjoint(trace.alerts):
        yield Mismatch("alerts_exclude", expect.alerts_exclude, trace.alerts)


def _compare_calls(expected_calls: list[ExpectedCall], calls: list[TracedCall]) -> Iterator[Mismatch]:
    """Match each expected call with the first call after the previous match that satisfies it.

    If no call does, yield the mismatches of the call to the same tool that has the fewest.
    """
    start_index = 0
    for expected_index, expected in enumerate(expected_calls):
        key_prefix = f"calls[{expected_index}]"
        mismatches_by_index = {}
        for index in range(start_index, len(calls)):
            if calls[index].tool == expected.tool:
                mismatches_by_index[index] = list(_compare_call(expected, calls[index]))
        if not mismatches_by_index:
            yield Mismatch(f"{key_prefix}.tool", expected.tool, [call.tool for call in calls[start_index:]])
            continue
        closest_index = min(mismatches_by_index, key=lambda index: len(mismatches_by_index[index]))
        if not mismatches_by_index[closest_index]:
            start_index = closest_index + 1
        for mismatch in mismatches_by_index[closest_index]:
            yield Mismatch(f"{key_prefix}.{mismatch.key}", mismatch.expected, mismatch.actual)


def _compare_call(expected: ExpectedCall, call: TracedCall) -> Iterator[Mismatch]:
    for name, value in expected.args.items():
        if name not in call.args or not is_strictly_equal(value, call.args[name]):
            yield Mismatch(f"args.{name}", value, call.args.get(name, _ABSENT))
    for name, shape in expected.arg_shapes.items():
        if name not in call.args or not matches_shape(shape, call.args[name]):
            yield Mismatch(f"arg_shapes.{name}", shape, call.args.get(name, _ABSENT))
    if expected.command is not None and expected.command != call.command:
        yield Mismatch("command", expected.command, call.command)
    if call.result is None:
        yield from _compare_missing_result(expected)
    else:
        yield from _compare_result(expected, call.result.rstrip("\r\n"), failed=call.failed)


def _compare_missing_result(expected: ExpectedCall) -> Iterator[Mismatch]:
    """Yield a mismatch for every expectation about the result of a call that never ended."""
    if expected.result is not UNSET:
        yield Mismatch("result", expected.result, _ABSENT)
    if expected.result_shape is not UNSET:
        yield Mismatch("result_shape", expected.result_shape, _ABSENT)
    if expected.failed is not None:
        yield Mismatch("failed", expected.failed, _ABSENT)


def _compare_result(expected: ExpectedCall, output: str, *, failed: bool) -> Iterator[Mismatch]:
    value = parse_json_or_text(output)
    if expected.result is not UNSET:
        is_same_text = isinstance(expected.result, str) and expected.result.rstrip("\r\n") == output
        if not is_same_text and not is_strictly_equal(expected.result, value):
            yield Mismatch("result", expected.result, value)
    if expected.result_shape is not UNSET and not matches_shape(expected.result_shape, value):
        yield Mismatch("result_shape", expected.result_shape, value)
    if expected.failed is not None and expected.failed != failed:
        yield Mismatch("failed", expected.failed, failed)
