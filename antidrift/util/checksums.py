"""Checksums that are stored, and so must be equal in every process, unlike `hash`."""

import zlib


def compute_checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))
