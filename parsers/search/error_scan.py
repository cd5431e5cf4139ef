"""The warnings and errors among stored lines, found without reading the others."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, groupby

from ...core.logs.ansi import strip_escapes
from ...core.logs.chunk import LogChunk, Reading, Stream
from ...core.logs.error_index import ErrorIndex
from ...core.logs.levels import NO_MARK, Level
from ...core.logs.stored import Block, StoredChunk, StoredLog
from ..formats.classifier import Classifier
from ..formats.errors import TroubleReader, may_reach
from ..verdicts import with_verdicts
from .annotator import WARM_UP

_Starts = Sequence[int] | None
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
        self._index: ErrorIndex | None = None

    def rules_out(self, block: Block) -> bool:
        """Pass over a plain block, if it is calm. Our own lines have marks, so it holds none."""
        self._go_to(block)
        in_record = any(reader.in_record for reader in self._readers.values())
        if in_record or any(starts := self._known_starts(block)):
            return False
        # In a flood's few chunks, to look first would only repeat the search.
        few = len(block.entries) < _MANY_CHUNKS
        if None in starts and (few or may_reach(_unmarked(block.text), self._level)):
            return False
        self._next = block.entries[-1].end
        return True

    def find(self, block: Block, chunks: list[StoredChunk]) -> dict[int, Reading]:
        """The lines of the level or worse, by seq. Those that a parser hid are among them."""
        self._go_to(block)
        self._next = block.entries[-1].end
        found = self._built_in(chunks, self._known_starts(block))
        for chunk in chunks:
            if chunk.marks or chunk.fields:
                self._overrule(found, chunk)
        return found

    def _known_starts(self, block: Block) -> list[_Starts]:
        """Look up where each chunk's errors start."""
        if self._level is Level.WARN or self._raw:
            return [None] * len(block.entries)
        if not self._index or self._index.stem != block.stem:
            self._index = ErrorIndex(block.stem)
        return list(map(self._index.starts_in, block.entries))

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
            self._built_in([first, *rest], [None] * len(earlier.entries))

    def _built_in(self, chunks: list[StoredChunk], starts: list[_Starts]) -> dict[int, Reading]:
        found: dict[int, Reading] = {}
        pairs = list(zip([each.chunk for each in chunks], starts, strict=True))
        for stream in (Stream.STDOUT, Stream.STDERR):
            ours = [pair for pair in pairs if pair[0].stream is stream]
            for _, run in groupby(ours, lambda pair: pair[1] is None):
                found |= self._scan(self._readers[stream], *zip(*run, strict=True))
        return found

    @staticmethod
    def _scan(
        reader: TroubleReader, chunks: Sequence[LogChunk], starts: Sequence[_Starts]
    ) -> dict[int, Reading]:
        """Scan chunks as one text, since each may be a single line."""
        text, known = _unmarked(b"".join([chunk.text for chunk in chunks])), None
        if starts[0] is not None:
            lengths = (len(strip_escapes(_unmarked(chunk.text))) for chunk in chunks)
            places = zip(accumulate(lengths, initial=0), starts, strict=False)
            known = [at + start for at, each in places for start in each or ()]
        firsts, found = [0, *accumulate(chunk.count for chunk in chunks)], {}
        for index, _, reading in reader.scan(text, starts=known):
            place = bisect_right(firsts, index) - 1
            found[chunks[place].seq + index - firsts[place]] = reading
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
