"""What reaches a server that is not the paired agent."""

import asyncio
import ssl
from contextlib import asynccontextmanager, suppress

import pytest

from runeya.agent.server.certificate import provide_certificate, server_context
from runeya.controller.agents.dialing import Endpoint, dial
from runeya.controller.agents.transport import CertificateChanged, fetch_fingerprint
from runeya.core.errors import BadRequest, Unreachable


@asynccontextmanager
async def stranger(tls=None, answer=b"", path=None):
    """Yields its URL, and what each connection sent."""
    heard, handlers = [], []

    async def listen(reader, writer):
        handlers.append(asyncio.current_task())
        with suppress(OSError):
            heard.append(await reader.read(4096))
            writer.write(answer)
            await reader.read(4096)
        writer.transport.abort()

    if path:
        server, url = await asyncio.start_unix_server(listen, path, ssl=tls), f"unix:{path}"
    else:
        server = await asyncio.start_server(listen, "127.0.0.1", 0, ssl=tls)
        url = f"http{'s' if tls else ''}://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    async with server:
        yield url, heard
        await asyncio.gather(*handlers)
    await asyncio.sleep(0)


async def call(url, pin):
    async with dial(Endpoint(url, b"k" * 32, pin), "control", "stack"):
        pass


@pytest.fixture
def pin(tmp_path):
    return provide_certificate(tmp_path / "tls.pem")


@pytest.fixture
def tls(pin, tmp_path):
    return server_context(tmp_path / "tls.pem")


@pytest.mark.parametrize("over", ["tcp", "unix"])
async def test_another_certificate_gets_not_one_byte(tls, pin, private_home, over):
    path = private_home / "tunnel.sock" if over == "unix" else None
    async with stranger(tls, path=path) as (url, heard):
        assert await fetch_fingerprint(url) == pin
        with pytest.raises(CertificateChanged, match="has changed"):
            await call(url, "0" * 64)
    assert not any(heard)


async def test_a_redirect_is_not_followed(tls, pin):
    async with stranger() as (elsewhere, followed):
        answer = f"HTTP/1.1 307 Go\r\nLocation: {elsewhere}/\r\nContent-Length: 0\r\n\r\n"
        async with stranger(tls, answer.encode()) as (url, heard):
            with pytest.raises(Unreachable, match="redirects"):
                await call(url, pin)
    assert len(heard) == 1 and not followed


async def test_tls_1_2_is_refused(tls, pin):
    tls.minimum_version = tls.maximum_version = ssl.TLSVersion.TLSv1_2
    async with stranger(tls) as (url, heard):
        with pytest.raises(Unreachable):
            await call(url, pin)
    assert not heard


async def test_a_pin_needs_tls_and_tls_needs_a_pin(tls, pin):
    async with stranger() as (plain, heard), stranger(tls) as (secure, heard_securely):
        with pytest.raises(BadRequest, match="can't check the pinned certificate"):
            await call(plain, pin)
        with pytest.raises(BadRequest, match="No certificate is pinned"):
            await call(secure, None)
    assert not heard and not heard_securely
