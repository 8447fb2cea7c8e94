"""The `secrets` check: no added line may contain a secret. A finding gives its location and kind, never its value."""

import re

from antidrift.analysis.file_kinds import FileKind, classify_path
from antidrift.gates.check import build_finding, define_check
from antidrift.gates.context import Context
from antidrift.gates.model import Finding, SkipCheck
from antidrift.gates.secret_paths import is_template_path
from antidrift.gates.text import collect_previous_lines, decode_text
from antidrift.util.masking import Confidence, find_secrets
from antidrift.util.text import format_count, format_list

_ALLOWLIST_COMMENT = re.compile(r"pragma: ?allowlist[ -]secret|gitleaks:allow")
_SUGGESTION = "Read it from the environment instead. If it is not real, add `pragma: allowlist secret` to the line."


@define_check("secrets", hard=True)
def check_secrets(context: Context) -> Finding:
    if not context.written_files:
        raise SkipCheck("nothing was added")
    previous_lines = collect_previous_lines(context.changed)
    problems = []
    unread_paths = []
    for diff in context.written_files:
        context.check_deadline()
        text = decode_text(diff.after)
        if diff.after and not text:
            unread_paths.append(diff.path)
        else:
            problems.extend(_scan_added_lines(diff.path, text, previous_lines))

    pass_message = f"none in {format_count(len(context.written_files) - len(unread_paths), 'file')}"
    if unread_paths:
        pass_message += f"; not read, being binary or very large: {format_list(unread_paths, 3)}"
    return build_finding(problems, pass_message, _SUGGESTION)


def _scan_added_lines(path: str, text: str, previous_lines: set[str]) -> list[str]:
    # Tests and docs are full of fake passwords, so there only a vendor's token format counts.
    min_confidence = Confidence.HIGH if _can_contain_examples(path) else Confidence.MEDIUM
    # The added lines are searched as one text, because a private key spans several.
    lines = text.split("\n")
    for index, line in enumerate(lines):
        if line.strip() in previous_lines:
            lines[index] = ""
    added_text = "\n".join(lines)

    problems_by_line: dict[int, str] = {}
    line_index = position = 0
    for secret in find_secrets(added_text, identify_vendors=True):
        line_index += added_text.count("\n", position, secret.start)
        position = secret.start
        if secret.confidence >= min_confidence:
            problems_by_line.setdefault(line_index, f"{path} line {line_index + 1} holds a secret ({secret.kind})")
    return [problem for index, problem in problems_by_line.items() if not _ALLOWLIST_COMMENT.search(lines[index])]


def _can_contain_examples(path: str) -> bool:
    file_kind = classify_path(path)
    if file_kind in (FileKind.TEST, FileKind.LOCK):
        return True
    if file_kind is FileKind.DOCS and not path.endswith(".txt"):
        return True
    return is_template_path(path)
