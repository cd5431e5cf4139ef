"""Serving HTTP on a socket that already listens, and ending that at once."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakSet

from aiohttp import web

_ENDING_SECONDS = 1.0


@asynccontextmanager
async def serving_http(
    runner: web.BaseRunner, listener: socket.socket, tls: ssl.SSLContext | None = None
) -> AsyncIterator[None]:
    """Requests still in progress at the end are cancelled.

    aiohttp would wait for them, and logs a traceback if one ends just as its timeout does.
    """
    await runner.setup()
    assert runner.server
    answer, connections = runner.server.request_handler, WeakSet[asyncio.Task[None]]()

    async def answer_and_note(request: web.BaseRequest) -> web.StreamResponse:
        connections.add(request.task)
        try:
            return await answer(request)
        except ConnectionError:
            if request.transport and not request.transport.is_closing():
                raise
            return web.Response(status=499)  # the client is gone, which is no fault of ours

    runner.server.request_handler = answer_and_note
    site = web.SockSite(runner, listener, ssl_context=tls, backlog=512)
    try:
        await site.start()
        yield
    finally:
        if site in runner.sites:
            await site.stop()
        if cancelled := [task for task in connections if task.cancel()]:
            await asyncio.wait(cancelled, timeout=_ENDING_SECONDS)
        await runner.cleanup()
