"""Putting a query to the agent that holds the logs."""

from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from typing import Any

from ...core.channel import Call
from ...core.logs.excerpt import Excerpt, Unpacker
from ...core.logs.query import LogQuery
from ...core.unit import LOCAL_AGENT
from ..agents.link import Link


class StackLogs:
    def __init__(self, links: Mapping[str, Link]) -> None:
        self._links = links

    async def stream(
        self, query: LogQuery
    ) -> AsyncGenerator[tuple[list[Excerpt], dict[str, Any]], None]:
        """Excerpts as they come, each time with the reader's summary so far."""
        unpacker = Unpacker()
        async with self._links[LOCAL_AGENT].call(Call.LOGS, query) as channel:
            while isinstance(data := await channel.receive_any(), bytes):
                yield list(unpacker.feed(data)), unpacker.summary

    async def collect(self, query: LogQuery) -> tuple[list[Excerpt], dict[str, Any]]:
        found: list[Excerpt] = []
        summary: dict[str, Any] = {}
        async with aclosing(self.stream(query)) as answer:
            async for excerpts, summary in answer:  # noqa: B007 - the last one is the whole
                found += excerpts
        return found, summary
