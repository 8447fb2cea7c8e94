"""The table `[anti_drift.guards]`."""

from antidrift.config.base import PositiveInt, Table


class Guards(Table, frozen=True):
    constraints: bool = True
    git_actions: bool = True
    destructive_commands: bool = True
    max_backup_megabytes: PositiveInt = 512
