"""One replica of a service, as the controller orders and lists it. It holds no secret."""

from dataclasses import dataclass
from enum import StrEnum

from .spec import Kind
from .wire import Wire

LOCAL_AGENT = "local"


class Condition(StrEnum):
    READY = "ready"
    STARTED = "started"
    EXITED = "exited"
    ORDER = "order"


@dataclass(frozen=True, slots=True)
class Dependency(Wire):
    """An edge of the dependency graph. A dependency with replicas gives one edge for each."""

    unit: str
    condition: Condition = Condition.READY
    restart: bool = False

    def is_required(self) -> bool:
        """Tell whether starting the dependent also starts the dependency."""
        return self.condition is not Condition.ORDER


@dataclass(frozen=True, slots=True)
class Unit(Wire):
    id: str  # the service's id, with ".1", ".2"... for replicas
    name: str  # "web", or "web.1"
    label: str  # the name, or "project/name" where another project has a twin
    service_id: str
    service: str  # "web", for a replica too
    project: str
    project_id: str = ""
    agent: str = LOCAL_AGENT
    kind: Kind = Kind.SERVICE
    groups: tuple[str, ...] = ()
    needs: tuple[Dependency, ...] = ()
    autostart: bool = True
    once: bool = False
    schedule: str | None = None
    ports: tuple[int, ...] = ()
    url: str | None = None
    cwd: str = ""
    shared: bool = False  # one instance serves all worktrees of its repository
    skippable: bool = False  # a task that runs only if its inputs have changed
    telemetry: bool = False
