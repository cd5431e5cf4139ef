"""An entry of services.json."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ....core.protocol.spec import CheckType, Kind, RestartStrategy, StopScope
from ....core.protocol.unit import Condition
from .base import (
    Flag,
    Invalid,
    Milliseconds,
    Model,
    Name,
    Record,
    Text,
    TextId,
    Texts,
    Whole,
    as_keyword,
    as_list,
)
from .environment import Assignments, Key, Variable
from .health_check import HealthCheck
from .process_fields import Command, Cron, Ports, Signal, check_quotes

MOST_SERVICES = 2000


def _without_slash(name: str) -> str:
    if "/" in name:
        raise Invalid("holds a '/'", "Use '-' instead: a slash separates project from service.")
    return name


def _as_strategy(value: Any) -> Any:
    keyword = as_keyword(value)
    return "none" if keyword in ("no", "never", False) else keyword


class Dependency(Model):
    service: Text
    condition: Annotated[Condition, BeforeValidator(as_keyword)] = Condition.READY
    restart: Flag = False

    @classmethod
    def from_shorthand(cls, data: Any) -> Any:
        return {"service": data} if isinstance(data, str | int) else data


class Secret(Model):
    key: Key
    value: Text = Field(repr=False)


class EnvironmentLink(Model):
    """While `activate_on` is active, the service gets the variables of `reference` instead."""

    reference: Text
    activate_on: Text
    overrides: dict[str, Variable] = Field(default_factory=dict)


class Shortcut(Model):
    id: TextId = ""
    label: Name
    command: Command


class Service(Record):
    name: Annotated[Name, AfterValidator(_without_slash)]
    description: Annotated[Text, Field(max_length=512)] | None = None
    command: Command
    shell: Flag = False
    cwd: Annotated[Text, Field(max_length=2048)] = "."
    project_id: Text = ""  # loading turns a name, or nothing, into the id
    agent_id: Text | None = None
    parser_ids: Texts = Field(default_factory=list)

    env: Assignments = Field(default_factory=dict, repr=False)
    env_files: Texts = Field(default_factory=list)
    env_allow: Texts | None = None
    env_secrets: list[Secret] = Field(default_factory=list)
    environments: list[EnvironmentLink] = Field(default_factory=list)

    kind: Annotated[Kind, BeforeValidator(as_keyword)] = Kind.SERVICE
    once: Flag = False
    depends_on: Annotated[list[Dependency], BeforeValidator(as_list)] = Field(default_factory=list)
    ports: Ports = Field(default_factory=list)
    url: Annotated[Text, Field(max_length=2048)] | None = None
    health_check: HealthCheck | None = None
    ready_after_ms: Milliseconds = 1000

    restart_strategy: Annotated[RestartStrategy, BeforeValidator(_as_strategy)] = (
        RestartStrategy.ON_FAILURE
    )
    restart_backoff_ms: Milliseconds = 100
    max_restarts: Annotated[Whole, Field(ge=0)] = 10
    stop_signal: Signal = "SIGTERM"
    stop_scope: Annotated[StopScope, BeforeValidator(as_keyword)] = StopScope.GROUP
    stop_command: Command | None = None
    stop_timeout_ms: Milliseconds = 10_000
    daemon: Flag = False

    autostart: Flag = True
    groups: Annotated[list[Name], BeforeValidator(as_list)] = Field(default_factory=list)
    tty: Flag = False
    replicas: Annotated[Whole, Field(ge=1, le=MOST_SERVICES)] = 1
    watch: Texts = Field(default_factory=list)
    schedule: Cron | None = None
    shortcuts: list[Shortcut] = Field(default_factory=list)
    sync: Flag = False

    @property
    def replica_names(self) -> list[str]:
        if self.replicas == 1:
            return [self.name]
        return [f"{self.name}.{number}" for number in range(1, self.replicas + 1)]

    @model_validator(mode="after")
    def _apply_dependent_defaults(self) -> Self:
        given = set(self.model_fields_set)
        if self.schedule and "kind" not in given:
            self.kind = Kind.TASK
        if self.schedule and "autostart" not in given:
            self.autostart = False
        if self.kind is Kind.TASK and "restart_strategy" not in given:
            self.restart_strategy = RestartStrategy.NONE
        return self

    @model_validator(mode="after")
    def _fields_agree(self) -> Self:
        if not self.shell:
            check_quotes(self.command, "command")
            if self.stop_command:
                check_quotes(self.stop_command, "stopCommand")
        if self.schedule and self.kind is not Kind.TASK:
            raise Invalid("is only for a task", 'Set "kind" to "task".', field="schedule")
        if any(p.port != "auto" and p.port + self.replicas > 65536 for p in self.ports):
            raise Invalid("passes 65535 for the last replica", "Use a lower port.", field="ports")
        check = self.health_check
        probes_a_port = check and check.type in (CheckType.HTTP, CheckType.TCP)
        if check and probes_a_port and not (self.ports or check.port or check.url or self.url):
            raise Invalid(
                "has no port to probe",
                'Give the service "ports", or give the check a "port" or a "url".',
                field="healthCheck",
            )
        return self
