"""The sessions of noxfile.py, which is parsed and never imported."""

import ast
import shlex
import warnings
from collections.abc import Iterator

from antidrift.gates.discovery.files import ProjectFiles
from antidrift.gates.discovery.model import Candidate, Recipe
from antidrift.gates.discovery.tasks import format_task_calls, propose_tasks
from antidrift.shell.model import Words
from antidrift.shell.options import get_operands

_RUNNER = "nox -s"
_RUN_METHODS = ("run", "run_always", "check_call", "call", "system")


def find_candidates(files: ProjectFiles, directory: str) -> Iterator[Candidate]:
    if path := files.find_file(directory, "noxfile.py"):
        yield from propose_tasks(_RUNNER, files.parse_once(path, _read_sessions), path)


def resolve_recipes(files: ProjectFiles, directory: str, argv: Words) -> list[Recipe]:
    sessions = files.parse_once(files.find_file(directory, "noxfile.py"), _read_sessions)
    names = get_operands(argv[1:]) or tuple(sessions)
    return [Recipe(name, directory, sessions[name]) for name in names if name in sessions]


def _read_sessions(files: ProjectFiles, path: str) -> dict[str, list[str]]:
    """Return the command lines of each session."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(files.read_text(path))
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return {}
    functions = {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}
    sessions = {}
    for name, function in functions.items():
        for decorator in function.decorator_list:
            if _get_called_name(decorator) != "session":
                continue
            options = {keyword.arg: _list_strings(keyword.value) for keyword in getattr(decorator, "keywords", ())}
            session_name = "".join(options.get("name", [name]))
            required_calls = format_task_calls(_RUNNER, options.get("requires", ()))
            sessions[session_name] = required_calls + _list_lines(function, functions)
    return sessions


def _list_lines(session: ast.FunctionDef, functions: dict[str, ast.FunctionDef]) -> list[str]:
    lines = []
    reachable_functions = [session]
    for function in reachable_functions:  # grows during the iteration
        for node in ast.walk(function):
            if not isinstance(node, ast.Call):
                continue
            name = _get_called_name(node)
            words = []
            for argument in node.args:
                words += _list_strings(argument)
            if name in functions and isinstance(node.func, ast.Name):
                if functions[name] not in reachable_functions:
                    reachable_functions.append(functions[name])
            elif name == "notify":
                lines += format_task_calls(_RUNNER, words[:1])
            elif name in _RUN_METHODS and words:
                lines.append(words[0] if len(words) == 1 else shlex.join(words))
    return lines


def _get_called_name(node: ast.expr) -> str:
    if isinstance(node, ast.Call):
        node = node.func
    return getattr(node, "attr", "") or getattr(node, "id", "")


def _list_strings(node: ast.expr) -> list[str]:
    constants = [child.value for child in ast.walk(node) if isinstance(child, ast.Constant)]
    return [value for value in constants if isinstance(value, str)]
