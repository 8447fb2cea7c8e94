"""Decides which of the content that a command would destroy needs protection, and words the denial."""

from msgspec import Struct

from antidrift.analysis.at_risk import COMMIT_KINDS, AtRiskItem
from antidrift.analysis.prompt_kinds import is_readable
from antidrift.rules.denial import SoftDenial
from antidrift.rules.guards.discard_requests import DiscardRequest
from antidrift.util.file_clock import FILE_CLOCK_LAG_SECONDS
from antidrift.util.globs import is_within
from antidrift.util.text import format_list

RULE_NAME = "destructive_commands"

_COMMIT_TIME_RESOLUTION_SECONDS = 1.0


class Turn(Struct, kw_only=True):
    """What the agent has been asked and has done since the user's last prompt. Paths are relative to the work tree."""

    prompts: list[str] = []  # those that this turn works on, the latest last
    proposal: str = ""  # the agent's message or plan to which the user agreed
    call_intervals: list[tuple[float, float]] = []
    own_ids: dict[str, set[str]] = {}  # by path, the blob ids of the versions that the agent wrote
    base_ids: dict[str, set[str]] = {}  # by path, those of the other versions that the file had
    last_base_ids: dict[str, str] = {}  # by path, the newest of `base_ids`
    written_at: dict[str, float] = {}  # by path, when the session last wrote the file, in any turn
    removed_paths: set[str] = set()  # those that a call of this turn has already removed once
    initial_items: list[AtRiskItem] | None = None  # the uncommitted content at the start of the turn, if known


class Loss(Struct, omit_defaults=True):
    """An item that needs a backup. A backup's manifest stores these fields."""

    item: AtRiskItem
    is_requested: bool = False
    backup_error: str = ""  # why the backup does not contain the item

    @property
    def needs_denial(self) -> bool:
        return self.item.is_certain and not self.item.has_copy and not self.is_requested


def assess_items(items: list[AtRiskItem], turn: Turn) -> list[Loss]:
    """Return a loss for each of `items` that is not the agent's own work of this turn, unless all have a copy."""
    request = DiscardRequest(turn.prompts, turn.proposal)
    authorship = _Authorship(turn)
    losses = []
    for item in items:
        is_written_by_session = item.changed_at <= turn.written_at.get(item.path, -1) + FILE_CLOCK_LAG_SECONDS
        is_rewrite = is_written_by_session and item.effect == "overwrite" and not item.is_truncated
        if is_rewrite or authorship.is_own_work(item):
            continue
        # A server that the agent started recreates its database between calls, where no author is known.
        is_recreated = item.kind == "ignored" and item.path in turn.removed_paths
        losses.append(
            Loss(item, is_recreated or request.covers_item(item, is_written_by_session=is_written_by_session))
        )
    if all(loss.item.has_copy for loss in losses):
        return []
    return losses


class _Authorship:
    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        initial_items = turn.initial_items or []
        self._initial_paths = {item.path for item in initial_items if item.kind not in COMMIT_KINDS}
        self._initial_inodes = {item.inode for item in initial_items}
        self._initial_commits = {item.object_id for item in initial_items if item.kind in COMMIT_KINDS}
        self._unlisted_directories = [item.path for item in initial_items if item.kind == "directory"]

    def is_own_work(self, item: AtRiskItem) -> bool:
        if item.has_uncommitted_base:
            return False
        if item.kind in COMMIT_KINDS:
            if item.object_id in self._initial_commits or not self._initial_paths.isdisjoint(item.changed_paths):
                return False
            return self._is_during_call(item.changed_at, _COMMIT_TIME_RESOLUTION_SECONDS)
        if item.object_id in self._turn.own_ids.get(item.path, ()):
            return True
        if item.object_id in self._turn.base_ids.get(item.path, ()):
            return False
        # No scan has reported this version: the file is ignored or in another repository, or it has just changed.
        if self._turn.initial_items is None or item.path in self._initial_paths or item.inode in self._initial_inodes:
            return False
        if any(is_within(item.path, directory) for directory in self._unlisted_directories):
            return False
        return self._is_during_call(item.changed_at, FILE_CLOCK_LAG_SECONDS)

    def _is_during_call(self, timestamp: float, clock_lag_seconds: float) -> bool:
        return any(start - clock_lag_seconds <= timestamp <= end for start, end in self._turn.call_intervals)


def build_denial(losses: list[Loss], turn: Turn | None) -> SoftDenial | None:
    """Return the objection to a command that would cause `losses`, or None. `turn` is None without a daemon."""
    denied_losses = [loss for loss in losses if loss.needs_denial]
    if not denied_losses:
        return None
    evidence = " ".join(loss.item.key for loss in denied_losses)
    reason = f"this would destroy work that exists nowhere else: {format_losses(denied_losses)}"
    if failed_losses := [loss for loss in denied_losses if loss.backup_error]:
        first_loss = failed_losses[0]
        reason += f". There can be no backup of {format_losses([first_loss])}: {first_loss.backup_error}"
        return SoftDenial(RULE_NAME, reason, "Leave it in place.", evidence, is_irreversible=True)
    if turn is not None and not (turn.prompts and all(map(is_readable, turn.prompts))):
        return None  # the user may have asked for it in words that are not understood
    remediation = (
        "It is not only your work of this turn, and may be the user's or another agent's. Undo just your own changes,"
        " or ask the user. If the user does want it destroyed, make exactly this call again: it has been backed up,"
        " and the user will be told."
    )
    return SoftDenial(RULE_NAME, reason, remediation, evidence)


def format_losses(losses: list[Loss], max_items: int = 8) -> str:
    return format_list([loss.item.label for loss in losses], max_items)
