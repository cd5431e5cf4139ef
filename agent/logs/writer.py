"""Appends chunks to one service's log, and keeps it within its size and age."""

import errno
import os
import time
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

from ...core.clock import DAY_S
from ...core.errors import RuneyaError
from ...core.logs import error_index
from ...core.logs.chunk import Stream
from ...core.logs.expiry import PAUSE_S, claimed, segment_bytes, trim
from ...core.logs.segment import (
    DELETED,
    DROPS,
    ENTRY,
    ERRORS,
    HEADER,
    STREAMS,
    SUFFIXES,
    IndexEntry,
    Segment,
    list_segments,
    stem_of,
)
from ...core.paths import FOLDER_NAME, private_folder
from ...core.removal import BeingRemoved, FolderHandle, is_being_removed

_CLOCK_SLACK = 5  # seconds by which the clock may go back while timestamps just stand still


class Position(NamedTuple):
    """How far into a run's raw output the store has come."""

    run: int = 0
    stdout: int = 0
    stderr: int = 0


class Chunk(NamedTuple):
    ts: int
    stream: Stream
    text: bytes
    lines: int
    partial: bool = False
    errors: int = 0
    marks: bytes = b""
    raw: bytes = b""  # the text before parsers, if they changed it
    fields: bytes = b""
    tells_of_drops: bool = False
    error_starts: Sequence[int] | None = None  # if the built-in formats alone found its errors


