"""Selects the detected checks that a set of changes requires."""

import posixpath
from collections.abc import Iterable

from antidrift.analysis.file_kinds import can_affect_checks
from antidrift.gates.discovery.ecosystems import find_file_ecosystem
from antidrift.gates.discovery.files import list_ancestors
from antidrift.gates.discovery.model import DetectedCheck


def select_affected_checks(checks: list[DetectedCheck], changed_paths: Iterable[str]) -> list[DetectedCheck]:
    """For every path and role, select the checks of the innermost package that has that role."""
    checks_by_directory: dict[str, list[DetectedCheck]] = {}
    for check in checks:
        checks_by_directory.setdefault(check.directory, []).append(check)

    selected_checks = set()
    for path in filter(can_affect_checks, changed_paths):
        ecosystem = find_file_ecosystem(path)
        covered_roles: set[str] = set()
        is_outer_package = False
        for directory in list_ancestors(posixpath.dirname(path)):
            package_checks = checks_by_directory.get(directory, [])
            # Within one package, any file can matter: Python's tests may import an extension that is written in Rust.
            applicable_checks = [
                check
                for check in package_checks
                if check.role not in covered_roles and not (is_outer_package and _is_foreign(check, ecosystem))
            ]
            selected_checks.update(applicable_checks)
            covered_roles.update(check.role for check in applicable_checks)
            is_outer_package = is_outer_package or bool(package_checks)
    return [check for check in checks if check in selected_checks]


def _is_foreign(check: DetectedCheck, ecosystem: str) -> bool:
    return bool(ecosystem and check.ecosystems) and ecosystem not in check.ecosystems
