"""One agent's logs, with every time told by our clock, so that skew can't scramble a merge."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from ...core.channel import Call
from ...core.errors import Unreachable
from ...core.logs.allocation import keep_freed_chunks
from ...core.logs.excerpt import Excerpt, Role, Stream, Unpacker
from ...core.logs.query import LogQuery
from ...core.unit import LOCAL_AGENT
from ..agents.link import Link

Summary = dict[str, Any]
_RETRY_SECONDS = 0.5


class AgentLogs:
    def __init__(self, name: str, links: Mapping[str, Link], query: LogQuery) -> None:
        self.name = name
        self.query = query
        self._links = links

    async def read(
        self, query: LogQuery | None = None
    ) -> AsyncGenerator[tuple[list[Excerpt], Summary], None]:
        """Excerpts as they come, each time with the reader's summary so far."""
        keep_freed_chunks()
        link, unpacker = await self._link(), Unpacker()
        offset_ms = link.clock_offset_us // 1000
        query = _shifted(query or self.query, offset_ms)
        # A log that a unit left behind here is asked for as ID@AGENT.
        stored = {owner: owner.removesuffix(f"@{self.name}") for owner in query.owners}
        asked = {there: owner for owner, there in stored.items()}
        start, stop = _renamed(query.start, stored), _renamed(query.stop, stored)
        query = replace(query, owners=tuple(asked), start=start, stop=stop)
        async with link.call(Call.LOGS, query) as channel:
            while isinstance(data := await channel.receive_any(), bytes):
                excerpts = list(unpacker.feed(data))
                for excerpt in excerpts:
                    excerpt.ts -= link.clock_offset_us
                    excerpt.owner = asked.get(excerpt.owner, excerpt.owner)
                summary = _unshifted(unpacker.summary, offset_ms)
                if "cursors" in summary:
                    summary = summary | {"cursors": _renamed(summary["cursors"], asked)}
                yield excerpts, summary

    async def follow(
        self, reachable: Callable[[Unreachable | None], None]
    ) -> AsyncGenerator[list[Excerpt], None]:
        """For ever. After a lost connection it goes on from the very next line."""
        query, cursors = self.query, dict(self.query.start)
        while True:
            asked = replace(query, start=dict(cursors), follow=True, last=query.burst)
            backlog: list[Excerpt] | None = [] if query.burst else None
            try:
                async with aclosing(self.read(asked)) as answer:
                    async for excerpts, summary in answer:
                        reachable(None)
                        if backlog is not None:
                            backlog += excerpts
                            if not summary:
                                continue
                            gaps = _left_out(backlog, cursors, summary) if summary["more"] else []
                            excerpts, backlog = gaps + backlog, None
                        cursors |= {excerpt.owner: excerpt.end for excerpt in excerpts}
                        yield excerpts
            except Unreachable as error:
                reachable(error)
            await asyncio.sleep(_RETRY_SECONDS)

    async def _link(self) -> Link:
        if not (link := self._links.get(self.name)):
            raise Unreachable(f"No agent named '{self.name}' is paired here.")
        if self.name != LOCAL_AGENT:  # which is revived in a moment, and so worth waiting for
            await link.attempted()
            await link.require(0)
        return link


def _renamed(seqs: Mapping[str, int], names: Mapping[str, str]) -> dict[str, int]:
    return {names[owner]: seq for owner, seq in seqs.items() if owner in names}


def _shifted(query: LogQuery, ms: int) -> LogQuery:
    since, until = (t if t is None else t + ms for t in (query.filter.since, query.filter.until))
    return replace(query, filter=replace(query.filter, since=since, until=until))


def _unshifted(summary: Summary, ms: int) -> Summary:
    if not (ms and (bars := summary.get("histogram"))):
        return summary
    times = {key: bars[key] - ms for key in ("start", "levelledFrom") if key in bars}
    return summary | {"histogram": bars | times}


def _left_out(kept: list[Excerpt], start: dict[str, int], summary: Summary) -> list[Excerpt]:
    """What came between a follower's cursors and the newest lines of its backlog."""
    oldest = {excerpt.owner: excerpt.seq for excerpt in reversed(kept)}
    gaps = []
    for owner, end in summary["cursors"].items():
        low, high = max(start.get(owner, 1), 1), min(oldest.get(owner, end), end)
        if low < high:
            gaps.append(Excerpt(owner, low, high - low, kept[0].ts, Stream.SYSTEM, b""))
    return [replace(gap, role=Role.SKIPPED) for gap in gaps]
