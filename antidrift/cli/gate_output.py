"""The text output of `antidrift gate`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from antidrift.cli.common import print_text
from antidrift.util.text import format_count

if TYPE_CHECKING:
    from antidrift.gates.model import Report, Result
    from antidrift.gates.statistics import CheckStatistics, OutcomeCounts

_OUTCOME_COLORS = {"pass": "green", "warn": "yellow", "fail": "red"}
_MAX_TREND_DAYS = 7
_UNWRAPPED_WIDTH_COLUMNS = 10_000


def print_report(report: Report, *, quiet: bool) -> None:
    """Print the results and the summary. With `quiet`, print nothing unless a check warned or failed."""
    if quiet:
        problems = [result for result in report.results if result.result in ("warn", "fail")]
        if problems:
            _print_results(problems)
            print_text(f"antidrift {report.summary}")
    else:
        _print_results(report.results)
        print_text(report.summary)
    if report.storage_error:
        print_text(f"antidrift: {report.storage_error}", "yellow", err=True)


def _print_results(results: Sequence[Result]) -> None:
    name_width = max((len(result.name) for result in results), default=0)
    for result in results:
        prefix = f"{result.result:7} {result.name:{name_width}}  "
        text = "\n".join(filter(None, (result.message, result.suggestion)))
        print_text(prefix + text.replace("\n", "\n" + " " * len(prefix)), _OUTCOME_COLORS.get(result.result))


def print_statistics(statistics: list[CheckStatistics], days: int) -> None:
    """Print one line for each check. A line is never wrapped or truncated, so the output can be filtered."""
    from rich.console import Console
    from rich.table import Table

    if not statistics:
        print_text(f"No gate has run in the last {format_count(days, 'day')}.")
        return

    table = Table("check", box=None, pad_edge=False)
    for header in ("passed", "runs", "warn", "fail", "skipped"):
        table.add_column(header, justify="right")
    table.add_column("by day")
    for check in statistics:
        counts = map(str, (check["runs"], check["warn"], check["fail"], check["skipped"]))
        table.add_row(check["name"], _format_pass_rate(check), *counts, _format_trend(check))

    console = Console(width=_UNWRAPPED_WIDTH_COLUMNS, color_system=None, markup=False, emoji=False)
    with console.capture() as capture:
        console.print(table)
    for line in capture.get().splitlines():
        print_text(line.rstrip())


def _format_trend(check: CheckStatistics) -> str:
    entries = []
    for counts in check["days"][-_MAX_TREND_DAYS:]:
        if counts["runs"]:
            month_and_day = counts["day"].partition("-")[2]
            entries.append(f"{month_and_day} {_format_pass_rate(counts)}")
    return "  ".join(entries)


def _format_pass_rate(counts: OutcomeCounts) -> str:
    if counts["pass_rate"] is None:
        return "-"
    return f"{counts['pass_rate']:.0%}"
