"""Levels and fields of stored lines, worked out when they are read so that a flood pays nothing."""

from collections import defaultdict

from ...core.logs.ansi import strip_escapes
from ...core.logs.excerpt import Reading, Stream
from ...core.logs.levels import LEVEL_OF_MARK, NO_MARK
from ...parsers.formats.classifier import Classifier
from ...parsers.verdicts import with_verdicts
from .stored import StoredChunk, StoredLog

WARM_UP = 200  # a line's level can depend on this many above it, as in a stack trace


class Annotator:
    """Quickest when asked for lines in rising order."""

    def __init__(self, log: StoredLog, raw: bool, fields: bool) -> None:
        self._log = log
        self._raw = raw
        self._classifiers: dict[Stream, Classifier] = defaultdict(lambda: Classifier(fields=fields))
        self._next = 0
        self._split: tuple[StoredChunk | None, list[str], list[bytes]] = (None, [], [])

    def read(self, chunk: StoredChunk, start: int, stop: int) -> list[Reading]:
        """For the chunk's lines from index `start` up to `stop`."""
        excerpt = chunk.excerpt
        if excerpt.stream is Stream.SYSTEM:
            marks = chunk.marks or bytes([NO_MARK]) * excerpt.count
            return [(LEVEL_OF_MARK.get(mark), None, False) for mark in marks[start:stop]]
        self._catch_up(chunk, excerpt.seq + start)
        lines, fields = self._lines_of(chunk)
        readings: list[Reading] = list(
            map(self._classifiers[excerpt.stream].read, lines[start:stop])
        )
        self._next = excerpt.seq + stop
        return with_verdicts(readings, chunk.marks[start:stop], fields[start:stop])

    def _catch_up(self, chunk: StoredChunk, seq: int) -> None:
        if not 0 <= seq - self._next <= WARM_UP:
            self._classifiers.clear()
            self._next = max(0, seq - WARM_UP)
        earlier = self._log.blocks(self._next, chunk.excerpt.seq)
        for each in (*(c for block in earlier for c in block.chunks(self._raw)), chunk):
            excerpt = each.excerpt
            if (
                excerpt.stream is not Stream.SYSTEM
                and excerpt.end > self._next
                and self._next < seq
            ):
                read = self._classifiers[excerpt.stream].read
                for line in self._lines_of(each)[0][
                    max(0, self._next - excerpt.seq) : seq - excerpt.seq
                ]:
                    read(line)

    def _lines_of(self, chunk: StoredChunk) -> tuple[list[str], list[bytes]]:
        if self._split[0] is not chunk:
            text = strip_escapes(chunk.excerpt.text).removeprefix(b"\r")
            fields = chunk.fields.split(b"\n") if chunk.fields else []
            self._split = (chunk, text.decode(errors="replace").split("\n")[:-1], fields)
        return self._split[1], self._split[2]
