"""Putting a query to each agent that holds some of the logs.

An agent that is out of reach fails nothing: the summary's `unreachable` says why, by its name.
"""

import asyncio
from collections import defaultdict, deque
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, aclosing, suppress
from dataclasses import replace
from typing import Any, TypeVar

from ....core.errors import RuneyaError, Unreachable
from ....core.logs.allocation import keep_freed_chunks
from ....core.logs.chunk import LogChunk, Role, Stream, Unpacker
from ....core.logs.query import LogQuery
from ....core.protocol.channel import Call
from ....core.protocol.unit import LOCAL_AGENT
from ...agents.link import Link


async def by_time(
    sources: Sequence[AsyncIterator[list[LogChunk]]],
) -> AsyncGenerator[list[LogChunk], None]:
    """It holds one batch of each source, however long they are."""
    waiting = {source: deque[LogChunk]() for source in sources}
    while True:
        for source, held in list(waiting.items()):
            while not held and source in waiting:
                if (batch := await anext(source, None)) is None:
                    del waiting[source]
                held += batch or ()
        if not waiting:
            return
        merged = []
        while all(waiting.values()):
            merged.append(min(waiting.values(), key=lambda held: held[0].ts).popleft())
        yield merged


def keep(chunks: list[LogChunk], count: int, context: int, newest: bool) -> list[LogChunk]:
    """The newest or the oldest `count` matches, with their context and the notices among them."""
    kept: list[LogChunk] = []
    matched: dict[str, list[LogChunk]] = defaultdict(list)
    for chunk in reversed(chunks) if newest else chunks:
        if chunk.role is Role.CONTEXT or (count > 0 and chunk.role is not Role.MATCH):
            kept.append(chunk)
        elif count > 0:
            taken, count = min(count, chunk.count), count - chunk.count
            first = chunk.count - taken if newest else 0
            kept.append(chunk.part(first, first + taken))
            matched[chunk.owner].append(kept[-1])
    spans = {
        owner: (min(e.seq for e in found) - context, max(e.end for e in found) + context)
        for owner, found in matched.items()
    }
    trimmed = []
    for chunk in reversed(kept) if newest else kept:
        low, high = spans.get(chunk.owner, (0, 0))
        start, stop = max(low - chunk.seq, 0), min(high - chunk.seq, chunk.count)
        if chunk.role is not Role.CONTEXT:
            trimmed.append(chunk)
        elif start < stop:
            trimmed.append(chunk.part(start, stop))
    return trimmed


