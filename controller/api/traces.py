"""Routes that list and show traces."""

import asyncio
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from ...core.protocol.wire import Wire
from ..app import Controller
from ..observe.traces.answers import ServiceMap, Trace, TraceList
from .routing import Routes

if TYPE_CHECKING:
    from ..observe.traces.reading import Traces

routes = Routes("traces")


@dataclass(frozen=True)
class TraceSearch(Wire):
    """`service` takes services, groups and projects. `slowerThan` is in milliseconds."""

    service: tuple[str, ...] = ()
    errors: bool = False
    slower_than: Annotated[float, Field(ge=0, le=10**12)] = 0
    slowest: bool = False
    limit: Annotated[int, Field(ge=1, le=1000)] = 20


@routes.add("GET", "/traces")
async def list_traces(controller: Controller, query: TraceSearch) -> TraceList:
    """List the latest traces, or the slowest, as `runeya traces --json` prints."""
    units = controller.operations.units(query.service) if query.service else []
    found = await asyncio.to_thread(
        _traces(controller).latest,
        [unit.id for unit in units],
        errors=query.errors,
        slower_than=query.slower_than,
        slowest=query.slowest,
        limit=query.limit,
    )
    return replace(found, unreachable=controller.missing_spans)


@routes.add("GET", "/traces/{trace}")
async def read_trace(controller: Controller, trace: str) -> Trace:
    """Give one trace with its spans, by its id or the beginning of that."""
    found = await asyncio.to_thread(_traces(controller).one, trace)
    return replace(found, unreachable=controller.missing_spans)


@routes.add("GET", "/service-map", internal=True)
async def read_service_map(controller: Controller) -> ServiceMap:
    """Count who calls whom in the latest traces."""
    by_port = {port: unit.label for unit in controller.operations.units() for port in unit.ports}
    found = await asyncio.to_thread(_traces(controller).service_map, by_port)
    return replace(found, unreachable=controller.missing_spans)


def _traces(controller: Controller) -> "Traces":
    from ..observe.traces.reading import Traces

    return Traces(controller.state.store.data)
