"""Levels and fields of stored lines, worked out when they are read so that a flood pays nothing."""

from collections import defaultdict

from ...core.logs.ansi import strip_escapes
from ...core.logs.chunk import Reading, Stream
from ...core.logs.levels import LEVEL_OF_MARK, NO_MARK, PROBE_MARK, Level
from ...core.logs.stored import StoredChunk, StoredLog
from ..formats.classifier import Classifier
from ..formats.errors import may_reach
from ..formats.prefixes import split_prefix
from ..verdicts import with_verdicts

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
        log_chunk = chunk.chunk
        if log_chunk.stream is Stream.SYSTEM:
            marks = chunk.marks or bytes([NO_MARK]) * log_chunk.count
            return [(LEVEL_OF_MARK.get(mark), None, False) for mark in marks[start:stop]]
        self._catch_up(chunk, log_chunk.seq + start)
        lines, fields = self._lines_of(chunk)
        readings: list[Reading] = list(
            map(self._classifiers[log_chunk.stream].read, lines[start:stop])
        )
        self._next = log_chunk.seq + stop
        marks = chunk.marks[start:stop].replace(bytes([PROBE_MARK]), bytes([NO_MARK]))
        return with_verdicts(readings, marks, fields[start:stop])

    def _catch_up(self, chunk: StoredChunk, seq: int) -> None:
        if not 0 <= seq - self._next <= WARM_UP:
            self._classifiers.clear()
            self._next = max(0, seq - WARM_UP)
        earlier = self._log.blocks(self._next, chunk.chunk.seq)
        for each in (*(c for block in earlier for c in block.chunks(self._raw)), chunk):
            log_chunk = each.chunk
            if (
                log_chunk.stream is not Stream.SYSTEM
                and log_chunk.end > self._next
                and self._next < seq
            ):
                lines = self._lines_of(each)[0]
                above = lines[max(0, self._next - log_chunk.seq) : seq - log_chunk.seq]
                _pass_over(self._classifiers[log_chunk.stream], above)

    def _lines_of(self, chunk: StoredChunk) -> tuple[list[str], list[bytes]]:
        if self._split[0] is not chunk:
            text = strip_escapes(chunk.chunk.text).removeprefix(b"\r")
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
    return (
        bool(split_prefix(line)[1][:1].strip())
        and not Classifier(fields=False).read(line).continues
    )
