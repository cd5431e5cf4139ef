"""A stack's OTLP/HTTP receiver on this agent, and the variables that lead an SDK to it."""

import asyncio
import logging
import os
import socket
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from aiohttp import web

from ...core.concurrency import ChangeSignal
from ...core.errors import BadRequest, RuneyaError
from ...core.http_server import serving_http
from ...core.logs.masking import Masker
from ...core.protocol.channel import Channel
from ...core.protocol.spec import LogSettings
from ...core.protocol.telemetry import TOKEN_HEADER, ReceiverAddress, Sender
from ...core.traces.spans import mask_spans
from ...core.traces.store import SpanStore

_log = logging.getLogger(__name__)
_JSON, _PROTOBUF = "application/json", "application/x-protobuf"
_BODIES_AT_ONCE = 4
_BODY_SECONDS = 10
_OTLP = "OTEL_EXPORTER_OTLP"


class Home(Protocol):
    """What a receiver needs of its stack."""

    masker: Masker
    log_settings: LogSettings

    @property
    def logs(self) -> Path: ...
    @property
    def can_mask(self) -> bool: ...


class _Refusal(Exception):
    def __init__(self, status: int, message: str, **headers: str) -> None:
        self.status, self.message = status, message
        self.headers = {name.replace("_", "-"): value for name, value in headers.items()}


class Receiver:
    def __init__(self, home: Home, earlier: ReceiverAddress | None) -> None:
        """Listen where an earlier agent did, since its services still send there."""
        self._home = home
        listener = None
        with suppress(OSError):
            listener = earlier and socket.create_server(("127.0.0.1", earlier.port))
        try:
            self._listener = listener or socket.create_server(("127.0.0.1", 0))
        except OSError as error:
            raise RuneyaError(f"can't listen for its spans: {error.strerror}") from None
        secret = earlier.secret if earlier else os.urandom(16).hex()
        self.address = ReceiverAddress(self._listener.getsockname()[1], secret)
        self._stored = ChangeSignal()
        self._turns = asyncio.Semaphore(_BODIES_AT_ONCE)
        self._thread = ThreadPoolExecutor(1)  # so that supervision never waits for spans
        self._problem = ""

    async def serve(self) -> None:
        server = web.Server(self._handle, access_log=None, auto_decompress=False)
        try:
            async with serving_http(web.ServerRunner(server), self._listener):
                await asyncio.Event().wait()
        finally:
            self._thread.shutdown(wait=False, cancel_futures=True)

    def variables(self, sender: Sender, given: Mapping[str, str]) -> dict[str, str]:
        """Work out what to add to a process's variables. The user's own always stay."""
        wanted = {}
        if "service.name=" not in given.get("OTEL_RESOURCE_ATTRIBUTES", ""):
            wanted["OTEL_SERVICE_NAME"] = sender.label
        headers = {}
        if not exports_elsewhere(given):
            wanted |= {
                f"{_OTLP}_ENDPOINT": self.address.url,
                f"{_OTLP}_PROTOCOL": "http/protobuf",
                "OTEL_TRACES_EXPORTER": "otlp",
                "OTEL_BSP_SCHEDULE_DELAY": "500",  # the default of 5 s is long to wait at a desk
            }
            unsent = [s for s in ("METRICS", "LOGS") if not given.get(f"{_OTLP}_{s}_ENDPOINT")]
            wanted |= {f"OTEL_{signal}_EXPORTER": "none" for signal in unsent}
            # The general headers also go to the user's own collector of metrics or logs.
            general, own = f"{_OTLP}_HEADERS", f"{_OTLP}_TRACES_HEADERS"
            key = general if len(unsent) == 2 and not given.get(own) else own
            ours = f"{TOKEN_HEADER}={self.address.token_for(sender)}"
            headers[key] = f"{given.get(key, '')},{ours}".lstrip(",")
        return {key: value for key, value in wanted.items() if not given.get(key)} | headers

    async def send_spans(self, channel: Channel, cursor: int) -> None:
        """Send a controller all that follows its cursor, and then each span as it comes."""
        while True:
            generation = self._stored.generation
            rows, cursor = await asyncio.to_thread(self._store().after, cursor)
            await channel.send({"spans": rows, "cursor": cursor})
            if not rows:
                await self._stored.after(generation)

    def _store(self) -> SpanStore:
        return SpanStore(self._home.logs.parent)

    async def _handle(self, request: web.BaseRequest) -> web.Response:
        from . import otlp  # protobuf is loaded only once a span comes

        is_json = request.content_type == _JSON
        status, headers = 200, {}
        try:
            body = otlp.success(await self._receive(request), is_json)
        except BadRequest as error:
            status, body = error.http_status, otlp.failure(str(error), is_json)
        except _Refusal as refusal:
            status, headers = refusal.status, refusal.headers
            body = otlp.failure(refusal.message, is_json)
        kind = _JSON if is_json else _PROTOBUF
        return web.Response(body=body, status=status, headers=headers, content_type=kind)

    async def _receive(self, request: web.BaseRequest) -> int:
        """Store a request's spans before answering it. Return the number of invalid ones."""
        from . import otlp

        if not (sender := self.address.sender_of(request.headers.get(TOKEN_HEADER, ""))):
            raise _Refusal(401, f"The token is missing or wrong. Send {_OTLP}_HEADERS.")
        if request.path != "/v1/traces":
            raise _Refusal(404, "Runeya takes only traces, at /v1/traces.")
        if request.method != "POST":
            raise _Refusal(405, "Send spans with POST.", Allow="POST")
        encoding = request.headers.get("Content-Encoding", "identity").lower()
        if request.content_type not in (_JSON, _PROTOBUF) or encoding not in ("identity", "gzip"):
            raise _Refusal(415, f"Send {_PROTOBUF} or {_JSON}, plain or in gzip.")
        if (request.content_length or 0) > otlp.LARGEST_BODY:
            raise otlp.TooLarge
        if not self._home.can_mask:
            raise _Refusal(503, "The agent has yet to learn what to mask.", Retry_After="1")
        store, limit = self._store(), self._home.log_settings.trace_bytes

        def keep(body: bytes) -> int:
            plain = otlp.gunzip(body) if encoding == "gzip" else body
            rows, rejected = otlp.decode(plain, request.content_type == _JSON, sender)
            if rows:
                store.add(mask_spans(rows, self._home.masker), limit)
            return rejected

        try:
            async with self._turns:
                async with asyncio.timeout(_BODY_SECONDS):
                    body = await request.clone(client_max_size=otlp.LARGEST_BODY).read()
                rejected = await asyncio.wrap_future(self._thread.submit(keep, body))
        except web.HTTPRequestEntityTooLarge:
            raise otlp.TooLarge from None
        except (TimeoutError, ConnectionError, web.RequestPayloadError):
            raise _Refusal(408, "The body did not arrive whole.") from None
        except BadRequest:
            raise
        except RuneyaError as error:
            if error.message != self._problem:
                _log.warning("Refusing spans: %s", error)
            self._problem = error.message
            raise _Refusal(503, str(error), Retry_After="1") from None
        self._stored.notify()
        return rejected


def exports_elsewhere(given: Mapping[str, str]) -> str | None:
    """Name the variable by which the user sends spans to a collector of their own."""
    for prefix in (f"{_OTLP}_TRACES", _OTLP):
        if given.get(f"{prefix}_ENDPOINT"):
            return f"{prefix}_ENDPOINT"
        if given.get(f"{prefix}_PROTOCOL") == "grpc":
            return f"{prefix}_PROTOCOL"
    return None
