"""The checks of the Python API. The others apply only to a phase, and run through `run_phase`.

The config and the command line find a check through `antidrift.config.check_registry`, not through this module.
"""

from antidrift.gates.checks.added_secrets import check_secrets as secrets
from antidrift.gates.checks.callables import custom
from antidrift.gates.checks.commands import command
from antidrift.gates.checks.confidence_threshold import confidence
from antidrift.gates.checks.intent_match import intent
from antidrift.gates.checks.json_schema import schema
from antidrift.gates.checks.required_resources import resources
from antidrift.gates.checks.spending import budget
from antidrift.gates.checks.syntax_errors import check_syntax as syntax
from antidrift.gates.checks.text_format import format
from antidrift.gates.checks.text_length import length
from antidrift.gates.checks.unsafe_calls import check_dangerous_calls as dangerous_calls

__all__ = [
    "budget",
    "command",
    "confidence",
    "custom",
    "dangerous_calls",
    "format",
    "intent",
    "length",
    "resources",
    "schema",
    "secrets",
    "syntax",
]
