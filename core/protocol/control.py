"""The messages of the control channel: wanted state one way, actual state the other."""

from dataclasses import dataclass, field

from .spec import LogSettings, ProcessSpec
from .status import Health, ProcessStatus, Status, Usage
from .wire import Wire

PULSE_CALL = "pulse"  # each message is answered with a `HostStats`
ROTATE_CALL = "rotate"  # its parameter is the new proof key


@dataclass(frozen=True, slots=True)
class Command(Wire):
    """Run afresh, or don't run. An order whose number the agent already has changes nothing."""

    id: str
    number: int
    run: bool
    kill: bool = False  # stop without grace
    spec: ProcessSpec | None = None  # None keeps the spec last sent
    base: str | None = None  # a key of `CommandBatch.bases`; None keeps the one last sent


@dataclass(frozen=True, slots=True)
class LogNotice(Wire):
    """A warning for a service's log."""

    id: str
    text: str


@dataclass(frozen=True, slots=True)
class CommandBatch(Wire):
    """Controller to agent."""

    orders: tuple[Command, ...] = ()
    # Inherited environments by their hash, so that 500 orders share one copy.
    bases: dict[str, dict[str, str]] = field(default_factory=dict, repr=False)
    stack_base: str | None = None  # for processes that no order gave one; the first one stays
    forget: tuple[str, ...] = ()
    log_settings: LogSettings | None = None
    secrets: tuple[str, ...] | None = field(default=None, repr=False)  # mask these as well
    recorded: int = 0  # the happenings up to this number are in the event log
    measure: bool = False  # answer with `usage`
    ping: bool = False  # answer with `pulse`
    remarks: tuple[LogNotice, ...] = ()


@dataclass(frozen=True, slots=True)
class HostStats(Wire):
    """How an agent's machine is."""

    clock_us: int
    version: str
    load: float  # the average of the last minute
    cpus: int


@dataclass(frozen=True, slots=True)
class ErrorBurst(Wire):
    """Error lines that came close together, with the first of them."""

    count: int
    seq: int
    text: str


@dataclass(frozen=True, slots=True)
class AgentEvent(Wire):
    """A change that belongs in the event log. The agent keeps it until the controller has it."""

    number: int
    ts: int
    process: ProcessStatus
    previous_status: Status
    previous_health: Health
    errors: ErrorBurst | None = None


@dataclass(frozen=True, slots=True)
class StatusReport(Wire):
    """Agent to controller. The first on a connection lists every process of the stack."""

    processes: tuple[ProcessStatus, ...] = ()
    happenings: tuple[AgentEvent, ...] = ()
    usage: dict[str, Usage] | None = None
    keeper_pid: int | None = None
    pulse: HostStats | None = None
