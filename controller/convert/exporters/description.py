"""A stack in no tool's terms. What only the target can know stands in its texts as a part."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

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
    host: bool = False  # it stands for the host that has this port, and not for the number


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
    host: str | Inherited = "localhost"
    port: Port | Inherited | str = ""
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
        return sorted({part.name for part in self.parts() if isinstance(part, Secret)})

    @property
    def ties(self) -> set[str]:
        """The other processes that it waits for, or whose ports it is told."""
        reached = {part.owner for part in self.parts() if isinstance(part, Port)}
        return (reached | {need.name for need in self.needs}) - {self.name}

    def with_texts(self, change: Callable[[Text], Text]) -> "Process":
        """Change each text of its command, shortcuts and variables."""
        shortcuts = {name: tuple(map(change, words)) for name, words in self.shortcuts.items()}
        env = {key: change(text) for key, text in self.env.items()}
        return replace(self, words=tuple(map(change, self.words)), shortcuts=shortcuts, env=env)

    def parts(self) -> Iterator[Part]:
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
