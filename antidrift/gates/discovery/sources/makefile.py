"""Makefile targets. The file is parsed, since even `make -n` executes `$(shell ...)` and some recipe lines."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from msgspec import Struct

from antidrift.gates.discovery.files import ProjectFiles, join_path
from antidrift.gates.discovery.limits import MAX_EXPANDED_LENGTH, replace_within_limit
from antidrift.gates.discovery.model import Candidate, Recipe
from antidrift.gates.discovery.tasks import UNKNOWN_VALUE, format_task_calls, match_task_names, propose_tasks
from antidrift.shell.model import Words
from antidrift.shell.options import get_option_values, split_options

FILE_NAMES = ("GNUmakefile", "makefile", "Makefile")

_MAX_EXPANSION_STEPS = 500
_ASSIGNMENT = re.compile(r"(?:(?:export|override)\s+)*([\w.-]++)\s*+(:{0,3}|[?+!])=\s*(.*)")
_RULE = re.compile(r"([^:=#]++)::?([^;]*)(?:;(.*))?")
_DEFINE = re.compile(r"(?:(?:export|override)\s+)*define\s+([\w.-]+)")
_INCLUDE = re.compile(r"[-s]?include\s+(.+)")
_CONDITIONAL = re.compile(r"(?:ifn?eq|ifn?def|else|endif)\b")
_INNERMOST_REFERENCE = re.compile(r"\$\(([^$()]*)\)|\$\{([^${}]*)\}")
_RECIPE_PREFIX = re.compile(r"^[\s@+-]+", re.MULTILINE)
# Private-use characters stand for the shell's `$`, `(` and `)` while make's references are expanded.
_ESCAPE_SHELL = str.maketrans("$()", "\ue000\ue001\ue002")
_UNESCAPE_SHELL = str.maketrans("\ue000\ue001\ue002", "$()")


class _Rule(Struct):
    prerequisites: list[str] = []
    lines: list[str] = []
    variables: dict[str, str] = {}


class _Makefile(Struct):
    variables: dict[str, str]
    rules: dict[str, _Rule] = {}
    pattern_rules: dict[str, _Rule] = {}  # those of `rules` whose target has a `%`
    parsed_paths: set[str] = set()


def find_candidates(files: ProjectFiles, directory: str) -> Iterator[Candidate]:
    if path := files.find_file(directory, *FILE_NAMES):
        yield from propose_tasks("make", files.parse_once(path, _parse_makefile).rules, path)


def resolve_recipes(files: ProjectFiles, directory: str, argv: Words) -> list[Recipe]:
    options, operands = split_options(argv[1:], ("-C", "--directory", "-f", "--file"))
    for subdirectory in get_option_values(options, "-C", "--directory"):
        directory = join_path(directory, subdirectory)
    file_names = get_option_values(options, "-f", "--file") or FILE_NAMES
    makefile = files.parse_once(files.find_file(directory, *file_names), _parse_makefile)

    assignments = [operand for operand in operands if "=" in operand]
    overrides = dict(assignment.split("=", 1) for assignment in assignments)
    targets = [operand for operand in operands if operand not in assignments and not operand.isdigit()]
    recipes = []
    for target in targets or _get_default_targets(makefile):
        if rule := _find_rule(makefile, target):
            variables = makefile.variables | rule.variables | overrides
            lines = _expand_rule(files, rule, target, variables)
            recipes.append(Recipe(target, directory, [*_list_dependency_calls(makefile, rule, variables), *lines]))
    return recipes


def _list_dependency_calls(makefile: _Makefile, rule: _Rule, variables: dict[str, str]) -> list[str]:
    """A prerequisite inherits the variables that its target overrides."""
    overrides = [f"{name}={value}" for name, value in variables.items() if makefile.variables.get(name) != value]
    runner = " ".join(["make", *format_task_calls("", overrides)])
    return format_task_calls(runner, [name for name in rule.prerequisites if _find_rule(makefile, name)])


def _get_default_targets(makefile: _Makefile) -> list[str]:
    explicit_targets = [target for target in makefile.rules if not target.startswith(".") and "%" not in target]
    return makefile.variables.get(".DEFAULT_GOAL", "").split() or explicit_targets[:1]


def _find_rule(makefile: _Makefile, target: str) -> _Rule | None:
    if target in makefile.rules:
        return makefile.rules[target]
    for pattern, rule in makefile.pattern_rules.items():
        if fnmatchcase(target, pattern.replace("%", "*")):
            return rule
    return None


def _expand_rule(files: ProjectFiles, rule: _Rule, target: str, variables: dict[str, str]) -> list[str]:
    lines = []
    for line in rule.lines:
        files.check_deadline()
        expanded_line = replace_within_limit(_expand_references(line, variables), "$@", target)
        lines.append(_RECIPE_PREFIX.sub("", expanded_line))
    return lines


def _expand_references(text: str, variables: dict[str, str]) -> str:
    for _ in range(_MAX_EXPANSION_STEPS):
        text = text.replace("$$", "$".translate(_ESCAPE_SHELL))
        match = _INNERMOST_REFERENCE.search(text)
        if not match or len(text) > MAX_EXPANDED_LENGTH:
            break
        text = text[: match.start()] + _evaluate_reference(match[1] or match[2] or "", variables) + text[match.end() :]
    return text.translate(_UNESCAPE_SHELL)


def _evaluate_reference(reference: str, variables: dict[str, str]) -> str:
    function, _, arguments = reference.partition(" ")
    if not arguments:
        return variables.get(reference, "")
    if function == "shell":
        return f"$({arguments})".translate(_ESCAPE_SHELL)
    if function == "call":
        name, *values = arguments.split(",")
        body = variables.get(name.strip(), "")
        for index, value in enumerate(values, 1):
            body = replace_within_limit(body, f"$({index})", value)
            body = replace_within_limit(body, f"${index}", value)
        return body
    if function in ("if", "foreach"):  # the branches or the body may be commands
        return " ".join(arguments.split(",")[1 if function == "if" else 2 :])
    return UNKNOWN_VALUE.translate(_ESCAPE_SHELL)


def _parse_makefile(files: ProjectFiles, path: str) -> _Makefile:
    makefile = _Makefile({"MAKE": "make", "RM": "rm -f", "CURDIR": "."})
    _parse_file(files, path, posixpath.dirname(path), makefile)
    return makefile


def _parse_file(files: ProjectFiles, path: str, directory: str, makefile: _Makefile) -> None:
    """Add the content of `path` to `makefile`, with all branches of its conditionals."""
    if path in makefile.parsed_paths:
        return
    makefile.parsed_paths.add(path)
    current_rules: list[_Rule] = []
    lines = iter(files.read_text(path).replace("\\\n", " ").split("\n"))
    for line in lines:
        files.check_deadline()
        if line.startswith("\t") and current_rules:
            for rule in current_rules:
                rule.lines.append(line)
            continue
        statement = line.partition("#")[0].strip()
        if not statement or _CONDITIONAL.match(statement):
            continue
        current_rules = []
        if match := _DEFINE.match(statement):
            makefile.variables[match[1]] = _read_definition(lines)
        elif match := _ASSIGNMENT.fullmatch(statement):
            _assign_variable(makefile.variables, match)
        elif match := _INCLUDE.fullmatch(statement):
            for pattern in _expand_references(match[1], makefile.variables).split():
                pattern = join_path(directory, pattern)
                for included_path in match_task_names(pattern, files.list_paths(posixpath.dirname(pattern))):
                    _parse_file(files, included_path, directory, makefile)
        elif match := _RULE.fullmatch(statement):
            current_rules = _add_rules(makefile, match)


def _read_definition(lines: Iterator[str]) -> str:
    body = []
    for line in lines:
        if line.strip() == "endef":
            break
        body.append(line)
    return "\n".join(body)


def _assign_variable(variables: dict[str, str], assignment: re.Match[str]) -> None:
    name, operator, value = assignment.groups()
    previous_value = variables.get(name, "")
    if operator == "+":
        value = f"{previous_value} {value}"
    elif operator == "!":
        value = f"$(shell {value})"
    elif operator == "?" and name in variables:
        return
    variables[name] = replace_within_limit(value, f"$({name})", previous_value)


def _add_rules(makefile: _Makefile, match: re.Match[str]) -> list[_Rule]:
    rules = []
    for target in _expand_references(match[1], makefile.variables).split():
        rule = makefile.rules.setdefault(target, _Rule())
        rules.append(rule)
        if "%" in target:
            makefile.pattern_rules[target] = rule
        if assignment := _ASSIGNMENT.fullmatch(match[2].strip()):
            _assign_variable(rule.variables, assignment)
            continue
        rule.prerequisites += _expand_references(match[2], makefile.variables).split()
        if match[3]:
            rule.lines.append(match[3])
    return rules
