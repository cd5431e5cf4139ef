"""Logs that are on other machines, read through the controller like a local store."""

import queue
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from ...core.errors import RuneyaError, Unreachable
from ...core.logs.chunk import LogChunk, Unpacker
from ...core.logs.query import LogQuery
from .connection import Client, NotRunning

_RETRY_SECONDS = 0.3


class RelayedLogs:
    def __init__(self, client: Client, query: LogQuery) -> None:
        self.cursors = {owner: query.start.get(owner, 0) for owner in query.owners}
        self.more = False
        self.unreachable: dict[str, str] = {}  # by agent, why
        self._data = client.data
        self._query = query
        self._news: queue.Queue[list[LogChunk] | RuneyaError] = queue.Queue(maxsize=4)
        self._closed: threading.Event | None = None

    def history(self) -> Iterator[LogChunk]:
        unpacker = Unpacker()
        for data in self._ask(replace(self._query, follow=False)):
            yield from unpacker.feed(data)
        if "cursors" not in unpacker.summary:
            raise Unreachable("The controller went away in the middle of the logs.", "Try again.")
        self.cursors |= unpacker.summary["cursors"]
        self.more, self.unreachable = unpacker.summary["more"], unpacker.summary["unreachable"]

    def news(self, timeout: float) -> Iterator[LogChunk]:
        if not self._closed:
            self._closed = threading.Event()
            arguments = (self._closed, self._news, dict(self.cursors))
            threading.Thread(target=self._receive, args=arguments, daemon=True).start()
        with suppress(queue.Empty):
            for time_limit in (timeout, *[0] * self._news.maxsize):
                batch = self._news.get(timeout=time_limit)
                if isinstance(batch, RuneyaError):
                    raise batch
                self.cursors |= {chunk.owner: chunk.end for chunk in batch}
                yield from batch

    def add(self, owners: Iterable[str]) -> None:
        if fresh := [owner for owner in owners if owner not in self.cursors]:
            self.close()
            self.cursors |= dict.fromkeys(fresh, 0)

    def close(self) -> None:
        """What was received but not yet handed out is dropped, and asked for again next time."""
        if self._closed:
            self._closed.set()
        self._closed, self._news = None, queue.Queue(self._news.maxsize)

    def _ask(self, query: LogQuery) -> Iterator[bytes]:
        return Client(self._data).download("/logs/chunks", query.to_json())

    def _receive(
        self,
        closed: threading.Event,
        news: queue.Queue[list[LogChunk] | RuneyaError],
        cursors: dict[str, int],
    ) -> None:
        def hand_over(batch: list[LogChunk] | RuneyaError) -> None:
            while not closed.is_set():
                with suppress(queue.Full):
                    return news.put(batch, timeout=_RETRY_SECONDS)
            return None

        while not closed.is_set():
            asked = replace(
                self._query, owners=tuple(cursors), start=cursors, follow=True, last=None
            )
            unpacker = Unpacker()
            try:
                for data in self._ask(asked):
                    if closed.is_set():
                        return
                    if chunks := list(unpacker.feed(data)):
                        cursors |= {chunk.owner: chunk.end for chunk in chunks}
                        hand_over(chunks)
                    self.unreachable = unpacker.summary.get("unreachable", self.unreachable)
            except (NotRunning, Unreachable):
                pass  # it may be back later
            except RuneyaError as error:
                hand_over(error)
                return
            closed.wait(_RETRY_SECONDS)
