"""Answers a query from the files alone, so it works in any process and with no agent running.

A follower is a cursor into the store and has no queue: a slow one costs no memory.
"""

import heapq
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

from ...core.errors import BadRequest
from ...core.logs.allocation import keep_freed_chunks
from ...core.logs.chunk import LogChunk, Role, Stream
from ...core.logs.query import LogQuery
from ...core.logs.stored import NO_END
from ...core.logs.wakeups import Wakeups
from .scanner import Scanner


class ContextLines:
    """It remembers what it has shown and what it owes, so it works while following too."""

    def __init__(self, folder: Path, query: LogQuery) -> None:
        unfiltered = replace(query.filter, text="", pattern="", level=None, where=())
        self._scanner = Scanner(folder, replace(unfiltered, since=None, until=None), query.annotate)
        self._lines = query.context
        self._shown_until = 1
        self._owed_until = 0

    def around(self, matches: Iterable[LogChunk], stop: int) -> Iterator[LogChunk]:
        """`matches` are in order, and no other match lies before `stop`."""
        for match in matches:
            yield from self._context(self._shown_until, min(self._owed_until, match.seq))
            if match.role is Role.MATCH:
                yield from self._context(match.seq - self._lines, match.seq)
                self._shown_until, self._owed_until = match.end, match.end + self._lines
            else:
                self._shown_until = max(self._shown_until, match.end)
            yield match
        yield from self._context(self._shown_until, min(self._owed_until, stop))

    def _context(self, start: int, stop: int) -> Iterator[LogChunk]:
        start = max(start, self._shown_until)
        for chunk in self._scanner.forward(start, stop) if start < stop else ():
            self._shown_until = chunk.end
            if chunk.role is Role.MATCH:
                yield replace(chunk, role=Role.CONTEXT)


_BY_TIME = attrgetter("ts", "owner")
_BURST_SECONDS = 0.1  # a follower that may skip is served at most this often


class LogReader:
    def __init__(self, folder: Path, query: LogQuery) -> None:
        self.cursors: dict[str, int] = {}  # by owner, the first line not yet looked at
        self.more = False  # `first` or `last` left matches out
        self._folder = folder
        self._query = query
        self._scanners: dict[str, Scanner] = {}
        self._surroundings: dict[str, ContextLines] = {}
        self._wakeups: Wakeups | None = None
        Scanner(folder, query.filter)  # a bad filter is an error even with nothing to search
        self.add(query.owners)
        keep_freed_chunks()

    def __enter__(self) -> "LogReader":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._wakeups:
            self._wakeups.close()

    def add(self, owners: Iterable[str]) -> None:
        for owner in owners:
            if owner in self._scanners:
                continue
            folder, query = log_folder(self._folder, owner), self._query
            self._scanners[owner] = Scanner(folder, query.filter, query.annotate)
            self.cursors[owner] = query.start.get(owner, 0)
            if query.context:
                self._surroundings[owner] = ContextLines(folder, query)
            if self._wakeups:
                self._wakeups.add([folder])

    def history(self, may_fork: bool = False) -> Iterator[LogChunk]:
        """What is stored now, oldest first. With `may_fork`, a long search uses every core."""
        query, ranges = self._query, self._advance(self._scanners)
        if query.last is not None:
            return self._merge(self._newest(ranges, query.last), ranges)
        found = {owner: self._scanners[owner].forward(*span) for owner, span in ranges.items()}
        if query.first is not None:
            return self._merge(self._oldest(found, query.first), ranges)
        # A line's level may depend on any number of lines above it.
        if may_fork and ranges and query.filter.searches and not query.filter.level:
            from .parallel import forward_in_parallel

            owner = max(ranges, key=lambda each: ranges[each][1] - ranges[each][0])
            found[owner] = forward_in_parallel(self._scanners[owner], *ranges[owner])
        return self._merge(found, ranges)

    def news(self, timeout: float) -> Iterator[LogChunk]:
        """What has been stored since the last call, waiting up to `timeout` for something."""
        if not self._wakeups:
            self._wakeups = Wakeups()
            self._wakeups.add(scanner.log.folder for scanner in self._scanners.values())
        if burst := self._query.burst:
            time.sleep(_BURST_SECONDS)
        ranges = self._advance(folder.name for folder in self._wakeups.wait(timeout))
        if burst:
            found = {owner: self._skimmed(owner, *span, burst) for owner, span in ranges.items()}
            return self._merge(found, ranges)
        return self._merge({o: self._scanners[o].forward(*s) for o, s in ranges.items()}, ranges)

    def _advance(self, owners: Iterable[str]) -> dict[str, tuple[int, int]]:
        ranges = {}
        for owner in owners:
            start, end = self.cursors[owner], self._scanners[owner].log.next_seq()
            if start > end > 1:  # the log was removed and has begun again
                start = 0
            self.cursors[owner] = stop = min(max(start, end), self._query.stop.get(owner, NO_END))
            if start < stop:
                ranges[owner] = (start, stop)
        return ranges

    def _merge(
        self, found: dict[str, Iterator[LogChunk]], ranges: dict[str, tuple[int, int]]
    ) -> Iterator[LogChunk]:
        if self._surroundings:
            stops = {o: NO_END if not self._query.follow else s for o, (_, s) in ranges.items()}
            found = {o: self._surroundings[o].around(each, stops[o]) for o, each in found.items()}
        return heapq.merge(*found.values(), key=_BY_TIME)

    def _newest(
        self, ranges: dict[str, tuple[int, int]], count: int
    ) -> dict[str, Iterator[LogChunk]]:
        if not count:
            return {}
        scans = (self._scanners[o].backward(*span, most=count + 1) for o, span in ranges.items())
        kept = self._take(heapq.merge(*scans, key=_BY_TIME, reverse=True), count, from_end=True)
        return {owner: reversed(chunks) for owner, chunks in kept.items()}

    def _oldest(
        self, found: dict[str, Iterator[LogChunk]], count: int
    ) -> dict[str, Iterator[LogChunk]]:
        kept = self._take(heapq.merge(*found.values(), key=_BY_TIME), count, from_end=False)
        return {owner: iter(chunks) for owner, chunks in kept.items()}

    def _take(
        self, chunks: Iterable[LogChunk], count: int, from_end: bool
    ) -> dict[str, list[LogChunk]]:
        kept: dict[str, list[LogChunk]] = defaultdict(list)
        self.more = False
        for chunk in chunks:
            if chunk.role is Role.MATCH:
                taken, count = min(count, chunk.count), count - chunk.count
                first = chunk.count - taken if from_end else 0
                kept[chunk.owner] += [chunk.part(first, first + taken)] if taken else []
            else:
                kept[chunk.owner].append(chunk)
            # Looking for one match more could mean searching the whole log, so "more" is a maybe.
            if count <= 0:
                self.more = True
                break
        return kept

    def _skimmed(self, owner: str, start: int, stop: int, most: int) -> Iterator[LogChunk]:
        scanner = self._scanners[owner]
        kept = self._take(scanner.backward(start, stop, most), most, from_end=True)[owner]
        start = max(start, 1)
        if self.more and (oldest := kept[-1]).seq > start:
            missed = oldest.seq - start
            yield LogChunk(owner, start, missed, oldest.ts, Stream.SYSTEM, b"", role=Role.SKIPPED)
        yield from reversed(kept)


def log_folder(logs: Path, owner: str) -> Path:
    if not owner or owner.startswith(".") or "/" in owner or "\0" in owner:
        raise BadRequest(f"'{owner}' is no service id.")
    return logs / owner
