"""Detects a project's build, lint, type-check and test commands by reading its files. It executes none of them."""

from antidrift.gates.discovery.affected import select_affected_checks
from antidrift.gates.discovery.files import ProjectFiles
from antidrift.gates.discovery.model import DetectedCheck
from antidrift.gates.discovery.selection import discover_checks

__all__ = ["DetectedCheck", "ProjectFiles", "discover_checks", "select_affected_checks"]
