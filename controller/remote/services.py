"""Ports and files follow services to other machines. A stack on one machine loads none of it."""

import asyncio
from typing import TYPE_CHECKING

from ...core.concurrency import race
from ...core.protocol.status import ServiceRow
from ...core.protocol.unit import LOCAL_AGENT, Unit
from ..reconcile.hooks import Hook
from ..reconcile.reconciler import Reconciler
from ..state.events import Event

if TYPE_CHECKING:
    from .forwarding.forwarder import Forwarder
    from .sync.syncer import Syncer


class RemoteServices(Hook):
    def __init__(self, reconciler: Reconciler) -> None:
        self._reconciler = reconciler
        self._parts: tuple[Forwarder, Syncer] | tuple[()] = ()
        self._begun = asyncio.Event()
        self._begin_if_needed()

    async def run(self) -> None:
        await self._begun.wait()
        await race(*(part.run() for part in self._parts))

    async def release(self) -> None:
        if self._parts:
            await self._parts[0].release()

    def annotate(self, row: ServiceRow) -> ServiceRow:
        for part in self._parts:
            row = part.annotate(row)
        return row

    async def before_start(self) -> list[str]:
        self._begin_if_needed()
        return [warning for part in self._parts for warning in await part.before_start()]

    async def before_shortcut(self, unit: Unit) -> None:
        if self._parts:
            await self._parts[1].before_shortcut(unit)

    def gate(self, unit: Unit) -> str | None:
        return next(filter(None, (part.gate(unit) for part in self._parts)), None)

    def ready_gate(self, unit: Unit) -> str | None:
        return self._parts[0].ready_gate(unit) if self._parts else None

    def on_event(self, event: Event) -> None:
        if event.type == "state_changed":
            self._begin_if_needed()

    def _begin_if_needed(self) -> None:
        reconciler = self._reconciler
        known = (*reconciler.state.plan.units.values(), *reconciler.stack_state.units.values())
        if self._parts or all(each.unit.agent == LOCAL_AGENT for each in known):
            return
        from .forwarding.forwarder import Forwarder
        from .sync.syncer import Syncer

        self._parts = Forwarder(reconciler), Syncer(reconciler)
        self._begun.set()
