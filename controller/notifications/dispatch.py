"""Keeps a courier for each channel in the files, and hands every notification to all of them."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from ...core.errors import RuneyaError
from ...core.models.channel import Channel, by_name
from ..events import EventLog
from ..live_state import LiveState
from .courier import Courier
from .destination import open_channel
from .notice import Notice
from .sending import send
from .undelivered import Undelivered

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _Route:
    channel: Channel
    courier: Courier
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
                courier = Courier(partial(self._send, name, channel), partial(self._failed, name))
                self._routes[name] = _Route(
                    channel, courier, self._tasks.create_task(courier.run())
                )

    def hand_out(self, notice: Notice) -> None:
        for route in self._routes.values():
            route.courier.take(notice)

    async def close(self, grace: float) -> None:
        for route in self._routes.values():
            route.courier.hurry()
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(grace):
                    for route in self._routes.values():
                        await route.courier.emptied()
        finally:
            for name in list(self._routes):
                self._end(name, "The controller ended first.")

    def _end(self, name: str, why: str) -> None:
        route = self._routes.pop(name)
        route.task.cancel()
        route.courier.abandon(why)

    async def _send(self, name: str, channel: Channel, notice: Notice) -> None:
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
