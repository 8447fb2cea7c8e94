"""Sends the pending OTLP spans periodically, on a worker thread."""

from concurrent.futures import Future, ThreadPoolExecutor

from antidrift.config.otlp import Otlp
from antidrift.daemon.config_manager import ConfigManager
from antidrift.errors import AntidriftError
from antidrift.outputs import otlp
from antidrift.workspace import Workspace

_SEND_INTERVAL_SECONDS = 5.0
_RETRY_INTERVAL_SECONDS = 60.0


class OtlpScheduler:
    """`problem` is the error message of the last attempt, or "" if it succeeded."""

    def __init__(self, workspace: Workspace, config_manager: ConfigManager) -> None:
        self._workspace = workspace
        self._config_manager = config_manager
        self._executor = ThreadPoolExecutor(max_workers=1, thread_name_prefix="export")
        self._send_future: Future[None] | None = None
        self._active_settings: Otlp | None = None
        self._is_cursor_in_sync = False  # whether the cursor file exists exactly if `_active_settings` is set
        self._last_attempt_at = 0.0
        self.problem = ""

    def follow_config(self) -> None:
        """Create or delete the export cursor if the settings have changed.

        Call this before each save, so that export starts with the first row that is stored after it was enabled.
        """
        manager = self._config_manager
        settings = otlp.get_active_settings(manager.config.anti_drift.otlp, manager.untrusted_keys)
        if self._is_cursor_in_sync and settings == self._active_settings:
            return
        self._active_settings = settings
        self._last_attempt_at = 0.0
        self.problem = ""
        try:
            if settings is None:
                otlp.delete_cursor(self._workspace)
            else:
                otlp.create_cursor(self._workspace)
        except (AntidriftError, OSError) as error:
            self._is_cursor_in_sync = False
            self.problem = f"cannot start the export: {error}"
        else:
            self._is_cursor_in_sync = True

    def tick(self, now: float) -> None:
        if self._active_settings is not None and self._is_attempt_due(now):
            self._last_attempt_at = now
            self._send_future = self._executor.submit(self._send_spans, self._active_settings)

    def close(self) -> None:
        """Schedule a last send. The interpreter waits for it on exit, when another daemon can already start."""
        if self._active_settings is not None and not self.problem:
            self._executor.submit(self._send_spans, self._active_settings)

    def _is_attempt_due(self, now: float) -> bool:
        if self._send_future is not None and not self._send_future.done():
            return False
        interval = _RETRY_INTERVAL_SECONDS if self.problem else _SEND_INTERVAL_SECONDS
        elapsed = now - self._last_attempt_at
        return elapsed >= interval or elapsed < 0  # negative if the clock was set back

    def _send_spans(self, settings: Otlp) -> None:
        error_message = ""
        try:
            otlp.send_pending_spans(self._workspace, settings)
        except Exception as error:  # nothing reads the future's exception
            error_message = str(error)
        if settings == self._active_settings:
            self.problem = error_message
