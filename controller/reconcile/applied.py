"""The applied state: what was last asked of each unit. It holds no spec, and so no secret."""

import logging
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from ...core.errors import BadRequest
from ...core.files import write_atomically
from ...core.paths import DataDir, private_folder
from ...core.protocol.unit import LOCAL_AGENT, Unit
from ...core.protocol.wire import Wire
from ...core.removal import wait_out_removal

_log = logging.getLogger(__name__)


class DesiredState(StrEnum):
    STOP = "stop"
    START = "start"  # stop any old run, wait for the dependencies, then order a new one
    RUN = "run"  # ordered; from here on the agent's policy decides
    DONE = "done"  # a task that has succeeded and that no agent needs to know


class Ordered(StrEnum):
    RUN = "run"
    STOP = "stop"
    KILL = "kill"


@dataclass(slots=True)
class UnitState(Wire):
    unit: Unit
    host: str  # the agent that had the last order; during a move, not yet `unit.agent`
    goal: DesiredState = DesiredState.STOP
    kill: bool = False
    order: int = 0
    ordered: Ordered = Ordered.STOP
    staged: bool = False  # the agent has the spec to run next
    digest: str = ""
    variables_digest: str = ""
    problem: dict[str, str | None] | None = None  # why it could not be applied
    finished: bool = False  # a task that has succeeded and was not stopped since
    succeeded: bool = False  # a task whose last run succeeded, however long ago
    removed: bool = False
    rested: bool = False  # its agent confirmed a stop, and no run was ordered since
    lost: bool = False  # it was meant to run when every local daemon died
    armed: bool = False  # its schedule starts it
    watched: bool = False  # a save starts it again, even once it has ended
    bound: tuple[int, ...] = ()  # the ports of the run last ordered
    followed: dict[str, int] = field(default_factory=dict)  # dependency: its start that we saw

    def follows(self, unit_id: str) -> bool:
        """Whether it restarts when that dependency does."""
        had_its_once = self.unit.once and self.succeeded
        return self.goal is DesiredState.RUN and unit_id in self.followed and not had_its_once

    @property
    def may_run(self) -> bool:
        """Going by our own record alone."""
        return bool(self.order) and not (self.rested or (self.finished and not self.watched))


@dataclass(frozen=True, slots=True)
class _Line(Wire):
    """The file's first line has every entry, and each further one those that changed together."""

    entries: tuple[UnitState, ...] = ()
    gone: tuple[str, ...] = ()


def applied_path(data: DataDir) -> Path:
    return data.run / "applied.json"


def load_applied(data: DataDir) -> dict[str, UnitState]:
    """A lost file or a torn line is no disaster: agents report what they run."""
    entries: dict[str, UnitState] = {}
    with suppress(OSError, BadRequest):
        for line in map(_Line.loads, applied_path(data).read_bytes().splitlines()):
            entries |= {entry.unit.id: entry for entry in line.entries}
            for unit_id in line.gone:
                entries.pop(unit_id, None)
    return entries


def unfinished_elsewhere(data: DataDir) -> list[UnitState]:
    """What may run on other machines, even with no daemon alive on this one."""
    return [e for e in load_applied(data).values() if e.host != LOCAL_AGENT and e.may_run]


class AppliedFile:
    """Appends changes, so that saving one costs the same in a stack of any size."""

    def __init__(self, data: DataDir) -> None:
        self._data = data
        self._path = applied_path(data)
        self._left: tuple[int, int] | None = None  # its size and time, as we left it
        self._room = 0  # for changed entries, until the file is written afresh

    def save(self, entries: Mapping[str, UnitState], changed: Collection[str]) -> None:
        try:
            if len(changed) > self._room or not self._is_as_we_left_it():
                self._rewrite(entries)
            elif changed:
                self._append(entries, changed)
        except OSError as error:
            self._left = None
            _log.warning("Can't save the applied state: %s", error)

    def _is_as_we_left_it(self) -> bool:
        return self._path.exists() and self._version() == self._left

    def _version(self) -> tuple[int, int]:
        found = self._path.stat()
        return found.st_size, found.st_mtime_ns

    def _rewrite(self, entries: Mapping[str, UnitState]) -> None:
        if self._left:
            wait_out_removal(self._path)
        if self._data.path.is_dir():  # never bring a deleted checkout back
            content = _Line(tuple(entries.values())).dumps().encode() + b"\n"
            private_folder(self._data.run)
            write_atomically(self._path, content, sync=False)
            self._left, self._room = self._version(), len(entries) + 20

    def _append(self, entries: Mapping[str, UnitState], changed: Collection[str]) -> None:
        line = _Line(
            tuple(entries[key] for key in changed if key in entries),
            tuple(key for key in changed if key not in entries),
        )
        with self._path.open("ab") as file:
            file.write(line.dumps().encode() + b"\n")
        self._left = self._version()
        self._room -= len(changed)
