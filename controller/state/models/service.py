"""An entry of services.json."""

from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    model_validator,
)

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
from .process_fields import (
    Command,
    Cron,
    EnvDialect,
    Image,
    Ports,
    Signal,
    Volume,
    check_quotes,
    count_cores,
)

MOST_SERVICES = 2000
_RUNNABLE = ("command", "image", "compose")


def _without_slash(name: str) -> str:
    if "/" in name:
        raise Invalid("holds a '/'", "Use '-' instead: a slash separates project from service.")
    return name


def _as_strategy(value: Any) -> Any:
    keyword = as_keyword(value)
    return "none" if keyword in ("no", "never", False) else keyword


class Dependency(Model):
    service: Text
    """The service that is needed, with all its replicas. A name alone stands for this record."""
    condition: Annotated[Condition, BeforeValidator(as_keyword)] = Condition.READY
    """What the dependency must reach before this service starts."""
    restart: Flag = False
    """Restart this service whenever the dependency restarts."""

    @classmethod
    def from_shorthand(cls, data: Any) -> Any:
        return {"service": data} if isinstance(data, str | int) else data


class Secret(Model):
    key: Key
    """The variable's name."""
    value: Text = Field(repr=False)
    """A ciphertext, which `runeya secret set` writes."""


class EnvironmentLink(Model):
    """While `activate_on` is active, the service gets the variables of `reference` instead."""

    reference: Text
    """The environment whose variables the service gets instead."""
    activate_on: Text
    """The entry applies while this environment is active."""
    overrides: dict[str, Variable] = Field(default_factory=dict)
    """Variables to replace, by their id."""


class Shortcut(Model):
    id: TextId = ""
    """Another name to run it by."""
    label: Name
    """The name that is shown."""
    command: Command
    """What it runs, in the service's folder and with its variables."""


class ComposeService(Model):
    service: Annotated[Text, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]*$")]
    """Its name in the Compose file. A name alone stands for this record."""
    files: Texts = Field(default_factory=list)
    """The files, relative to `cwd`; by default those that Compose finds there."""

    @classmethod
    def from_shorthand(cls, data: Any) -> Any:
        return {"service": data} if isinstance(data, str) else data


