"""Runs the command line of a check, in the work tree or in a copy of its baseline."""

import os
import re
import tempfile
from collections import Counter
from collections.abc import Mapping, Set
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field

from antidrift import shell
from antidrift.analysis.file_kinds import FileKind, classify_path
from antidrift.gates.context import Context
from antidrift.gates.model import SkipCheck
from antidrift.shell.output import normalize_output
from antidrift.shell.problems import Problem, list_problems
from antidrift.tree.baseline_copy import copy_baseline
from antidrift.tree.manifest import Manifest
from antidrift.util.masking import mask_secrets, mask_tail
from antidrift.util.processes import ProcessAbortedError, ProcessError, ProcessSpec, run_command
from antidrift.util.text import format_line

_MAX_WRITTEN_BYTES = 256 << 20
_MAX_READ_BYTES = 2 << 20
_MAX_INTENT_CHARACTERS = 10_000
_MAX_MASKED_CHARACTERS = 65_536
_MAX_DETAILED_PROBLEMS = 2
_MAX_LISTED_PROBLEMS = 10
_MAX_TAIL_LINES = 12
_MAX_TAIL_LINE_CHARACTERS = 240
_TOOL_NOT_FOUND = re.compile(
    r"(?<![^\s:])([^\s:]++): (?:command )?not found$|python[\d.]*: No module named (\w+)$", re.MULTILINE
)
# The copy links to the user's installed dependencies, which these keep a run from changing.
_BASELINE_VARIABLES = {
    "UV_NO_SYNC": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
    "npm_config_verify_deps_before_run": "false",
    "pnpm_config_verify_deps_before_run": "false",
}
_DEPENDENCY_PATH = re.compile(r"(venv|node_modules)/")


class CommandSpec(NamedTuple):
    line: str
    timeout: float | None = None
    package: str = ""  # the directory that `line` changes to, relative to the work tree
    is_detected: bool = False  # it expects an environment like that of CI


class CommandRun(Struct):
    """The outcome of a command. It is cached in `gate_memos`, so the encoded field names are fixed."""

    failed: bool
    exit_code: int = field(default=0, name="code")
    output_tail: str = field(default="", name="tail")  # the failing lines
    problem_counts: dict[str, int] = {}  # by `Problem.key`
    signature: str = ""  # the first release stored this in place of `problem_counts`
    abort_reason: str = ""  # set if the command was killed
    timeout: float = 0  # that applied to an aborted command


class Execution(NamedTuple):
    """A run with its masked output, which is not stored."""

    run: CommandRun
    problems: list[Problem]
    output: str


def read_manifest(context: Context) -> Manifest:
    return Manifest.read(context.git, context.task_file_path)


def run_in_work_tree(context: Context, spec: CommandSpec) -> Execution:
    return _run_in_directory(context, spec, context.working_directory, extra_environment={})


def run_in_baseline_copy(context: Context, spec: CommandSpec) -> CommandRun:
    """Run the command in a temporary copy of the work tree in which `context.changed` is reverted."""
    with tempfile.TemporaryDirectory(prefix="antidrift-", ignore_cleanup_errors=True) as temporary_directory:
        copy_root = Path(temporary_directory).resolve() / context.working_directory.name
        copy_root.mkdir()
        manifest = context.compute_once(read_manifest)
        copy_baseline(context.git, manifest, context.changed, copy_root, check_deadline=context.check_deadline)

        # An editable install would import the changed code from the work tree.
        python_paths = []
        for directory in _list_python_roots(copy_root / spec.package, copy_root, manifest):
            python_paths += [str(directory / "src"), str(directory)]
        if os.environ.get("PYTHONPATH"):
            python_paths.append(os.environ["PYTHONPATH"])
        environment = {**_BASELINE_VARIABLES, "PYTHONPATH": os.pathsep.join(python_paths)}
        relocated_spec = spec._replace(line=spec.line.replace(str(context.working_directory), str(copy_root)))
        return _run_in_directory(context, relocated_spec, copy_root, environment).run


def format_failing_lines(execution: Execution, keys: Set[str]) -> str:
    """Return the output that describes the problems with `keys`."""
    excerpts = list(dict.fromkeys(problem.excerpt for problem in execution.problems if problem.key in keys))
    lines = []
    for excerpt in excerpts[:_MAX_DETAILED_PROBLEMS]:
        lines += excerpt.split("\n")
    for excerpt in excerpts[_MAX_DETAILED_PROBLEMS:_MAX_LISTED_PROBLEMS]:
        lines.append(excerpt.partition("\n")[0])
    if len(excerpts) > _MAX_LISTED_PROBLEMS:
        lines.append(f"and {len(excerpts) - _MAX_LISTED_PROBLEMS} more")
    if keys >= execution.run.problem_counts.keys():  # otherwise the tail may describe a pre-existing problem
        tail = normalize_output(execution.output[-_MAX_MASKED_CHARACTERS:])
        nonblank_lines = [line for line in tail.split("\n") if line.strip()]
        tail_lines = nonblank_lines[-_MAX_TAIL_LINES:]
    else:
        tail_lines = []
    if set(lines) <= set(tail_lines):
        lines = []
    lines += [line for line in tail_lines if line not in lines]
    return "\n".join(format_line(line, _MAX_TAIL_LINE_CHARACTERS) for line in lines)


