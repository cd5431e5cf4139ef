"""What a client asks of the controller, and what it gets back."""

from dataclasses import dataclass, field
from enum import StrEnum

from .status import ServiceRow
from .wire import Wire

WARNING_HEADER = "Runeya-Warning"  # a JSON string, since a listing's body is a bare array
DEFAULT_TIMEOUT = 120.0


@dataclass(frozen=True, slots=True)
class StartRequest(Wire):
    """Services, groups or projects to start; with no name, the whole stack."""

    names: tuple[str, ...] = ()
    environment: str | None = None  # make this one active first
    inherit: dict[str, str] | None = field(default=None, repr=False)  # the caller's variables
    wait: bool = True
    timeout: float = DEFAULT_TIMEOUT


@dataclass(frozen=True, slots=True)
class StopRequest(Wire):
    """Services, groups or projects to stop; with no name, all."""

    names: tuple[str, ...] = ()
    kill: bool = False
    wait: bool = True


class Until(StrEnum):
    READY = "ready"
    STOPPED = "stopped"


@dataclass(frozen=True, slots=True)
class WaitRequest(Wire):
    """Services, groups or projects to wait for; with no name, all that should run."""

    names: tuple[str, ...] = ()
    until: Until = Until.READY
    timeout: float = DEFAULT_TIMEOUT


@dataclass(frozen=True, slots=True)
class Outcome(Wire):
    """What an operation set in motion. The lists hold ids."""

    awaited: tuple[str, ...] = ()
    started: tuple[str, ...] = ()  # they were not running
    restarted: tuple[str, ...] = ()
    stopped: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    services: tuple[ServiceRow, ...] = ()


@dataclass(frozen=True, slots=True)
class WaitResult(Wire):
    """How a wait ended."""

    error: dict[str, str | None] | None = None
    culprit: str | None = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Progress(Wire):
    """A line of a wait's stream: the rows that changed, and in the last line the verdict."""

    services: tuple[ServiceRow, ...] = ()
    verdict: WaitResult | None = None


@dataclass(frozen=True, slots=True)
class Pids(Wire):
    controller: int
    agent: int | None
    keeper: int | None


@dataclass(frozen=True, slots=True)
class Info(Wire):
    url: str
    token: str
    agent_url: str | None
    pids: Pids
    version: str
    root: str
    environment: str | None
    daemon_logs: str
    named_url: str | None = None  # the dashboard's
    proxy_problem: str | None = None  # why there are no hostnames
