"""A controller that was started only for an AI run goes down again when nobody needs it."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from ...core.concurrency import ChangeSignal, race
from ...core.errors import RuneyaError
from ...core.protocol.operations import StopRequest

if TYPE_CHECKING:
    from ..app import Controller

_LINGER_SECONDS = 30.0  # in case the command that started it was killed before it could say so
_FAREWELL_SECONDS = 0.1


class Lease:
    def __init__(self, controller: "Controller", tasks: asyncio.TaskGroup) -> None:
        self._controller = controller
        self._tasks = tasks
        self._is_borrowed = False

    def begin(self) -> None:
        changes, finished = self._controller.conversations.changes, self._controller.finished
        if not (self._is_borrowed or finished.is_set()):
            self._is_borrowed = True
            self._tasks.create_task(race(self._linger(changes), finished.wait()))

    async def end(self) -> bool:
        """Go down, unless the controller was asked for in earnest or is still at work."""
        controller, reconciler = self._controller, self._controller.reconciler
        if self._is_borrowed and controller.conversations.is_busy:
            await asyncio.sleep(_FAREWELL_SECONDS)  # the caller's own stream may be closing
        states = reconciler.stack_state.units.values()
        if any(e.is_wanted or e.may_run for e in states):
            self._is_borrowed = False
        if not self._is_borrowed or controller.conversations.is_busy:
            return False
        if reconciler.shortcuts_running:
            return False
        with suppress(RuneyaError):
            await controller.down(StopRequest())
            return True
        return False

    async def _linger(self, changes: ChangeSignal) -> None:
        while self._is_borrowed:
            rings = changes.rings
            await asyncio.sleep(_LINGER_SECONDS)
            if rings == changes.rings and await self.end():
                return