def _list_python_roots(package_root: Path, copy_root: Path, manifest: Manifest) -> list[Path]:
    """Return the directories in the copy that may be installed in editable mode, the command's own first."""
    roots = [package_root, copy_root]
    for path in manifest.entries:
        if path.endswith("/pyproject.toml") and classify_path(path.rpartition("/")[0] + "/") is FileKind.SOURCE:
            roots.append((copy_root / path).parent)
    return list(dict.fromkeys(roots))


def _run_in_directory(
    context: Context, spec: CommandSpec, directory: Path, extra_environment: Mapping[str, str]
) -> Execution:
    with tempfile.TemporaryDirectory(prefix="antidrift-") as temporary_directory:
        file_list_path = Path(temporary_directory, "files")
        file_list_path.write_bytes(_format_file_list(context))
        output_path = Path(temporary_directory, "output")
        environment = {
            "ANTIDRIFT_FILES": str(file_list_path),
            "ANTIDRIFT_INTENT": format_line(context.intent, _MAX_INTENT_CHARACTERS),
            "PWD": str(directory),
            "NO_COLOR": "1",
            **extra_environment,
        }
        if spec.is_detected:
            environment |= _build_ci_environment(directory, spec.package)
        timeout = context.get_timeout(spec.timeout)
        find_abort_reason = partial(_find_abort_reason, context, output_path)
        process_spec = ProcessSpec("the command", directory, environment, timeout, output_path, find_abort_reason)
        exit_code = 0
        try:
            run_command(process_spec, ["/bin/sh", "-c", spec.line], context.subject.text or "")
        except ProcessAbortedError as error:
            if context.progress.is_cancelled:
                raise
            run = CommandRun(True, problem_counts={"aborted": 1}, abort_reason=error.reason, timeout=timeout)
            return _add_failing_lines(Execution(run, [], mask_tail(_read_output(output_path), _MAX_MASKED_CHARACTERS)))
        except ProcessError as error:
            if error.exit_code is None:
                raise
            exit_code = error.exit_code
        # Paths in the output of a copy must equal those of the work tree, so that failures can be compared.
        output = _read_output(output_path).replace(str(directory), str(context.working_directory))
    return _evaluate_output(spec.line, exit_code, output)


def _build_ci_environment(root: Path, package: str) -> dict[str, str]:
    """With CI=true, test runners neither watch nor write snapshots. A recipe may assume an active virtualenv."""
    bin_directories = [str(root / directory / ".venv/bin") for directory in (package, "")]
    search_path = [*filter(os.path.isdir, bin_directories), os.environ.get("PATH", os.defpath)]
    return {"CI": "true", "PATH": os.pathsep.join(search_path)}


def _find_abort_reason(context: Context, output_path: Path) -> str:
    if context.progress.is_cancelled:
        return "was cancelled"
    if output_path.stat().st_size > _MAX_WRITTEN_BYTES:
        return f"was stopped after it wrote {_MAX_WRITTEN_BYTES >> 20} MB of output"
    return ""


def _format_file_list(context: Context) -> bytes:
    """Return the content of the file $ANTIDRIFT_FILES."""
    subject = context.subject
    if subject.text is not None or context.gate == "pre-execute" or not (subject.root or subject.files):
        return b""
    return b"".join(os.fsencode(diff.path) + b"\n" for diff in context.written_files)


def _read_output(path: Path) -> str:
    """Return the start and the end of the file."""
    with path.open("rb") as stream:
        content = stream.read(_MAX_READ_BYTES // 2)
        tail_offset = path.stat().st_size - _MAX_READ_BYTES // 2
        if tail_offset > len(content):  # only whole lines, since part of a secret cannot be recognised
            content = content[: content.rfind(b"\n") + 1]
            stream.seek(tail_offset)
            stream.readline(_MAX_READ_BYTES // 2)
        return (content + stream.read(_MAX_READ_BYTES // 2)).decode(errors="replace")


def _evaluate_output(command_line: str, exit_code: int, output: str) -> Execution:
    if exit_code == 0:
        # A failing test run that is piped to `tail` exits with 0.
        result = shell.evaluate_command_result(command_line, exit_code, output)
        if not (result.failed and result.check_kind):
            return Execution(CommandRun(failed=False), [], "")
    elif missing_tool := _find_missing_tool(command_line, output):
        raise SkipCheck(f"{missing_tool} is not installed")

    output = mask_secrets(output)  # before lines are truncated, which can split a secret
    problems = list_problems(output)
    problem_counts = Counter(problem.key for problem in problems) or {f"exit code {exit_code}": 1}
    run = CommandRun(failed=True, exit_code=exit_code, problem_counts=dict(problem_counts))
    return _add_failing_lines(Execution(run, problems, output))


def _add_failing_lines(execution: Execution) -> Execution:
    execution.run.output_tail = format_failing_lines(execution, execution.run.problem_counts.keys())
    return execution


def _find_missing_tool(command_line: str, output: str) -> str | None:
    """Return the tool in `command_line` that is not installed, if `output` consists of that error alone."""
    if "\n" in output.strip() or len(output) > _MAX_TAIL_LINE_CHARACTERS * 4:
        return None
    match = _TOOL_NOT_FOUND.search(output)
    if not match:
        return None
    tool = match[1] or match[2]
    if "/" in tool and not _DEPENDENCY_PATH.search(tool):  # a missing script of the project is a failure
        return None
    if tool not in command_line.split():
        return None
    return tool
