"""How many lines, and how many bad ones, each stretch of time holds."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...core.clock import epoch_ms
from ...core.logs.excerpt import Role
from ...core.logs.levels import Level
from ...core.logs.query import LogFilter, LogQuery
from .reader import log_folder
from .scanner import Scanner
from .segment import STREAMS
from .stored import NO_END, StoredLog

# Reading levels takes seconds for a million lines, so only this many warnings are looked up.
_MOST_LEVELLED = 20_000


def histogram(logs: Path, query: LogQuery) -> dict[str, Any]:
    """Bars of equal width from `start`, each as [lines, warnings, errors]; times in epoch ms."""
    folders = [log_folder(logs, owner) for owner in query.owners]
    spans = [span for folder in folders if (span := _time_span(StoredLog(folder)))]
    if not spans:
        return {"start": 0, "width": 1, "bars": []}
    wanted = query.filter
    start = max(min(first for first, _ in spans), wanted.since or 0)
    end = min(max(last for _, last in spans), NO_END if wanted.until is None else wanted.until)
    width = max(1, (end - start) // query.buckets + 1)
    bars = [[0, 0, 0] for _ in range(query.buckets)]
    for folder in folders:
        span = (query.start.get(folder.name, 0), query.stop.get(folder.name, NO_END))
        for ts, column, count in _counts(folder, wanted, *span):
            if 0 <= (index := (ts // 1000 - start) // width) < len(bars) and ts // 1000 <= end:
                bars[index][column] += count
    return {"start": start, "width": width, "bars": bars}


def _time_span(log: StoredLog) -> tuple[int, int] | None:
    end = log.next_seq()
    first, last = (next(log.entries(*span), None) for span in ((0, end), (end - 1, end)))
    if not first:
        return None
    times = (first.ts // 1000, last.ts // 1000 if last else epoch_ms())
    return min(times), max(times)


def _counts(
    folder: Path, wanted: LogFilter, start: int, stop: int
) -> Iterator[tuple[int, int, int]]:
    """As (time, column, count). Unless it is a search, the index has the lines and the errors."""
    indexed = not wanted.searches
    if indexed:
        streams = {STREAMS.index(stream) for stream in wanted.streams or STREAMS}
        for entry in StoredLog(folder).entries(start, stop):
            if entry.stream in streams:
                yield entry.ts, 0, min(entry.end, stop) - max(entry.seq, start)
                if entry.errors:
                    yield entry.ts, 2, entry.errors
    else:
        for excerpt in Scanner(folder, wanted).forward(start, stop):
            yield excerpt.ts, 0, excerpt.count * (excerpt.role is Role.MATCH)
    level = wanted.level if wanted.level in Level.WARN.and_worse() else Level.WARN
    budget = _MOST_LEVELLED
    for excerpt in Scanner(folder, replace(wanted, level=level)).backward(start, stop):
        for found, _, continues in excerpt.readings or () if excerpt.role is Role.MATCH else ():
            if not continues and (found is Level.WARN or not indexed):
                yield excerpt.ts, 1 if found is Level.WARN else 2, 1
        if (budget := budget - excerpt.count) <= 0:
            return
