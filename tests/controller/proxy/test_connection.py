import asyncio
import hashlib
import itertools
import random
from contextlib import asynccontextmanager

import aiohttp
import pytest
from aiohttp import web

from runeya.controller.proxy.connection import Connection
from runeya.controller.proxy.protocol import Availability, Route, RouteTable, Upstream
from runeya.controller.proxy.router import Router

HOST = {"Host": "web.shop.localhost"}


class Controller:
    def is_closing(self):
        return True

    def close(self):
        pass


@asynccontextmanager
async def proxied(handler):
    """Gives the port of a proxy in front of this handler."""
    runner = web.ServerRunner(web.Server(handler, handler_cancellation=True), shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    route = Route("web", Availability.UP, "", (Upstream(("127.0.0.1",), runner.addresses[0][1]),))
    table = RouteTable("/nowhere", "", {HOST["Host"]: route})
    router, lines, connections = Router(), asyncio.StreamReader(), []
    lines.feed_data(table.dumps().encode() + b"\n")
    following = asyncio.create_task(router.follow(lines, Controller()))

    def accept():
        connections.append(Connection(router))
        return connections[-1]

    server = await asyncio.get_running_loop().create_server(accept, "127.0.0.1", 0)
    try:
        yield server.sockets[0].getsockname()[1]
    finally:
        server.close()
        following.cancel()
        await runner.cleanup()
        while any(each._serving for each in connections):
            await asyncio.sleep(0.01)
        await asyncio.sleep(0)


async def send(port, *pieces):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    for piece in pieces:
        writer.write(piece)
        await asyncio.sleep(0)
    answer = await reader.read()
    writer.close()
    await writer.wait_closed()
    return answer


async def digest(request):
    total = hashlib.sha256()
    async for piece in request.content.iter_any():
        total.update(piece)
    return web.Response(text=total.hexdigest())


async def test_requests_keep_their_bodies_however_they_are_framed_and_split():
    pick = random.Random(7)
    async with proxied(digest) as port:
        for _ in range(15):
            bodies = [pick.randbytes(pick.choice([1, 50, 400_000])) for _ in range(2)]
            start = b"POST / HTTP/1.1\r\nHost: WEB.shop.localhost:1\r\n"
            chunks = b"".join(b"%x;a=b\r\n%s\r\n" % (len(body), body) for body in bodies)
            raw = (
                b"HEAD / HTTP/1.1\r\nHost: web.shop.localhost\r\n\r\n"
                + (start + b"Transfer-Encoding: chunked\r\n\r\n" + chunks + b"0\r\n\r\n")
                + (start + b"Connection: close\r\nContent-Length: %d\r\n\r\n" % len(bodies[0]))
                + bodies[0]
            )
            cuts = [0, *sorted(pick.sample(range(len(raw)), 8)), len(raw)]
            answer = await send(port, *(raw[a:b] for a, b in itertools.pairwise(cuts)))
            assert answer.count(b"HTTP/1.1 200") == 3
            assert hashlib.sha256(b"".join(bodies)).hexdigest().encode() in answer
            assert answer.endswith(hashlib.sha256(bodies[0]).hexdigest().encode())


async def test_events_and_websockets_stream_and_end_when_the_client_leaves():
    ended = asyncio.Queue()

    async def handler(request):
        try:
            if request.path == "/events":
                await (response := web.StreamResponse()).prepare(request)
                await response.write(b"data: one\n\n")
                await asyncio.Event().wait()
            await (socket := web.WebSocketResponse()).prepare(request)
            async for message in socket:
                await socket.send_str(message.data.upper())
            return socket
        finally:
            ended.put_nowait(request.path)

    async with proxied(handler) as port, aiohttp.ClientSession(headers=HOST) as client:
        async with client.get(f"http://127.0.0.1:{port}/events") as events:
            assert await events.content.readline() == b"data: one\n"
        assert await ended.get() == "/events"
        async with client.ws_connect(f"http://127.0.0.1:{port}/socket") as socket:
            await socket.send_str("hello")
            assert await socket.receive_str() == "HELLO"
        assert await ended.get() == "/socket"


async def test_an_upload_may_ask_first_whether_to_go_on():
    async def handler(request):
        await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        return await digest(request)

    async with proxied(handler) as port, aiohttp.ClientSession(headers=HOST) as client:
        answer = await client.put(f"http://127.0.0.1:{port}/", data=b"body", expect100=True)
        assert await answer.text() == hashlib.sha256(b"body").hexdigest()


@pytest.mark.parametrize(
    ("rest", "status"),
    [
        (b"/ HTTP/1.1\r\nHost: other.shop.localhost", 404),
        (b"/ HTTP/1.1\r\nHost: 127.0.0.1", 404),
        (b"/ HTTP/1.1", 400),
        (b"/ HTTP/1.1\r\nHost: web.shop.localhost\r\nHost: other.localhost", 400),
        (b"http://other.localhost/ HTTP/1.1\r\nHost: web.shop.localhost", 400),
        (b"/ HTTP/1.1\r\nHost: web.shop.localhost\r\nContent-Length: -1", 400),
        (b"/ HTTP/1.1\r\nHost: web.shop.localhost\r\nCookie: " + b"x" * 200_000, 400),
    ],
    ids=lambda value: str(value)[-30:],
)
async def test_other_hosts_and_malformed_requests_reach_no_service(rest, status):
    async with proxied(digest) as port:
        assert (await send(port, b"GET %s\r\n\r\n" % rest)).startswith(b"HTTP/1.1 %d" % status)
