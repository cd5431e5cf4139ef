"""The applied state: what was last asked of each unit. It holds no spec, and so no secret."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from ...core.errors import BadRequest
from ...core.files import write_atomically
from ...core.paths import DataDir, private_folder
from ...core.unit import Unit
from ...core.wire import Wire

_log = logging.getLogger(__name__)


class Goal(StrEnum):
    STOP = "stop"
    START = "start"  # stop any old run, wait for the dependencies, then order a new one
    RUN = "run"  # ordered; from here on the agent's policy decides
    DONE = "done"  # a task that has succeeded and that no agent needs to know


class Ordered(StrEnum):
    RUN = "run"
    STOP = "stop"
    KILL = "kill"


@dataclass(slots=True)
class Entry(Wire):
    unit: Unit
    host: str  # the agent that had the last order; during a move, not yet `unit.agent`
    goal: Goal = Goal.STOP
    kill: bool = False
    order: int = 0
    ordered: Ordered = Ordered.STOP
    staged: bool = False  # the agent has the spec to run next
    digest: str = ""
    variables_digest: str = ""
    problem: dict[str, str | None] | None = None  # why it could not be applied
    finished: bool = False  # a task that has succeeded since it was last ordered
    succeeded: bool = False  # or ever
    removed: bool = False
    followed: dict[str, int] = field(default_factory=dict)  # dependency: its start that we saw


@dataclass(frozen=True, slots=True)
class _File(Wire):
    version: int = 1
    entries: tuple[Entry, ...] = ()


def load_applied(data: DataDir) -> dict[str, Entry]:
    """A lost file is no disaster: agents report what they run."""
    try:
        entries = _File.loads((data.run / "applied.json").read_bytes()).entries
    except (OSError, BadRequest):
        return {}
    return {entry.unit.id: entry for entry in entries}


def save_applied(data: DataDir, entries: Iterable[Entry]) -> None:
    try:
        if data.path.is_dir():  # never bring a deleted checkout back
            content = _File(entries=tuple(entries)).dumps().encode()
            write_atomically(private_folder(data.run) / "applied.json", content, sync=False)
    except OSError as error:
        _log.warning("Can't save the applied state: %s", error)
