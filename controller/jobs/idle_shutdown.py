"""A controller that was started only for one command goes down again when nobody needs it."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from ...core.errors import RuneyaError
from ...core.protocol.operations import StopRequest
from ..reconcile.reconciler import Reconciler

_LINGER_SECONDS = 30.0  # in case the command that started it was killed before it could say so
_HANG_UP_SECONDS = 0.1


class Lease:
    def __init__(
        self,
        reconciler: Reconciler,
        down: Callable[[StopRequest], Awaitable[object]],
        is_busy: Callable[[], bool],
        activity: Callable[[], int],
    ) -> None:
        """`is_busy` tells of work other than services, and `activity` counts its changes."""
        self._reconciler = reconciler
        self._down = down
        self._is_busy = is_busy
        self._activity = activity
        self._held = asyncio.Event()

    def begin(self) -> None:
        self._held.set()

    async def end(self) -> bool:
        """Go down, unless a service is wanted or other work goes on."""
        if self._held.is_set() and self._is_busy():
            await asyncio.sleep(_HANG_UP_SECONDS)  # the caller's own stream may be closing
        if any(s.is_wanted or s.may_run for s in self._reconciler.stack_state.units.values()):
            self._held.clear()
        if self._held.is_set() and not (self._is_busy() or self._reconciler.shortcuts_running):
            with suppress(RuneyaError):
                await self._down(StopRequest())
                return True
        return False

    async def expire(self) -> None:
        """End a lease that has seen no activity for a while."""
        while await self._held.wait():
            before = self._activity()
            await asyncio.sleep(_LINGER_SECONDS)
            if before == self._activity():
                await self.end()
