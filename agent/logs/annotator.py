"""Levels and fields of stored lines, worked out when they are read so that a flood pays nothing."""

from collections import defaultdict

from ...core.logs.ansi import strip_escapes
from ...core.logs.excerpt import Reading, Stream
from ...core.logs.levels import LEVEL_OF_MARK, NO_MARK, Level
from ...parsers.formats.classifier import Classifier
from ...parsers.formats.errors import may_reach
from ...parsers.verdicts import with_verdicts
from .stored import StoredChunk, StoredLog

WARM_UP = 200  # a line's level can depend on this many above it, as in a stack trace
_FEW_LINES = 16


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
                lines = self._lines_of(each)[0]
                above = lines[max(0, self._next - excerpt.seq) : seq - excerpt.seq]
                _pass_over(self._classifiers[excerpt.stream], above)

    def _lines_of(self, chunk: StoredChunk) -> tuple[list[str], list[bytes]]:
        if self._split[0] is not chunk:
            text = strip_escapes(chunk.excerpt.text).removeprefix(b"\r")
            fields = chunk.fields.split(b"\n") if chunk.fields else []
            self._split = (chunk, text.decode(errors="replace").split("\n")[:-1], fields)
        return self._split[1], self._split[2]


def _pass_over(classifier: Classifier, lines: list[str]) -> None:
    """With no error among them, only the last record can bear on the lines below."""
    start = 0
    may_skip = len(lines) > _FEW_LINES and not classifier.in_error
    if may_skip and not may_reach("\n".join(lines).encode(), Level.ERROR):
        start = next((at for at in reversed(range(len(lines))) if _starts_record(lines[at])), 0)
    for line in lines[start:]:
        classifier.read(line)


def _starts_record(line: str) -> bool:
    return bool(line[:1].strip()) and not Classifier(fields=False).read(line).continues
