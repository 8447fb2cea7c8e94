"""Pass rates of the checks, computed from the stored results."""

from collections import Counter, defaultdict
from typing import TypedDict

from antidrift.store.gate_results import GateStore
from antidrift.workspace import Workspace

# `pass` is a keyword, so the class syntax cannot declare it.
OutcomeCounts = TypedDict(
    "OutcomeCounts", {"runs": int, "pass": int, "warn": int, "fail": int, "skipped": int, "pass_rate": float | None}
)


class DailyStatistics(OutcomeCounts):
    day: str  # an ISO 8601 date in UTC


class CheckStatistics(OutcomeCounts):
    name: str
    days: list[DailyStatistics]


def get_check_statistics(workspace: Workspace, days: int = 30) -> list[CheckStatistics]:
    """Return the outcome counts and pass rate of every check over the last `days` days, in total and by day."""
    counts_by_check: defaultdict[str, defaultdict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for row in GateStore(workspace).count_daily_results(days):
        counts_by_check[row["name"]][row["day"]][row["result"]] = row["count"]

    statistics: list[CheckStatistics] = []
    for name, counts_by_day in counts_by_check.items():
        total_counts: Counter[str] = Counter()
        daily_statistics: list[DailyStatistics] = []
        for day, counts in counts_by_day.items():
            total_counts.update(counts)
            daily_statistics.append({"day": day, **_summarize_counts(counts)})
        statistics.append({"name": name, **_summarize_counts(total_counts), "days": daily_statistics})
    return statistics


def _summarize_counts(counts: Counter[str]) -> OutcomeCounts:
    # A skipped check neither passed nor failed, so it does not count as a run.
    run_count = counts.total() - counts["skipped"]
    return {
        "runs": run_count,
        "pass": counts["pass"],
        "warn": counts["warn"],
        "fail": counts["fail"],
        "skipped": counts["skipped"],
        "pass_rate": round(counts["pass"] / run_count, 4) if run_count else None,
    }
