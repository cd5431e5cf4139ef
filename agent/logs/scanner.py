"""The lines of one service that pass a filter, oldest or newest first."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ...core.clock import epoch_us
from ...core.logs.ansi import strip_escapes
from ...core.logs.excerpt import Excerpt, Reading, Role, Stream
from ...core.logs.levels import HIDDEN_MARKS
from ...core.logs.query import LogFilter
from ...parsers.formats.errors import may_reach
from .annotator import WARM_UP, Annotator
from .conditions import Condition
from .matcher import Matcher, lines_holding
from .stored import NO_END, Block, StoredChunk, StoredLog

_VISIBLE_MARKS = bytes(set(range(256)) - set(HIDDEN_MARKS))


class Scanner:
    def __init__(self, folder: Path, wanted: LogFilter, annotate: bool = False) -> None:
        self.log = StoredLog(folder)
        self._wanted = wanted
        self._annotate = annotate
        self._matcher = Matcher(wanted)
        self._conditions = [Condition(text) for text in wanted.where]
        self._field_needles = [each.needle for each in self._conditions if each.needle]
        self._levels = wanted.level.and_worse() if wanted.level else None
        self._annotator = Annotator(self.log, wanted.raw)
        self._quiet_since = 0  # no line from here up to `_quiet_until` reaches the level
        self._quiet_until = 0

    def forward(self, start: int = 0, stop: int = NO_END) -> Iterator[Excerpt]:
        """A start of 0 means wherever the log begins. Where lines are missing, a notice says so."""
        low, high = self._within_time(start, stop)
        expected = max(low, 1)
        for block in self.log.blocks(low, high):
            if (head := block.entries[0]).seq > expected:
                yield self._notice(head.seq - expected, head.seq, head.ts)
            expected = block.entries[-1].end
            yield from self._matches_in(block, low, high)

    def backward(
        self, start: int = 0, stop: int = NO_END, most: int | None = None
    ) -> Iterator[Excerpt]:
        """Excerpts newest first. `most` says that no more lines than that will be used."""
        low, high = self._within_time(start, stop)
        reached = None
        for block in self.log.blocks(low, high, backward=True):
            reached = block.entries[0]
            yield from reversed(list(self._matches_in(block, low, high, most)))
        if reached and reached.seq > max(low, 1):
            yield self._notice(reached.seq - max(low, 1), reached.seq, reached.ts)

    def _within_time(self, start: int, stop: int) -> tuple[int, int]:
        since, until = self._wanted.since, self._wanted.until
        if since is not None:
            after = self.log.seq_after_time(since * 1000 - 1)
            # If even the oldest line is recent enough, those that retention took may have been too.
            start = max(start, after if after > self.log.first_seq() else 0)
        if until is not None:
            stop = min(stop, self.log.seq_after_time(until * 1000 + 999))
        return start, stop

    def _notice(self, missing: int, seq: int, ts: int) -> Excerpt:
        text = f"{missing:,} earlier lines were removed to keep this log within its limits\n"
        return Excerpt(
            *(self.log.folder.name, seq - 1, 1, min(ts, epoch_us()), Stream.SYSTEM, text.encode()),
            role=Role.NOTICE,
        )

    def _matches_in(
        self, block: Block, low: int, high: int, most: int | None = None
    ) -> Iterator[Excerpt]:
        if not block.notes and self._rules_out(block):
            return
        for chunk in block.chunks(self._wanted.raw):
            excerpt = chunk.excerpt
            if self._wanted.streams and excerpt.stream not in self._wanted.streams:
                continue
            indexes = self._candidates(chunk, max(0, low - excerpt.seq), high - excerpt.seq)
            judged = bool(self._levels or self._conditions)
            if most is not None and not judged:
                indexes = indexes[-most:]
            lines = None if len(indexes) in (0, excerpt.count) else excerpt.lines()
            for start, stop in _runs(indexes):
                found = excerpt.part(start, stop, lines)
                if not (judged or self._annotate):
                    yield found
                    continue
                found = replace(found, readings=self._annotator.read(chunk, start, stop))
                yield from self._passing(found) if judged else (found,)

    def _rules_out(self, block: Block) -> bool:
        if not self._matcher.may_match(block.text):
            return True
        if self._field_needles:
            bare = strip_escapes(block.text)
            return not all(needle in bare for needle in self._field_needles)
        return self._wanted.level is not None and self._is_quiet(block)

    def _is_quiet(self, block: Block) -> bool:
        """No record that is bad enough starts in the block, or runs into it from above."""
        level, start = self._wanted.level, block.entries[0].seq
        if level is None or may_reach(block.text, level):
            return False
        if not (self._quiet_since <= start - WARM_UP and self._quiet_until == start):
            for above in self.log.blocks(max(0, start - WARM_UP), start):
                if above.notes or may_reach(above.text, level):
                    return False
            self._quiet_since = start - WARM_UP
        self._quiet_until = block.entries[-1].end
        return True

    def _candidates(self, chunk: StoredChunk, start: int, stop: int) -> Sequence[int]:
        text, stop = chunk.excerpt.text, min(stop, chunk.excerpt.count)
        indexes: Sequence[int] = range(start, stop)
        if self._matcher:
            indexes = [
                index for index in self._matcher.matching_lines(text) if start <= index < stop
            ]
        if not chunk.fields:
            for needle in self._field_needles:
                indexes = sorted(
                    set(lines_holding(needle, strip_escapes(text))).intersection(indexes)
                )
        if chunk.marks.translate(None, _VISIBLE_MARKS):
            indexes = [index for index in indexes if chunk.marks[index] not in HIDDEN_MARKS]
        return indexes

    def _passing(self, excerpt: Excerpt) -> Iterator[Excerpt]:
        passing = [index for index, each in enumerate(excerpt.readings or ()) if self._passes(each)]
        lines = excerpt.lines() if passing else None
        return (excerpt.part(start, stop, lines) for start, stop in _runs(passing))

    def _passes(self, reading: Reading) -> bool:
        if self._levels and reading[0] not in self._levels:
            return False
        return all(condition.holds(reading[1]) for condition in self._conditions)


def _runs(indexes: Sequence[int]) -> Iterable[tuple[int, int]]:
    """Rising indexes as ranges: 1, 2, 5 gives (1, 3) and (5, 6)."""
    if not indexes or indexes[-1] - indexes[0] + 1 == len(indexes):
        return [(indexes[0], indexes[-1] + 1)] if indexes else []
    runs: list[tuple[int, int]] = []
    for index in indexes:
        runs.append((runs.pop()[0] if runs and runs[-1][1] == index else index, index + 1))
    return runs
