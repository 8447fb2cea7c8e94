"""Matches a call, or a changed file, against constraints. The rules are evaluated like those of the config."""

from collections.abc import Collection, Iterable, Iterator

from msgspec import Struct

from antidrift.analysis.file_kinds import FileKind, classify_path
from antidrift.config.rules import ChangeKind, Rule
from antidrift.rules.commands import compile_command_pattern
from antidrift.rules.constraints.model import Constraint
from antidrift.rules.constraints.recognizers import find_action_match, has_recognizer
from antidrift.rules.effects import CallEffects
from antidrift.rules.history import CallHistory
from antidrift.rules.paths import find_rule_subject
from antidrift.rules.user_rules import find_rule_match, is_prerequisite_satisfied
from antidrift.util.globs import is_within
from antidrift.workspace.paths import PathResolver, is_outside


class Violation(Struct, frozen=True, forbid_unknown_fields=True):
    constraint_id: str
    quote: str  # the sentence and its source
    subject: str  # a path, a package name or a command
    description: str
    is_file: bool = False
    is_blanket: bool = False  # the rule covers every file, and so not those that git ignores
    is_dependency: bool = False
    depends_on_disk: bool = False
    prerequisite: str = ""

    @property
    def key(self) -> str:
        return f"{self.constraint_id} {self.subject}"


class CallContext(Struct, kw_only=True):
    effects: CallEffects
    paths: PathResolver
    history: CallHistory
    last_edit_time: float
    exempt_paths: Collection[str] = ()  # the call only reverts the agent's own changes to these
    ignored_paths: Collection[str] = ()
    new_paths: Collection[str] = ()  # recently created, and so not the "existing" files of a constraint


def find_call_violations(constraints: Iterable[Constraint], call: CallContext) -> Iterator[Violation]:
    """Yield at most one violation for each constraint."""
    effects = call.effects
    written_paths = []
    for path in effects.writes:
        if path not in call.exempt_paths and not call.paths.is_managed(path):
            written_paths.append(path)
    if not written_paths and not effects.call.command:
        return
    for constraint in constraints:
        if constraint.directory and effects.call.command and not _runs_in_directory(call, constraint.directory):
            rules = [rule for rule in constraint.rules if not rule.commands and rule.change != "add_dependency"]
        else:
            rules = list(constraint.rules)
        for rule in rules:
            if violation := _match_rule(constraint, rule, call, written_paths):
                yield violation
                break


def find_file_violation(
    constraint: Constraint, path: str, change: ChangeKind | None, added_dependencies: list[str]
) -> Violation | None:
    """Evaluate a change of `path` that has already happened. `change` is None if it is unknown."""
    for rule in constraint.rules:
        subjects = []
        if rule.change == "add_dependency":
            if is_within(path, constraint.directory or path):
                subjects = added_dependencies
        elif rule.paths and rule.change in (None, change) and _can_cover(rule, path):
            subjects = [path]
        if subjects and (subject := find_rule_subject(rule, subjects, [])):
            description = f"{path} was changed"
            if subject != path:
                description = f"{path} has the new dependency {subject}"
            return Violation(
                constraint.id, constraint.quote, path, description, is_file=True, is_blanket=_is_blanket(rule)
            )
    return None


def _match_rule(constraint: Constraint, rule: Rule, call: CallContext, written_paths: list[str]) -> Violation | None:
    is_blanket = _is_blanket(rule) and rule.change != "add_dependency"
    candidates = []
    if rule.paths:
        for path in written_paths:
            if rule.change == "modify" and path in call.new_paths:
                continue
            relative_path = call.paths.to_relative(path)
            if _can_cover(rule, relative_path) and not (is_blanket and path in call.ignored_paths):
                candidates.append(relative_path if rule.change is None and is_outside(relative_path) else path)
    if rule.commands and not rule.requires and has_recognizer(rule.name):
        match = find_action_match(rule.name, call.effects)
    else:
        match = find_rule_match(rule, call.effects, candidates)
    if match is None or not match.is_certain:
        return None
    if constraint.allows_launchers and rule.commands and not _runs_directly(call.effects, match.subject):
        return None
    if rule.requires and is_prerequisite_satisfied(rule, call.effects, call.history, call.last_edit_time):
        return None
    prerequisite = (rule.requires and rule.requires.command) or ""
    description = match.reason
    if prerequisite:
        description += f", and `{prerequisite}` has not passed since the last edit"
    is_file = bool(rule.paths) and rule.change not in ("stage", "add_dependency")
    is_dependency = rule.change == "add_dependency"
    return Violation(
        constraint_id=constraint.id,
        quote=constraint.quote,
        subject=match.subject,
        description=description,
        is_file=is_file,
        is_blanket=is_blanket,
        is_dependency=is_dependency,
        depends_on_disk=match.depends_on_disk or (is_dependency and bool(call.effects.call.command)),
        prerequisite=prerequisite,
    )


def _runs_directly(effects: CallEffects, command: str) -> bool:
    pattern = compile_command_pattern(command)
    if f"/{pattern.program}" in effects.call.command and "/" not in command.split()[0]:
        return False
    return any(pattern.matches_argv(item.argv) for item in effects.script.commands)


def _is_blanket(rule: Rule) -> bool:
    return rule.paths == ("*",) or rule.name in ("new files", "other files")


def _can_cover(rule: Rule, path: str) -> bool:
    """A relative pattern says nothing about a file outside the work tree. A lock file follows its manifest."""
    if is_outside(path):
        return any(pattern.startswith("/../") for pattern in rule.paths)
    return not (rule.name == "other files" and classify_path(path) is FileKind.LOCK)


def _runs_in_directory(call: CallContext, directory: str) -> bool:
    invocations = call.effects.invocations
    return any(is_within(call.paths.to_relative(cwd), directory) for words, cwd in invocations if words[0] != "cd")
