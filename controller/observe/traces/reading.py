"""From stored spans to lists, trees and the map of calls. It needs no daemon."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from statistics import median_low
from typing import Any
from urllib.parse import urlsplit

from ....core.paths import DataDir
from ....core.protocol.telemetry import PROXY_SCOPE
from ....core.traces.ids import ID_LENGTH, parse_trace_id
from ....core.traces.spans import SpanRow
from ....core.traces.store import SpanStore, TraceRow
from .answers import ServiceCalls, ServiceMap, Span, SpanEvent, Trace, TraceList, TraceSummary

_MOST_SPANS = 2000
_MOST_SUMMARISED = 200
_MAPPED_TRACES, _MAPPED_SPANS = 500, 10_000
_KINDS = dict(enumerate(("internal", "internal", "server", "client", "producer", "consumer")))
_PEERS = ("peer.service", "db.system.name", "db.system", "messaging.system")
_IDENTIFIER = re.compile(r"(?<=/)(?:\d+|[0-9a-fA-F-]{16,})(?=/|$)")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Traces:
    def __init__(self, data: DataDir) -> None:
        self.store = SpanStore(data.path)

    def latest(
        self, units: Sequence[str], *, errors: bool, slower_than: float, slowest: bool, limit: int
    ) -> TraceList:
        """List the traces that pass through any of `units`, or all. `slower_than` is in ms."""
        found = self.store.traces(
            limit, units, failed=errors, longer_than_us=int(slower_than * 1000), slowest=slowest
        )
        spans = list(self.store.spans_of([each.id for each in found], _MOST_SUMMARISED))
        pairs = zip(found, spans, strict=True)
        return TraceList(tuple(_trace(row, rows).summary for row, rows in pairs if rows))

    def one(self, written: str) -> Trace:
        while True:  # if it is dropped between these two reads, `find` says so
            row = self.store.find(parse_trace_id(written))
            (rows,) = self.store.spans_of([row.id], _MOST_SPANS)
            if rows:
                return _trace(row, rows)

    def whole_id(self, written: str) -> str:
        """Complete the beginning of an id. A whole one need not be stored."""
        digits = parse_trace_id(written)
        return digits if len(digits) == ID_LENGTH else self.store.find(digits).id

    def service_map(self, by_port: Mapping[int, str]) -> ServiceMap:
        """Count the calls in the latest traces. `by_port` names the services that send no spans."""
        edges = defaultdict[tuple[str | None, str], list[Span]](list)
        ids, counted, room = [row.id for row in self.store.traces(_MAPPED_TRACES)], 0, _MAPPED_SPANS
        for rows in self.store.spans_of(ids, _MOST_SPANS):
            for caller, callee, span in _calls(_tree(rows), by_port):
                edges[caller, callee].append(span)
            counted, room = counted + 1, room - len(rows)
            if room <= 0:
                break
        calls = (
            ServiceCalls(
                *pair,
                calls=len(spans),
                errors=sum(span.failed for span in spans),
                median_us=median_low(span.duration_us for span in spans),
            )
            for pair, spans in edges.items()
        )
        return ServiceMap(tuple(sorted(calls, key=lambda c: (c.caller or "", c.callee))), counted)


def _trace(row: TraceRow, rows: list[SpanRow]) -> Trace:
    spans = _tree(rows)
    root = spans[0]
    failing = max(
        (span for span in spans if span.failed),
        key=lambda span: (span.depth, bool(span.stack), span.start_us),
        default=None,
    )
    summary = TraceSummary(
        id=row.id,
        name=root.name,
        service=root.service,
        services=tuple(dict.fromkeys(span.service for span in spans)),
        start_us=row.start_us,
        duration_us=row.end_us - row.start_us,
        span_count=row.spans,
        status=_http_status(root.attributes),
        failed=bool(failing),
        failed_in=failing and failing.service,
        error=failing and failing.error,
    )
    return Trace(summary, tuple(spans), failing and failing.id)


def _tree(rows: list[SpanRow]) -> list[Span]:
    """Put each span after its parent. One whose parent is missing, or is its child, is a root."""
    rows = sorted(rows, key=lambda row: (row.start_us, -row.end_us))
    children, ids = defaultdict[str, list[SpanRow]](list), {row.id for row in rows}
    for row in rows:
        children[row.parent].append(row)
    spans, seen = list[Span](), set[tuple[str, str]]()
    for root in sorted(rows, key=lambda row: (row.parent in ids, bool(row.parent))):
        todo = [(root, 0)]
        while todo:
            row, depth = todo.pop()
            if (row.id, row.unit) not in seen:
                seen.add((row.id, row.unit))
                spans.append(_span(row, depth))
                todo += [(child, depth + 1) for child in reversed(children.pop(row.id, []))]
    return spans


def _span(row: SpanRow, depth: int) -> Span:
    detail = json.loads(row.detail)
    if detail["scope"] == PROXY_SCOPE:  # not before masking, which needs a secret to be whole
        row = row._replace(name=_IDENTIFIER.sub("{id}", row.name))
        detail["attributes"]["http.route"] = row.name.partition(" ")[2]
    events = sorted(map(SpanEvent.from_json, detail["events"]), key=lambda each: each.offset_us)
    raised = next((each.attributes for each in reversed(events) if each.name == "exception"), {})
    words = (raised.get(f"exception.{part}") for part in ("type", "message"))
    status = _http_status(detail["attributes"])
    error = ": ".join(str(word) for word in words if word) or row.message
    error = error or (f"HTTP {status}" if status else detail["attributes"].get("error.type"))
    stack = raised.get("exception.stacktrace")
    return Span(
        id=row.id,
        parent_id=row.parent or None,
        depth=depth,
        service_id=row.unit,
        service=row.service,
        name=row.name,
        kind=_KINDS.get(row.kind, "internal"),
        start_us=row.start_us,
        duration_us=row.end_us - row.start_us,
        failed=bool(row.failed),
        error=str(error or "failed") if row.failed else None,
        stack=str(stack) if stack else None,
        scope=detail["scope"],
        attributes=detail["attributes"],
        events=tuple(events),
        links=tuple(detail["links"]),
        cut=detail.get("cut", False),
    )


def _http_status(attributes: dict[str, Any]) -> int | None:
    status = attributes.get("http.response.status_code", attributes.get("http.status_code"))
    return status if type(status) is int else None


def _calls(spans: list[Span], by_port: Mapping[int, str]) -> Iterator[tuple[str | None, str, Span]]:
    """List each call between services, with the span that tells how it went."""
    by_id, parents = {span.id: span for span in spans}, {span.parent_id for span in spans}
    for span in spans:
        parent = by_id.get(span.parent_id or "")
        if parent and parent.service != span.service:
            yield parent.service, span.service, span
        elif not span.parent_id and span.kind == "server":
            yield None, span.service, span
        is_unanswered = span.kind in ("client", "producer") and span.id not in parents
        if is_unanswered and (peer := _peer(span.attributes, by_port)):
            yield span.service, peer, span


def _peer(attributes: dict[str, Any], by_port: Mapping[int, str]) -> str | None:
    host = attributes.get("server.address", attributes.get("net.peer.name"))
    port = attributes.get("server.port", attributes.get("net.peer.port"))
    with suppress(ValueError):
        url = urlsplit(str(attributes.get("url.full", attributes.get("http.url", ""))))
        host, port = host or url.hostname, port or url.port
    if host in _LOOPBACK and isinstance(port, int) and port in by_port:
        return by_port[port]
    named = next((attributes[key] for key in _PEERS if attributes.get(key)), host)
    return str(named)[:100] if named else None
