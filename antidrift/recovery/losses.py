"""Compares a backup with the repository after its call has run."""

from msgspec import structs

from antidrift.analysis.at_risk import COMMIT_KINDS, FILE_KINDS
from antidrift.monitor.control_events import BackupChecked
from antidrift.recovery.backups import Backup, BackupStore
from antidrift.rules.guards.destruction import Loss
from antidrift.tree.at_risk import inspection, verification


def find_confirmed_losses(store: BackupStore, backup: Backup, root: str) -> list[Loss]:
    """Return the losses of `backup` that have happened, or nothing if each of those still has a copy."""
    destroyed = []
    for loss in backup.losses:
        if verification.is_destroyed(root, loss.item, store.get_content_file(backup.id, loss.item)):
            destroyed.append(loss)
    # The call may have committed or stashed the content first.
    current_items = [structs.replace(loss.item) for loss in destroyed]
    inspection.mark_copied_items(root, current_items)
    if all(item.has_copy for item in current_items):
        return []
    # A file that always had a copy is restored with the others, so that a directory comes back whole.
    return [
        loss for loss, item in zip(destroyed, current_items, strict=True) if loss.item.has_copy or not item.has_copy
    ]


def build_checked_event(timestamp: float, backup: Backup, lost: list[Loss]) -> BackupChecked:
    event = BackupChecked(timestamp, agent=backup.agent, call_id=backup.call_id, backup_id=backup.id)
    event.is_author_uncertain = backup.is_author_uncertain
    reported_losses = [loss for loss in lost if not loss.item.has_copy] or lost
    event.is_requested = all(loss.is_requested for loss in reported_losses)
    for loss in sorted(reported_losses, key=lambda loss: (loss.is_requested, loss.item.label)):
        event.labels.append(loss.item.label)
        if loss.item.kind not in COMMIT_KINDS:
            event.paths.append(loss.item.path)
        if loss.backup_error:
            event.backup_errors[loss.item.label] = loss.backup_error
    if all(loss.item.kind in FILE_KINDS and loss.item.object_id for loss in reported_losses):
        event.blob_ids = {loss.item.path: loss.item.object_id for loss in reported_losses}
    return event
