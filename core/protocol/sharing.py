"""The messages between each worktree's controller and its repository's shared agent."""

from dataclasses import dataclass

from .control import AgentEvent, CommandBatch
from .status import ProcessStatus, Usage
from .wire import Wire

SOCKET = "shared.sock"  # in the shared agent's runtime folder; each message is a line of JSON
LONGEST_MESSAGE = 2**26


@dataclass(frozen=True, slots=True)
class SharedRequest(Wire):
    """All that one checkout wants of the shared services. Sending it again changes nothing."""

    user: str  # its runtime folder, whose locks tell whether it lives
    root: str
    batch: CommandBatch
    restart: tuple[str, ...] = ()  # even if other checkouts use them


@dataclass(frozen=True, slots=True)
class Instance(Wire):
    """A shared service, as one checkout sees it."""

    process: ProcessStatus  # with the number of that checkout's own command
    users: int = 0
    defined_in: str = ""  # the root of the checkout whose definition runs
    differs: bool = False  # from this checkout's definition
    ports: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class SharedReport(Wire):
    instances: tuple[Instance, ...] = ()
    events: tuple[AgentEvent, ...] = ()
    usage: dict[str, Usage] | None = None
