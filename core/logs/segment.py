"""The files of one stretch of a service's log, named after the seq of its first line.

    0000000000000001.log     the lines as plain text, so that grep works
    0000000000000001.notes   for lines that a parser touched: marks, originals and fields
    0000000000000001.errors  in a long one, where its errors start (`error_index.py`)
    0000000000000001.idx     a header, then one fixed-size entry for each chunk

The entry is written last, so a chunk exists exactly when its entry is whole.
"""

import os
import struct
from bisect import bisect_right
from collections.abc import Callable
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from ..errors import RuneyaError
from .chunk import Stream

HEADER = b"RUNEYA-LOG-1\n\0\0\0"
ENTRY = struct.Struct("<QQQQIIIIIIBBQQQ")
STREAMS = (Stream.STDOUT, Stream.STDERR, Stream.SYSTEM)
DROPS = 3  # in place of a stream: a system line that counts the lines that the disk refused
ERRORS = ".errors"
SUFFIXES = (".log", ".notes", ERRORS, ".idx")
DELETED = ".deleted"  # an empty file: another program deleted the lines before this segment
_LARGEST_FILE = 2**32


class IndexEntry(NamedTuple):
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
    stems = (name[:-4] for name in names if name.endswith(".idx"))
    return sorted(int(stem) for stem in stems if len(stem) == 16 and stem.isdecimal())


def stem_of(folder: Path, first: int) -> str:
    return f"{folder}/{first:016d}"


def read_part(stem: str, suffix: str, offset: int, length: int) -> bytes:
    """Nothing if retention has taken the file meanwhile."""
    if not length:
        return b""
    try:
        descriptor = os.open(stem + suffix, os.O_RDONLY)
    except FileNotFoundError:
        return b""
    try:
        return os.pread(descriptor, length, offset)
    finally:
        os.close(descriptor)


class Segment:
    """The index as it was when this was made. No file stays open: a reader may merge thousands."""

    def __init__(self, folder: Path, first: int) -> None:
        self.first = first
        self.stem = stem_of(folder, first)
        self.length = 0
        self.last: IndexEntry | None = None
        self.claimed_end = first  # counting lines whose text is lost, as their seqs are spent
        header = read_part(self.stem, ".idx", 0, len(HEADER))
        if header == HEADER:
            self._find_last(max(0, _size(self.stem + ".idx") - len(HEADER)) // ENTRY.size)
        elif len(header) == len(HEADER) and header.startswith(b"RUNEYA-LOG-"):
            raise RuneyaError(
                f"{self.stem}.idx was written by a newer Runeya.", "Upgrade, or remove its folder."
            )

    def entries(self, start: int, stop: int) -> list[IndexEntry]:
        """Those that a crash left blank or garbled are left out."""
        if self.last and (start, stop) == (self.length - 1, self.length):
            return [self.last]
        offset, length = len(HEADER) + start * ENTRY.size, (stop - start) * ENTRY.size
        data = read_part(self.stem, ".idx", offset, length)
        found = map(IndexEntry._make, ENTRY.iter_unpack(data[: len(data) - len(data) % ENTRY.size]))
        first = self.first
        return [
            entry
            for entry in found
            if 0 < entry.lines <= entry.text_length
            and 0 <= entry.seq - first <= entry.text_at < _LARGEST_FILE > entry.notes_at
        ]

    def index_of_seq(self, seq: int) -> int:
        """The first entry that holds this line or a later one."""
        if seq <= self.first or not self.last:
            return 0
        if seq >= self.last.seq:
            return self.length - (seq < self.last.end)
        return self._first_above(seq, attrgetter("end"))

    def seq_after_time(self, ts: int) -> int | None:
        if not self.last or self.last.ts <= ts:
            return None
        return self._entry_from(self._first_above(ts, attrgetter("ts"))).seq

    def _first_above(self, value: int, key: Callable[[IndexEntry], int]) -> int:
        return bisect_right(range(self.length), value, key=lambda at: key(self._entry_from(at)))

    def _entry_from(self, index: int) -> IndexEntry:
        """The first sound one."""
        assert self.last
        for step in (1, self.length - index):
            for entry in self.entries(index, index + step):
                return entry
        return self.last

    def _find_last(self, length: int) -> None:
        """After a power cut, the index may have reached the disk ahead of the text."""
        size = _size(self.stem + ".log")
        for index in reversed(range(length)):
            for entry in self.entries(index, index + 1):
                self.claimed_end = max(self.claimed_end, entry.end)
                if entry.text_at + entry.text_length <= size:
                    self.length, self.last = index + 1, entry
                    return
                if not size:
                    return


def _size(path: str) -> int:
    try:
        return os.stat(path).st_size
    except FileNotFoundError:
        return 0
