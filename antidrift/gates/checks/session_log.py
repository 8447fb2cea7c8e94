"""The `session-log` check. It applies if the repository has a SESSION_LOG.md, or the config requires it."""

from antidrift.gates.check import define_check
from antidrift.gates.context import Context
from antidrift.gates.model import Finding, SkipCheck

_DEFAULT_LOG_PATH = "SESSION_LOG.md"
_LOG_PATHS = (_DEFAULT_LOG_PATH, "memory/SESSION_LOG.md")
_SUGGESTION = "Add an entry for this work, and stage it if git tracks the file."


@define_check("session-log", hard=False)
def check_session_log(context: Context) -> Finding:
    staged_paths = {diff.path for diff in context.written_files}
    log_path = _find_log_path(context, staged_paths)
    if not log_path and not context.is_required("session-log"):
        raise SkipCheck("this repository keeps no SESSION_LOG.md")
    if not context.changed:
        raise SkipCheck("no file is staged")
    if log_path and (log_path in staged_paths or _is_untracked_and_newer_than_head(context, log_path)):
        return Finding("pass", f"{log_path} is updated")
    return Finding("fail", f"{log_path or _DEFAULT_LOG_PATH} is not updated.", suggestion=_SUGGESTION)


def _find_log_path(context: Context, staged_paths: set[str]) -> str | None:
    for path in _LOG_PATHS:
        if path in staged_paths or (context.working_directory / path).exists():
            return path
    return None


def _is_untracked_and_newer_than_head(context: Context, path: str) -> bool:
    if context.git.is_tracked(path):
        return False
    committed_at = context.git.run("log", "-1", "--no-show-signature", "--format=%ct", accepted_exit_codes=(0, 128))
    return (context.working_directory / path).stat().st_mtime >= int(committed_at or 0)
