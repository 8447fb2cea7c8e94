"""Writes `regression_report.json` and JUnit XML."""

import json
import os
import re
from pathlib import Path
from xml.etree import ElementTree

from antidrift.errors import AntidriftError
from antidrift.regression.redaction import redact_result
from antidrift.regression.results import CaseResult, Comparison, Report
from antidrift.util.text import escape_unprintable
from antidrift.workspace import REGRESSION_REPORT_PATH, Workspace, excludes, files


class ReportWriter:
    """The constructor validates the output paths, so that an invalid one is reported before any case runs."""

    def __init__(self, workspace: Workspace, report_file: Path | None, junit_file: Path | None) -> None:
        self._redacted_file = None
        if report_file is None:
            redacted_file = files.resolve_inside_work_tree(workspace, REGRESSION_REPORT_PATH)
            self._redacted_file = _prepare_output_file(workspace, redacted_file)
            workspace.create_state_directory()
            self._report_file = workspace.state_directory / REGRESSION_REPORT_PATH
        else:
            self._report_file = _prepare_output_file(workspace, report_file)
        self._junit_file = junit_file and _prepare_output_file(workspace, junit_file)

    def write_reports(self, result: Report | Comparison) -> None:
        _write_json(self._report_file, result)
        if self._redacted_file is not None:
            _write_json(self._redacted_file, redact_result(result))
        if self._junit_file is not None:
            _write_text(self._junit_file, _format_junit_xml(result))


def _prepare_output_file(workspace: Workspace, path: Path) -> Path:
    """Create the parent directory of `path`, exclude the file from `git status`, and return its real path."""
    file = Path(os.path.realpath(path))
    file.parent.mkdir(parents=True, exist_ok=True)
    if (file.exists() and not file.is_file()) or not os.access(file.parent, os.W_OK):
        raise AntidriftError(f"cannot write a report to {path}")
    if file.is_relative_to(workspace.root):
        excludes.exclude_paths(workspace, str(file.relative_to(workspace.root)))
    return file


def _write_json(file: Path, result: Report | Comparison) -> None:
    _write_text(file, json.dumps(result.to_document(), indent=2) + "\n")


def _write_text(file: Path, text: str) -> None:
    files.replace_if_unchanged(file, text.encode(), files.read_optional(file))


def _format_junit_xml(result: Report | Comparison) -> str:
    """Return `result` as JUnit XML. In a comparison, a case that fails without affecting the verdict is skipped."""
    if isinstance(result, Comparison):
        report = result.new
        failing_names = {*result.broken, *result.undecided}
    else:
        report = result
        failing_names = report.get_case_names("fail", "error")

    suite_name = f"antidrift regress {report.version or ''}".strip()
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root, "testsuite", name=suite_name, tests=str(len(report.cases)), timestamp=report.timestamp[:19]
    )
    for case in report.cases:
        element = ElementTree.SubElement(
            suite, "testcase", name=case.name, classname=suite_name, time=str(case.seconds)
        )
        if not case.passed:
            element.append(_build_outcome_element(case, is_skipped=case.name not in failing_names))
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _build_outcome_element(case: CaseResult, *, is_skipped: bool) -> ElementTree.Element:
    if is_skipped:
        tag = "skipped"
    elif case.result == "fail":
        tag = "failure"
    else:
        tag = "error"
    message = case.error
    if not message:
        message = "not as expected: " + ", ".join(mismatch.key for mismatch in case.mismatches)
    element = ElementTree.Element(tag, message=_sanitize_xml_text(message))
    element.text = _sanitize_xml_text("\n".join(case.explanation()))
    return element


def _sanitize_xml_text(text: str) -> str:
    """Replace the characters that XML 1.0 does not allow."""
    return re.sub("[\ufffe\uffff]", "\ufffd", escape_unprintable(text))
