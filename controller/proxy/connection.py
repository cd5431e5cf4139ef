"""One client's connection to the proxy, and each request on it."""

import asyncio
import itertools
import time
from contextlib import suppress
from dataclasses import dataclass
from shlex import quote
from typing import TYPE_CHECKING, NamedTuple

from ...core.concurrency import race, within
from .messages import LONGEST_HEAD, BadMessage, Head, page, relay, relay_body
from .protocol import Availability, Route, Upstream, Use
from .router import Router

if TYPE_CHECKING:
    from .spans import RequestSpan

WAIT_SECONDS = 120.0  # for a service that is on its way
REFUSED_SECONDS = 10.0  # for one that counts as up, as while it reloads itself
_RETRY_SECONDS = 0.05
_WAKE_SECONDS = 0.5
_LINGER_SECONDS = 2.0
_REPEATABLE = (b"GET", b"HEAD", b"OPTIONS")
_REPLACED = (b"forwarded", b"x-forwarded-for", b"x-forwarded-host", b"x-forwarded-proto")
_turns = itertools.count()


@dataclass(slots=True)
class Request:
    head: Head
    hostname: str
    status: int = 0  # of the response, once that has begun
    problem: str = ""  # why the service's answer is missing or incomplete
    span: "RequestSpan | None" = None


class _Refusal(Exception):
    """The proxy answers by itself."""

    def __init__(self, status: int, title: str, text: str) -> None:
        self.status, self.title, self.text = status, title, text


class _Link(NamedTuple):
    upstream: Upstream
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter


