"""Routes that read logs."""

import asyncio
from contextlib import aclosing

from aiohttp import web

from ...core.concurrency import first_of
from ...core.errors import RuneyaError
from ...core.logs.excerpt import pack, pack_error, pack_summary
from ...core.logs.query import LogQuery
from ..controller import Controller
from ..logs.search import Page, PagedSearch, search_page
from .log_access import logged_units, logs_of
from .routing import Routes

routes = Routes("logs")


@routes.add("GET", "/logs")
async def search_logs(controller: Controller, query: PagedSearch) -> Page:
    """Search all stored logs, newest first."""
    return await search_page(logs_of(controller), logged_units(controller, query.service), query)


@routes.add("POST", "/logs/chunks", answer=bytes, media_type="application/octet-stream")
async def read_chunks(
    controller: Controller, request: web.Request, body: LogQuery
) -> web.StreamResponse:
    """Lines in the packed form that `runeya logs` reads. That form may change with any release."""
    logs, response = logs_of(controller), web.StreamResponse()
    await response.prepare(request)

    async def relay() -> None:
        try:
            async with aclosing(logs.follow(body) if body.follow else logs.stream(body)) as batches:
                async for excerpts, summary in batches:
                    await response.write(b"".join([*pack(excerpts), pack_summary(summary)]))
        except RuneyaError as error:
            await response.write(pack_error(error))

    async def show_life() -> None:  # through a long search that finds nothing
        while True:
            await asyncio.sleep(2)
            await response.write(pack_summary({}))

    await first_of(relay(), show_life())
    return response
