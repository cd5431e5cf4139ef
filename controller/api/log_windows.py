"""Routes for a scrolling view of the logs."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from aiohttp import web

from ..controller import Controller
from ..logs import windows
from ..logs.windows import Histogram, HistogramRequest, Stretch, Window, WindowRequest
from .log_access import logged_units, logs_of
from .routing import Routes, parse
from .sockets import Socket

routes = Routes("logs")


@routes.add("POST", "/logs/window")
async def read_window(controller: Controller, body: WindowRequest) -> Window:
    """The first or the last lines of a stretch."""
    return await windows.window(logs_of(controller), logged_units(controller, body.service), body)


@routes.add("POST", "/logs/histogram")
async def read_histogram(controller: Controller, body: HistogramRequest) -> Histogram:
    """How the matching lines are spread over time."""
    return await windows.histogram(
        logs_of(controller), logged_units(controller, body.service), body
    )


@routes.add("POST", "/logs/download", answer=str, media_type="text/plain")
async def download_logs(
    controller: Controller, request: web.Request, body: Stretch
) -> web.StreamResponse:
    """Every matching line, as text."""
    response = web.StreamResponse(headers={"Content-Type": "text/plain; charset=utf-8"})
    units = logged_units(controller, body.service)
    async with aclosing(windows.as_text(logs_of(controller), units, body)) as pieces:
        async for piece in pieces:
            if not response.prepared:  # until now, an error could still have its own status
                await response.prepare(request)
            await response.write(piece)
    return response


@routes.add("GET", "/logs/live", answer=Window, socket=Stretch)
async def follow_logs(controller: Controller, request: web.Request) -> web.WebSocketResponse:
    """A WebSocket that pushes new lines.

    In a flood, a line with `skipped` stands for that many lines from its `seq` on.
    """

    def updates(opening: bytes) -> AsyncGenerator[Window, None]:
        asked = parse(Stretch, opening)
        return windows.follow(logs_of(controller), logged_units(controller, asked.service), asked)

    return await Socket(request).serve(updates)