class Connection(asyncio.StreamReaderProtocol):
    def __init__(self, router: Router) -> None:
        self._reader = asyncio.StreamReader(LONGEST_HEAD)
        super().__init__(self._reader, self._serve)
        self._router = router
        self._link: _Link | None = None  # to a service, kept for the next request
        self._tunnelling = False
        self._gone = False
        self._serving: asyncio.Task[None] | None = None

    def eof_received(self) -> bool | None:
        if not self._tunnelling:  # a tunnel first passes on what it has
            self._hang_up()
        return super().eof_received()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(None)
        if exc or not self._tunnelling:
            self._hang_up()

    def _hang_up(self) -> None:
        """End whatever waits or streams for a client that has left."""
        if self._serving and not self._gone:
            self._serving.cancel()
        self._gone = True

    async def _serve(self, _: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._writer, self._serving = writer, asyncio.current_task()
        try:
            with suppress(OSError, EOFError, asyncio.CancelledError):
                try:
                    while not self._gone and await self._handle(await self._next_request()):
                        pass
                except BadMessage as error:
                    writer.write(page(400, "Bad request", f"{error}."))
                if writer.can_write_eof():  # closing on unread input would discard our answer
                    writer.write_eof()
                    await within(_LINGER_SECONDS, self._discard_input())
        finally:
            self._serving = None
            self._drop_link()
            writer.close()

    async def _discard_input(self) -> None:
        while await self._reader.read(LONGEST_HEAD):
            pass

    async def _next_request(self) -> Request:
        head = await Head.read(self._reader, is_request=True)
        hosts = [value for name, value in head.headers if name.lower() == b"host"]
        if len(hosts) != 1 or not head.words[1].startswith((b"/", b"*")):
            raise BadMessage("A request needs one Host header, and a path")
        return Request(head, hosts[0].decode("latin-1").partition(":")[0].lower().rstrip(". \t"))

    async def _handle(self, request: Request) -> bool:
        """Answer a request, and tell whether another may follow. Each starts and ends here."""
        if (route := self._router.find(request.hostname)) and route.sender:
            from .spans import RequestSpan

            exporter = self._router.exporter_of(request.hostname)
            request.span = RequestSpan(request.head, request.hostname, route.sender, exporter)
        with self._router.using(request.hostname):
            try:
                return await self._forward(request)
            except _Refusal as refusal:
                request.status, request.problem = refusal.status, refusal.title
                dashboard = self._router.dashboard_of(request.hostname)
                self._writer.write(page(refusal.status, refusal.title, refusal.text, dashboard))
                return False
            finally:
                if request.span:
                    request.span.end(request.status, request.problem)

    async def _forward(self, request: Request) -> bool:
        head = request.head
        has_body = head.chunked or bool(head.length)
        repeatable = head.words[0] in _REPEATABLE and not has_body
        if not repeatable:  # the service may be closing a kept connection just now
            self._drop_link()
        tries_left = 3 if repeatable else 1
        while True:
            route, link = await self._connect(request.hostname)
            if request.span and link.upstream.sender:
                request.span.sender = link.upstream.sender
            link.writer.write(self._forwarded(head, request.span))
            upload = asyncio.create_task(self._upload(head, link)) if has_body else None
            try:
                return await self._relay_response(request, link, upload)
            except (OSError, EOFError, BadMessage) as error:
                self._drop_link()
                if request.status:
                    if not isinstance(error, OSError):  # which may be the client's doing
                        request.problem = f"{route.service} broke off its answer"
                    return False
                if not (tries_left := tries_left - 1):
                    raise _Refusal(
                        502,
                        f"{route.service} gave no HTTP answer",
                        f"It hung up, or port {link.upstream.port} speaks something else.",
                    ) from None
            finally:
                if upload:
                    upload.cancel()
            await asyncio.sleep(_RETRY_SECONDS)

    def _forwarded(self, head: Head, span: "RequestSpan | None") -> bytes:
        """Keep the Host, so that redirects, cookies and origin checks work unconfigured."""
        replaced = _REPLACED + span.replaces if span else _REPLACED
        lines = [b"%s: %s" % pair for pair in head.headers if pair[0].lower() not in replaced]
        lines += [span.header] if span else []
        scheme = b"https" if self._writer.get_extra_info("sslcontext") else b"http"
        added = (
            b"X-Forwarded-For: 127.0.0.1\r\nX-Forwarded-Proto: %s\r\nX-Forwarded-Host: %s\r\n\r\n"
        )
        return b"\r\n".join((head.start_line, *lines, added % (scheme, head.values[b"host"])))

    async def _upload(self, head: Head, link: _Link) -> bool:
        """Send the body while the response is awaited, which may come first."""
        try:
            await relay_body(head, self._reader, link.writer)
        except (BadMessage, EOFError):
            link.writer.close()
        except OSError:
            pass
        else:
            return True
        return False

    async def _relay_response(
        self, request: Request, link: _Link, upload: asyncio.Task[bool] | None
    ) -> bool:
        while True:
            response = await Head.read(link.reader, is_request=False)
            self._writer.write(response.raw)
            if (status := int(response.words[1])) >= 200 or status == 101:
                break
        request.status = status
        if status == 101:
            self._tunnelling = True
            if request.span:  # a WebSocket may stay open for hours
                request.span.end(status)
            await race(relay(self._reader, link.writer), relay(link.reader, self._writer))
            return False
        framed = True
        if request.head.words[0] != b"HEAD" and status not in (204, 304):
            framed = response.chunked or response.length is not None
            await relay_body(response, link.reader, self._writer)
        uploaded = not upload or (upload.done() and upload.result())
        return framed and uploaded and response.keep_alive and request.head.keep_alive

    async def _connect(self, hostname: str) -> tuple[Route, _Link]:
        """Reach the hostname's service, waiting for it if it is on its way."""
        router, began, refused_since = self._router, time.monotonic(), None
        seen: list[Availability | None] = []  # each state that it has been in meanwhile
        woken_at = float("-inf")
        while True:
            generation, now = router.changes.generation, time.monotonic()
            route = router.find(hostname)
            state = route and route.availability
            if (
                route
                and state is Availability.UP
                and (link := await self._link_to(route.upstreams))
            ):
                return route, link
            if now - woken_at >= _WAKE_SECONDS:
                woken_at = now
                router.tell(hostname, Use.WAKE)
            first = not seen
            if first or seen[-1] is not state:
                seen.append(state)
                refused_since = None
            if first and state in (None, Availability.DOWN):
                await asyncio.sleep(_RETRY_SECONDS)  # news of a start may be on its way
                continue
            if not route:
                text = "No running stack has a service by this name. See: runeya ls"
                raise _Refusal(404, "Unknown hostname", text)
            why = f"To see why: runeya why {quote(route.service)}"
            keeps_ending = seen.count(Availability.ASLEEP) > 2
            if state is Availability.DOWN or keeps_ending or now - began > WAIT_SECONDS:
                raise _Refusal(503, f"{route.service}: {route.status}", why)
            if state is Availability.UP:
                refused_since = refused_since or now
                if now - refused_since > REFUSED_SECONDS:
                    raise _Refusal(502, f"{route.service} does not answer on its port", why)
            await router.changes.after(
                generation, _RETRY_SECONDS if refused_since else _WAKE_SECONDS
            )

    async def _link_to(self, upstreams: tuple[Upstream, ...]) -> _Link | None:
        if (kept := self._link) and kept.upstream in upstreams and not kept.reader.at_eof():
            return kept
        self._drop_link()
        upstream = upstreams[next(_turns) % len(upstreams)]
        for host in upstream.hosts:
            with suppress(OSError):
                streams = await asyncio.open_connection(host, upstream.port, limit=LONGEST_HEAD)
                self._link = _Link(upstream, *streams)
                break
        return self._link

    def _drop_link(self) -> None:
        if self._link:
            self._link.writer.close()
        self._link = None
