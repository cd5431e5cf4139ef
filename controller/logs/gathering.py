"""Putting a query to each agent that holds some of the logs.

An agent that is out of reach fails nothing: the summary's `unreachable` says why, by its name.
"""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import AsyncExitStack, aclosing, suppress
from dataclasses import replace
from typing import TypeVar

from ...core.errors import RuneyaError, Unreachable
from ...core.logs.excerpt import Excerpt, Role
from ...core.logs.query import LogQuery
from ...core.unit import LOCAL_AGENT
from ..agents.link import Link
from . import merging
from .agent_logs import AgentLogs, Summary

T = TypeVar("T")
_HEARTBEAT_SECONDS = 2


class StackLogs:
    def __init__(
        self, links: Mapping[str, Link], host_of: Callable[[str], str] = lambda _: LOCAL_AGENT
    ) -> None:
        self._links = links
        self._host_of = host_of

    async def stream(self, query: LogQuery) -> AsyncGenerator[tuple[list[Excerpt], Summary], None]:
        """What is stored now, oldest first. The summary is empty until the last batch."""
        agents, summaries, unreachable = self._split(query), list[Summary](), dict[str, str]()

        async def batches(agent: AgentLogs) -> AsyncGenerator[list[Excerpt], None]:
            summary: Summary = {}
            try:
                async with aclosing(agent.read()) as answer:
                    async for excerpts, summary in answer:  # noqa: B007 - the last is the whole
                        yield excerpts
            except Unreachable as error:
                if agent.name == LOCAL_AGENT:
                    raise
                unreachable[agent.name] = error.message
                return
            if not summary:
                raise RuneyaError("The search ended with no answer.", "See the agent's own log.")
            summaries.append(summary)

        count = query.first if query.last is None else query.last
        held: list[Excerpt] = []
        async with AsyncExitStack() as stack:
            sources = [await stack.enter_async_context(aclosing(batches(a))) for a in agents]
            async for excerpts in await stack.enter_async_context(
                aclosing(merging.by_time(sources))
            ):
                if count is None or len(agents) == 1:
                    yield excerpts, {}
                else:
                    held += excerpts
        whole = {
            "cursors": {
                key: seq for each in summaries for key, seq in each.get("cursors", {}).items()
            },
            "more": any(each.get("more") for each in summaries),
            "unreachable": unreachable,
        }
        if count is not None and sum(e.count for e in held if e.role is Role.MATCH) > count:
            held = merging.keep(held, count, query.context, newest=query.last is not None)
            whole["more"] = True
        if query.buckets:
            parts = [each["histogram"] for each in summaries]
            whole["histogram"] = merging.one_histogram(parts, query.buckets)
        yield held, whole

    async def collect(self, query: LogQuery) -> tuple[list[Excerpt], Summary]:
        async with aclosing(self.stream(query)) as answer:
            batches = [batch async for batch in answer]
        return [excerpt for excerpts, _ in batches for excerpt in excerpts], batches[-1][1]

    async def follow(self, query: LogQuery) -> AsyncGenerator[tuple[list[Excerpt], Summary], None]:
        """All from `query.start` on. An empty batch now and then keeps the summary current."""
        unreachable: dict[str, str] = {}
        news: asyncio.Queue[list[Excerpt] | RuneyaError] = asyncio.Queue(maxsize=2)

        async def relay(agent: AgentLogs) -> None:
            def reachable(error: Unreachable | None) -> None:
                unreachable.pop(agent.name, None)
                if error and agent.name != LOCAL_AGENT:
                    unreachable[agent.name] = error.message

            try:
                async with aclosing(agent.follow(reachable)) as batches:
                    async for excerpts in batches:
                        await news.put(excerpts)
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
