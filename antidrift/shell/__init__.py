"""Analyses a shell command line: what it runs, what it changes, and whether it failed. Performs no I/O."""

from antidrift.shell.effects import compute_effects, list_invocations
from antidrift.shell.git import is_commit, is_push
from antidrift.shell.masking import mask_words
from antidrift.shell.model import Command, CommandResult, Effects, Script
from antidrift.shell.parser import parse_script
from antidrift.shell.report import is_same_failure
from antidrift.shell.result import evaluate_command_result

__all__ = [
    "Command",
    "CommandResult",
    "Effects",
    "Script",
    "compute_effects",
    "evaluate_command_result",
    "is_commit",
    "is_push",
    "is_same_failure",
    "list_invocations",
    "mask_words",
    "parse_script",
]
