import asyncio
import socket

import pytest
from aiohttp import web

from runeya.core.http_server import serving_http

UPGRADE = (
    b"GET / HTTP/1.1\r\nHost: a\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
)


@pytest.mark.parametrize("hangs_up", [True, False])
async def test_a_connection_error_is_logged_only_if_the_client_is_still_there(caplog, hangs_up):
    ended = asyncio.Event()

    async def handle(request):
        try:
            if not hangs_up:
                raise ConnectionRefusedError("of some other server")
            client.close()
            while request.transport:
                await asyncio.sleep(0.01)
            await web.WebSocketResponse().prepare(request)
        finally:
            ended.set()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        async with serving_http(web.ServerRunner(web.Server(handle)), listener):
            with socket.create_connection(listener.getsockname()) as client:
                client.sendall(UPGRADE)
                await ended.wait()
    assert ("Traceback" in caplog.text) != hangs_up
