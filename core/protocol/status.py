"""What is true of a service right now."""

from dataclasses import dataclass
from enum import StrEnum

from .spec import Kind
from .wire import Wire

CONTAINER_LEFT = "its container may be left"  # begins the reason of a stop that failed
KILLED_LATE = "killed, since it had not stopped after"  # begins the reason of such a stop


class Status(StrEnum):
    STOPPED = "stopped"
    WAITING = "waiting"
    RUNNING = "running"
    STOPPING = "stopping"
    BACKOFF = "backoff"
    COMPLETED = "completed"
    FAILED = "failed"
    UNKNOWN = "unknown"

    @property
    def inactive(self) -> bool:
        """No process, and none will come unasked."""
        return self in (Status.STOPPED, Status.COMPLETED, Status.FAILED)


class Health(StrEnum):
    NONE = "none"
    STARTING = "starting"
    HEALTHY = "healthy"
    UNHEALTHY = "unhealthy"


class Cause(StrEnum):
    """Why a service last changed, for code; `reason` says it for people."""

    ASKED = "asked"
    FINISHED = "finished"
    FORKED_AWAY = "forked_away"  # exited with 0 but left processes, which were ended
    CRASHED = "crashed"
    UNHEALTHY = "unhealthy"
    CANNOT_START = "cannot_start"
    RETRIED = "retried"


# The usual ports of databases, brokers, mail and debuggers.
_NOT_HTTP = {1025, 1433, 1883, 3306, 4222, 5432, 5672, 5678, 6379, 9092, 9229, 11211, 27017}


def may_serve_http(port: int) -> bool:
    return port not in _NOT_HTTP


@dataclass(frozen=True, slots=True)
class ListeningPort(Wire):
    port: int
    host: str
    program: str


@dataclass(frozen=True, slots=True)
class ProcessStatus(Wire):
    """An agent's account of one process."""

    id: str
    name: str
    order: int  # the number of the last order that the agent took
    status: Status
    health: Health = Health.NONE
    ready: bool = False
    reason: str = ""
    cause: Cause = Cause.ASKED
    pid: int | None = None
    exit_code: int | None = None
    signal: str | None = None
    started_at: int | None = None
    restarts: int = 0
    crashes: int = 0  # in a row
    checked: bool = False  # it has a health check
    first_seq: int = 0  # where this start begins in the log
    errors: int = 0
    dropped_lines: int = 0
    listening: tuple[ListeningPort, ...] = ()


@dataclass(frozen=True, slots=True)
class Usage(Wire):
    cpu: float  # percent of one core, since the previous sample
    memory: int  # resident bytes
    processes: int


@dataclass(frozen=True, slots=True)
class ServiceRow(Wire):
    """One replica of a service, as `runeya status --json` prints it."""

    id: str
    name: str
    project: str
    agent: str
    status: Status
    health: Health
    ready: bool
    outdated: bool
    reason: str
    pid: int | None
    exit_code: int | None
    restarts: int
    ports: tuple[int, ...]
    url: str | None
    label: str
    service_id: str
    kind: Kind
    groups: tuple[str, ...]
    depends_on: tuple[str, ...]
    signal: str | None = None
    started_at: int | None = None
    cpu: float | None = None
    memory: int | None = None
    errors: int = 0
    dropped_lines: int = 0
    first_seq: int = 0
    schedule: str | None = None
    next_run_at: int | None = None  # while its schedule is armed
    named_url: str | None = None
    on_demand: bool = False
    listening: tuple[int, ...] = ()  # the ports that its tree was seen to listen on
    telemetry: bool = False


@dataclass(frozen=True, slots=True)
class AgentRow(Wire):
    """One agent, as `runeya agent list --json` prints it."""

    id: str
    name: str
    url: str | None
    local: bool
    reachable: bool = False
    latency_ms: float | None = None
    version: str | None = None
    load: float | None = None  # the average of the last minute
    cpus: int | None = None
    last_seen_at: int | None = None
    problem: str | None = None
    fingerprint: str | None = None
    workdir: str | None = None
    services: int = 0
