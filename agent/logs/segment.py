"""The files of one stretch of a service's log, named after the seq of its first line.

    0000000000000001.log     the lines as plain text, so that grep works
    0000000000000001.notes   for lines that a parser touched: marks, originals and fields
    0000000000000001.idx     a header, then one fixed-size entry for each chunk

The entry is written last, so a chunk exists exactly when its entry is whole.
"""

import os
import struct
from bisect import bisect_right
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...core.errors import RuneyaError
from ...core.logs.excerpt import Stream

HEADER = b"RUNEYA-LOG-1\n\0\0\0"
ENTRY = struct.Struct("<QQQQIIIIIIBBQQQ")
STREAMS = (Stream.STDOUT, Stream.STDERR, Stream.SYSTEM)
SUFFIXES = (".idx", ".log", ".notes")


class Entry(NamedTuple):
    seq: int
    ts: int  # epoch microseconds, never falling
    text_at: int
    notes_at: int
    lines: int
    text_length: int
    marks_length: int
    raw_length: int
    fields_length: int
    errors: int  # error records that start here
    stream: int
    partial: int
    # Where the run's raw output stood after this chunk, so that a replay adds no duplicate.
    run: int
    stdout_offset: int
    stderr_offset: int

    @property
    def end(self) -> int:
        return self.seq + self.lines

    @property
    def notes_length(self) -> int:
        return self.marks_length + self.raw_length + self.fields_length


def list_segments(folder: Path) -> list[int]:
    """The first seq of each segment, in order."""
    try:
        names = os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []
    return sorted(int(name[:-4]) for name in names if name.endswith(".idx") and name[:-4].isdigit())


def stem_of(folder: Path, first: int) -> str:
    return f"{folder}/{first:016d}"


class Segment:
    """Read access. Once it is open, its index and text stay readable even if they are removed."""

    def __init__(self, folder: Path, first: int) -> None:
        self.first = first
        self._stem = stem_of(folder, first)
        self._files: dict[str, int] = {}
        self.length = 0

    def __enter__(self) -> "Segment":
        with suppress(FileNotFoundError):
            for suffix in (".idx", ".log"):
                self._files[suffix] = os.open(self._stem + suffix, os.O_RDONLY)
            header = self.read(".idx", 0, len(HEADER))
            if header == HEADER:
                self.length = (os.fstat(self._files[".idx"]).st_size - len(HEADER)) // ENTRY.size
                self._leave_out_torn_entries()
            elif len(header) == len(HEADER) and header.startswith(b"RUNEYA-LOG-"):
                self.__exit__()
                raise RuneyaError(f"{self._stem}.idx was written by a newer Runeya.", "Upgrade.")
        return self

    def __exit__(self, *_: object) -> None:
        while self._files:
            os.close(self._files.popitem()[1])

    def entries(self, start: int, stop: int) -> list[Entry]:
        data = self.read(".idx", len(HEADER) + start * ENTRY.size, (stop - start) * ENTRY.size)
        whole = data[: len(data) - len(data) % ENTRY.size]
        return list(map(Entry._make, ENTRY.iter_unpack(whole)))

    def entry(self, index: int) -> Entry:
        return self.entries(index, index + 1)[0]

    def last(self) -> Entry | None:
        return self.entry(self.length - 1) if self.length else None

    def index_of_seq(self, seq: int) -> int:
        """The first entry that holds this line or a later one."""
        if seq <= self.first:
            return 0
        return bisect_right(range(self.length), seq, key=lambda index: self.entry(index).end)

    def index_after_time(self, ts: int) -> int:
        return bisect_right(range(self.length), ts, key=lambda index: self.entry(index).ts)

    def read(self, suffix: str, offset: int, length: int) -> bytes:
        if not length:
            return b""
        try:
            if suffix not in self._files:
                self._files[suffix] = os.open(self._stem + suffix, os.O_RDONLY)
        except FileNotFoundError:
            return b""
        return os.pread(self._files[suffix], length, offset)

    def _leave_out_torn_entries(self) -> None:
        """After a power cut, the index may have reached the disk ahead of the text."""
        size = os.fstat(self._files[".log"]).st_size
        while (last := self.last()) and not (
            last.lines and last.text_at + last.text_length <= size
        ):
            self.length -= 1