def one_histogram(parts: Sequence[dict[str, Any]], size: int) -> dict[str, Any]:
    """Each bar goes, whole, into the common bar that holds its start."""
    parts = [part for part in parts if part["bars"]]
    if len(parts) < 2:
        return parts[0] if parts else {"start": 0, "width": 1, "bars": []}
    start = min(part["start"] for part in parts)
    end = max(part["start"] + part["width"] * len(part["bars"]) for part in parts)
    width, bars = (end - start) // size + 1, [[0, 0, 0] for _ in range(size)]
    for part in parts:
        for index, counts in enumerate(part["bars"]):
            bar = bars[(part["start"] + index * part["width"] - start) // width]
            bar[:] = map(sum, zip(bar, counts, strict=True))
    levelled = max(part.get("levelledFrom") or 0 for part in parts)
    return {"start": start, "width": width, "bars": bars, "levelledFrom": levelled or None}


# One agent's logs, with every time told by our clock, so that skew can't scramble a merge.

Summary = dict[str, Any]
_RETRY_SECONDS = 0.5


class AgentLogs:
    def __init__(self, name: str, links: Mapping[str, Link], query: LogQuery) -> None:
        self.name = name
        self.query = query
        self._links = links

    async def read(
        self, query: LogQuery | None = None
    ) -> AsyncGenerator[tuple[list[LogChunk], Summary], None]:
        """Chunks as they come, each time with the reader's summary so far."""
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
                chunks = list(unpacker.feed(data))
                for chunk in chunks:
                    chunk.ts -= link.clock_offset_us
                    chunk.owner = asked.get(chunk.owner, chunk.owner)
                summary = _unshifted(unpacker.summary, offset_ms)
                if "cursors" in summary:
                    summary = summary | {"cursors": _renamed(summary["cursors"], asked)}
                yield chunks, summary

    async def follow(
        self, reachable: Callable[[Unreachable | None], None]
    ) -> AsyncGenerator[list[LogChunk], None]:
        """For ever. After a lost connection it goes on from the very next line."""
        query, cursors = self.query, dict(self.query.start)
        while True:
            asked = replace(query, start=dict(cursors), follow=True, last=query.burst)
            backlog: list[LogChunk] | None = [] if query.burst else None
            try:
                async with aclosing(self.read(asked)) as answer:
                    async for chunks, summary in answer:
                        reachable(None)
                        if backlog is not None:
                            backlog += chunks
                            if not summary:
                                continue
                            gaps = _left_out(backlog, cursors, summary) if summary["more"] else []
                            chunks, backlog = gaps + backlog, None
                        cursors |= {chunk.owner: chunk.end for chunk in chunks}
                        yield chunks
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


def _left_out(kept: list[LogChunk], start: dict[str, int], summary: Summary) -> list[LogChunk]:
    """What came between a follower's cursors and the newest lines of its backlog."""
    oldest = {chunk.owner: chunk.seq for chunk in reversed(kept)}
    gaps = []
    for owner, end in summary["cursors"].items():
        low, high = max(start.get(owner, 1), 1), min(oldest.get(owner, end), end)
        if low < high:
            gaps.append(LogChunk(owner, low, high - low, kept[0].ts, Stream.SYSTEM, b""))
    return [replace(gap, role=Role.SKIPPED) for gap in gaps]


T = TypeVar("T")
_HEARTBEAT_SECONDS = 2


class StackLogs:
    def __init__(
        self, links: Mapping[str, Link], host_of: Callable[[str], str] = lambda _: LOCAL_AGENT
    ) -> None:
        self._links = links
        self._host_of = host_of

    async def stream(self, query: LogQuery) -> AsyncGenerator[tuple[list[LogChunk], Summary], None]:
        """What is stored now, oldest first. The summary is empty until the last batch."""
        agents, summaries, unreachable = self._split(query), list[Summary](), dict[str, str]()

        async def batches(agent: AgentLogs) -> AsyncGenerator[list[LogChunk], None]:
            summary: Summary = {}
            try:
                async with aclosing(agent.read()) as answer:
                    async for chunks, summary in answer:  # noqa: B007 - the last is the whole
                        yield chunks
            except Unreachable as error:
                if agent.name == LOCAL_AGENT:
                    raise
                unreachable[agent.name] = error.message
                return
            if not summary:
                raise RuneyaError("The search ended with no answer.", "See the agent's own log.")
            summaries.append(summary)

        count = query.first if query.last is None else query.last
        held: list[LogChunk] = []
        async with AsyncExitStack() as stack:
            sources = [await stack.enter_async_context(aclosing(batches(a))) for a in agents]
            async for chunks in await stack.enter_async_context(aclosing(by_time(sources))):
                if count is None or len(agents) == 1:
                    yield chunks, {}
                else:
                    held += chunks
        whole = {
            "cursors": {
                key: seq for each in summaries for key, seq in each.get("cursors", {}).items()
            },
            "more": any(each.get("more") for each in summaries),
            "unreachable": unreachable,
        }
        if count is not None and sum(e.count for e in held if e.role is Role.MATCH) > count:
            held = keep(held, count, query.context, newest=query.last is not None)
            whole["more"] = True
        if query.buckets:
            parts = [each["histogram"] for each in summaries]
            whole["histogram"] = one_histogram(parts, query.buckets)
        yield held, whole

    async def collect(self, query: LogQuery) -> tuple[list[LogChunk], Summary]:
        async with aclosing(self.stream(query)) as answer:
            batches = [batch async for batch in answer]
        return [chunk for chunks, _ in batches for chunk in chunks], batches[-1][1]

    async def follow(self, query: LogQuery) -> AsyncGenerator[tuple[list[LogChunk], Summary], None]:
        """All from `query.start` on. An empty batch now and then keeps the summary current."""
        unreachable: dict[str, str] = {}
        news: asyncio.Queue[list[LogChunk] | RuneyaError] = asyncio.Queue(maxsize=2)

        async def relay(agent: AgentLogs) -> None:
            def reachable(error: Unreachable | None) -> None:
                unreachable.pop(agent.name, None)
                if error and agent.name != LOCAL_AGENT:
                    unreachable[agent.name] = error.message

            try:
                async with aclosing(agent.follow(reachable)) as batches:
                    async for chunks in batches:
                        await news.put(chunks)
            except RuneyaError as error:
                await news.put(error)

        tasks = [asyncio.create_task(relay(agent)) for agent in self._split(query)]
        try:
            while True:
                batch = await _next_within(news, _HEARTBEAT_SECONDS)
                if isinstance(batch, RuneyaError):
                    raise batch
                yield batch or [], {"unreachable": dict(unreachable)}
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    def _split(self, query: LogQuery) -> list[AgentLogs]:
        owners: dict[str, list[str]] = defaultdict(list)
        for owner in query.owners:
            owners[self._host_of(owner)].append(owner)
        return [
            AgentLogs(name, self._links, replace(query, owners=tuple(held)))
            for name, held in (owners or {LOCAL_AGENT: []}).items()
        ]


async def _next_within(queue: asyncio.Queue[T], seconds: float) -> T | None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            return await queue.get()
    return None
