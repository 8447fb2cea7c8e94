"""Scans the work tree before the daemon's slow imports, so that the hook that started it can let the agent continue.

Without that scan, the agent's first edits would count as the user's, and what they replaced would have no snapshot.
"""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from antidrift.daemon.scan_worker import ScanWorker
from antidrift.daemon.startup_gate import StartupGate
from antidrift.errors import AntidriftError
from antidrift.store.sections import load_section
from antidrift.tree.scanner import DirtyFile, Scan, Scanner, ScanPosition
from antidrift.workspace import Workspace
from antidrift.workspace.paths import PathResolver


class Baseline(NamedTuple):
    scanner: Scanner
    scan: Scan  # which the daemon has yet to store and apply


def load_scanner(workspace: Workspace) -> Scanner:
    position = msgspec.convert(load_section(workspace.database, "tree").get("look"), ScanPosition | None)
    dirty_files = msgspec.convert(load_section(workspace.database, "dirty"), dict[str, DirtyFile])
    return Scanner(workspace, position, dirty_files)


def take_baseline(workspace: Workspace, gate: StartupGate) -> Baseline | None:
    """Return None if the database or the work tree cannot be read now. The daemon then reports or repairs that."""
    with suppress(AntidriftError):
        scanner = load_scanner(workspace)
        worker = ScanWorker(
            scanner, PathResolver(str(workspace.root), str(Path.home()), sees_tree=True), lambda scan: None
        )
        with gate.scan_baseline():
            scan = worker.scan_now((), full_scan=True)
        if scan:
            return Baseline(scanner, scan)
    return None
