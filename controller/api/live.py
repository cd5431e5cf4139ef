"""The route that pushes every change of the stack."""

import asyncio
import time
from collections.abc import AsyncGenerator
from dataclasses import dataclass, field

from aiohttp import web

from ...core.clock import epoch_ms
from ...core.protocol.status import ServiceRow, Status, Usage
from ...core.protocol.wire import Wire
from ..app import Controller
from ..observe.overview import Overview, overview
from ..state.events import IN_MEMORY, Event
from .routing import Routes, parse
from .sockets import Socket

routes = Routes("stack")
_SAMPLE_SECONDS = 2.0
_LEAST_PAUSE = 0.08


@dataclass(frozen=True)
class Watching(Wire):
    after: int | None = None  # send the events after this seq; by default only new ones
    measure: bool = True  # sample CPU and memory, which a hidden tab has no use for


@dataclass(frozen=True)
class Update(Wire):
    """What changed. The first has everything, and one comes at least every few seconds."""

    now: int
    services: list[ServiceRow]
    order: list[str] | None = None
    stack: Overview | None = None
    events: list[Event] = field(default_factory=list)
    sampled: bool = False


class _Watcher:
    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self._measure = True

    def hear(self, message: bytes) -> None:
        self._measure = parse(Watching, message).measure

    async def updates(self, opening: bytes) -> AsyncGenerator[Update, None]:
        controller, asked = self._controller, parse(Watching, opening)
        operations, changes = controller.operations, controller.reconciler.changes
        self._measure = asked.measure
        latest = controller.events.recent[-1].seq if controller.events.recent else 0
        seq = latest if asked.after is None else min(asked.after, latest)
        shown: dict[str, ServiceRow] = {}
        order, stack, usage, sample_at, silent = None, None, {}, 0.0, set[str]()
        while True:
            generation, began = changes.generation, time.monotonic()
            if sampled := began >= sample_at:
                sample_at = began + _SAMPLE_SECONDS
                if self._measure or order is None:
                    usage, silent = _measurements(await operations.status())
            units = operations.units()
            rows = operations.rows(units, usage, silent)
            events = controller.events.since(seq, IN_MEMORY)
            seq = events[-1].seq if events else seq
            ids, described = [row.id for row in rows], overview(controller.state, units)
            yield Update(
                now=epoch_ms(),
                services=[row for row in rows if shown.get(row.id) != row],
                order=ids if ids != order else None,
                stack=described if described != stack else None,
                events=events,
                sampled=sampled and self._measure,
            )
            shown, order, stack = dict(zip(ids, rows, strict=True)), ids, described
            await asyncio.sleep(max(_LEAST_PAUSE, len(rows) / 2000))
            await changes.after(generation, sample_at - time.monotonic())


def _measurements(rows: list[ServiceRow]) -> tuple[dict[str, Usage], set[str]]:
    usage = {row.id: Usage(row.cpu or 0, row.memory, 0) for row in rows if row.memory is not None}
    return usage, {row.agent for row in rows if row.status is Status.UNKNOWN}


@routes.add("GET", "/live", answer=Update, socket=Watching)
async def live(controller: Controller, request: web.Request) -> web.WebSocketResponse:
    """A WebSocket that pushes changed rows and new events."""
    watcher = _Watcher(controller)
    return await Socket(request).serve(watcher.updates, watcher.hear)
