"""Routes that search, follow and scroll through logs."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing

from aiohttp import web

from ...core.concurrency import race
from ...core.errors import RuneyaError
from ...core.logs.chunk import pack, pack_error, pack_summary
from ...core.logs.query import LogQuery
from ..app import Controller
from ..observe.logs import windows
from ..observe.logs.search import Page, PagedSearch, search_page
from ..observe.logs.windows import Histogram, HistogramRequest, Stretch, Window, WindowRequest
from .log_access import logged_units, logs_of
from .routing import Routes, parse
from .sockets import Socket

routes = Routes("logs")


@routes.add("GET", "/logs")
async def search_logs(controller: Controller, query: PagedSearch) -> Page:
    """Search all stored logs, newest first."""
    return await search_page(logs_of(controller), logged_units(controller, query.service), query)


@routes.add(
    "POST", "/logs/chunks", answer=bytes, media_type="application/octet-stream", internal=True
)
async def read_chunks(
    controller: Controller, request: web.Request, body: LogQuery
) -> web.StreamResponse:
    """Lines in the packed form that `runeya logs` reads. That form may change with any release."""
    logs, response = logs_of(controller), web.StreamResponse()
    await response.prepare(request)

    async def relay() -> None:
        try:
            async with aclosing(logs.follow(body) if body.follow else logs.stream(body)) as batches:
                async for chunks, summary in batches:
                    await response.write(b"".join([*pack(chunks), pack_summary(summary)]))
        except RuneyaError as error:
            await response.write(pack_error(error))

    async def show_life() -> None:  # through a long search that finds nothing
        while True:
            await asyncio.sleep(2)
            await response.write(pack_summary({}))

    await race(relay(), show_life())
    return response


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
