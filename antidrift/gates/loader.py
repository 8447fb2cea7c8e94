"""Resolves the name of a built-in or configured check."""

import pkgutil

from antidrift.config.check_registry import BUILT_IN_CHECKS
from antidrift.config.gates import Gates
from antidrift.gates import checks
from antidrift.gates.check import Check, FunctionCheck
from antidrift.gates.checks.callables import run_callable_in_subprocess
from antidrift.gates.context import Context
from antidrift.gates.model import Finding


def is_known_check(name: str, settings: Gates) -> bool:
    return name in BUILT_IN_CHECKS or name in settings.checks


def load_check(name: str, settings: Gates) -> Check:
    if name in BUILT_IN_CHECKS:
        check: Check = pkgutil.resolve_name(f"{checks.__name__}.{BUILT_IN_CHECKS[name].target}")
        return check

    definition = settings.checks[name]

    def run_check(context: Context) -> Finding:
        context.require_trust()
        if definition.command:
            return checks.command(name, definition.command)(context)
        return run_callable_in_subprocess(context, definition.callable)

    return FunctionCheck(name, run_check)