class Service(Record):
    name: Annotated[Name, AfterValidator(_without_slash)]
    """Unique in its project, and without `/`."""
    description: Annotated[Text, Field(max_length=512)] | None = None
    """What it is for."""
    command: Command = ""
    """What to run, as text or a list of words. It is split as a shell would, and run directly.
    Only a container does without."""
    image: Image | None = None
    """Run it as a container of this image. `command` then replaces the image's own."""
    volumes: Annotated[list[Volume], BeforeValidator(as_list)] = Field(default_factory=list)
    """For an `image`: `NAME:/path` for a volume of this checkout, or `./folder:/path`."""
    compose: ComposeService | None = None
    """Run it as the container that a Compose file defines."""
    shell: Flag = False
    """Run it with `/bin/sh -c`, for `&&`, pipes, globs and `$VAR`."""
    cwd: Annotated[Text, Field(max_length=2048)] = "."
    """Its folder, absolute or relative to the root."""
    project_id: Text = ""  # loading turns a name, or nothing, into the id
    """Its project; by default the first."""
    agent_id: Text | None = None
    """The agent that runs it; by default the local one."""
    parser_ids: Texts = Field(default_factory=list)
    """Its log parsers, in order."""
    telemetry: Flag = False
    """Record its traces: set the `OTEL_*` variables for its SDK, and make a span of each request to
    its hostname. Not for a container, which a project's default passes over."""

    env: Assignments = Field(default_factory=dict, repr=False)
    """Its own variables."""
    env_files: Texts = Field(default_factory=list)
    """`.env` files to read, in order, relative to the root."""
    env_files_dialect: Annotated[EnvDialect, BeforeValidator(as_keyword)] = EnvDialect.COMPOSE
    """Whose rules its env files are read by."""
    env_files_override: Flag = True
    """Whether its env files win over the shell's variables. If not, they only fill the gaps."""
    env_allow: Texts | None = None
    """Globs that limit which of the active environment's variables it gets."""
    env_secrets: list[Secret] = Field(default_factory=list)
    """Its own secrets."""
    environments: list[EnvironmentLink] = Field(default_factory=list)
    """Other variables to use while a certain environment is active."""

    kind: Annotated[Kind, BeforeValidator(as_keyword)] = Kind.SERVICE
    """A task runs to completion at every `up`."""
    once: Flag = False
    """Run the task only until it has succeeded, also across `down`. `runeya start NAME` runs it
    again, and so does the first `up` after `run/` is deleted."""
    inputs: Texts = Field(default_factory=list)
    """Globs relative to `cwd`; `!glob` excludes. The task runs only if these files or its command
    have changed since it last succeeded."""
    outputs: Texts = Field(default_factory=list)
    """Globs relative to `cwd`. A task with `inputs` also runs if one of these matches nothing."""
    depends_on: Annotated[list[Dependency], BeforeValidator(as_list)] = Field(default_factory=list)
    """What must be ready before it starts."""
    ports: Ports = Field(default_factory=list)
    """Each a number, `"auto"` or a record. The first is `PORT`. A replica adds its index, from
    0."""
    url: Annotated[Text, Field(max_length=2048)] | None = None
    """Its address; by default that of an `http` check on its first port. With none, people see
    `localhost:PORT`, and `{{services.NAME.url}}` assumes `http://`."""
    health_check: HealthCheck | None = None
    """How to tell that it is healthy; by default `tcp` on its first port."""
    ready_after_ms: Milliseconds = 1000
    """With no check, how long it must stay alive to count as ready."""

    restart_strategy: Annotated[RestartStrategy, BeforeValidator(_as_strategy)] = (
        RestartStrategy.ON_FAILURE
    )
    """`always` also follows exit 0, and never gives up. For a task the default is `none`."""
    restart_backoff_ms: Milliseconds = 100
    """The delay before the first restart. It doubles up to 30 s."""
    max_restarts: Annotated[Whole, Field(ge=0)] = 10
    """When to give up. A run of 30 s, a watched save or a manual start resets count and delay."""
    start_retries: Annotated[Whole, Field(ge=0)] | None = None
    """Limit only failed starts, in place of `maxRestarts`: a crash within `readyAfterMs` is retried
    this many times in a row, with any strategy."""
    stop_signal: Signal = "SIGTERM"
    """The signal that asks it to stop."""
    stop_scope: Annotated[StopScope, BeforeValidator(as_keyword)] = StopScope.GROUP
    """Who gets the signal first: the process group, or its leader alone. The whole tree follows."""
    stop_command: Command | None = None
    """A command that stops it."""
    stop_timeout_ms: Milliseconds = 10_000
    """After this, the whole tree gets SIGKILL."""
    daemon: Flag = False
    """The command forks and exits 0. What it leaves is the service, judged by its check."""

    shared: Flag = False
    """Run one instance for all worktrees of the repository, in the main checkout's folder. It
    starts with its first user and stops with its last."""
    autostart: Flag = True
    """Whether `up` with no names starts it. With a `schedule` or `onDemand`, the default
    is `false`."""
    on_demand: Flag = False
    """`up` leaves it stopped, and a request to its hostname starts it with its dependencies."""
    idle_timeout_ms: Annotated[Milliseconds, Field(ge=1)] | None = None
    """With `onDemand`, stop it once its hostname has had no open request for this long."""
    groups: Annotated[list[Name], BeforeValidator(as_list)] = Field(default_factory=list)
    """Names that select several services on the command line."""
    tty: Flag = False
    """Give it a pseudo-terminal instead of pipes, for colours and for `runeya attach`."""
    replicas: Annotated[Whole, Field(ge=1, le=MOST_SERVICES), BeforeValidator(count_cores)] = 1
    """How many copies run, named `name.1`, `name.2`…, with `RUNEYA_REPLICA` set to 1, 2…
    `"max"` is one for each core of the controller's machine."""
    watch: Texts = Field(default_factory=list)
    """Globs relative to `cwd`. Saving a file that matches restarts it; `!glob` excludes."""
    watch_ignored: Flag = False
    """Let `watch` also match the files that git ignores."""
    schedule: Cron | None = None
    """A cron expression. It makes the service a task."""
    shortcuts: list[Shortcut] = Field(default_factory=list)
    """Named one-off commands."""
    sync: Flag = False
    """Copy the root's files to its remote agent, and keep them current."""

    @property
    def replica_names(self) -> list[str]:
        if self.replicas == 1:
            return [self.name]
        return [f"{self.name}.{number}" for number in range(1, self.replicas + 1)]

    @property
    def is_container(self) -> bool:
        return bool(self.image or self.compose)

    @model_validator(mode="wrap")
    @classmethod
    def _has_something_to_run(cls, data: Any, validate: ValidatorFunctionWrapHandler) -> Self:
        """Report a missing command as any missing field is, together with the other faults."""
        if not isinstance(data, dict) or any(data.get(key) not in (None, "") for key in _RUNNABLE):
            return validate(data)
        faults: list[Any] = [{"type": "missing", "loc": ("command",), "input": data}]
        try:
            validate(data)
        except ValidationError as error:
            faults += error.errors()
        raise ValidationError.from_exception_data(cls.__name__, faults, hide_input=True)

    @model_validator(mode="after")
    def _container_fields_agree(self) -> Self:
        if self.volumes and not self.image:
            raise Invalid('needs "image"', "Name the image, or remove them.", field="volumes")
        if not self.is_container:
            if self.health_check and self.health_check.type is CheckType.CONTAINER:
                raise Invalid("is only for a container", "Use another type.", field="healthCheck")
            return self
        if self.telemetry:
            raise Invalid(
                "is not for a container, which can't reach the receiver on this machine's loopback",
                'Remove it, or run the service by a "command" alone.',
                field="telemetry",
            )
        unfit = {"daemon": self.daemon, "stopCommand": self.stop_command}
        if self.compose:
            unfit |= {"image": self.image, "command": self.command, "replicas": self.replicas > 1}
        if field := next((name for name, given in unfit.items() if given), None):
            kind = "compose" if self.compose else "image"
            raise Invalid(f'does not go with "{kind}"', "Remove one of them.", field=field)
        if any(port.port == "auto" and not port.target for port in self.ports):
            fix = 'Name the port inside the container: {"port": "auto", "target": 5432}.'
            raise Invalid('has "auto" with no target', fix, field="ports")
        return self

    @model_validator(mode="after")
    def _apply_dependent_defaults(self) -> Self:
        given = set(self.model_fields_set)
        if self.schedule and "kind" not in given:
            self.kind = Kind.TASK
        if (self.schedule or self.on_demand) and "autostart" not in given:
            self.autostart = False
        if self.kind is Kind.TASK and "restart_strategy" not in given:
            self.restart_strategy = RestartStrategy.NONE
        return self

    @model_validator(mode="after")
    def _fields_agree(self) -> Self:
        if self.command and not self.shell:
            check_quotes(self.command, "command")
            if self.stop_command:
                check_quotes(self.stop_command, "stopCommand")
        if self.schedule and self.kind is not Kind.TASK:
            raise Invalid("is only for a task", 'Set "kind" to "task".', field="schedule")
        if self.inputs and self.kind is not Kind.TASK:
            raise Invalid("is only for a task", 'Set "kind" to "task".', field="inputs")
        if self.inputs and (other := "once" if self.once else self.watch and "watch"):
            raise Invalid(f'does not go with "{other}"', "Remove one of them.", field="inputs")
        if self.shared and self.schedule:
            raise Invalid('does not go with "schedule"', "Remove one of them.", field="shared")
        if self.outputs and not self.inputs:
            raise Invalid('needs "inputs"', "List the files that the task reads.", field="outputs")
        if self.on_demand and self.kind is Kind.TASK:
            raise Invalid(
                "is not for a task", "Remove it: a task has no hostname.", field="onDemand"
            )
        if self.idle_timeout_ms and not self.on_demand:
            raise Invalid(
                "would stop it for good", 'Set "onDemand" to true as well.', field="idleTimeoutMs"
            )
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
