"""A span for each request to a service with telemetry, sent to the agent of its stack.

The agent masks and stores it, so nothing here needs a secret or a live controller.
"""

import asyncio
import json
import os
import re
import time
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from typing import Any

from ...core.protocol.telemetry import PROXY_SCOPE, TOKEN_HEADER, ReceiverAddress, Sender
from .messages import Head
from .protocol import RouteTable

_TRACEPARENT = re.compile(
    rb"(?:00(?=.{53}$)|(?!00|ff)[0-9a-f]{2})-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})"
    rb"-([0-9a-f]{2})(?:-.*)?"
)
_LONGEST_PATH = 4096
_MOST_WAITING, _BATCH = 10_000, 500
_GATHER_SECONDS, _RETRY_SECONDS = 0.05, 0.5
_SERVER, _ERROR = 2, 2


class RequestSpan:
    """It takes the method and the path from a request, and nothing else."""

    def __init__(self, head: Head, hostname: str, sender: Sender, exporter: "SpanExporter") -> None:
        self.sender, self._exporter, self._ended = sender, exporter, False
        given = [value.strip() for name, value in head.headers if name.lower() == b"traceparent"]
        caller = _TRACEPARENT.fullmatch(given[0]) if len(given) == 1 else None
        fresh = os.urandom(16).hex().encode(), b"", b"01"
        self._trace, self._parent, flags = (
            e.decode() for e in (caller.groups() if caller else fresh)
        )
        self._id = os.urandom(8).hex()
        self.header = f"traceparent: 00-{self._trace}-{self._id}-{flags}".encode()
        self.replaces = (b"traceparent",) if caller else (b"traceparent", b"tracestate")
        self._method, self._hostname = head.words[0].decode(), hostname
        self._path = re.split(rb"[?#;]", head.words[1], maxsplit=1)[0].decode(errors="replace")
        if len(self._path) > _LONGEST_PATH:  # a cut could leave half of a secret unmasked
            self._path = "/…"
        self._began_ns, self._clock_ns = time.time_ns(), time.monotonic_ns()

    def end(self, status: int, problem: str = "") -> None:
        """Export it, the first time. With no status, the client has left."""
        if not self._ended:
            self._exporter.add(self.sender, self._as_otlp(status, problem))
        self._ended = True

    def _as_otlp(self, status: int, problem: str) -> dict[str, Any]:
        attributes = {
            "http.request.method": self._method,
            "url.path": self._path,
            "server.address": self._hostname,
        }
        attributes |= {"http.response.status_code": status} if status else {"client.left": True}
        kinds = {str: "stringValue", int: "intValue", bool: "boolValue"}
        return {
            "traceId": self._trace,
            "spanId": self._id,
            "parentSpanId": self._parent,
            "name": f"{self._method} {self._path}",
            "kind": _SERVER,
            "startTimeUnixNano": self._began_ns,
            "endTimeUnixNano": self._began_ns + time.monotonic_ns() - self._clock_ns,
            "attributes": [{"key": k, "value": {kinds[type(v)]: v}} for k, v in attributes.items()],
            "status": {"code": _ERROR, "message": problem} if problem or status >= 500 else {},
        }


class SpanExporter:
    """Holds one stack's spans until its agent has them, so a restart of that loses none."""

    def __init__(self, table: Callable[[], RouteTable | None]) -> None:
        self._table = table
        self._waiting = deque[tuple[Sender, dict[str, Any]]](maxlen=_MOST_WAITING)
        self._sending: asyncio.Task[None] | None = None

    def add(self, sender: Sender, span: dict[str, Any]) -> None:
        self._waiting.append((sender, span))
        if not self._sending or self._sending.done():
            self._sending = asyncio.create_task(self._send())

    async def _send(self) -> None:
        while self._waiting and self._table():
            await asyncio.sleep(_GATHER_SECONDS)
            batches = defaultdict[Sender, list[dict[str, Any]]](list)
            for _ in range(min(_BATCH, len(self._waiting))):
                sender, span = self._waiting.popleft()
                batches[sender].append(span)
            for sender, spans in batches.items():
                while (table := self._table()) and not (
                    table.receiver and await asyncio.to_thread(_post, table.receiver, sender, spans)
                ):
                    await asyncio.sleep(_RETRY_SECONDS)


def _post(receiver: ReceiverAddress, sender: Sender, spans: list[dict[str, Any]]) -> bool:
    """Tell whether that is the end of these spans, or they are to be sent again."""
    body = {"resourceSpans": [{"scopeSpans": [{"scope": {"name": PROXY_SCOPE}, "spans": spans}]}]}
    headers = {"Content-Type": "application/json", TOKEN_HEADER: receiver.token_for(sender)}
    try:
        with closing(HTTPConnection("127.0.0.1", receiver.port, timeout=30)) as connection:
            connection.request("POST", "/v1/traces", json.dumps(body).encode(), headers)
            return connection.getresponse().status in (200, 400, 413)
    except (OSError, HTTPException):
        return False
