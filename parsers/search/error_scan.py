"""The warnings and errors among stored lines, found without reading the others."""

import re
from bisect import bisect_right
from collections import defaultdict
from itertools import accumulate

from ...core.logs.ansi import strip_escapes
from ...core.logs.chunk import Reading, Stream
from ...core.logs.levels import NO_MARK, Level
from ...core.logs.stored import Block, StoredChunk, StoredLog
from ..formats.classifier import Classifier
from ..formats.errors import TroubleReader, may_reach
from ..verdicts import with_verdicts
from .annotator import WARM_UP

_MANY_CHUNKS = 16


class ErrorScan:
    """Quickest when given blocks in rising order."""

    def __init__(self, log: StoredLog, level: Level, raw: bool, fields: bool) -> None:
        self._log = log
        self._level = level
        self._raw = raw
        self._fields = fields
        self._marks = re.compile(f"[{''.join(each[0] for each in level.and_worse())}]".encode())
        self._readers: dict[Stream, TroubleReader] = defaultdict(
            lambda: TroubleReader(level, fields=fields)
        )
        self._next = 0

    def rules_out(self, block: Block) -> bool:
        """Pass over a plain block, if it is calm. Our own lines have marks, so it holds none."""
        self._go_to(block)
        in_record = any(reader.in_record for reader in self._readers.values())
        # In a flood's few chunks, to look first would only repeat the search.
        if in_record or len(block.entries) < _MANY_CHUNKS:
            return False
        if may_reach(_unmarked(block.text), self._level):
            return False
        self._next = block.entries[-1].end
        return True

    def find(self, block: Block, chunks: list[StoredChunk]) -> dict[int, Reading]:
        """The lines of the level or worse, by seq. Those that a parser hid are among them."""
        self._go_to(block)
        self._next = block.entries[-1].end
        found = self._built_in(chunks)
        for chunk in chunks:
            if chunk.marks or chunk.fields:
                self._overrule(found, chunk)
        return found

    def _go_to(self, block: Block) -> None:
        if (seq := block.entries[0].seq) == self._next:
            return
        self._next = seq
        self._readers.clear()
        start = max(0, seq - WARM_UP)
        for earlier in self._log.blocks(start, seq):
            first, *rest = earlier.chunks(self._raw)
            chunk = first.chunk
            if chunk.seq < start < chunk.end:
                first = first._replace(chunk=chunk.part(start - chunk.seq, chunk.count))
            self._built_in([first, *rest])

    def _built_in(self, chunks: list[StoredChunk]) -> dict[int, Reading]:
        """A stream's chunks are scanned as one text, since each may be a single line."""
        found: dict[int, Reading] = {}
        for stream in (Stream.STDOUT, Stream.STDERR):
            if log_chunks := [chunk.chunk for chunk in chunks if chunk.chunk.stream is stream]:
                starts = [0, *accumulate(log_chunk.count for log_chunk in log_chunks)]
                text = _unmarked(b"".join([log_chunk.text for log_chunk in log_chunks]))
                for index, reading in self._readers[stream].scan(text).items():
                    place = bisect_right(starts, index) - 1
                    found[log_chunks[place].seq + index - starts[place]] = reading
        return found

    def _overrule(self, found: dict[int, Reading], chunk: StoredChunk) -> None:
        log_chunk, marks = chunk.chunk, chunk.marks
        indexes = {
            seq - log_chunk.seq for seq in found.keys() & range(log_chunk.seq, log_chunk.end)
        }
        indexes.update(mark.start() for mark in self._marks.finditer(marks))
        if not indexes:
            return
        fields = chunk.fields.split(b"\n") if chunk.fields and self._fields else []
        has_fields = self._fields and log_chunk.stream is not Stream.SYSTEM
        lines = strip_escapes(_unmarked(log_chunk.text)).split(b"\n") if has_fields else []
        for index in indexes:
            mark, reading = marks[index : index + 1], found.pop(log_chunk.seq + index, None)
            if mark and mark[0] != NO_MARK and not self._marks.match(mark):
                continue
            if not reading:
                line = lines[index].decode(errors="replace") if lines else ""
                reading = (None, Classifier().read(line).fields, False)
            found[log_chunk.seq + index] = with_verdicts(
                [reading], mark, fields[index : index + 1]
            )[0]


def _unmarked(text: bytes) -> bytes:
    """Without the CR that starts a piece which redraws its line."""
    return text.replace(b"\r", b"") if b"\r" in text else text
