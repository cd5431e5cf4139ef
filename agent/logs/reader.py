"""Answers a query from the files alone, so it works in any process and with no agent running.

A follower is a cursor into the store and has no queue: a slow one costs no memory.
"""

import heapq
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import attrgetter
from pathlib import Path

from ...core.errors import BadRequest
from ...core.logs.allocation import keep_freed_chunks
from ...core.logs.excerpt import Excerpt, Role, Stream
from ...core.logs.query import LogQuery
from .scanner import Scanner
from .stored import NO_END
from .surroundings import Surroundings
from .wakeups import Wakeups

_BY_TIME = attrgetter("ts", "owner")
_BURST_SECONDS = 0.1  # a follower that may skip is served at most this often


class LogReader:
    def __init__(self, folder: Path, query: LogQuery) -> None:
        self.cursors: dict[str, int] = {}  # by owner, the first line not yet looked at
        self.more = False  # `first` or `last` left matches out
        self._folder = folder
        self._query = query
        self._scanners: dict[str, Scanner] = {}
        self._surroundings: dict[str, Surroundings] = {}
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
                self._surroundings[owner] = Surroundings(folder, query)
            if self._wakeups:
                self._wakeups.add([folder])

    def history(self) -> Iterator[Excerpt]:
        """What is stored now, oldest first."""
        query, ranges = self._query, self._advance(self._scanners)
        if query.last is not None:
            return self._merge(self._newest(ranges, query.last), ranges)
        found = {owner: self._scanners[owner].forward(*span) for owner, span in ranges.items()}
        if query.first is not None:
            return self._merge(self._oldest(found, query.first), ranges)
        return self._merge(found, ranges)

    def news(self, timeout: float) -> Iterator[Excerpt]:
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
        self, found: dict[str, Iterator[Excerpt]], ranges: dict[str, tuple[int, int]]
    ) -> Iterator[Excerpt]:
        if self._surroundings:
            stops = {o: NO_END if not self._query.follow else s for o, (_, s) in ranges.items()}
            found = {o: self._surroundings[o].around(each, stops[o]) for o, each in found.items()}
        return heapq.merge(*found.values(), key=_BY_TIME)

    def _newest(
        self, ranges: dict[str, tuple[int, int]], count: int
    ) -> dict[str, Iterator[Excerpt]]:
        if not count:
            return {}
        scans = (self._scanners[o].backward(*span, most=count + 1) for o, span in ranges.items())
        kept = self._take(heapq.merge(*scans, key=_BY_TIME, reverse=True), count, from_end=True)
        return {owner: reversed(excerpts) for owner, excerpts in kept.items()}

    def _oldest(
        self, found: dict[str, Iterator[Excerpt]], count: int
    ) -> dict[str, Iterator[Excerpt]]:
        kept = self._take(heapq.merge(*found.values(), key=_BY_TIME), count, from_end=False)
        return {owner: iter(excerpts) for owner, excerpts in kept.items()}

    def _take(
        self, excerpts: Iterable[Excerpt], count: int, from_end: bool
    ) -> dict[str, list[Excerpt]]:
        kept: dict[str, list[Excerpt]] = defaultdict(list)
        self.more = False
        for excerpt in excerpts:
            if excerpt.role is Role.MATCH:
                taken, count = min(count, excerpt.count), count - excerpt.count
                first = excerpt.count - taken if from_end else 0
                kept[excerpt.owner] += [excerpt.part(first, first + taken)] if taken else []
            else:
                kept[excerpt.owner].append(excerpt)
            # Looking for one match more could mean searching the whole log, so "more" is a maybe.
            if count <= 0:
                self.more = True
                break
        return kept

    def _skimmed(self, owner: str, start: int, stop: int, most: int) -> Iterator[Excerpt]:
        scanner = self._scanners[owner]
        kept = self._take(scanner.backward(start, stop, most), most, from_end=True)[owner]
        start = max(start, 1)
        if self.more and (oldest := kept[-1]).seq > start:
            missed = oldest.seq - start
            yield Excerpt(owner, start, missed, oldest.ts, Stream.SYSTEM, b"", role=Role.SKIPPED)
        yield from reversed(kept)


def log_folder(logs: Path, owner: str) -> Path:
    if not owner or owner.startswith(".") or "/" in owner or "\0" in owner:
        raise BadRequest(f"'{owner}' is no service id.")
    return logs / owner
