"""A fully resolved service, as the controller hands it to an agent."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from ..errors import InvalidState
from ..secret_keys import looks_secret
from .wire import Wire

_IF_SECRET = "secret"
FROM_COMMAND = "command:"  # begins a stand-in that the controller fills in before it sends a spec


class Kind(StrEnum):
    SERVICE = "service"
    TASK = "task"


class RestartStrategy(StrEnum):
    ON_FAILURE = "on-failure"
    ALWAYS = "always"
    NONE = "none"


class StopScope(StrEnum):
    GROUP = "group"
    LEADER = "leader"


class CheckType(StrEnum):
    HTTP = "http"
    TCP = "tcp"
    EXEC = "exec"
    LOG = "log"
    CONTAINER = "container"
    NONE = "none"


@dataclass(frozen=True, slots=True)
class Check(Wire):
    type: CheckType  # never NONE: a spec without a check has `check=None`
    url: str = ""  # http
    method: str = "GET"
    expected_status: tuple[int, ...] = ()  # empty: 200 to 399
    host: str = "localhost"  # tcp
    port: int = 0
    argv: tuple[str, ...] = ()  # exec
    pattern: str = ""  # log
    interval_ms: int = 2000
    timeout_ms: int = 2000
    initial_delay_ms: int = 0
    retries: int = 3
    restart: bool = False
    backs_off: bool = False  # the interval grows while it passes


@dataclass(frozen=True, slots=True)
class RestartPolicy(Wire):
    strategy: RestartStrategy = RestartStrategy.ON_FAILURE
    backoff_ms: int = 100
    max_restarts: int = 10
    start_retries: int | None = None


@dataclass(frozen=True, slots=True)
class StopPolicy(Wire):
    signal: str = "SIGTERM"  # by name, since the numbers differ between systems
    scope: StopScope = StopScope.GROUP
    argv: tuple[str, ...] = ()  # the stop command
    timeout_ms: int = 10_000


@dataclass(frozen=True, slots=True)
class ContainerSpec(Wire):
    """A container, defined by an image or else by a service of Compose files."""

    targets: tuple[int, ...] = ()  # for each port, the one inside; 0 leaves it to Compose
    image: str = ""
    volumes: tuple[str, ...] = ()
    owner: str = ""  # begins the names of its container, network and volumes
    alias: str = ""  # its host name for the owner's other containers
    compose_service: str = ""
    compose_files: tuple[str, ...] = ()  # none: those that Compose finds
    worktree: str = ""  # ends the name of its Compose project


@dataclass(frozen=True, slots=True)
class ProcessSpec(Wire):
    """Everything that takes a restart to change. `env` holds layers 2 to 6, decrypted."""

    id: str
    name: str
    argv: tuple[str, ...] = field(repr=False)
    cwd: str
    env: dict[str, str] = field(default_factory=dict, repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)  # to mask; may hold stand-ins
    kind: Kind = Kind.SERVICE
    ports: tuple[int, ...] = ()
    check: Check | None = None
    ready_after_ms: int = 1000
    restart: RestartPolicy = RestartPolicy()
    stop: StopPolicy = StopPolicy()
    daemon: bool = False
    tty: bool = False
    watch: tuple[str, ...] = ()
    watch_ignored: bool = False
    container: ContainerSpec | None = None
    telemetry: bool = False


@dataclass(frozen=True, slots=True)
class ParserSource(Wire):
    id: str
    name: str
    code: str
    version: int


@dataclass(frozen=True, slots=True)
class LogSettings(Wire):
    """What applies to a stack's logs at once, with no restart."""

    parsers: dict[str, ParserSource] = field(default_factory=dict)  # by parser id
    chains: dict[str, tuple[str, ...]] = field(default_factory=dict)  # process id: parser ids
    max_bytes: int = 256 * 2**20
    max_age_days: float = 90
    trace_bytes: int = 256 * 2**20


def inherited(key: str, operator: str = "", operand: str = "", value: str | None = None) -> str:
    """Stands, in a spec's `env` or `argv`, for a variable of the inherited environment.

    The agent fills it in at the spawn. So the spec, and whether a service is outdated, does not
    depend on whose shell asked. NUL can delimit it because no real value may hold one.

    `operator` and `operand` are those of a shell's `${KEY:-operand}`. They apply to `value` in
    place of the variable, where that is given. Both texts may hold stand-ins of their own.
    """
    return f"\0{json.dumps([key, operator, operand, value]) if operator else key}\0"


def if_secret(key: str, value: str) -> str:
    """Stands for `value` if that looks like a secret once it is filled in, and else for nothing."""
    return inherited(key, _IF_SECRET, value=value)


def fill_inherited(text: str, environment: Mapping[str, str]) -> str:
    if "\0" not in text:
        return text
    pieces = text.split("\0")
    for index in range(1, len(pieces), 2):
        if (key := pieces[index]).startswith("["):
            key, operator, operand, value = json.loads(key)
            value = environment.get(key) if value is None else fill_inherited(value, environment)
            pieces[index] = fill_inherited(substitute(key, operator, operand, value), environment)
        elif key.startswith(FROM_COMMAND):
            pieces[index] = "********"
        elif key in environment:
            pieces[index] = environment[key]
        else:
            raise InvalidState(
                f"{{{{{key}}}}} is not defined.", f"Export {key}, or run: runeya env set {key}=..."
            )
    return "".join(pieces)


def substitute(key: str, operator: str, operand: str, value: str | None) -> str:
    """A shell's `${KEY-operand}`, `${KEY+operand}` or `${KEY?operand}`, with or without a colon."""
    if operator == _IF_SECRET:
        return value if value and looks_secret(key, value) else ""
    if value is not None and (value or not operator.startswith(":")):
        return operand if operator.endswith("+") else value
    if operator.endswith("?"):
        why = f": {operand}" if operand and "\0" not in operand else ""
        raise InvalidState(f"An env file requires {key}{why}.", f"Export {key} with a value.")
    return "" if operator.endswith("+") else operand
