"""TCP and HTTP checks. They go straight to the service, whatever proxy variables say."""

import asyncio
import errno
import os
from base64 import b64encode
from collections.abc import Awaitable, Callable
from functools import cache
from ssl import CERT_NONE, PROTOCOL_TLS_CLIENT, SSLContext, SSLError
from urllib.parse import quote, unquote, urlsplit

from ...core.loopback import is_loopback
from ...core.protocol.spec import Check
from ...core.protocol.telemetry import PROBE_TRACE
from .target import CheckResult, CheckTarget

_URL_CHARACTERS = "/?&=%:@!$'()*+,;~"
_NOBODY_THERE = (errno.ECONNREFUSED, errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT, errno.ENETUNREACH)

_Reply = tuple[CheckResult, str | None]  # with the address that gave it, if that is this machine's


async def ask_tcp(check: Check, subject: CheckTarget) -> CheckResult:
    async def knock(address: str) -> _Reply:
        _, writer = await asyncio.open_connection(address, check.port)
        writer.close()
        # With nobody listening, the system may give us that very port, and we reach ourselves.
        if writer.get_extra_info("sockname") == writer.get_extra_info("peername"):
            raise OSError(errno.ECONNREFUSED, "")
        return CheckResult(True, f"port {check.port} accepts connections"), _local_peer(writer)

    return await _on_any_address(check, subject, check.host, check.port, knock)


async def ask_http(check: Check, subject: CheckTarget) -> CheckResult:
    try:
        url = urlsplit(check.url)
        host, port = url.hostname or "localhost", url.port or (443 if url.scheme == "https" else 80)
    except ValueError as error:
        return CheckResult(False, f"the check's url is not valid: {error}")
    target = quote((url.path or "/") + (f"?{url.query}" if url.query else ""), _URL_CHARACTERS)
    headers = [
        f"{check.method} {target} HTTP/1.1",
        f"Host: {url.netloc.rpartition('@')[2]}",
        "User-Agent: runeya-health-check",
        "Accept: */*",
        "Connection: close",
    ]
    if subject.spec.telemetry:
        headers.append(f"traceparent: 00-{PROBE_TRACE}-{PROBE_TRACE[:16]}-00")
    if url.username:
        headers.append(f"Authorization: Basic {_credentials(url.username, url.password or '')}")
    if check.method not in ("GET", "HEAD"):
        headers.append("Content-Length: 0")
    asked = f"{check.method} {url.path or '/'}"

    async def request(address: str) -> _Reply:
        tls = {"ssl": _any_certificate(), "server_hostname": host} if url.scheme == "https" else {}
        reader, writer = await asyncio.open_connection(address, port, **tls)
        peer = _local_peer(writer)
        try:
            with subject.log.recorder.probe_lines.probing():
                writer.write("\r\n".join([*headers, "", ""]).encode())
                status = await _status_of(reader)
                await _hear_out(reader)
        finally:
            writer.transport.abort()
        if status is None:
            return CheckResult(False, f"{asked} got no HTTP answer"), peer
        passed = status in check.expected_status if check.expected_status else 200 <= status < 400
        if passed:
            subject.log.recorder.probe_lines.learn(check.method, target, status)
        return CheckResult(passed, f"{asked} answers {status}"), peer

    return await _on_any_address(check, subject, host, port, request)


async def _on_any_address(
    check: Check,
    subject: CheckTarget,
    host: str,
    port: int,
    ask: Callable[[str], Awaitable[_Reply]],
) -> CheckResult:
    """`localhost` means both loopbacks: servers differ in which of them they bind."""
    local = host == "localhost" or host.endswith(".localhost")
    place = f"port {port}" if local else f"{host} port {port}"
    telling, absent = [], []
    for address in ("127.0.0.1", "::1") if local else (host,):
        limit = asyncio.timeout(check.timeout_ms / 1000)
        try:
            async with limit:
                answer, peer = await ask(address)
        except (OSError, ValueError) as error:
            if limit.expired():
                raise
            number = 0 if isinstance(error, SSLError) else getattr(error, "errno", None) or 0
            words = os.strerror(number).lower() if number > 0 else str(error)
            problems = absent if number in _NOBODY_THERE else telling
            problems.append(f"{place}: {words or 'the connection was closed'}")
            continue
        if not (objection := peer and await subject.ownership.objection(peer, port)):
            return answer
        telling.append(objection)
    return CheckResult(False, (telling or absent)[0])


def _local_peer(writer: asyncio.StreamWriter) -> str | None:
    peer, own = writer.get_extra_info("peername"), writer.get_extra_info("sockname")
    if not peer:  # it has hung up already
        return own[0] if is_loopback(own[0]) else None
    return peer[0] if peer[0] == own[0] or is_loopback(peer[0]) else None


async def _status_of(reader: asyncio.StreamReader) -> int | None:
    try:
        while True:
            words = (await reader.readline()).split()
            if len(words) < 2 or not words[0].startswith(b"HTTP/"):
                return None
            if not 100 <= (status := int(words[1])) < 200:
                return status
            while (await reader.readline()).strip():  # an interim answer, such as early hints
                pass
    except ValueError:
        return None


async def _hear_out(reader: asyncio.StreamReader) -> None:
    """Hanging up on an answer makes many servers log a broken pipe. An endless one is cut."""
    try:
        async with asyncio.timeout(0.1):
            while await reader.read(2**16):
                pass
    except (TimeoutError, OSError):
        pass


def _credentials(user: str, password: str) -> str:
    return b64encode(f"{unquote(user)}:{unquote(password)}".encode()).decode()


@cache
def _any_certificate() -> SSLContext:
    """Development servers sign their own certificates, and a check reads only the status."""
    context = SSLContext(PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = CERT_NONE
    return context
