import asyncio
import os
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import psutil
import pytest

from runeya.controller.agents.ssh import connection
from runeya.controller.agents.ssh.tunnel import open_tunnel
from runeya.core.errors import Unauthorized, Unreachable
from support.programs import free_port


@pytest.fixture
async def echo_port():
    handlers = []

    async def echo(reader, writer):
        handlers.append(asyncio.current_task())
        with suppress(ConnectionError):
            while data := await reader.read(2**16):
                writer.write(data)
                await writer.drain()
        writer.close()

    async with await asyncio.start_server(echo, "127.0.0.1", 0) as server:
        yield server.sockets[0].getsockname()[1]
    await asyncio.gather(*handlers)


@asynccontextmanager
async def through(address):
    reader, writer = await asyncio.open_unix_connection(address.removeprefix("unix:"))
    try:
        yield reader, writer
    finally:
        writer.close()


async def test_bytes_cross_unchanged_through_a_private_socket_that_is_then_removed(
    new_sshd, echo_port
):
    sent = os.urandom(5_000_000)
    async with open_tunnel(f"ssh://{new_sshd().address}/{echo_port}") as address:
        folder = Path(address.removeprefix("unix:")).parent
        assert folder.stat().st_mode & 0o077 == 0
        async with through(address) as (reader, writer):
            writer.write(sent)
            writer.write_eof()
            assert await reader.read() == sent
    assert not folder.exists()


@pytest.mark.parametrize("fate", ["kill", "suspend"])
async def test_connections_end_when_the_host_dies_or_falls_silent(
    new_sshd, echo_port, monkeypatch, fate
):
    monkeypatch.setattr(connection, "_KEEPALIVE_SECONDS", 1)
    sshd = new_sshd()
    url = f"ssh://{sshd.address}/{echo_port}"
    async with open_tunnel(url) as address, through(address) as (reader, writer):
        writer.write(b"there?\n")
        await reader.readline()
        logins = sshd.logins()
        for login in logins:
            with suppress(psutil.NoSuchProcess):
                getattr(login, fate)()
        assert await reader.read() == b""
    for login in logins:
        with suppress(psutil.NoSuchProcess):
            login.kill()


async def test_a_stopped_agent_is_told_from_a_host_that_forbids_forwarding(new_sshd):
    with pytest.raises(Unreachable, match=r"no agent answers on its port.*runeya agent install"):
        async with open_tunnel(f"ssh://{new_sshd().address}/{free_port()}"):
            pass
    strict = new_sshd("AllowTcpForwarding no")
    with pytest.raises(Unreachable, match="AllowTcpForwarding"):
        async with open_tunnel(f"ssh://{strict.address}/{free_port()}"):
            pass


async def test_with_no_terminal_an_unknown_host_is_refused_even_when_we_may_ask(new_sshd):
    url = f"ssh://{new_sshd(known=False).address}/{free_port()}"
    with pytest.raises(Unauthorized, match="not a known SSH host"):
        async with open_tunnel(url, interactive=True):
            pass
