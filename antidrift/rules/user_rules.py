"""Evaluates a call against one entry of `[[anti_drift.rules]]`."""

from msgspec import Struct

from antidrift.config.rules import Rule
from antidrift.rules.changes import list_subjects, read_branch
from antidrift.rules.commands import CommandPattern, compile_command_pattern
from antidrift.rules.conditions import IncomparableArgumentError, describe_condition_match
from antidrift.rules.denial import Denial
from antidrift.rules.effects import CallEffects
from antidrift.rules.history import CallHistory, is_editing_command, only_prints_information
from antidrift.rules.paths import find_rule_subject
from antidrift.rules.pushes import list_explicit_pushes
from antidrift.rules.tool_names import matches_tool_name
from antidrift.shell import Command
from antidrift.util.masking import format_excerpt

_CHANGE_VERBS = {
    None: "writes",
    "create": "creates",
    "modify": "modifies",
    "delete": "deletes",
    "stage": "stages",
    "add_dependency": "adds the dependency",
}


class RuleMatch(Struct, frozen=True):
    subject: str  # the path, package name, command pattern or tool that matched
    reason: str
    is_certain: bool = True
    depends_on_disk: bool = False  # a log alone may not show the match


def evaluate_rule(
    rule: Rule, effects: CallEffects, written_paths: list[str], history: CallHistory | None, last_edit_time: float
) -> Denial | None:
    """Return the denial for the call, or None if rule does not match or its prerequisite is satisfied."""
    match = find_rule_match(rule, effects, written_paths)
    if match is None:
        return None
    reason = match.reason
    name = f"rule {rule.name}"
    if rule.when:
        try:
            reason = describe_condition_match(rule.when, effects.call.args)
        except IncomparableArgumentError as error:
            return Denial(name, f"{error}, so the rule cannot be checked", "Give that argument in its plain form.")
        if not reason:
            return None
    if rule.reason:
        reason = f"{reason}. {rule.reason}"

    denial = Denial(name, reason, is_approvable=rule.action == "approve")
    if rule.requires:
        if is_prerequisite_satisfied(rule, effects, history, last_edit_time):
            return None
        denial.prerequisite = rule.requires.command or rule.requires.tool or ""
        period = "since the last edit" if rule.requires.command else "in this session"
        denial.remediation = f"`{denial.prerequisite}` must have passed {period}. Run it, then try again."
    return denial


def find_rule_match(rule: Rule, effects: CallEffects, written_paths: list[str]) -> RuleMatch | None:
    """Return how the call matches all keys of rule except `when` and `requires`, or None."""
    names = (effects.call.tool, *effects.call.mcp_names)
    if rule.tool and not any(matches_tool_name(rule.tool, name) for name in names):
        return None
    subject = ""
    if rule.paths:
        subjects = list_subjects(rule.change, effects, written_paths) if rule.change else written_paths
        subject = find_rule_subject(rule, subjects, effects.removes) if subjects else ""
        if not subject:
            return None
    if rule.command:
        return _find_command_match(rule, effects)
    if subject:
        return RuleMatch(subject, f"it {_CHANGE_VERBS[rule.change]} {format_excerpt(subject)}")
    return RuleMatch(effects.call.tool, f"it calls {format_excerpt(effects.call.tool)}")


def _find_command_match(rule: Rule, effects: CallEffects) -> RuleMatch | None:
    line = effects.call.command
    possible_match = None
    if not line:
        return None
    for text in rule.commands:
        pattern = compile_command_pattern(text)
        for index in _list_matching_indexes(pattern, effects):
            if not rule.branch or read_branch(effects, index) in rule.branch:
                depends_on_disk = bool(rule.branch) or pattern.names_push_destination
                return RuleMatch(text, f"it runs `{text}`", depends_on_disk=depends_on_disk)
        if not rule.branch and pattern.program in line and pattern.can_match_at_run_time(effects.script, line):
            possible_match = RuleMatch(text, f"it may run `{text}`, and cannot be read in full", is_certain=False)
    return possible_match


def _list_matching_indexes(pattern: CommandPattern, effects: CallEffects) -> list[int]:
    indexes = []
    for index, command in enumerate(effects.script.commands):
        spellings = [command]
        if pattern.names_push_destination:
            spellings += list_explicit_pushes(effects, index)
        if any(map(pattern.matches_command, spellings)):
            indexes.append(index)
    return indexes


def is_prerequisite_satisfied(
    rule: Rule, effects: CallEffects, history: CallHistory | None, last_edit_time: float
) -> bool:
    prerequisite = rule.requires
    if prerequisite is None:
        return True
    if history is None:
        history = CallHistory()
    if prerequisite.tool:
        return any(passed and matches_tool_name(prerequisite.tool, tool) for tool, passed in history.tools.items())

    pattern = compile_command_pattern(prerequisite.command or "")
    has_passed = history.has_passed_since(pattern, last_edit_time)
    commands = effects.script.commands
    matched_indexes = []
    for rule_pattern in map(compile_command_pattern, rule.commands):
        matched_indexes += _list_matching_indexes(rule_pattern, effects)
    if not matched_indexes:
        return has_passed
    return all(_has_valid_run(pattern, commands, index, has_passed=has_passed) for index in matched_indexes)


def _has_valid_run(pattern: CommandPattern, commands: tuple[Command, ...], index: int, *, has_passed: bool) -> bool:
    """Return whether a successful run of pattern precedes commands[index] with no edit in between.

    That run is earlier in the same `&&` list or, if has_passed, before the line.
    """
    for run_index in sorted(commands[index].prerequisite_indexes, reverse=True):
        if pattern.matches_command(commands[run_index]) and not only_prints_information(commands[run_index]):
            return not any(map(is_editing_command, commands[run_index + 1 : index]))
    return has_passed and not any(map(is_editing_command, commands[:index]))
