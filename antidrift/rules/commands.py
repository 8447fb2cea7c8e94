"""Matches a rule's `command` against parsed commands, and so never against text in quotes or heredocs."""

import os
import re
import shlex
from collections.abc import Sequence
from functools import lru_cache

from antidrift.shell import Command, Script
from antidrift.shell.arguments import is_dry_run, is_listing, normalize_arguments
from antidrift.shell.checks import get_task_words
from antidrift.shell.model import Words
from antidrift.shell.wrappers import strip_wrappers

_TOOL_LAUNCHERS = ("pnpm", "yarn", "bun")


class CommandPattern:
    """A program, its leading operands and its options. An option matches at any position and by any of its names."""

    def __init__(self, text: str) -> None:
        words = tuple(shlex.split(text))
        self._requires_sudo = words[0] == "sudo"
        program, *args = strip_wrappers(words)[0] if self._requires_sudo else words
        self.program = os.path.basename(program)
        argv = (self.program, *args)
        arguments = normalize_arguments(argv)
        self._operands = [word for word in arguments.words if not word.startswith("-")]
        self._options = arguments.options
        self.names_push_destination = argv[:2] == ("git", "push") and len(self._operands) > 2
        self._matches_dry_runs = is_dry_run(argv)
        # A pattern that is only a program forbids that program altogether.
        self._matches_listings = not self._operands or _names_listing(argv)

    def matches_argv(self, argv: Sequence[str]) -> bool:
        if not argv or argv[0] != self.program:
            return False
        arguments = normalize_arguments(tuple(argv))
        if not self._options <= arguments.options:
            return False
        if self.program == "make":  # it runs each of its targets
            return set(self._operands).issubset(arguments.words)
        return self._has_leading_operands(arguments.words)

    def matches_command(self, command: Command) -> bool:
        """Return whether command performs the pattern's action, with or without its launchers."""
        if self._requires_sudo and self.program == "sudo":
            return command.uses_sudo or self._matches_action(command.argv)
        if self._requires_sudo and not command.uses_sudo:
            return False
        if self._matches_action(command.argv) or self._matches_action(command.unwrapped_argv):
            return True
        # `pnpm prisma db push` runs an installed tool. A program alone could be a subcommand, as in `pnpm rm`.
        is_launch = bool(self._operands) and command.argv[0] in _TOOL_LAUNCHERS
        return is_launch and self._matches_action(get_task_words(command.argv))

    def _matches_action(self, argv: Words) -> bool:
        if not self.matches_argv(argv):
            return False
        if not self._matches_dry_runs and is_dry_run(argv):
            return False
        return self._matches_listings or not is_listing(argv)

    def can_match_at_run_time(self, script: Script, line: str) -> bool:
        """Return whether script is incomplete or dynamic, and its source, line, contains every word of the pattern."""
        if script.is_complete and not any(map(self._is_unresolved, script.commands)):
            return False
        return all(re.search(rf"\b{re.escape(word)}\b", line) for word in (self.program, *self._operands))

    def _is_unresolved(self, command: Command) -> bool:
        if command.is_dynamic:
            return True
        leading_args = command.argv[1 : 1 + len(self._operands)]
        return command.argv[0] == self.program and any("$" in word for word in leading_args)

    def _has_leading_operands(self, args: Sequence[str]) -> bool:
        match_count = 0
        can_be_option_value = False
        for word in args:
            if match_count == len(self._operands):
                break
            if word == self._operands[match_count]:
                match_count += 1
            elif not word.startswith(("-", "+")) and not can_be_option_value:
                return False
            can_be_option_value = word.startswith("-") and "=" not in word
        return match_count == len(self._operands)


@lru_cache(maxsize=1024)
def compile_command_pattern(text: str) -> CommandPattern:
    return CommandPattern(text)


def _names_listing(argv: Words) -> bool:
    """A bare `git branch` lists, but as a pattern it stands for every action of that command."""
    return len(argv) > 2 and is_listing(argv)
