"""What `runeya why` says. No part of it holds a variable's value."""

from dataclasses import dataclass
from enum import StrEnum

from ....core.logs.chunk import Stream
from ....core.protocol.status import Health, Status
from ....core.protocol.wire import Wire


class Fault(StrEnum):
    COMMAND_NOT_FOUND = "command_not_found"
    NOT_EXECUTABLE = "not_executable"
    NEEDS_SHELL = "needs_shell"
    MISSING_MODULE = "missing_module"
    MISSING_FILE = "missing_file"
    MISSING_SCRIPT = "missing_script"
    MISSING_VARIABLE = "missing_variable"
    SYNTAX_ERROR = "syntax_error"
    BUSY_PORT = "busy_port"
    WRONG_PORT = "wrong_port"
    CONNECTION_REFUSED = "connection_refused"
    UNKNOWN_HOST = "unknown_host"
    LOGIN_REFUSED = "login_refused"
    PERMISSION_DENIED = "permission_denied"
    OUT_OF_MEMORY = "out_of_memory"
    SYSTEM_LIMIT = "system_limit"
    DOCKER_DOWN = "docker_down"
    KILLED = "killed"
    CHECK_FAILS = "check_fails"
    EXITS_AT_ONCE = "exits_at_once"
    CONFIGURATION = "configuration"
    AGENT_UNREACHABLE = "agent_unreachable"
    NOT_STARTED = "not_started"


@dataclass(frozen=True, slots=True)
class Step(Wire):
    """A service on the way from the one that was asked about to the root."""

    id: str
    service: str
    status: Status
    health: Health
    reason: str


@dataclass(frozen=True, slots=True)
class Line(Wire):
    seq: int
    ts: int
    stream: Stream
    text: str
    telling: bool = False  # the cause was read from this one


@dataclass(frozen=True, slots=True)
class Change(Wire):
    what: str  # "variable", or a setting such as "command" or "commit"
    text: str
    name: str | None = None  # of a variable, which has no `before` and `after`
    before: str | None = None
    after: str | None = None


@dataclass(frozen=True, slots=True)
class RequestLine(Wire):
    service: str
    seq: int
    ts: int
    text: str


@dataclass(frozen=True, slots=True)
class FailedRequest(Wire):
    """From `service` to `stack`, it is about the deepest span that failed."""

    trace: str
    name: str
    ts: int
    service: str
    span: str
    error: str
    stack: str | None
    lines: tuple[RequestLine, ...]  # the last that carry the trace's id


@dataclass(frozen=True, slots=True)
class Diagnosis(Wire):
    """From `exitCode` on, it is about the root: the last service of `chain`."""

    id: str
    service: str
    ok: bool  # ready, or a task that has succeeded
    summary: str
    chain: tuple[Step, ...]
    root: str
    exit_code: int | None = None
    signal: str | None = None
    check: str | None = None  # the failing health check's answer
    cause: Fault | None = None
    explanation: str | None = None
    fix: str | None = None
    lines: tuple[Line, ...] = ()
    last_good_at: int | None = None  # when its last good run began
    changes: tuple[Change, ...] = ()
    notes: tuple[str, ...] = ()
    failed_request: FailedRequest | None = None  # the latest of the service that was asked about
