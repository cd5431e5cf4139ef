"""A stack in no tool's terms. What only the target can know stands in its texts as a part."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ....core.protocol.spec import Kind
from ....core.protocol.unit import Condition
from ...state.models.health_check import HealthCheck
from ...state.models.service import Service


@dataclass(frozen=True, slots=True)
class Port:
    label: str  # an identifier, unique in the stack
    number: int  # for an "auto" port, the one to use where the target can't choose
    auto: bool
    owner: str  # the process's name


@dataclass(frozen=True, slots=True)
class Secret:
    name: str  # an identifier, unique in the stack


@dataclass(frozen=True, slots=True)
class Inherited:
    """A variable of whatever starts the process on the target."""

    name: str


Part = str | Port | Secret | Inherited
Text = tuple[Part, ...]
Words = tuple[Text, ...]


@dataclass(frozen=True, slots=True)
class Probe:
    written: HealthCheck
    words: Words = ()  # exec
    scheme: str = "http"
    host: str = "localhost"
    port: Port | str = ""
    path: Text = ()


@dataclass(frozen=True, slots=True)
class Dependency:
    name: str  # of a process
    condition: Condition
    restart: bool


@dataclass(frozen=True, slots=True, eq=False)
class Process:
    """One replica."""

    name: str  # letters, digits and hyphens; unique in the stack
    stem: str  # the same, without the replica's number
    label: str  # the service, as the user knows it
    service: Service
    description: str
    cwd: str  # relative to the root, absolute, or beginning with ~
    words: Words
    stop_words: Words
    shortcuts: dict[str, Words]
    env: dict[str, Text]
    ports: tuple[Port, ...]
    probe: Probe | None
    needs: tuple[Dependency, ...]
    wanted: bool  # `up` with the same names would start it

    @property
    def is_task(self) -> bool:
        return self.service.kind is Kind.TASK

    @property
    def secrets(self) -> list[str]:
        return sorted({part.name for part in self._parts() if isinstance(part, Secret)})

    @property
    def ties(self) -> set[str]:
        """The other processes that it waits for, or whose ports it is told."""
        reached = {part.owner for part in self._parts() if isinstance(part, Port)}
        return (reached | {need.name for need in self.needs}) - {self.name}

    def _parts(self) -> Iterator[Part]:
        texts = [*self.words, *self.stop_words, *self.env.values()]
        texts += (word for words in self.shortcuts.values() for word in words)
        if self.probe:
            texts += (*self.probe.words, self.probe.path, (self.probe.port,))
        return (part for text in texts for part in text)


@dataclass(frozen=True, slots=True)
class Loss:
    service: str  # empty for the whole stack
    field: str
    why: str


@dataclass(frozen=True, slots=True)
class Description:
    name: str
    root: str  # where the checkout is on the target
    environment: str | None
    processes: list[Process]  # each after those that it needs
    losses: list[Loss]  # what no target gets

    @property
    def wanted(self) -> list[Process]:
        return [process for process in self.processes if process.wanted]


@dataclass(slots=True)
class Export:
    files: dict[str, str] = field(default_factory=dict)
    losses: list[Loss] = field(default_factory=list)
    secrets: list[str] = field(default_factory=list)  # the names of those that it needs

    def lose(self, process: Process | None, field: str, why: str) -> None:
        self.losses.append(Loss(process.label if process else "", field, why))
