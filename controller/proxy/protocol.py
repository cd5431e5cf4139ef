"""What a controller and the proxy tell each other, as lines of JSON on a Unix socket."""

from dataclasses import dataclass, field
from enum import StrEnum

from ...core.protocol.telemetry import ReceiverAddress, Sender
from ...core.protocol.wire import Wire

LONGEST_LINE = 2**24


class Availability(StrEnum):
    UP = "up"
    COMING = "coming"  # a request waits
    ASLEEP = "asleep"  # a request wakes it, and waits
    DOWN = "down"  # a request gets a page that says so


@dataclass(frozen=True, slots=True)
class Upstream(Wire):
    hosts: tuple[str, ...]  # loopback addresses, to try in this order
    port: int
    sender: Sender | None = None  # with telemetry: the replica that listens there


@dataclass(frozen=True, slots=True)
class Route(Wire):
    service: str
    availability: Availability
    status: str = ""  # never the reason, which may quote the service's output
    upstreams: tuple[Upstream, ...] = ()  # one for each replica that is up
    report_use: bool = False
    sender: Sender | None = None  # with telemetry: whose a request is until it reaches a replica


@dataclass(frozen=True, slots=True)
class RouteTable(Wire):
    """Controller to proxy: all routes of a stack, by hostname. With none, the stack leaves."""

    runtime: str  # the stack's runtime folder
    dashboard: str = ""
    routes: dict[str, Route] = field(default_factory=dict)
    receiver: ReceiverAddress | None = None  # for the spans of requests


class Use(StrEnum):
    WAKE = "wake"  # a request waits: start the service, or look for its port again
    BUSY = "busy"  # a request has begun while no other was open
    IDLE = "idle"  # the last open request has ended


@dataclass(frozen=True, slots=True)
class Notice(Wire):
    """Proxy to controller."""

    hostname: str
    use: Use
