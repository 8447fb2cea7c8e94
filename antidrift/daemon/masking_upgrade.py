"""Masks, once, everything that was stored before the current masking rules."""

import html
import logging
import os
import re
import threading
from pathlib import Path

from antidrift.errors import AntidriftError
from antidrift.outputs import old_entries
from antidrift.store import masking
from antidrift.store.connection import connect_database
from antidrift.util.files import write_atomically
from antidrift.util.masking import find_secrets, mask_secrets
from antidrift.workspace import DEFAULT_TASK_FILE, Workspace, files, shared_file
from antidrift.workspace.paths import get_mistakes_file_path

# A short history is finished before the daemon serves its first request. A long one continues in the background.
_STARTUP_WAIT_SECONDS = 1.0
_RETRY_SECONDS = 30.0
_PRINTABLE_RUN = re.compile(rb"[ -~\t\x80-\xff]{8,}")
_HTML_TEXT = re.compile(r'[^<>"]{8,}')


class MaskingUpgrade:
    """The database records completion last, so an interrupted upgrade is repeated by the next daemon."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._pending_paths: set[str] = set()  # the generated files in the work tree that may contain quotations
        self._stop_event = threading.Event()
        self._thread = threading.Thread(target=self._retry_masking, name="masking-upgrade", daemon=True)

    def start(self, configured_task_file: str) -> None:
        """Mask what the daemon is about to load, and start on the rest. Call this before any state is loaded."""
        with connect_database(self._workspace.database) as connection:
            if masking.is_masked(connection):
                return
        self._mask_table("memory")
        self._mask_decision_spool()
        for task_file in {self._workspace.get_task_file_path(configured_task_file), DEFAULT_TASK_FILE}:
            self._pending_paths |= {task_file, get_mistakes_file_path(task_file)}
        self._edit_pending_files()
        self._thread.start()
        self._thread.join(_STARTUP_WAIT_SECONDS)

    def stop(self) -> None:
        self._stop_event.set()

    def _retry_masking(self) -> None:
        while not self._stop_event.is_set():
            try:
                if self._mask_history():
                    return
            except (AntidriftError, OSError) as error:
                logging.warning("Stored data is not fully masked yet: %s", error)
            self._stop_event.wait(_RETRY_SECONDS)

    def _mask_history(self) -> bool:
        """Return whether the upgrade is complete."""
        self._edit_pending_files()
        self._mask_state_files()
        self._mask_snapshots()
        for table in masking.HISTORY_TABLES:
            self._mask_table(table)
        if self._stop_event.is_set() or self._pending_paths:
            return False
        with connect_database(self._workspace.database) as connection:
            return masking.erase_old_pages(connection)

    def _mask_table(self, table: str) -> None:
        with connect_database(self._workspace.database) as connection:
            last_rowid: int | None = 0
            while last_rowid is not None and not self._stop_event.is_set():
                last_rowid = masking.mask_batch(connection, table, last_rowid)

    def _mask_decision_spool(self) -> None:
        spool = self._workspace.decision_spool
        if content := files.read_optional(spool):
            lines = map(masking.mask_json_text, content.decode(errors="replace").splitlines())
            files.replace_if_unchanged(spool, "".join(f"{line}\n" for line in lines).encode(), content)

    def _edit_pending_files(self) -> None:
        for path in list(self._pending_paths):
            if self._remove_quotations(path):
                self._pending_paths.remove(path)

    def _remove_quotations(self, path: str) -> bool:
        """Return False if another process is writing `path`, so that the edit must be repeated."""
        try:
            file = files.resolve_inside_work_tree(self._workspace, path)
            content = files.read_optional(file) or b""
            new_content = old_entries.remove_quotations(content)
            if new_content != content:
                files.write_backup(self._workspace, path, old_entries.mask_quotations(content))
                return shared_file.replace_shared_file(file, new_content, content)
        except (AntidriftError, OSError) as error:
            logging.warning("Old prompts were not removed from %s: %s", path, error)
        return True

    def _mask_state_files(self) -> None:
        directory = self._workspace.state_directory
        for pattern in ("daemon.log", "*.output", "*.corrupt-*"):
            for file in directory.glob(pattern):
                _overwrite_secrets(file)
        for file in directory.glob("backups/*.md"):
            content = files.read_optional(file) or b""
            _replace_content(file, content, old_entries.mask_quotations(content))
        for file in directory.glob("report.html"):
            content = file.read_bytes()
            _replace_content(file, content, _HTML_TEXT.sub(_mask_html_text, content.decode(errors="replace")).encode())

    def _mask_snapshots(self) -> None:
        """Replace each snapshot of a generated file with a masked backup. A snapshot's name is its content's hash."""
        for file in self._workspace.state_directory.glob("snapshots/*"):
            content = files.read_optional(file) if file.is_file() else None
            if content and (masked_content := old_entries.mask_quotations(content)) != content:
                files.write_backup(self._workspace, f"snapshot-{file.name}.md", masked_content)
                file.unlink(missing_ok=True)


def _overwrite_secrets(file: Path) -> None:
    """Overwrite each secret with asterisks in place, which is safe while another process appends to `file`."""
    with file.open("r+b") as stream:
        for run in _PRINTABLE_RUN.finditer(stream.read()):
            for secret in find_secrets(run[0].decode("latin-1")):
                os.pwrite(stream.fileno(), b"*" * (secret.end - secret.start), run.start() + secret.start)


def _replace_content(file: Path, old_content: bytes, new_content: bytes) -> None:
    if new_content != old_content:
        stat_result = file.stat()
        write_atomically(file, new_content, mode=stat_result.st_mode)
        os.utime(file, ns=(stat_result.st_atime_ns, stat_result.st_mtime_ns))  # backups expire in this order


def _mask_html_text(match: re.Match[str]) -> str:
    text = html.unescape(match[0])
    masked_text = mask_secrets(text)
    return match[0] if masked_text == text else html.escape(masked_text)
