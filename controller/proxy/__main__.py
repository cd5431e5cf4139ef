"""The proxy's process. The first controller that needs it starts it, with its sockets."""

import asyncio
import os
import socket
import ssl
import sys
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from ...core.process.daemon import lift_file_limit, set_up_daemon
from .connection import Connection
from .protocol import LONGEST_LINE
from .router import Router

_TLS_HANDSHAKE = b"\x16"
_RETURN_SECONDS = 0.3  # for the controllers of an earlier proxy to connect
_FIRST_STACK_SECONDS = 5.0


async def serve(control: socket.socket, listeners: list[socket.socket], authority: str) -> None:
    loop, router = asyncio.get_running_loop(), Router()
    tls = _tls_context(Path(authority), router) if authority else None
    await asyncio.start_unix_server(router.follow, sock=control, limit=LONGEST_LINE)
    loop.call_later(_FIRST_STACK_SECONDS, router.drop_if_ended)
    async with asyncio.TaskGroup() as tasks:
        for listener in listeners:
            tasks.create_task(_accept(listener, router, tls, tasks))
        await router.finished.wait()
        _leave()


async def _accept(
    listener: socket.socket, router: Router, tls: ssl.SSLContext | None, tasks: asyncio.TaskGroup
) -> None:
    listener.setblocking(False)
    await asyncio.sleep(_RETURN_SECONDS)
    while True:
        try:
            client, _ = await asyncio.get_running_loop().sock_accept(listener)
        except OSError:  # out of descriptors
            await asyncio.sleep(0.1)
        else:
            tasks.create_task(_take_up(client, router, tls))


async def _take_up(client: socket.socket, router: Router, tls: ssl.SSLContext | None) -> None:
    """Serve HTTP, or HTTPS if the first byte is of that, so that both share one port."""
    loop = asyncio.get_running_loop()
    if tls:
        readable = asyncio.Event()
        loop.add_reader(client, readable.set)
        await readable.wait()
        loop.remove_reader(client)
    try:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        secure = tls if tls and client.recv(1, socket.MSG_PEEK) == _TLS_HANDSHAKE else None
        await loop.connect_accepted_socket(partial(Connection, router), client, ssl=secure)
    except OSError:
        client.close()


def _tls_context(folder: Path, router: Router) -> ssl.SSLContext:
    from .authority import Authority

    context_for = cache(Authority(folder).context_for)

    def choose(connection: Any, name: str | None, _: object) -> int | None:
        if not (name and router.find(name.lower())):
            return ssl.ALERT_DESCRIPTION_UNRECOGNIZED_NAME
        connection.context = context_for(name.lower())
        return None

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.sni_callback = choose
    return context


def _leave() -> None:
    """Close the ports before the lock, so that the next proxy finds them free."""
    lock, _, held, _, *listeners = sys.argv[1:]
    for descriptor in listeners:
        os.close(int(descriptor))
    path = Path(lock)
    with suppress(OSError):
        if os.fstat(int(held)).st_nlink:
            path.with_suffix(".sock").unlink()
            if not path.with_suffix(".log").stat().st_size:
                path.with_suffix(".log").unlink()
            path.unlink()
    os._exit(0)


def main() -> None:
    lock, authority, _, *descriptors = sys.argv[1:]
    set_up_daemon(Path(lock).with_suffix(".log"))
    lift_file_limit()
    control, *listeners = (socket.socket(fileno=int(each)) for each in descriptors)
    asyncio.run(serve(control, listeners, authority))


if __name__ == "__main__":
    main()
