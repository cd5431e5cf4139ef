"""One channel's queue: delivers in order, retries, and says what it had to give up."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from ...core.concurrency import first_of
from .notice import Notice
from .undelivered import Undelivered

MOST_QUEUED = 50
RETRY_DELAYS = (1, 4, 16, 64, 256)
_LONGEST_WAIT = 3600  # whatever a server asks for


class Courier:
    def __init__(
        self,
        send: Callable[[Notice], Awaitable[None]],
        on_failure: Callable[[Notice, str], None],
        sleep: Callable[[float], Coroutine[Any, Any, None]] = asyncio.sleep,
    ) -> None:
        self._send = send
        self._on_failure = on_failure
        self._sleep = sleep
        self._queue: deque[Notice] = deque()
        self._in_hand: Notice | None = None
        self._last_failure = ""
        self._posted = asyncio.Event()
        self._hurried = asyncio.Event()
        self._idle = asyncio.Event()
        self._idle.set()

    def take(self, notice: Notice) -> None:
        """Never waits. When the queue is full the oldest goes, since the latest is what is true."""
        if len(self._queue) == MOST_QUEUED:
            self._give_up(self._queue.popleft(), f"{MOST_QUEUED} newer ones were waiting.")
        self._queue.append(notice)
        self._idle.clear()
        self._posted.set()

    def hurry(self) -> None:
        """From now on each notification gets one more attempt, with no backoff before it."""
        self._hurried.set()

    async def emptied(self) -> None:
        await self._idle.wait()

    def abandon(self, why: str) -> None:
        for notice in filter(None, (self._in_hand, *self._queue)):
            self._give_up(notice, why)
        self._in_hand = None
        self._queue.clear()

    async def run(self) -> None:
        while True:
            await self._posted.wait()
            self._posted.clear()
            while self._queue:
                await self._deliver(self._queue.popleft())
            self._idle.set()

    async def _deliver(self, notice: Notice) -> None:
        self._in_hand, delays = notice, iter(RETRY_DELAYS)
        while self._in_hand:
            try:
                await self._send(notice)
                self._in_hand, self._last_failure = None, ""
            except Undelivered as failure:
                self._last_failure = str(failure)
                delay = next(delays, 0) if failure.passing and not self._hurried.is_set() else 0
                if not delay:
                    self._in_hand = None
                    self._on_failure(notice, self._last_failure)
                # A pause that the server asked for holds for the next notification too.
                if failure.wait:
                    await self._sleep(min(failure.wait, _LONGEST_WAIT))
                if delay > failure.wait:
                    await first_of(self._sleep(delay - failure.wait), self._hurried.wait())

    def _give_up(self, notice: Notice, why: str) -> None:
        self._on_failure(notice, f"{why} {self._last_failure}".rstrip())
