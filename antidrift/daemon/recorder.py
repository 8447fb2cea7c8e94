"""Saves the monitor's state, and then updates the files and notifications that show it."""

from contextlib import suppress

from antidrift.daemon import persistence
from antidrift.daemon.config_manager import ConfigManager
from antidrift.daemon.notifier import Notifier
from antidrift.daemon.otlp_scheduler import OtlpScheduler
from antidrift.daemon.prompt_recorder import PromptRecorder
from antidrift.daemon.watch_log import WatchLog
from antidrift.errors import AntidriftError
from antidrift.monitor.context import Outbox
from antidrift.monitor.core import Monitor
from antidrift.monitor.state import Alert
from antidrift.outputs import status_line
from antidrift.outputs.documents import build_alert_document, build_task_document
from antidrift.outputs.views import Views
from antidrift.store.documents import HealthDocument
from antidrift.store.writing import Store
from antidrift.workspace import Workspace
from antidrift.workspace.paths import PathResolver


class Recorder:
    def __init__(
        self,
        workspace: Workspace,
        store: Store,
        monitor: Monitor,
        config_manager: ConfigManager,
        paths: PathResolver,
        prompts: PromptRecorder,
    ) -> None:
        self._prompts = prompts
        self.notifier = Notifier(workspace, store, config_manager)
        self.is_dirty = True
        self.saved_at = 0.0
        self.error_message = ""  # of the last save
        self._workspace = workspace
        self._store = store
        self._monitor = monitor
        self._views = Views(workspace, paths)
        self._watch_log = WatchLog(monitor.state)
        self.status_line = status_line.StatusLine(workspace)
        self._otlp_scheduler = OtlpScheduler(workspace, config_manager)
        self._unwritten_mistakes = persistence.load_unwritten_mistakes(store)
        self._announced_statuses = self._get_alert_statuses()
        self._stored_health: HealthDocument | None = None

    @property
    def has_urgent_changes(self) -> bool:
        outbox = self._monitor.context.outbox
        return bool(outbox.alerts or outbox.closed_tasks)

    @property
    def problems(self) -> list[str]:
        problems = [
            self.error_message,
            *self._views.problems.values(),
            *self.notifier.problems,
            self._otlp_scheduler.problem,
        ]
        return list(filter(None, problems))

    def tick(self, now: float, health: HealthDocument) -> None:
        """Run the periodic work, and set `is_dirty` if a save is needed."""
        self._views.check_external_edits()
        self.status_line.write_heartbeat(now)
        self._otlp_scheduler.tick(now)
        self.is_dirty |= persistence.import_decision_spool(self._store, self._workspace)
        self.is_dirty |= self.notifier.is_due(now) or self._views.is_stale or health != self._stored_health

    def save(self, now: float, health: HealthDocument) -> None:
        outbox = self._store_state()
        if health != self._stored_health:
            self._stored_health = health
            self._store.set_value("daemon", "health", health)
        self._unwritten_mistakes += [task for task in outbox.closed_tasks if task.mistakes]
        self._announce_changes(outbox, health, now)
        self._otlp_scheduler.follow_config()
        try:
            self._store.save()
        except AntidriftError as error:
            self.error_message = str(error)
            self.is_dirty = True
            return
        self.error_message = ""
        self.is_dirty = False
        self.saved_at = now
        self.notifier.send_notifications()
        self._views.write_files(self._monitor.state, now)
        self._write_mistakes()

    def save_history(self) -> None:
        """Store the unsaved state, and write nothing to the work tree, which no longer exists."""
        self._store_state()
        with suppress(AntidriftError):  # the repository was deleted too
            self._store.save()

    def close(self) -> None:
        self._otlp_scheduler.close()

    def _store_state(self) -> Outbox:
        outbox = self._monitor.take_outbox()
        persistence.store_state(self._store, self._monitor.context, outbox)
        self._prompts.store_prompts(self._monitor.context, outbox)
        return outbox

    def _write_mistakes(self) -> None:
        for task in list(self._unwritten_mistakes):
            if self._views.record_mistakes(task):
                self._unwritten_mistakes.remove(task)
                persistence.delete_unwritten_mistakes(self._store, task)
                self.is_dirty = True

    def _announce_changes(self, outbox: Outbox, health: HealthDocument, now: float) -> None:
        """Update the outputs that must work even while the database cannot be written."""
        state = self._monitor.state
        changed_alerts = list(outbox.alerts.values())
        new_alerts = list(filter(self._has_new_status, changed_alerts))
        self._announced_statuses = self._get_alert_statuses()
        self._watch_log.log_changes(state, outbox, new_alerts)
        self.notifier.queue_alerts(changed_alerts, new_alerts, now)
        tasks = [build_task_document(task, state, self._monitor.context.config) for task in state.tasks.values()]
        open_alerts = [build_alert_document(alert) for alert in state.alerts.values() if alert.is_open]
        self.status_line.write_text(status_line.format_status_line(tasks, open_alerts, health))

    def _has_new_status(self, alert: Alert) -> bool:
        if alert.id not in self._announced_statuses:
            return alert.is_open  # an alert that opened and closed between two saves is not announced
        return self._announced_statuses[alert.id] != (alert.status.state, alert.level)

    def _get_alert_statuses(self) -> dict[int, tuple[str, str]]:
        return {alert.id: (alert.status.state, alert.level) for alert in self._monitor.state.alerts.values()}
