"""Inspects a destructive command and backs up what it would destroy. That blocks, so it never runs on the loop."""

from collections.abc import Callable
from pathlib import Path

from antidrift.analysis.at_risk import FILE_KINDS, is_retained
from antidrift.clients.claude_code.commands import read_invoked_command
from antidrift.config import Config
from antidrift.events import Agent, Call
from antidrift.monitor.decisions.calls import DestructionFacts
from antidrift.recovery.backups import Backup, BackupStore
from antidrift.rules.effects import compute_approval_key
from antidrift.rules.guards import destruction
from antidrift.rules.guards.destruction import Loss, Turn
from antidrift.rules.policy import Policy
from antidrift.rules.unknown_tools import format_removal_command
from antidrift.shell.destructive.model import Operation, RemoveWorktree
from antidrift.tree.at_risk import inspection
from antidrift.tree.at_risk.scope import GuardScope
from antidrift.tree.git import Git
from antidrift.tree.snapshots import Snapshots
from antidrift.workspace import Workspace
from antidrift.workspace.paths import PathResolver


def is_guard_enabled(config: Config) -> bool:
    return config.anti_drift.enabled and config.anti_drift.guards.destructive_commands


def build_scope(workspace: Workspace, paths: PathResolver, policy: Policy) -> GuardScope:
    """antidrift rewrites its hook settings when they are deleted, so they are not guarded."""
    return GuardScope(workspace, paths, policy.protected.paths if policy.protected else ())


class DestructionCheck:
    """The check of one call. Creating it starts no process."""

    def __init__(
        self,
        workspace: Workspace,
        paths: PathResolver,
        policy: Policy,
        call: Call,
        may_be_ignored: Callable[[str], bool] = lambda path: True,
    ) -> None:
        """`may_be_ignored` saves a git process for each file of which it returns False."""
        backup_workspace = workspace
        removes_worktree = bool(call.worktree_removal) and workspace.is_linked and workspace.common_dir.name == ".git"
        if removes_worktree:  # Its daemon will be gone, so that of the main worktree reports the loss.
            backup_workspace = workspace.main_worktree
        self._scope = build_scope(backup_workspace, paths, policy)
        self._home = paths.home
        self._settings = policy.config.anti_drift.guards
        self._call = call
        self._backup_id = ""
        self._operations: list[Operation] = []
        if not is_guard_enabled(policy.config):
            return
        if removes_worktree:
            is_forced = call.worktree_removal == "forced"
            removal = RemoveWorktree(paths=(str(workspace.root),), is_forced=is_forced, deletes_branch=is_forced)
            self._operations = [removal]
        elif call.kind == "edit":
            self._operations = self._scope.select_edit_operations(call.edits, may_be_ignored)
        elif command := call.command or format_removal_command(call):
            self._operations = self._scope.select_operations(command, call.cwd or self._scope.root)

    @property
    def is_needed(self) -> bool:
        return bool(self._operations)

    def back_up_losses(self, agent: Agent, get_turn: Callable[[], Turn | None]) -> DestructionFacts:
        """Back up what the call would destroy. `get_turn` is only called if there is any uncommitted content."""
        losses, turn = self._find_losses(get_turn)
        if not losses:
            return DestructionFacts()
        call = self._call
        backup = Backup(
            agent=agent, call_id=call.id or call.fingerprint, call_key=compute_approval_key(call), losses=losses
        )
        BackupStore(self._scope.workspace).create_backup(
            backup, self._settings, self._read_replaced_bases(losses, turn)
        )
        self._backup_id = backup.id
        return DestructionFacts(
            destruction.build_denial(losses, turn), backup.id, [loss.item.object_id for loss in losses]
        )

    def release_backup(self) -> None:
        """Record that the call will not run. Its backup would otherwise report a later loss a second time."""
        if self._backup_id:
            BackupStore(self._scope.workspace).mark_unused(self._backup_id)

    def predict_losses(self, turn: Turn) -> DestructionFacts:
        """Return the facts that `back_up_losses` would, without storing anything."""
        losses, _ = self._find_losses(lambda: turn)
        if not losses:
            return DestructionFacts()
        BackupStore(self._scope.workspace).predict_backup_errors(losses, self._settings)
        return DestructionFacts(destruction.build_denial(losses, turn))

    def _read_replaced_bases(self, losses: list[Loss], turn: Turn | None) -> dict[str, bytes]:
        """Return, by path, the uncommitted content that the agent's edits of this turn replaced rather than extended.

        That content is the work at stake, and the file no longer has it.
        """
        items = [loss.item for loss in losses if loss.item.has_uncommitted_base and loss.item.kind in FILE_KINDS]
        if turn is None or not items:
            return {}
        workspace = self._scope.workspace
        snapshots = Snapshots(workspace.state_directory / "snapshots", Git(workspace.root))
        contents = {}
        for item in items:
            base_id = turn.last_base_ids.get(item.path, "")
            if item.object_id not in turn.own_ids.get(item.path, ()) or base_id == item.committed_id:
                continue
            versions = snapshots.read_contents({base_id, item.object_id, item.committed_id} - {""})
            if base_id not in versions or item.object_id not in versions:
                continue
            if not is_retained(versions[base_id], versions[item.object_id], versions.get(item.committed_id, b"")):
                contents[item.path] = versions[base_id]
        return contents

    def _find_losses(self, get_turn: Callable[[], Turn | None]) -> tuple[list[Loss], Turn | None]:
        items = inspection.find_at_risk_items(self._scope, self._operations)
        if not items:
            return [], None
        turn = get_turn()
        if turn is None:
            return destruction.assess_items(items, Turn()), None
        if self._call.worktree_removal:  # The work of this turn is what the worktree was for, so it counts too.
            turn = Turn(prompts=turn.prompts, proposal=turn.proposal)
        if turn.prompts:
            command_text = read_invoked_command(turn.prompts[-1], Path(self._scope.root), Path(self._home))
            turn.prompts[-1] += f"\n{command_text}"
        inspection.mark_uncommitted_bases(self._scope.root, items, turn.base_ids)
        return destruction.assess_items(items, turn), turn
