"""Traces as the API takes and gives them. Times are epoch microseconds, by this machine's clock."""

from dataclasses import dataclass, field
from typing import Any

from ....core.protocol.wire import Wire


@dataclass(frozen=True, slots=True)
class SpanEvent(Wire):
    name: str
    offset_us: int  # from the start of its span
    attributes: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Span(Wire):
    id: str
    parent_id: str | None
    depth: int
    service_id: str  # the replica's id, as in `status`
    service: str
    name: str
    kind: str
    start_us: int
    duration_us: int
    failed: bool
    error: str | None  # its exception, or else its status
    stack: str | None
    scope: str  # the library that made it
    attributes: dict[str, Any]
    events: tuple[SpanEvent, ...]
    links: tuple[str, ...]  # trace ids
    cut: bool  # it was too large to keep whole


@dataclass(frozen=True, slots=True)
class TraceSummary(Wire):
    id: str
    name: str
    service: str  # where it began
    services: tuple[str, ...]
    start_us: int
    duration_us: int
    span_count: int
    status: int | None  # of HTTP
    failed: bool
    failed_in: str | None  # the service of the failing span
    error: str | None


@dataclass(frozen=True, slots=True)
class TraceList(Wire):
    traces: tuple[TraceSummary, ...]
    unreachable: dict[str, str] = field(default_factory=dict)  # why an agent's spans may be missing


@dataclass(frozen=True, slots=True)
class Trace(Wire):
    """Each span follows its parent. `failingSpan` is the id of the deepest one that failed."""

    summary: TraceSummary
    spans: tuple[Span, ...]
    failing_span: str | None
    unreachable: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class ServiceCalls(Wire):
    caller: str | None  # none: from outside the stack
    callee: str
    calls: int
    errors: int
    median_us: int


@dataclass(frozen=True, slots=True)
class ServiceMap(Wire):
    edges: tuple[ServiceCalls, ...]
    traces: int  # the latest so many were counted
    unreachable: dict[str, str] = field(default_factory=dict)
