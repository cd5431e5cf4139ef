"""A delivery queue for each channel in the files. Every notification goes to all of them."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from ....core.concurrency import race
from ....core.errors import RuneyaError
from ...plan.live_state import LiveState
from ...state.events import EventLog
from ...state.models.channel import Channel, by_name
from .notice import Notice, Undelivered

MOST_QUEUED = 50
RETRY_DELAYS = (1, 4, 16, 64, 256)
LONGEST_WAIT = 3600  # whatever a server asks for


class DeliveryQueue:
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
                    await self._sleep(min(failure.wait, LONGEST_WAIT))
                if delay > failure.wait:
                    await race(self._sleep(delay - failure.wait), self._hurried.wait())

    def _give_up(self, notice: Notice, why: str) -> None:
        self._on_failure(notice, f"{why} {self._last_failure}".rstrip())


_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _Route:
    channel: Channel
    delivery_queue: DeliveryQueue
    task: asyncio.Task[None]


class Dispatch:
    def __init__(self, events: EventLog, state: LiveState, tasks: asyncio.TaskGroup) -> None:
        self._events = events
        self._state = state
        self._tasks = tasks
        self._routes: dict[str, _Route] = {}

    def follow_files(self) -> None:
        """Nothing more goes to a channel that was removed or changed."""
        channels = by_name(self._state.stack.local.channels if self._state.stack else [])
        for name in [n for n, route in self._routes.items() if route.channel != channels.get(n)]:
            self._end(name, "The channel was changed or removed first.")
        for name, channel in channels.items():
            if name not in self._routes:
                delivery_queue = DeliveryQueue(
                    partial(self._send, name, channel), partial(self._failed, name)
                )
                self._routes[name] = _Route(
                    channel, delivery_queue, self._tasks.create_task(delivery_queue.run())
                )

    def hand_out(self, notice: Notice) -> None:
        for route in self._routes.values():
            route.delivery_queue.take(notice)

    async def close(self, grace: float) -> None:
        for route in self._routes.values():
            route.delivery_queue.hurry()
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(grace):
                    for route in self._routes.values():
                        await route.delivery_queue.emptied()
        finally:
            for name in list(self._routes):
                self._end(name, "The controller ended first.")

    def _end(self, name: str, why: str) -> None:
        route = self._routes.pop(name)
        route.task.cancel()
        route.delivery_queue.abandon(why)

    async def _send(self, name: str, channel: Channel, notice: Notice) -> None:
        from ...state.notifications.destination import open_channel
        from .sending import send

        try:
            await send(open_channel(name, channel, self._state.store.keyring()), notice)
        except Undelivered:
            raise
        except RuneyaError as problem:
            raise Undelivered(problem.message, problem.fix) from None
        except Exception as error:  # it must not end the controller, and its text may hold the URL
            _log.error("Sending to the channel '%s' raised %s", name, type(error).__name__)
            raise Undelivered(f"Sending hit a bug ({type(error).__name__}).") from None

    def _failed(self, name: str, notice: Notice, reason: str) -> None:
        payload = {"channel": name, "title": notice.title, "reason": reason}
        self._events.add("notification_failed", payload)
