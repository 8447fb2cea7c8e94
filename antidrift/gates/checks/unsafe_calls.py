"""The `dangerous-calls` check: added Python code must not execute strings or deserialize unsafely.

The check reads the syntax tree, so comments and similarly named functions pass.
"""

import ast
import re
import unicodedata
from typing import NamedTuple

from antidrift.analysis.file_kinds import FileKind, classify_path
from antidrift.gates.check import build_finding, define_check
from antidrift.gates.context import Context
from antidrift.gates.model import Finding, SkipCheck
from antidrift.gates.parsers import is_python_file, parse_python
from antidrift.gates.text import collect_previous_lines, decode_text

_UNSAFE_FUNCTIONS = {
    "dill.Unpickler",
    "dill.load",
    "dill.loads",
    "eval",
    "exec",
    "marshal.Unpickler",
    "marshal.load",
    "marshal.loads",
    "os.popen",
    "os.system",
    "pickle.Unpickler",
    "pickle.load",
    "pickle.loads",
    "subprocess.getoutput",
    "subprocess.getstatusoutput",
    "yaml.unsafe_load",
    "yaml.unsafe_load_all",
}
# A file that has none of these words makes no unsafe call, whatever aliases it uses.
_UNSAFE_WORDS = {"shell", "load", "load_all", *(name.rpartition(".")[2] for name in _UNSAFE_FUNCTIONS)}
_SAFE_YAML_LOADER = re.compile(r"Safe|Base")
_SUPPRESSION_COMMENT = re.compile(r"^[^#]*+#(?:.*nosec|(?>.*?noqa:).*\bS\d)")
_SUGGESTION = "Use a safe form, or mark the line `# nosec` with why."


class _UnsafeCall(NamedTuple):
    description: str
    call: ast.Call
    cause: ast.expr  # the argument that makes the call unsafe, or the call itself


@define_check("dangerous-calls", hard=False)
def check_dangerous_calls(context: Context) -> Finding:
    previous_lines = collect_previous_lines(context.changed)
    problems = []
    parsed_count = 0
    for diff in context.written_files:
        text = decode_text(diff.after)
        if not is_python_file(diff.path, text):
            continue
        if classify_path(diff.path) is FileKind.TEST and not context.subject.files:
            continue
        if parsed_count and not _has_unsafe_word(text):
            continue
        try:
            module = parse_python(text)
        except SkipCheck, SyntaxError, ValueError, RecursionError, MemoryError:
            continue
        parsed_count += 1
        lines = text.split("\n")
        for unsafe_call in _find_unsafe_calls(module):
            if _is_added(unsafe_call, lines, previous_lines) and not _is_suppressed(unsafe_call.call, lines):
                problems.append(f"{diff.path} line {unsafe_call.call.lineno} calls {unsafe_call.description}")
    if parsed_count == 0:
        raise SkipCheck("no Python code that parses, outside tests")
    return build_finding(problems, "no dangerous call was added", _SUGGESTION)


def _has_unsafe_word(text: str) -> bool:
    text = unicodedata.normalize("NFKC", text)  # as Python does with identifiers
    return any(word in text and re.search(rf"\b{word}\b", text) for word in _UNSAFE_WORDS)


def _is_added(unsafe_call: _UnsafeCall, lines: list[str], previous_lines: set[str]) -> bool:
    call_line = lines[unsafe_call.call.lineno - 1].strip()
    cause_line = lines[unsafe_call.cause.lineno - 1].strip()
    return call_line not in previous_lines or cause_line not in previous_lines


def _is_suppressed(call: ast.Call, lines: list[str]) -> bool:
    return any(map(_SUPPRESSION_COMMENT.search, lines[call.lineno - 1 : call.end_lineno]))


def _find_unsafe_calls(module: ast.Module) -> list[_UnsafeCall]:
    """Return the unsafe calls in `module`, sorted by line."""
    nodes = list(ast.walk(module))
    bindings = _collect_bindings(module, nodes)
    unsafe_calls = []
    for node in nodes:
        if isinstance(node, ast.Call):
            unsafe_call = _evaluate_call(node, bindings)
            if unsafe_call:
                unsafe_calls.append(unsafe_call)
    return sorted(unsafe_calls, key=lambda unsafe_call: unsafe_call.call.lineno)


def _evaluate_call(call: ast.Call, bindings: dict[str, str]) -> _UnsafeCall | None:
    function_name = _resolve_name(call.func, bindings).removeprefix("builtins.")
    if function_name in _UNSAFE_FUNCTIONS:
        return _UnsafeCall(function_name, call, cause=call)

    keywords = {keyword.arg: keyword.value for keyword in call.keywords}
    if function_name.startswith("subprocess."):
        shell_argument = keywords.get("shell")
        if isinstance(shell_argument, ast.Constant) and shell_argument.value:
            return _UnsafeCall(f"{function_name} with shell=True", call, cause=shell_argument)
    elif function_name in ("yaml.load", "yaml.load_all"):
        loader = keywords.get("Loader")
        if loader is None and len(call.args) > 1:
            loader = call.args[1]
        if loader is None or not _SAFE_YAML_LOADER.search(_resolve_name(loader, bindings) or ast.unparse(loader)):
            return _UnsafeCall(f"{function_name} without a safe loader", call, cause=loader or call)
    return None


def _collect_bindings(module: ast.Module, nodes: list[ast.AST]) -> dict[str, str]:
    """Return the qualified name of every imported name, and of the module's functions, which shadow builtins."""
    bindings = {node.name: f".{node.name}" for node in module.body if isinstance(node, ast.FunctionDef)}
    for node in nodes:
        match node:
            case ast.Assign(value=ast.Call()):
                for target in node.targets:
                    # After ruamel's `yaml = YAML()`, the name is not the PyYAML module.
                    if isinstance(target, ast.Name) and target.id == "yaml":
                        bindings["yaml"] = ""
            case ast.Import():
                for alias in node.names:
                    if alias.asname:
                        bindings[alias.asname] = alias.name
            case ast.ImportFrom():
                module_name = "." * node.level + (node.module or "")
                for alias in node.names:
                    bindings[alias.asname or alias.name] = f"{module_name}.{alias.name}"
    return bindings


def _resolve_name(node: ast.expr, bindings: dict[str, str]) -> str:
    """Return the dotted name that `node` refers to, or "" if it is not a name."""
    match node:
        case ast.Name(id=name):
            return bindings.get(name, name)
        case ast.Attribute(value=owner, attr=attribute):
            return f"{_resolve_name(owner, bindings)}.{attribute}"
        case ast.Call(func=ast.Name(id="__import__"), args=[ast.Constant(value=str(module_name))]):
            return module_name
    return ""
