"""Two real sockets, joined by streams over a pair of queues."""

import asyncio
import os
import socket
from contextlib import asynccontextmanager, suppress

import pytest

from runeya.core.forwarding import streams
from runeya.core.forwarding.connection import Connection, connect
from runeya.core.forwarding.loopback import Listeners, is_free
from runeya.core.forwarding.streams import Streams
from runeya.core.protocol.channel import ChannelClosed
from support.agent_rig import eventually
from support.programs import free_port


class End:
    def __init__(self, inbox, outbox):
        self.send, self.receive_any = outbox.put, inbox.get


@asynccontextmanager
async def forwarded(target):
    """Yields a port that leads to `target`, and the near side's streams and task."""
    there, back, tasks, port = asyncio.Queue(), asyncio.Queue(), [], free_port()

    def arrive(stream, number):
        tasks.append(asyncio.create_task(connect(stream, number)))

    near = Streams(End(back, there), arrive, print, dialed=True)
    far = Streams(End(there, back), arrive, print, dialed=False)
    tasks += [asyncio.create_task(each.run()) for each in (near, far)]
    listeners = Listeners(lambda _: Connection(lambda: near.open(target)))
    await listeners.listen_on([port])
    try:
        yield port, (near, far), tasks
    finally:
        listeners.close()
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


@pytest.fixture
def target():
    with socket.create_server(("::1", 0), family=socket.AF_INET6) as listener:
        listener.settimeout(60)
        yield listener


async def pair(port, target):
    client = socket.create_connection(("127.0.0.1", port), timeout=60)
    server, _ = await asyncio.to_thread(target.accept)
    server.settimeout(60)
    return client, server


async def read_all(connection):
    with connection.makefile("rb") as file:
        return await asyncio.to_thread(file.read)


async def send_all(connection, data):
    await asyncio.to_thread(connection.sendall, data)
    connection.shutdown(socket.SHUT_WR)


@pytest.mark.parametrize("first", [0, 1])
async def test_either_side_can_finish_sending_and_still_get_every_byte(target, first):
    async with forwarded(target.getsockname()[1]) as (port, sides, _):
        ends = await pair(port, target)
        with ends[first] as one, ends[1 - first] as other:
            for sender, reader in ((one, other), (other, one)):
                data = os.urandom(7 * 2**20)
                assert (await asyncio.gather(send_all(sender, data), read_all(reader)))[1] == data
        await eventually(lambda: not any(side.open_streams for side in sides))


async def test_a_reader_that_stalls_stops_its_own_sender_and_no_other(target):
    async with forwarded(target.getsockname()[1]) as (port, _, _):
        (flooder, stalled), (client, server) = await pair(port, target), await pair(port, target)
        with flooder, stalled, client, server:
            flooder.setblocking(False)
            sent = refusals = 0
            while refusals < 200:  # each round trip gives the flood a chance to move
                client.sendall(b"?")
                assert await asyncio.to_thread(server.recv, 1) == b"?"
                refusals += 1
                with suppress(BlockingIOError):
                    sent, refusals = sent + flooder.send(bytes(2**20)), 0
                assert sent < 100 * 2**20
            flooder.shutdown(socket.SHUT_WR)
            assert len(await read_all(stalled)) == sent


async def test_a_target_that_refuses_resets_the_client():
    async with forwarded(free_port()) as (port, _, _):
        with socket.create_connection(("::1", port), 60) as client, pytest.raises(ConnectionError):
            await read_all(client)


async def test_a_link_that_falls_silent_resets_its_connections_and_any_that_come_late(
    target, monkeypatch
):
    monkeypatch.setattr(streams, "_BEAT_SECONDS", 0.1)
    async with forwarded(target.getsockname()[1]) as (port, _, (near, far, *_)):
        client, server = await pair(port, target)
        with client, server:
            far.cancel()
            with pytest.raises(ConnectionResetError):
                await read_all(client)
            with pytest.raises(ChannelClosed):
                await near
        with socket.create_connection(("::1", port), 60) as late, pytest.raises(ConnectionError):
            await read_all(late)


async def test_a_port_that_is_taken_in_one_family_is_left_alone_in_both(target):
    listeners, port = Listeners(lambda _: asyncio.Protocol()), target.getsockname()[1]
    await listeners.listen_on([port])
    assert not listeners.ports and not is_free(port)
