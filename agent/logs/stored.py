"""Reading one service's stored chunks, a block of them at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ...core.logs.excerpt import Excerpt
from .segment import STREAMS, Entry, Segment, list_segments

_BLOCK_BYTES = 2**19
_FIRST_ENTRIES, _MOST_ENTRIES = 16, 4096
NO_END = 2**63


class StoredChunk(NamedTuple):
    excerpt: Excerpt
    marks: bytes
    fields: bytes


class Block(NamedTuple):
    """Neighbouring chunks, read together so that a search can rule them all out at once."""

    owner: str
    entries: list[Entry]
    text: bytes
    notes: bytes

    def chunks(self, raw: bool) -> list[StoredChunk]:
        chunks, origin = [], self.entries[0]
        for entry in self.entries:
            start = entry.text_at - origin.text_at
            text, marks, original, fields = (
                self.text[start : start + entry.text_length],
                b"",
                b"",
                b"",
            )
            if entry.notes_length and self.notes:
                start = entry.notes_at - origin.notes_at
                marks = self.notes[start : (start := start + entry.marks_length)]
                original = self.notes[start : (start := start + entry.raw_length)]
                fields = self.notes[start : start + entry.fields_length]
            stream = STREAMS[entry.stream % len(STREAMS)]
            if raw and stream is not STREAMS[-1]:
                text, marks, original, fields = original or text, b"", b"", b""
            excerpt = Excerpt(
                *(self.owner, entry.seq, entry.lines, entry.ts, stream, text),
                partial=bool(entry.partial),
                rewritten=bool(original),
            )
            chunks.append(StoredChunk(excerpt, marks, fields))
        return chunks


class StoredLog:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def first_seq(self) -> int:
        """The oldest line that retention has left."""
        return min(list_segments(self.folder), default=1)

    def next_seq(self) -> int:
        for first in list_segments(self.folder)[-1:]:
            with Segment(self.folder, first) as segment:
                return last.end if (last := segment.last()) else first
        return 1

    def seq_after_time(self, ts: int) -> int:
        """The first line that is later than `ts`, in epoch microseconds; NO_END if none is."""
        for first in list_segments(self.folder):
            with Segment(self.folder, first) as segment:
                if (index := segment.index_after_time(ts)) < segment.length:
                    return segment.entry(index).seq
        return NO_END

    def blocks(self, start: int, stop: int, backward: bool = False) -> Iterator[Block]:
        """The chunks that hold lines from `start` up to `stop`. The outermost may hold more."""
        for segment, entries in self._groups(start, stop, backward):
            head, tail = entries[0], entries[-1]
            length = tail.text_at + tail.text_length - head.text_at
            notes_length = tail.notes_at + tail.notes_length - head.notes_at
            if 0 <= length < 2**26 and 0 <= notes_length < 2**28:  # else the index is damaged
                text = segment.read(".log", head.text_at, length)
                notes = segment.read(".notes", head.notes_at, notes_length)
                yield Block(self.folder.name, entries, text, notes * (len(notes) == notes_length))

    def entries(self, start: int, stop: int) -> Iterator[Entry]:
        for _, entries in self._groups(start, stop, backward=False):
            yield from entries

    def _groups(
        self, start: int, stop: int, backward: bool
    ) -> Iterator[tuple[Segment, list[Entry]]]:
        firsts = list_segments(self.folder) if start < stop else []
        ends = [*firsts[1:], NO_END]
        wanted = [a for a, b in zip(firsts, ends, strict=False) if a < stop and b > start]
        step = _FIRST_ENTRIES  # grows, so that a short tail of many services reads little
        for first in reversed(wanted) if backward else wanted:
            with Segment(self.folder, first) as segment:
                low = segment.index_of_seq(start)
                high = min(segment.length, segment.index_of_seq(stop - 1) + 1)
                while low < high:
                    if backward:
                        entries = segment.entries(max(low, high - step), high)
                        high -= step
                    else:
                        entries = segment.entries(low, min(high, low + step))
                        low += step
                    groups = _by_size(entries)
                    for group in reversed(groups) if backward else groups:
                        yield segment, group
                    step = min(step * 4, _MOST_ENTRIES)


def _by_size(entries: list[Entry]) -> list[list[Entry]]:
    groups: list[list[Entry]] = []
    for entry in entries:
        if groups and entry.text_at + entry.text_length - groups[-1][0].text_at <= _BLOCK_BYTES:
            groups[-1].append(entry)
        else:
            groups.append([entry])
    return groups
