"""A bounded window onto the stored logs, which follows new lines or pages through old ones."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import aiohttp

from ...core.errors import Unreachable, error_from_json
from ...core.logs.levels import Level
from ...core.process.runtime import Address
from ...core.version import API_PREFIX
from ..client.websocket import converse

Line = dict[str, Any]
Cursors = dict[str, int]  # a seq for each service's id

PAGE = 200
MOST_LINES = 1000
_RETRY_SECONDS = 0.5


@dataclass(frozen=True)
class Search:
    service: str | None = None  # None merges them all
    text: str = ""
    level: Level | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            "service": [self.service] if self.service else [],
            "text": self.text,
            "ignoreCase": self.text == self.text.lower(),
            "level": self.level,
        }


class Feed:
    """Holds every matching line between two sets of cursors, and nothing outside them."""

    def __init__(self, address: Callable[[], Address], search: Search) -> None:
        self.search = search
        self.lines: list[Line] = []
        self.loaded = False
        self.has_older = False
        self.has_newer = False
        self.unreachable: dict[str, str] = {}
        self._address = address
        self._start: Cursors = {}
        self._stop: Cursors = {}

    async def open_at_end(self) -> None:
        found = await self._read(last=PAGE)
        self._reset(found["ends"])
        self._prepend(found)

    async def open_at_start(self) -> None:
        found = await self._read(first=PAGE)
        self._reset(dict.fromkeys(found["ends"], 0))
        self._append(found)

    async def around(self, line: Line, search: Search) -> "Feed":
        """Return a feed of what surrounds `line` in the same logs."""
        cursors, others = {line["id"]: line["seq"]}, self._stop.keys() - {line["id"]}
        while others:  # find where each of the other logs stood at that moment
            anything = {"text": "", "level": None, "since": str(line["ts"]), "first": PAGE}
            found = await self._read(service=list(others), **anything)
            cursors |= {} if found["more"] else {key: found["ends"].get(key, 0) for key in others}
            cursors |= {each["id"]: each["seq"] for each in reversed(found["lines"])}
            others -= cursors.keys()
        feed = Feed(self._address, search)
        feed._reset(cursors)
        await feed.load_older()
        await feed.load_newer()
        return feed

    def find(self, line: Line) -> Line | None:
        return next((each for each in self.lines if _order(each) == _order(line)), None)

    async def load_older(self) -> None:
        self._prepend(await self._read(stop=self._start, last=PAGE))

    async def load_newer(self) -> None:
        self._append(await self._read(start=self._stop, first=PAGE))

    async def find_error(self, index: int, backwards: bool) -> Line | None:
        """Return the first line of the nearest error before or after the line at `index`."""
        if backwards:
            cursors = self._stop | {each["id"]: each["seq"] for each in self.lines[index:][::-1]}
        else:
            cursors = self._start | {
                each["id"]: each["seq"] + 1 for each in self.lines[: index + 1]
            }
        while True:
            span = (
                {"stop": cursors, "last": PAGE} if backwards else {"start": cursors, "first": PAGE}
            )
            found = await self._read(level=Level.ERROR, **span)
            for line in found["lines"][:: -1 if backwards else 1]:
                if not line["continues"] or self.search.text:
                    return line
                cursors[line["id"]] = line["seq"] + (not backwards)
            if not (found["more"] and found["lines"]):
                return None

    async def follow(self, changed: Callable[[], object]) -> None:
        """Take new lines until cancelled. The cursors let a new connection go on without a gap."""
        while True:
            with suppress(Unreachable):
                if not self.loaded:
                    await self.open_at_end()
                    changed()
                async with converse(self._address(), "/logs/live") as channel:
                    await channel.send(self.search.to_json() | {"start": self._stop})
                    while True:
                        found, before = await channel.receive(), self.unreachable
                        self.unreachable = found["unreachable"]
                        self._append(found)
                        if found["lines"] or before != self.unreachable:
                            changed()
                        await asyncio.sleep(0)  # a backlog must not keep keys waiting
            await asyncio.sleep(_RETRY_SECONDS)

    def _reset(self, cursors: Cursors) -> None:
        self._start, self._stop = dict(cursors), dict(cursors)
        self.lines, self.loaded, self.has_older, self.has_newer = [], True, False, False

    def _prepend(self, found: dict[str, Any]) -> None:
        self._start |= {line["id"]: line["seq"] for line in reversed(found["lines"])}
        self.has_older = found["more"]
        self.lines = sorted(found["lines"] + self.lines, key=_order)
        if dropped := self.lines[MOST_LINES:]:
            del self.lines[MOST_LINES:]
            self._stop |= {line["id"]: line["seq"] for line in reversed(dropped)}
            self.has_newer = True

    def _append(self, found: dict[str, Any]) -> None:
        for line in found["lines"]:
            self._start.setdefault(line["id"], line["seq"])
            self._stop[line["id"]] = _end(line)
        self.has_newer = found["more"]
        self.lines = sorted(self.lines + found["lines"], key=_order)
        # What a flood skipped leaves the window with all before it, and is paged in on demand.
        gaps = (at + 1 for at, line in enumerate(self.lines) if "skipped" in line)
        if dropped := self.lines[: max(0, len(self.lines) - MOST_LINES, *gaps)]:
            del self.lines[: len(dropped)]
            for line in dropped:
                self._start[line["id"]] = max(self._start[line["id"]], _end(line))
            self.lines = [line for line in self.lines if line["seq"] >= self._start[line["id"]]]
            self.has_older = True

    async def _read(self, **span: Any) -> dict[str, Any]:
        """Ask for a window. Unlike a request of `Client`, a long search can be cancelled."""
        address, body = self._address(), self.search.to_json() | span
        url = f"{address.url}{API_PREFIX}/logs/window"
        headers = {"Authorization": f"Bearer {address.token}"}
        try:
            async with aiohttp.request("POST", url, json=body, headers=headers) as answer:
                found = await answer.json()
        except aiohttp.ClientError:
            raise Unreachable("The controller is away.", "Try again once it is back.") from None
        if "error" in found:
            raise error_from_json(found["error"])
        self.unreachable = found["unreachable"]
        return found


def _order(line: Line) -> tuple[int, str, int]:
    return line["us"], line["id"], line["seq"]


def _end(line: Line) -> int:
    return line["seq"] + line.get("skipped", 1)
