"""Ports and files follow services to other machines. A stack on one machine loads none of it."""

import asyncio
from typing import TYPE_CHECKING

from ...core.concurrency import race
from ...core.protocol.status import ServiceRow
from ...core.protocol.unit import LOCAL_AGENT
from ..state.events import Event
from .reconciler import Reconciler

if TYPE_CHECKING:
    from ..agents.forwarding.forwarder import Forwarder
    from ..agents.sync.syncer import Syncer


class RemoteServices:
    def __init__(self, reconciler: Reconciler) -> None:
        self._reconciler = reconciler
        self._parts: tuple[Forwarder, Syncer] | tuple[()] = ()
        self._begun = asyncio.Event()
        reconciler.preparers.append(self._prepare)
        reconciler.events.listeners.append(self._heard)
        self._begin_if_needed()

    async def run(self) -> None:
        await self._begun.wait()
        await race(*(part.run() for part in self._parts))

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
        reconciler = self._reconciler
        known = (*reconciler.state.plan.units.values(), *reconciler.stack_state.entries.values())
        if self._parts or all(each.unit.agent == LOCAL_AGENT for each in known):
            return
        from ..agents.forwarding.forwarder import Forwarder
        from ..agents.sync.syncer import Syncer

        self._parts = Forwarder(reconciler), Syncer(reconciler)
        reconciler.stack_state.gates += (part.gate for part in self._parts)
        reconciler.fresheners.append(self._parts[1].freshen)
        self._begun.set()
