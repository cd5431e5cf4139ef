"""Where the errors of a segment start, as the agent found while it stored the lines.

It only saves a search from finding them again. So one that is missing, incomplete or from another
release, whose formats may differ, is passed over.
"""

import struct
from bisect import bisect_left
from collections.abc import Sequence

from ..version import VERSION
from .segment import ERRORS, IndexEntry, read_part

UNINDEXED_LINES = 1000  # a shorter log is searched at once, and so saves the file
# The release, and the offset in the text from which on the index is whole.
_HEADER = struct.Struct("<28sI")
_RELEASE = VERSION.encode().ljust(28, b"\0")
_LARGEST = 2**24


def encode(text_at: int, starts: Sequence[int], first: bool) -> bytes:
    """Encode the starts of a chunk's errors, which count its bytes without colour codes."""
    header = _HEADER.pack(_RELEASE, text_at) if first else b""
    return header + struct.pack(f"<{len(starts)}I", *(text_at + start for start in starts))


class ErrorIndex:
    def __init__(self, stem: str) -> None:
        self.stem = stem
        self._from, self._starts = float("inf"), []
        data = read_part(stem, ERRORS, 0, _LARGEST)
        if len(data) >= _HEADER.size and data.startswith(_RELEASE):
            self._from, count = _HEADER.unpack_from(data)[1], (len(data) - _HEADER.size) // 4
            self._starts = sorted(struct.unpack_from(f"<{count}I", data, _HEADER.size))

    def starts_in(self, entry: IndexEntry) -> Sequence[int] | None:
        """Give the offsets of a chunk's errors, or None if they are not known."""
        at = entry.text_at
        if at < self._from or entry.notes_length:
            return None
        if not entry.errors:
            return ()
        low, high = (bisect_left(self._starts, each) for each in (at, at + entry.text_length))
        if high - low != entry.errors:
            return None
        return [each - at for each in self._starts[low:high]]
