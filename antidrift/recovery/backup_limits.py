"""The limits on the size of backups."""

from antidrift.analysis.at_risk import AtRiskItem
from antidrift.config.guards import Guards
from antidrift.errors import AntidriftError

MAX_FILE_COUNT = 20_000
_TOTAL_LIMIT_FACTOR = 4  # all backups together may take this many times the limit for one
_MAX_PRECAUTION_BYTES = 64 << 20  # for the items that the command is not certain to destroy
_MIN_FREE_BYTES = 64 << 20


class Budget:
    """The space that one backup may still take."""

    def __init__(self, settings: Guards, stored_bytes: int, free_bytes: int) -> None:
        self._max_megabytes = settings.max_backup_megabytes
        self._total_bytes = stored_bytes
        self._free_bytes = free_bytes
        self._byte_count = 0
        self._precaution_byte_count = 0
        self._file_count = 0

    def reserve_space(self, item: AtRiskItem, size: int) -> None:
        """Raise AntidriftError, with the limit that `size` more bytes would exceed."""
        total_megabytes = _TOTAL_LIMIT_FACTOR * self._max_megabytes
        if self._file_count >= MAX_FILE_COUNT:
            raise AntidriftError(f"a backup holds at most {MAX_FILE_COUNT:,} files")
        if self._byte_count + size > self._max_megabytes << 20:
            raise AntidriftError(f"a backup holds at most {self._max_megabytes} MB (max_backup_megabytes)")
        if self._total_bytes + size > total_megabytes << 20:
            raise AntidriftError(f"all backups together hold at most {total_megabytes} MB, and that limit is reached")
        if size > self._free_bytes - _MIN_FREE_BYTES:
            raise AntidriftError("the disk is almost full")
        if not item.is_certain:
            if self._precaution_byte_count + size > _MAX_PRECAUTION_BYTES:
                raise AntidriftError("it is large, and the command did not name it")
            self._precaution_byte_count += size
        self._file_count += 1
        self._byte_count += size
        self._total_bytes += size
        self._free_bytes -= size
