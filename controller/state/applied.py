"""The applied state: what was last asked of each unit. It holds no spec, and so no secret."""

import logging
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from operator import attrgetter
from pathlib import Path
from typing import Any

from ...core.errors import BadRequest
from ...core.files import write_atomically
from ...core.paths import DataDir, private_folder
from ...core.protocol.status import ProcessStatus
from ...core.protocol.unit import LOCAL_AGENT, Unit
from ...core.protocol.wire import Wire, camel
from ...core.removal import PAUSE_S, is_being_removed

_log = logging.getLogger(__name__)


class Target(StrEnum):
    STOP = "stop"
    START = "start"  # stop any old run, wait for the dependencies, then start a new run
    RUN = "run"  # started; from here on the agent's restart policy decides
    DONE = "done"  # a task that has succeeded and that no agent needs to know


class Action(StrEnum):
    RUN = "run"
    STOP = "stop"
    KILL = "kill"


@dataclass(slots=True)
class Desired(Wire):
    """What the user asked for."""

    target: Target = Target.STOP
    kill: bool = False
    scheduled: bool = False  # its schedule starts it
    watched: bool = False  # a save starts it again, even once it has ended
    removed: bool = False
    digest: str = ""  # of its spec
    variables_digest: str = ""
    problem: dict[str, str | None] | None = None  # why it could not be applied


@dataclass(slots=True)
class Dispatched(Wire):
    """The last command that was sent for it."""

    host: str  # the agent that got it; during a move, not yet `unit.agent`
    number: int = 0  # 0 if the agent does not know the unit
    action: Action = Action.STOP
    has_spec: bool = False  # the agent has the spec to run next
    ports: tuple[int, ...] = ()  # of the last run
    followed: dict[str, int] = field(default_factory=dict)  # dependency id: when it had started


@dataclass(slots=True)
class Observed(Wire):
    """What its agent reported."""

    process: ProcessStatus | None = None  # not stored
    finished: bool = False  # a task that has succeeded and was not stopped since
    succeeded: bool = False  # a task whose last run succeeded, however long ago
    stopped: bool = False  # a remote agent confirmed a stop, and no run was sent since
    lost: bool = False  # it was meant to run when every local daemon died


@dataclass(slots=True)
class UnitState(Wire):
    unit: Unit
    dispatched: Dispatched
    desired: Desired = field(default_factory=Desired)
    observed: Observed = field(default_factory=Observed)

    @property
    def target(self) -> Target:
        return self.desired.target

    @property
    def host(self) -> str:
        return self.dispatched.host

    @property
    def is_wanted(self) -> bool:
        """Tell whether it is meant to run, now or on its schedule."""
        return self.desired.scheduled or self.desired.target in (Target.START, Target.RUN)

    @property
    def may_run(self) -> bool:
        """Tell from the stored record alone whether it may have a process."""
        ended = self.observed.stopped or (self.observed.finished and not self.desired.watched)
        return bool(self.dispatched.number) and not ended

    def follows(self, unit_id: str) -> bool:
        """Tell whether it restarts when that dependency does."""
        running = self.desired.target is Target.RUN
        done = self.unit.once and self.observed.succeeded
        return running and unit_id in self.dispatched.followed and not done


_FIELDS_BY_KEY = {  # the file has one flat record for each unit
    "host": "dispatched.host",
    "order": "dispatched.number",
    "ordered": "dispatched.action",
    "staged": "dispatched.has_spec",
    "bound": "dispatched.ports",
    "followed": "dispatched.followed",
    "goal": "desired.target",
    "kill": "desired.kill",
    "armed": "desired.scheduled",
    "watched": "desired.watched",
    "removed": "desired.removed",
    "digest": "desired.digest",
    "variablesDigest": "desired.variables_digest",
    "problem": "desired.problem",
    "finished": "observed.finished",
    "succeeded": "observed.succeeded",
    "rested": "observed.stopped",
    "lost": "observed.lost",
}
_stored_values = attrgetter(*_FIELDS_BY_KEY.values())


def to_record(state: UnitState) -> dict[str, Any]:
    return dict(zip(_FIELDS_BY_KEY, _stored_values(state), strict=True), unit=state.unit)


def from_record(record: Mapping[str, Any]) -> UnitState:
    parts: dict[str, Any] = {"unit": record.get("unit")}
    for key in _FIELDS_BY_KEY.keys() & record.keys():
        part, name = _FIELDS_BY_KEY[key].split(".")
        parts.setdefault(part, {})[camel(name)] = record[key]
    return UnitState.from_json(parts)


@dataclass(frozen=True, slots=True)
class _Line(Wire):
    """The file's first line has every unit, and each further one those that changed together."""

    entries: tuple[dict[str, Any], ...] = ()
    gone: tuple[str, ...] = ()


def applied_path(data: DataDir) -> Path:
    return data.run / "applied.json"


def load_applied(data: DataDir) -> dict[str, UnitState]:
    """Read the file up to any damage. Agents report what they run, so that loses little."""
    states: dict[str, UnitState] = {}
    with suppress(OSError, BadRequest):
        for line in map(_Line.loads, applied_path(data).read_bytes().splitlines()):
            states |= {each.unit.id: each for each in map(from_record, line.entries)}
            for unit_id in line.gone:
                states.pop(unit_id, None)
    return states


def unfinished_elsewhere(data: DataDir) -> list[UnitState]:
    """List what may run on other machines, even with no daemon alive on this one."""
    return [
        e for e in load_applied(data).values() if e.dispatched.host != LOCAL_AGENT and e.may_run
    ]


class AppliedFile:
    """Appends changes, so that saving one costs the same in a stack of any size."""

    def __init__(self, data: DataDir) -> None:
        self._data = data
        self._path = applied_path(data)
        self._left: tuple[int, int] | None = None  # its size and time, as we left it
        self._room = 0  # for changed states, until the file is written afresh

    def save(self, states: Mapping[str, UnitState], changed: Collection[str]) -> None:
        try:
            if len(changed) > self._room or not self._is_as_we_left_it():
                self._rewrite(states)
            elif changed:
                self._append(states, changed)
        except OSError as error:
            self._left = None
            _log.warning("Can't save the applied state: %s", error)

    def _is_as_we_left_it(self) -> bool:
        return self._path.exists() and self._version() == self._left

    def _version(self) -> tuple[int, int]:
        found = self._path.stat()
        return found.st_size, found.st_mtime_ns

    def _rewrite(self, states: Mapping[str, UnitState]) -> None:
        if self._left and is_being_removed(self._path):
            import asyncio  # commands load this module too

            asyncio.get_running_loop().call_later(PAUSE_S, self.save, states, ())
        elif self._data.path.is_dir():  # never bring a deleted checkout back
            content = _Line(tuple(map(to_record, states.values()))).dumps().encode() + b"\n"
            private_folder(self._data.run)
            write_atomically(self._path, content, sync=False)
            self._left, self._room = self._version(), len(states) + 20

    def _append(self, states: Mapping[str, UnitState], changed: Collection[str]) -> None:
        line = _Line(
            tuple(to_record(states[key]) for key in changed if key in states),
            tuple(key for key in changed if key not in states),
        )
        with self._path.open("ab") as file:
            file.write(line.dumps().encode() + b"\n")
        self._left = self._version()
        self._room -= len(changed)
