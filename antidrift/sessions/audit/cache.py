"""Stores the result of replaying each log. An entry has the masked alerts, and no other text of its log."""

import hashlib
import json
import os
from array import array
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

import antidrift
from antidrift.clients.logs import Log
from antidrift.config import Config
from antidrift.sessions.replay import ReplayResult, Session
from antidrift.util.files import PARTIAL_FILE_PREFIX, write_atomically


class _Entry(Struct):
    key: str
    session: Session
    record_hashes: bytes


class DirectoryCache:
    """Has one entry for each log, and a second for a fork without the records that it copied.

    An entry is valid while its log, the config and antidrift's code are unchanged. The cache is optional, so a
    failure to write it is only recorded in `write_error`.
    """

    def __init__(self, directory: Path, config: Config) -> None:
        self.directory = directory
        self.write_error: OSError | None = None
        self._settings_digest = _compute_digest(_get_code_signature(), config)
        self._log_signatures: dict[Log, object] = {}

    def load_result(self, log: Log, skipped_hashes: frozenset[int]) -> ReplayResult | None:
        try:
            # The signature must be taken before the replay, during which the log may grow.
            self._log_signatures.setdefault(log, log.source.get_log_signature(log.name))
            document = json.loads(self._get_file(log, skipped_hashes).read_bytes())
            entry = msgspec.convert(document, _Entry, str_keys=True)
            if entry.key == self._compute_key(log, skipped_hashes):
                return ReplayResult(entry.session, array("q", entry.record_hashes))
        except OSError, ValueError:
            pass
        return None

    def store_result(self, log: Log, skipped_hashes: frozenset[int], result: ReplayResult) -> None:
        if not isinstance(result.session, Session) or not self._log_signatures.get(log):
            return
        entry = _Entry(self._compute_key(log, skipped_hashes), result.session, result.record_hashes.tobytes())
        content = json.dumps(msgspec.to_builtins(entry)).encode()  # `msgspec.json` rejects lone surrogates.
        try:
            self.directory.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.directory.mkdir(mode=0o700, exist_ok=True)
            write_atomically(self._get_file(log, skipped_hashes), content, mode=0o600)
        except OSError as error:
            self.write_error = error

    def delete_other_entries(self, logs: Iterable[Log]) -> None:
        """Delete the entries of all logs but `logs`, so that the excerpts of a deleted log do not outlive it."""
        retained_stems = {_compute_digest(log) for log in logs}
        with suppress(OSError):
            for file in self.directory.iterdir():
                stem = file.name.partition(".")[0]
                if stem not in retained_stems and not file.name.startswith(PARTIAL_FILE_PREFIX):
                    file.unlink(missing_ok=True)

    def _get_file(self, log: Log, skipped_hashes: frozenset[int]) -> Path:
        suffix = ".fork.json" if skipped_hashes else ".json"
        return self.directory / f"{_compute_digest(log)}{suffix}"

    def _compute_key(self, log: Log, skipped_hashes: frozenset[int]) -> str:
        return _compute_digest(self._settings_digest, self._log_signatures[log], sorted(skipped_hashes))


def _get_code_signature() -> list[object]:
    """Installations from git can differ and still have the same version number."""
    signature: list[object] = [antidrift.__version__]
    for directory, subdirectory_names, file_names in os.walk(Path(antidrift.__file__).parent):
        subdirectory_names[:] = sorted(set(subdirectory_names) - {"__pycache__"})
        for name in sorted(file_names):
            stat_result = os.stat(os.path.join(directory, name))
            signature.append((name, stat_result.st_size, stat_result.st_mtime_ns))
    return signature


def _compute_digest(*values: object) -> str:
    return hashlib.blake2b(repr(values).encode(), digest_size=16).hexdigest()
