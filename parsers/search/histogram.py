"""How many lines, and how many bad ones, each stretch of time holds."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...core.clock import epoch_ms
from ...core.logs.chunk import LogChunk, Role
from ...core.logs.levels import Level
from ...core.logs.query import LogFilter, LogQuery
from ...core.logs.segment import STREAMS
from ...core.logs.stored import NO_END, StoredLog
from .reader import log_folder
from .scanner import Scanner

_LINES, _WARNINGS, _ERRORS = range(3)
# Finding levels takes seconds for a million lines, so a query looks at the newest this many,
# and stops at this many warnings and errors of one service.
_MOST_EXAMINED, _MOST_LEVELLED = 200_000, 20_000


@dataclass(slots=True)
class _Bars:
    start: int
    end: int
    width: int
    counts: list[list[int]]
    levelled_from: int = 0

    def add(self, ts: int, column: int, count: int) -> None:
        if self.start <= (ms := ts // 1000) <= self.end:
            self.counts[(ms - self.start) // self.width][column] += count

    def add_levels(self, chunk: LogChunk, errors: bool) -> None:
        for level, _, continues in chunk.readings or ():
            if not continues and (level is Level.WARN or errors):
                self.add(chunk.ts, _WARNINGS if level is Level.WARN else _ERRORS, 1)


def histogram(logs: Path, query: LogQuery) -> dict[str, Any]:
    """Bars of equal width from `start`, each as [lines, warnings, errors]; times in epoch ms.

    A large log's answer has `levelledFrom`. Warnings before that time may be uncounted, and in
    a search, errors too.
    """
    stored = [StoredLog(log_folder(logs, owner)) for owner in query.owners]
    spans = [span for log in stored if (span := _time_span(log))]
    if not spans:
        return {"start": 0, "width": 1, "bars": []}
    wanted = query.filter
    start = max(min(first for first, _ in spans), wanted.since or 0)
    end = min(max(last for _, last in spans), NO_END if wanted.until is None else wanted.until)
    width = max(1, (end - start) // query.buckets + 1)
    bars = _Bars(start, end, width, [[0, 0, 0] for _ in range(query.buckets)])
    counted = []
    for log in stored:
        span = (query.start.get(log.owner, 0), query.stop.get(log.owner, NO_END))
        count = _count_matches if wanted.searches or wanted.exclude else _count_from_index
        counted.append((log, span[0], *count(bars, log, wanted, *span)))
    total = sum(lines for _, _, lines, _ in counted)
    for log, low, lines, high in counted if not _is_about_troubles(wanted) else ():
        if lines:
            share = max(_MOST_EXAMINED // len(counted), _MOST_EXAMINED * lines // total)
            _count_levels(bars, log, wanted, low, high, share if lines > share else NO_END)
    answer = {"start": start, "width": width, "bars": bars.counts}
    return answer | ({"levelledFrom": bars.levelled_from} if bars.levelled_from else {})


def _time_span(log: StoredLog) -> tuple[int, int] | None:
    end = log.next_seq()
    first, last = (next(log.entries(*span), None) for span in ((0, end), (end - 1, end)))
    if not first:
        return None
    times = (first.ts // 1000, last.ts // 1000 if last else epoch_ms())
    return min(times), max(times)


def _is_about_troubles(wanted: LogFilter) -> bool:
    return wanted.level in Level.WARN.and_worse()


def _count_from_index(
    bars: _Bars, log: StoredLog, wanted: LogFilter, start: int, stop: int
) -> tuple[int, int]:
    """Returns how many lines it counted, and where they end."""
    streams = {STREAMS.index(stream) for stream in wanted.streams or STREAMS}
    total = end = 0
    for entry in log.entries(start, stop):
        if entry.stream in streams and bars.start <= entry.ts // 1000 <= bars.end:
            end = min(entry.end, stop)
            total += (lines := end - max(entry.seq, start))
            bars.add(entry.ts, _LINES, lines)
            if entry.errors:
                bars.add(entry.ts, _ERRORS, entry.errors)
    return total, end


def _count_matches(
    bars: _Bars, log: StoredLog, wanted: LogFilter, start: int, stop: int
) -> tuple[int, int]:
    total, end, levelled = 0, 0, _is_about_troubles(wanted)
    for chunk in Scanner(log.folder, wanted).forward(start, stop):
        if chunk.role is Role.MATCH:
            total, end = total + chunk.count, chunk.end
            bars.add(chunk.ts, _LINES, chunk.count)
            if levelled:
                bars.add_levels(chunk, errors=True)
    return total, end


def _count_levels(
    bars: _Bars, log: StoredLog, wanted: LogFilter, start: int, stop: int, most: int
) -> None:
    reached, budget = max(start, stop - most), _MOST_LEVELLED
    for chunk in Scanner(log.folder, replace(wanted, level=Level.WARN)).backward(reached, stop):
        if chunk.role is Role.MATCH:
            bars.add_levels(chunk, errors=wanted.searches or bool(wanted.exclude))
            if (budget := budget - chunk.count) <= 0:
                reached = chunk.seq
                break
    if reached > start and (entry := next(log.entries(reached, stop), None)):
        bars.levelled_from = max(bars.levelled_from, entry.ts // 1000)
