"""Context lines around one service's matches, like `grep -C`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from ...core.logs.excerpt import Excerpt, Role
from ...core.logs.query import LogQuery
from .scanner import Scanner


class Surroundings:
    """It remembers what it has shown and what it owes, so it works while following too."""

    def __init__(self, folder: Path, query: LogQuery) -> None:
        unfiltered = replace(query.filter, text="", pattern="", level=None, where=())
        self._scanner = Scanner(folder, replace(unfiltered, since=None, until=None), query.annotate)
        self._lines = query.context
        self._shown_until = 1
        self._owed_until = 0

    def around(self, matches: Iterable[Excerpt], stop: int) -> Iterator[Excerpt]:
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

    def _context(self, start: int, stop: int) -> Iterator[Excerpt]:
        start = max(start, self._shown_until)
        for excerpt in self._scanner.forward(start, stop) if start < stop else ():
            self._shown_until = excerpt.end
            if excerpt.role is Role.MATCH:
                yield replace(excerpt, role=Role.CONTEXT)
