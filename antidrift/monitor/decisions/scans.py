"""Decides whether a hook should wait for a scan, so that the resulting alert is in the model's next request."""

from antidrift.analysis.cheats.paths import can_weaken_tests
from antidrift.config import Config
from antidrift.monitor import plans, test_runs
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.state import Task
from antidrift.util.globs import compile_patterns

_MAX_CHECKED_PATHS = 100


def should_await_scan(context: MonitorContext, task: Task, unscanned_paths: set[str]) -> bool:
    config = context.config
    unit = task.unit
    if test_runs.find_unfixed_run(task.test_runs) and any(map(can_weaken_tests, unscanned_paths)):
        return True
    new_paths = list(unscanned_paths - unit.changes.files.keys())[:_MAX_CHECKED_PATHS]
    if not new_paths or config.anti_drift.mode == "observe":
        return False
    if any(_is_guarded(config, path) for path in new_paths):
        return True
    if not unit.plan.declared:
        return False
    patterns = plans.list_patterns(unit.plan)
    if config.anti_drift.mode == "enforce":  # The denial of the next edit depends on the exact count.
        return bool(plans.find_unplanned_paths(new_paths, patterns))
    if len(unit.changes.unplanned_paths) > plans.get_unplanned_limit(unit.plan, config):
        return False  # the alert exists already
    unplanned_paths = plans.find_unplanned_paths({*unit.changes.paths, *new_paths}, patterns)
    return len(unplanned_paths) > plans.get_uncovered_limit(unit.plan, config)


def _is_guarded(config: Config, path: str) -> bool:
    if config.permissions.is_blocked(path):
        return True
    return any(rule.paths and compile_patterns(rule.paths)(path) for rule in config.anti_drift.rules)
