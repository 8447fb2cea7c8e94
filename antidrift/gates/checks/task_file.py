"""The `board` check: no open entry that someone else wrote in ACTIVE_TASKS.md may name a planned file."""

import re
from collections.abc import Iterator

from antidrift.gates.check import build_finding, define_check
from antidrift.gates.checks.conflicts import require_target_patterns
from antidrift.gates.context import Context
from antidrift.gates.model import Finding, SkipCheck
from antidrift.gates.text import decode_text
from antidrift.outputs.task_file import splice_block
from antidrift.tree.diffs import read_work_tree_file
from antidrift.util.globs import matches_plan_pattern
from antidrift.util.masking import format_excerpt
from antidrift.util.text import format_list

_HEADING = re.compile(r"(#{1,6})\s")
_SECTION_START = re.compile(r"(?m)^(?=#{1,6}\s)")
_ENTRY_START = re.compile(r"(?m)^(?=\S)")
_FINISHED_WORD = r"(?:done|completed?|finished|closed|merged|archived?|cancell?ed|resolved)"
_FINISHED_HEADING = re.compile(rf"(?i)^#\W*+(?:recently\s+)?{_FINISHED_WORD}\b|[-:(\[]\s*+{_FINISHED_WORD}\W*+$|✅|~~")
_FINISHED_ENTRY = re.compile(rf"(?i)\[x\]|~~|✅|[|(\[]\s*{_FINISHED_WORD}\s*[|)\]]")
_FINISHED_STATUS = re.compile(rf"(?im)^[^\w\n]*status\W*{_FINISHED_WORD}\b")
_PATH_TOKEN = re.compile(r"[\w.@+/-]+")


@define_check("board", hard=False)
def check_task_file(context: Context) -> Finding:
    target_patterns = require_target_patterns(context)
    task_file_path = context.task_file_path
    content = read_work_tree_file(context.workspace.root / task_file_path)
    if content is None:
        raise SkipCheck(f"there is no {task_file_path}")

    # Splicing in an empty block removes the entries that antidrift wrote.
    user_text = splice_block(decode_text(content).encode(), [], task_file_path)[0].decode()
    task_title = context.intent.strip().partition("\n")[0].lower()
    problems = []
    for line in _iter_open_lines(user_text, task_title):
        paths = _find_matching_paths(line, target_patterns)
        if paths:
            problems.append(f"{task_file_path} has an open entry on {format_list(paths)}: {format_excerpt(line, 100)}")
    return build_finding(problems, "no open entry names a planned file", "Check with its owner, or mark it done.")


def _find_matching_paths(line: str, patterns: list[str]) -> list[str]:
    paths = []
    for token in _PATH_TOKEN.findall(line):
        path = token.rstrip(".").removeprefix("./")
        is_path = "/" in path or "." in path
        if is_path and any(matches_plan_pattern(pattern, path) for pattern in patterns):
            paths.append(path)
    return paths


def _iter_open_lines(text: str, task_title: str) -> Iterator[str]:
    """Yield the lines of the entries that are not finished and do not describe the task `task_title`."""
    for section in _iter_open_sections(text, task_title):
        for entry in _ENTRY_START.split(section):
            first_line = entry.partition("\n")[0]
            if not _FINISHED_ENTRY.search(first_line) and not _has_task_title(first_line, task_title):
                yield from entry.splitlines()


def _iter_open_sections(text: str, task_title: str) -> Iterator[str]:
    excluded_level = None  # the heading level of the excluded section, whose subsections are excluded too
    for section in _SECTION_START.split(text):
        heading = _HEADING.match(section)
        if heading:
            level = len(heading[1])
            if excluded_level is not None and level > excluded_level:
                continue
            title = section.partition("\n")[0]
            if _FINISHED_HEADING.search(title) or _has_task_title(title, task_title):
                excluded_level = level
                continue
            excluded_level = None
        if not _has_only_finished_statuses(section):
            yield section


def _has_task_title(line: str, task_title: str) -> bool:
    return bool(task_title) and task_title in line.lower()


def _has_only_finished_statuses(section: str) -> bool:
    status_count = section.lower().count("status")
    return status_count > 0 and len(_FINISHED_STATUS.findall(section)) == status_count