class LogWriter:
    """It holds no file open, so 2,000 services need no descriptors and a removed folder returns.

    With a handle on the stack's folder, it follows that when it is moved.
    """

    def __init__(self, folder: Path, stack: FolderHandle | None = None) -> None:
        self.folder = folder
        self._stack = stack
        self.max_bytes = 256 * 2**20
        self.max_age_days: float = 90
        self.next_seq = 1
        self.position = Position()
        self._ts = 0
        self._first: int | None = None  # of the segment being written
        self._sizes: dict[str, int] = dict.fromkeys(SUFFIXES, 0)
        self._began = 0.0
        self._written_at = 0.0
        self._torn = True
        self._recovered = False
        self._pruned_for: tuple[int, float] | None = None
        with suppress(OSError):  # an unreadable log must not keep its service from starting
            self._recover()

    @property
    def segment_began(self) -> float:
        return self._began

    def append(self, chunk: Chunk, position: Position) -> None:
        """Raises OSError, with the store as it was, if the disk refuses."""
        if not self._recovered:
            self._recover()
        if paused := abs(time.time() - self._written_at) > PAUSE_S:
            self._follow_move()
        with claimed(self.folder) if paused else nullcontext(True) as ours:
            if not ours:  # retention may be removing the open segment
                self._first = None
            try:
                self._append(chunk, position)
            except FileNotFoundError as error:
                if not self._follow_move():
                    if is_being_removed(Path(error.filename)):
                        raise BeingRemoved from None
                    self._first = None
                self._append(chunk, position)
        self._written_at = time.time()
        if self._pruned_for != (limits := (self.max_bytes, self.max_age_days)):
            self._pruned_for = limits
            with suppress(OSError):
                self.prune()

    def prepare_folder(self) -> Path:
        """Make sure of the log's folder, wherever the stack is now."""
        self._follow_move()
        if not self.folder.is_dir():
            if (self._began or self.next_seq > 1) and is_being_removed(self.folder):
                raise BeingRemoved
            make_folders(self.folder)
        return self.folder

    def _follow_move(self) -> bool:
        logs, before = self.folder.parent, self.folder
        if self._stack and (home := self._stack.follow(was := logs.parent)) is not was:
            self.folder = home / logs.name / before.name
        return self.folder != before

    def prune(self) -> None:
        trim(self.folder, self.max_bytes, self.max_age_days, time.time())

    def _append(self, chunk: Chunk, position: Position) -> None:
        sizes, now = self._sizes, time.time()
        spent = sum(sizes.values()) >= segment_bytes(self.max_bytes) or now - self._began > DAY_S
        if chunk.ts < self._ts > (now + _CLOCK_SLACK) * 1e6:
            spent, self._ts = True, 0  # time never falls within a segment
        if self._first is None or (spent and self._first != self.next_seq):
            self._begin_segment()
        assert self._first is not None
        stem = stem_of(self.folder, self._first)
        if self._torn:
            for suffix, size in sizes.items():
                with suppress(FileNotFoundError):
                    os.truncate(stem + suffix, size)
        ts = max(self._ts, chunk.ts)
        lengths = map(len, (chunk.text, chunk.marks, chunk.raw, chunk.fields))
        stream = DROPS if chunk.tells_of_drops else STREAMS.index(chunk.stream)
        entry = ENTRY.pack(
            *(self.next_seq, ts, sizes[".log"], sizes[".notes"], chunk.lines, *lengths),
            *(chunk.errors, stream, chunk.partial, *position),
        )
        notes = chunk.marks + chunk.raw + chunk.fields
        parts = {".log": chunk.text, ".notes": notes, ERRORS: self._index(chunk), ".idx": entry}
        self._torn = True
        for suffix, data in parts.items():
            if data:
                is_optional = suffix in (".notes", ERRORS)
                _write_at(stem + suffix, sizes[suffix], data, os.O_CREAT * is_optional)
        self._torn = False
        for suffix, data in parts.items():
            sizes[suffix] += len(data)
        self.next_seq, self._ts, self.position = self.next_seq + chunk.lines, ts, position

    def _index(self, chunk: Chunk) -> bytes:
        """A writer that resumes a segment begins its error index anew."""
        if chunk.error_starts is None or self.next_seq + chunk.lines <= error_index.UNINDEXED_LINES:
            return b""
        return error_index.encode(self._sizes[".log"], chunk.error_starts, not self._sizes[ERRORS])

    def _begin_segment(self) -> None:
        if not list_segments(self.prepare_folder()) and self.next_seq > 1:
            _write_at(stem_of(self.folder, self.next_seq) + DELETED, 0, b"", os.O_CREAT)
        stem = stem_of(self.folder, self.next_seq)
        self._first, self._torn = None, False
        _write_at(stem + ".log", 0, b"", os.O_CREAT | os.O_TRUNC)
        _write_at(stem + ".idx", 0, HEADER, os.O_CREAT | os.O_TRUNC)
        self._sizes.update({".idx": len(HEADER), ".log": 0, ".notes": 0, ERRORS: 0})
        self._first, self._began = self.next_seq, time.time()
        self._pruned_for = None

    def _recover(self) -> None:
        try:
            for age, first in enumerate(reversed(list_segments(self.folder))):
                segment = Segment(self.folder, first)
                self.next_seq = max(self.next_seq, segment.claimed_end)
                if last := segment.last:
                    if not age and last.end == self.next_seq:
                        self._resume(segment, last)
                    self._ts = last.ts
                    self.position = Position(last.run, last.stdout_offset, last.stderr_offset)
                    break
        except RuneyaError as error:
            raise OSError(errno.EINVAL, error.message) from None
        self._recovered = True

    def _resume(self, segment: Segment, last: IndexEntry) -> None:
        self._first = segment.first
        self._began = (segment.entries(0, 1) or [last])[0].ts / 1e6
        self._sizes[".idx"] = len(HEADER) + segment.length * ENTRY.size
        self._sizes[".log"] = last.text_at + last.text_length
        self._sizes[".notes"] = last.notes_at + last.notes_length


def make_folders(folder: Path) -> None:
    """Never a checkout's own folder: brought back, it would read as a valid, empty stack."""
    logs, stack = folder.parent, folder.parent.parent
    if stack.parent.name == "stacks" and stack.name != FOLDER_NAME:  # in a serving agent's home
        private_folder(stack)
    for each in (logs, folder):
        each.mkdir(mode=0o700, exist_ok=True)


def _write_at(path: str, offset: int, data: bytes, flags: int) -> None:
    descriptor = os.open(path, os.O_WRONLY | flags, 0o600)
    try:
        rest = memoryview(data)
        while rest:
            written = os.pwrite(descriptor, rest, offset)
            rest, offset = rest[written:], offset + written
    finally:
        os.close(descriptor)
