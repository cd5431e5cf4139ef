"""The connection under a channel: TLS 1.3 to a pinned certificate, or plain on loopback alone."""

import asyncio
import os
import socket
import ssl
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar
from urllib.parse import urlsplit

import aiohttp

from ...core.errors import BadRequest, Unauthorized, Unreachable
from ...core.loopback import is_loopback
from ...core.process.runtime import AGENT_PORT
from ...core.protocol.passphrase import fingerprint_of

CONNECT_SECONDS = 5
_UNIX = "unix:"
_P = TypeVar("_P", bound=asyncio.Protocol)


class CertificateChanged(Unauthorized):
    """What answers is not the agent that was paired."""


def place_of(url: str) -> str:
    return "the far end of the SSH tunnel" if url.startswith(_UNIX) else url


def uses_tls(url: str) -> bool:
    return not url.startswith("http://")


def require_safe(url: str, fingerprint: str | None) -> None:
    if uses_tls(url) and not fingerprint:
        raise BadRequest(
            f"No certificate is pinned for the agent at {place_of(url)}.",
            "Pair with it: runeya agent add NAME URL --replace",
        )
    if not uses_tls(url) and (fingerprint or not is_loopback(urlsplit(url).hostname or "")):
        why = "can't check the pinned certificate" if fingerprint else "is only for loopback"
        raise BadRequest(
            f"{url} is plain HTTP, which {why}.", "Write https:// instead.", field="url"
        )


async def fetch_fingerprint(url: str) -> str:
    """Of whatever answers. It is to be trusted only once that has proved the passphrase."""
    try:
        async with asyncio.timeout(4 * CONNECT_SECONDS):
            transport, _ = await _connect(url, asyncio.Protocol)
    except TimeoutError:
        raise Unreachable(f"The agent at {place_of(url)} does not answer.") from None
    try:
        return _presented(transport)
    finally:
        transport.abort()
        await asyncio.sleep(0)  # the socket closes on the loop's next turn


class PinnedConnector(aiohttp.BaseConnector):
    """Makes one connection, and checks the pin before a byte of HTTP is sent.

    aiohttp's own pinning is silently skipped for http:// URLs and for Unix sockets.
    """

    def __init__(self, url: str, fingerprint: str | None) -> None:
        require_safe(url, fingerprint)
        super().__init__()
        self._url = url
        self._fingerprint = fingerprint
        self._transport: asyncio.Transport | None = None

    def abort(self) -> None:
        if self._transport:
            self._transport.abort()

    async def _create_connection(self, req: Any, traces: Any, timeout: Any) -> Any:
        self._transport, protocol = await _connect(self._url, self._factory)
        if self._fingerprint and (found := _presented(self._transport)) != self._fingerprint:
            self.abort()
            raise CertificateChanged(
                f"The certificate at {place_of(self._url)} has changed: {found[:16]}… is not the "
                f"pinned {self._fingerprint[:16]}…. Nothing was sent to it.",
                "If the agent was reinstalled, pair again: runeya agent add NAME URL --replace",
            )
        return protocol


async def _connect(url: str, factory: Callable[[], _P]) -> tuple[asyncio.Transport, _P]:
    loop, place = asyncio.get_running_loop(), place_of(url)
    tls: dict[str, Any] = {"ssl": _context(), "server_hostname": ""} if uses_tls(url) else {}
    try:
        if url.startswith(_UNIX):
            return await loop.create_unix_connection(factory, url.removeprefix(_UNIX), **tls)
        return await loop.create_connection(factory, sock=await _open_socket(url), **tls)
    except ssl.SSLError:
        raise Unreachable(
            f"What answers at {place} does not speak TLS 1.3.",
            "Check the port. An agent on loopback needs --tls, or else an http:// URL.",
        ) from None
    except OSError as error:
        known = error.errno and not isinstance(error, socket.gaierror)
        why = os.strerror(error.errno or 0) if known else error.strerror or "it hung up"
        raise Unreachable(
            f"No agent answers at {place}: {why.lower()}.",
            "Check that 'runeya agent serve' runs there, and that the network lets you through.",
        ) from None


async def _open_socket(url: str) -> socket.socket:
    """Apart from the handshake, so that a dead route fails sooner than a busy agent."""
    loop, parts = asyncio.get_running_loop(), urlsplit(url)
    host, port = parts.hostname or "", parts.port or AGENT_PORT
    *others, last = await loop.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    for family, _, _, _, address in others:
        try:
            return await _try_address(family, address, CONNECT_SECONDS / 2)
        except OSError:
            continue
    return await _try_address(last[0], last[4], CONNECT_SECONDS)


async def _try_address(family: int, address: Any, timeout: float) -> socket.socket:
    connection = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        connection.setblocking(False)
        async with asyncio.timeout(timeout):
            await asyncio.get_running_loop().sock_connect(connection, address)
    except BaseException as error:
        connection.close()
        if isinstance(error, TimeoutError):
            raise OSError(None, "the connection timed out") from None
        raise
    return connection


def _presented(transport: asyncio.Transport) -> str:
    return fingerprint_of(transport.get_extra_info("ssl_object").getpeercert(binary_form=True))


@cache
def _context() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE  # the pin does that
    return context
