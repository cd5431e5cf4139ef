"""Routes that run the stack and report on it."""

import json
from contextlib import aclosing
from dataclasses import dataclass
from typing import Annotated

from aiohttp import web
from pydantic import Field

from ...core.protocol.operations import (
    WARNING_HEADER,
    Info,
    Outcome,
    Progress,
    StartRequest,
    StopRequest,
    WaitRequest,
)
from ...core.protocol.status import ServiceRow
from ...core.protocol.wire import Wire
from ..app import Controller
from ..state.events import IN_MEMORY, Event
from .routing import Routes, json_response

routes = Routes("stack")
_JSON_LINES = "application/x-ndjson"


@dataclass(frozen=True)
class Names(Wire):
    name: tuple[str, ...] = ()


@dataclass(frozen=True)
class EventRange(Wire):
    after: Annotated[int, Field(ge=0)] = 0
    limit: Annotated[int, Field(ge=0, le=10_000)] = IN_MEMORY


@dataclass(frozen=True)
class LeaseState(Wire):
    down: bool


@routes.add("GET", "/services", answer=list[ServiceRow])
async def list_services(controller: Controller, query: Names) -> web.Response:
    """A row for each replica, as `runeya status --json` prints.

    While the state files are invalid, the Runeya-Warning header says why.
    """
    response = json_response(await controller.operations.status(query.name))
    if problem := controller.state.problem:
        response.headers[WARNING_HEADER] = json.dumps(str(problem)[:1000])
    return response


@routes.add("POST", "/up")
async def up(controller: Controller, body: StartRequest) -> Outcome:
    """Start in dependency order, run tasks, restart what is outdated and stop what was removed."""
    return await controller.operations.up(body)


@routes.add("POST", "/start")
async def start(controller: Controller, body: StartRequest) -> Outcome:
    """Start services, with what they depend on."""
    return await controller.operations.start(body)


@routes.add("POST", "/ensure", internal=True)
async def ensure(controller: Controller, body: StartRequest) -> Outcome:
    """Start only what is missing, and restart nothing."""
    return await controller.operations.ensure(body)


@routes.add("POST", "/restart")
async def restart(controller: Controller, body: StartRequest) -> Outcome:
    """Stop services, and start them from what the files say now."""
    return await controller.operations.restart(body)


@routes.add("POST", "/use-environment")
async def use_environment(controller: Controller, body: StartRequest) -> Outcome:
    """Make an environment active, and restart just the services whose variables change."""
    return await controller.operations.use_environment(body)


@routes.add("POST", "/stop")
async def stop(controller: Controller, body: StopRequest) -> Outcome:
    """Stop services, dependents first."""
    return await controller.operations.stop(body)


@routes.add("POST", "/down")
async def down(controller: Controller, body: StopRequest) -> Outcome:
    """Stop every service, then the local daemons. Names are not used."""
    return await controller.down(body)


@routes.add("POST", "/lease", internal=True)
async def begin_lease(controller: Controller) -> LeaseState:
    """Say that this controller was started only for one command, and may go down when idle."""
    controller.lease.begin()
    return LeaseState(down=False)


@routes.add("POST", "/lease/end", internal=True)
async def end_lease(controller: Controller) -> LeaseState:
    """Take a leased controller down now, unless a service or an AI run needs it."""
    return LeaseState(down=await controller.lease.end())


@routes.add("POST", "/wait")
async def wait(controller: Controller, body: WaitRequest) -> Outcome:
    """Answer once the services are ready or stopped."""
    return await controller.operations.wait(body)


@routes.add("POST", "/progress", answer=Progress, media_type=_JSON_LINES)
async def progress(
    controller: Controller, request: web.Request, body: WaitRequest
) -> web.StreamResponse:
    """Wait, with a line of JSON whenever rows change. The last line has the verdict.

    While nothing changes, a line with no rows comes every few seconds.
    """
    response = web.StreamResponse(headers={"Content-Type": _JSON_LINES})
    async with aclosing(controller.operations.progress(body)) as updates:
        async for update in updates:
            if not response.prepared:
                await response.prepare(request)
            await response.write(update.dumps().encode() + b"\n")
    return response


@routes.add("GET", "/events")
async def list_events(controller: Controller, query: EventRange) -> list[Event]:
    """The latest events, oldest first."""
    return controller.events.since(query.after, query.limit)


@routes.add("GET", "/info")
async def info(controller: Controller) -> Info:
    """Where the daemons listen, and their pids."""
    return await controller.info()
