"""Ports and files follow services to other machines. A stack on one machine loads none of it."""

import asyncio
from typing import TYPE_CHECKING

from ..core.concurrency import first_of
from ..core.status import ServiceRow
from ..core.unit import LOCAL_AGENT
from .coordinator import Coordinator
from .events import Event

if TYPE_CHECKING:
    from .forwarding.forwarder import Forwarder
    from .sync.syncer import Syncer


class Following:
    def __init__(self, coordinator: Coordinator) -> None:
        self._coordinator = coordinator
        self._parts: tuple[Forwarder, Syncer] | tuple[()] = ()
        self._begun = asyncio.Event()
        coordinator.preparers.append(self._prepare)
        coordinator.events.listeners.append(self._heard)
        self._begin_if_needed()

    async def run(self) -> None:
        await self._begun.wait()
        await first_of(*(part.run() for part in self._parts))

    async def release(self) -> None:
        if self._parts:
            await self._parts[0].release()

    def shown(self, row: ServiceRow) -> ServiceRow:
        for part in self._parts:
            row = part.shown(row)
        return row

    async def _prepare(self) -> list[str]:
        self._begin_if_needed()
        return [warning for part in self._parts for warning in await part.prepare()]

    def _heard(self, event: Event) -> None:
        if event.type == "state_changed":
            self._begin_if_needed()

    def _begin_if_needed(self) -> None:
        coordinator = self._coordinator
        known = (*coordinator.state.plan.units.values(), *coordinator.board.entries.values())
        if self._parts or all(each.unit.agent == LOCAL_AGENT for each in known):
            return
        from .forwarding.forwarder import Forwarder
        from .sync.syncer import Syncer

        self._parts = Forwarder(coordinator), Syncer(coordinator)
        coordinator.board.gates += (part.gate for part in self._parts)
        coordinator.fresheners.append(self._parts[1].freshen)
        self._begun.set()
