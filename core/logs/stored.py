"""Reading one service's stored chunks, a block of them at a time."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .chunk import LogChunk, Role, Stream, count_lines
from .levels import Level
from .segment import DELETED, DROPS, STREAMS, IndexEntry, Segment, list_segments, read_part, stem_of

_BLOCK_BYTES = 2**19
_FIRST_ENTRIES, _MOST_ENTRIES = 16, 4096
_LARGEST_READ = 2**28  # an entry that asks for more is damaged
_RECENT_LINES = 1000
NO_END = 2**63


class StoredChunk(NamedTuple):
    chunk: LogChunk
    marks: bytes
    fields: bytes


class Block(NamedTuple):
    """Neighbouring chunks, read together so that a search can rule them all out at once."""

    owner: str
    stem: str  # of its segment
    entries: list[IndexEntry]
    text: bytes
    notes: bytes

    @property
    def is_plain(self) -> bool:
        """Whether the text is whole, and all that there is to know."""
        head, tail = self.entries[0], self.entries[-1]
        return (
            tail.notes_at + tail.notes_length == head.notes_at
            and tail.text_at + tail.text_length - head.text_at == len(self.text)
            and b"\0" not in self.text  # what a power cut leaves
        )

    def chunks(self, raw: bool) -> list[StoredChunk]:
        return [self._chunk(entry, raw) for entry in self.entries]

    def _chunk(self, entry: IndexEntry, raw: bool) -> StoredChunk:
        start = entry.text_at - self.entries[0].text_at
        text = self.text[start : start + entry.text_length]
        marks = original = fields = b""
        if entry.notes_length:
            start = entry.notes_at - self.entries[0].notes_at
            marks = self.notes[start : (start := start + entry.marks_length)]
            original = self.notes[start : (start := start + entry.raw_length)]
            fields = self.notes[start : start + entry.fields_length]
            marks *= len(marks) == entry.lines
            fields *= fields.count(b"\n") == entry.lines
        stream = STREAMS[min(entry.stream, len(STREAMS) - 1)]
        if raw and stream is not Stream.SYSTEM:
            text, marks, original, fields = original if entry.raw_length else text, b"", b"", b""
        if count_lines(text) != entry.lines or not text.endswith(b"\n"):
            words = f"{count_of(entry.lines)} lost here, as the log's files are damaged"
            return StoredChunk(notice(self.owner, entry.seq, entry.ts, words), b"", b"")
        if entry.stream == DROPS:
            words = text.decode(errors="replace").rstrip()
            return StoredChunk(notice(self.owner, entry.seq, entry.ts, words), b"", b"")
        where = (self.owner, entry.seq, entry.lines, entry.ts, stream)
        return StoredChunk(
            LogChunk(*where, text, bool(entry.partial), bool(original)), marks, fields
        )


class StoredLog:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.owner = folder.name
        self._newest: Segment | None = None  # as `next_seq` last saw it

    def first_seq(self) -> int:
        """The oldest line that retention has left."""
        return min(list_segments(self.folder), default=1)

    @property
    def why_removed(self) -> str:
        """Say what took the lines before the oldest."""
        if os.path.exists(stem_of(self.folder, self.first_seq()) + DELETED):
            return "deleted here by another program, such as git clean"
        return "removed here to keep this log within its limits"

    def begun(self, first: int) -> int:
        """When a segment that is still empty was made, in epoch microseconds."""
        try:
            return os.stat(stem_of(self.folder, first) + ".idx").st_mtime_ns // 1000
        except OSError:
            return 0

    def next_seq(self) -> int:
        self._newest = None
        for first in list_segments(self.folder)[-1:]:
            self._newest = Segment(self.folder, first)
            return last.end if (last := self._newest.last) else first
        return 1

    def seq_after_time(self, ts: int) -> int:
        """The first line that is later than `ts`, in epoch microseconds; NO_END if none is."""
        segments = (Segment(self.folder, first) for first in list_segments(self.folder))
        return next(filter(None, (each.seq_after_time(ts) for each in segments)), NO_END)

    def end_of_time(self, ts: int) -> int:
        """The line from which on all are later than `ts`, even if the clock was ever set back."""
        end = NO_END
        for first in reversed(list_segments(self.folder)):
            if (segment := Segment(self.folder, first)).last:
                end = segment.seq_after_time(ts) or end
                if end != first:
                    break
        return end

    def unfinished_streams(self) -> set[Stream]:
        """Those whose latest line, if it is a recent one, is still without its newline."""
        recent = self.entries(self.next_seq() - _RECENT_LINES, NO_END)
        latest = {entry.stream: entry.partial for entry in recent}
        return {stream for index, stream in enumerate(STREAMS) if latest.get(index)}

    def blocks(self, start: int, stop: int, backward: bool = False) -> Iterator[Block]:
        """The chunks that hold lines from `start` up to `stop`. The outermost may hold more."""
        for segment, batch in self._batches(start, stop, backward):
            groups = _by_size(batch)
            for entries in reversed(groups) if backward else groups:
                head, tail = entries[0], entries[-1]
                length = tail.text_at + tail.text_length - head.text_at
                notes_length = tail.notes_at + tail.notes_length - head.notes_at
                if not (0 <= length < _LARGEST_READ and 0 <= notes_length < _LARGEST_READ):
                    continue
                # The notes first: retention takes the text first, so text never comes without.
                notes = read_part(segment.stem, ".notes", head.notes_at, notes_length)
                if text := read_part(segment.stem, ".log", head.text_at, length):
                    yield Block(self.owner, segment.stem, entries, text, notes)

    def entries(self, start: int, stop: int) -> Iterator[IndexEntry]:
        for _, entries in self._batches(start, stop, backward=False):
            yield from entries

    def _batches(
        self, start: int, stop: int, backward: bool
    ) -> Iterator[tuple[Segment, list[IndexEntry]]]:
        newest = self._newest
        if newest and newest.last and newest.last.seq <= start < stop <= newest.last.end:
            yield newest, [newest.last]  # all that a follower needs, as a rule
            return
        firsts = list_segments(self.folder) if start < stop else []
        ends = [*firsts[1:], NO_END]
        wanted = [a for a, b in zip(firsts, ends, strict=False) if a < stop and b > start]
        step = _FIRST_ENTRIES  # grows, so that a short tail of many services reads little
        for first in reversed(wanted) if backward else wanted:
            segment = Segment(self.folder, first)
            low = segment.index_of_seq(start)
            high = min(segment.length, segment.index_of_seq(stop - 1) + 1)
            while low < high:
                if backward:
                    yield segment, segment.entries(max(low, high - step), high)
                    high -= step
                else:
                    yield segment, segment.entries(low, min(high, low + step))
                    low += step
                step = min(step * 4, _MOST_ENTRIES)


def notice(owner: str, seq: int, ts: int, words: str) -> LogChunk:
    """Says that lines are missing from `seq` on. It passes every filter: they may have matched."""
    text, readings = f"{words}\n".encode(), [(Level.WARN, None, False)]
    return LogChunk(owner, seq, 1, ts, Stream.SYSTEM, text, role=Role.NOTICE, readings=readings)


def count_of(lines: int) -> str:
    return "1 line was" if lines == 1 else f"{lines:,} lines were"


def _by_size(entries: list[IndexEntry]) -> list[list[IndexEntry]]:
    """Groups of entries that follow one another with no line missing."""
    groups: list[list[IndexEntry]] = []
    seq = limit = 0
    for entry in entries:
        if entry.seq == seq and entry.text_at + entry.text_length <= limit:
            groups[-1].append(entry)
        else:
            groups.append([entry])
            limit = entry.text_at + _BLOCK_BYTES
        seq = entry.seq + entry.lines
    return groups
