"""The lines of one service that pass a filter, oldest or newest first."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.logs.ansi import strip_escapes
from ...core.logs.chunk import LogChunk, Reading, Role, Stream
from ...core.logs.levels import HIDDEN_MARKS, PROBE_MARK, Level
from ...core.logs.query import LogFilter
from ...core.logs.stored import NO_END, Block, StoredChunk, StoredLog, count_of, notice
from .matcher import Condition, Matcher, lines_holding

if TYPE_CHECKING:
    from .annotator import Annotator
    from .error_scan import ErrorScan
    from .json_filter import JsonFilter

_VISIBLE_MARKS = bytes(set(range(256)) - set(HIDDEN_MARKS))


class Scanner:
    def __init__(self, folder: Path, wanted: LogFilter, annotate: bool = False) -> None:
        self.log = StoredLog(folder)
        self._wanted = wanted
        self._matcher = Matcher(wanted)
        self._conditions = [Condition(text) for text in wanted.where]
        self._field_needles = [each.needle for each in self._conditions if each.needle]
        self._levels = wanted.level.and_worse() if wanted.level else None
        self._earliest = 0 if wanted.since is None else wanted.since * 1000
        self._latest = NO_END if wanted.until is None else wanted.until * 1000 + 999
        self._annotator: Annotator | None = None
        self._troubles: ErrorScan | None = None
        self._json: JsonFilter | None = None
        self._needs_readings = annotate or bool(wanted.level)
        fields = annotate or bool(wanted.where)
        # The formats are imported late: compiling them takes longer than most searches.
        if wanted.level and wanted.level in Level.WARN.and_worse():
            from . import error_scan

            self._troubles = error_scan.ErrorScan(self.log, wanted.level, wanted.raw, fields)
        elif wanted.level or fields:
            from . import annotator

            self._annotator = annotator.Annotator(self.log, wanted.raw, fields)
            if wanted.where and all(each.has_plain_key for each in self._conditions):
                from . import json_filter

                self._json = json_filter.JsonFilter(self._conditions)

    def forward(self, start: int = 0, stop: int = NO_END) -> Iterator[LogChunk]:
        """A start of 0 means wherever the log begins. Where lines are missing, a notice says so."""
        low, high = self._within_time(start, stop)
        expected = low
        for block in self.log.blocks(low, high):
            yield from self._gap(expected, block.entries[0].seq)
            expected = block.entries[-1].end
            yield from self._matches_in(block, low, high)
        yield from self._gap(expected, high)

    def backward(
        self, start: int = 0, stop: int = NO_END, most: int | None = None
    ) -> Iterator[LogChunk]:
        """Chunks newest first. `most` says that no more lines than that will be used."""
        low, high = self._within_time(start, stop)
        reached = high
        for block in self.log.blocks(low, high, backward=True):
            yield from self._gap(block.entries[-1].end, reached)
            reached = block.entries[0].seq
            yield from reversed(list(self._matches_in(block, low, high, most)))
        yield from self._gap(low, reached)

    def _within_time(self, start: int, stop: int) -> tuple[int, int]:
        if self._wanted.since is not None:
            after = self.log.seq_after_time(self._earliest - 1)
            # If even the oldest line is recent enough, those that retention took may have been too.
            start = max(start, after if after > self.log.first_seq() else 0)
        if self._wanted.until is not None:
            stop = min(stop, self.log.end_of_time(self._latest))
        return max(start, 1), stop

    def _gap(self, start: int, stop: int) -> Iterator[LogChunk]:
        """A notice for the lines in this range, unless they are only yet to come."""
        if start >= stop:
            return
        after = next((each for each in self.log.entries(start, NO_END) if each.end > start), None)
        if after and after.seq > start:
            lines = count_of(min(stop, after.seq) - start)
            if start < self.log.first_seq():
                words = f"{lines} {self.log.why_removed}"
            else:
                words = f"{lines} lost here, as the log's files are damaged"
            yield notice(self.log.owner, start, after.ts, words)
        elif not after and start < (first := self.log.first_seq()):  # retention has left no line
            words = f"{count_of(min(stop, first) - start)} {self.log.why_removed}"
            yield notice(self.log.owner, start, self.log.begun(first), words)

    def _matches_in(
        self, block: Block, low: int, high: int, most: int | None = None
    ) -> Iterator[LogChunk]:
        plain = block.is_plain
        if plain and self._rules_out(block.text):
            return
        if plain and self._troubles and self._troubles.rules_out(block):
            return
        chunks = block.chunks(self._wanted.raw)
        troubled = self._troubles.find(block, chunks) if self._troubles else None
        if plain and troubled == {}:
            return
        for chunk in chunks:
            log_chunk = chunk.chunk
            if log_chunk.role is Role.NOTICE:
                yield from (log_chunk,) if low <= log_chunk.seq < high else ()
            elif self._is_wanted(log_chunk):
                indexes = range(
                    max(0, low - log_chunk.seq), min(log_chunk.count, high - log_chunk.seq)
                )
                yield from self._matches_among(chunk, indexes, troubled, most)

    def _rules_out(self, text: bytes) -> bool:
        if not self._matcher.may_match(text):
            return True
        bare = strip_escapes(text) if self._field_needles else b""
        return not all(needle in bare for needle in self._field_needles)

    def _is_wanted(self, chunk: LogChunk) -> bool:
        streams = self._wanted.streams or (chunk.stream,)
        return chunk.stream in streams and self._earliest <= chunk.ts <= self._latest

    def _matches_among(
        self, chunk: StoredChunk, span: range, troubled: dict[int, Reading] | None, most: int | None
    ) -> Iterator[LogChunk]:
        log_chunk, judged = chunk.chunk, bool(self._levels or self._conditions)
        indexes: Sequence[int] = span
        if troubled is not None:
            judged = bool(self._conditions)
            seqs = range(log_chunk.seq + span.start, log_chunk.seq + span.stop)
            few, many = sorted((troubled, seqs), key=len)
            indexes = sorted(seq - log_chunk.seq for seq in few if seq in many)
        indexes = self._candidates(chunk, indexes)
        annotator = self._annotator
        if self._json and indexes and not chunk.fields and log_chunk.stream is not Stream.SYSTEM:
            met, unsure = self._json.sift(log_chunk, indexes)
            if not self._needs_readings:
                unsure, judged, annotator = self._read_and_judge(chunk, unsure), False, None
            indexes = sorted(met + unsure)
        if most is not None and not judged:
            indexes = indexes[-most:]
        for found in log_chunk.parts(_runs(indexes)):
            if troubled is not None:
                found.readings = [troubled[seq] for seq in range(found.seq, found.end)]
            elif annotator:
                start = found.seq - log_chunk.seq
                found.readings = annotator.read(chunk, start, start + found.count)
            yield from self._passing(found) if judged else (found,)

    def _read_and_judge(self, chunk: StoredChunk, indexes: list[int]) -> list[int]:
        assert self._annotator
        return [
            index
            for start, stop in _runs(indexes)
            for index, reading in enumerate(self._annotator.read(chunk, start, stop), start)
            if self._passes(reading)
        ]

    def _candidates(self, chunk: StoredChunk, indexes: Sequence[int]) -> Sequence[int]:
        text = chunk.chunk.text
        if indexes and self._matcher:
            indexes = _among(indexes, self._matcher.matching_lines(text))
        for needle in self._field_needles if indexes else ():
            holding = lines_holding(needle, strip_escapes(text))
            if chunk.fields:
                holding = sorted({*holding, *lines_holding(needle, chunk.fields)})
            indexes = _among(indexes, holding)
        if chunk.marks.translate(None, _VISIBLE_MARKS):
            indexes = [index for index in indexes if chunk.marks[index] not in HIDDEN_MARKS]
        if self._wanted.folds_probes and PROBE_MARK in chunk.marks:
            indexes = [index for index in indexes if chunk.marks[index] != PROBE_MARK]
        return indexes

    def _passing(self, chunk: LogChunk) -> Iterator[LogChunk]:
        passing = [index for index, each in enumerate(chunk.readings or ()) if self._passes(each)]
        return chunk.parts(_runs(passing))

    def _passes(self, reading: Reading) -> bool:
        if self._levels and reading[0] not in self._levels:
            return False
        return all(condition.holds(reading[1]) for condition in self._conditions)


def _among(allowed: Sequence[int], indexes: list[int]) -> list[int]:
    members = allowed if isinstance(allowed, range) else set(allowed)
    return [index for index in indexes if index in members]


def _runs(indexes: Sequence[int]) -> Iterable[tuple[int, int]]:
    """Rising indexes as ranges: 1, 2, 5 gives (1, 3) and (5, 6)."""
    if not indexes or indexes[-1] - indexes[0] + 1 == len(indexes):
        return [(indexes[0], indexes[-1] + 1)] if indexes else []
    gaps = [(last + 1, index) for last, index in pairwise(indexes) if index != last + 1]
    edges = [indexes[0], *chain.from_iterable(gaps), indexes[-1] + 1]
    return zip(edges[::2], edges[1::2], strict=True)
