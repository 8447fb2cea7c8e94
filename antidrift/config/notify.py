"""`[anti_drift.notify]`."""

import shlex

from antidrift.config.base import PositiveFloat, PositiveInt, Table

COMMAND_KEY = "anti_drift.notify.command"


class Notify(Table, frozen=True):
    desktop: bool = True
    command: tuple[str, ...] = ()
    per_minute: PositiveInt = 3
    timeout: PositiveFloat = 10

    def get_trust_requirements(self) -> dict[str, str]:
        if not self.command:
            return {}
        return {COMMAND_KEY: shlex.join(self.command)}
