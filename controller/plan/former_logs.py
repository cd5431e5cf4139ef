"""The logs that units left behind when they were renamed by hand, removed, or moved."""

from collections.abc import Callable, Collection, Container, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from ...core.errors import BadRequest, NotFound
from ...core.files import write_atomically
from ...core.paths import DataDir
from ...core.protocol.unit import LOCAL_AGENT, Unit
from ...core.protocol.wire import Wire
from ..state.applied import UnitState

_FILE = "former-logs.json"


@dataclass(frozen=True, slots=True)
class FormerLog(Wire):
    unit: Unit  # its `agent` has the log
    successor: str  # the id of the unit that goes on from it, which is its own after a move


@dataclass(frozen=True, slots=True)
class _Stored(Wire):
    logs: tuple[FormerLog, ...] = ()


class FormerLogRecorder:
    def __init__(self, data: DataDir, states: Mapping[str, UnitState]) -> None:
        self._data = data
        self._placed = {
            key: _copy(state) for key, state in states.items() if state.dispatched.number
        }
        self._successors: dict[str, str] = {}

    def note(
        self,
        states: Mapping[str, UnitState],
        changed: Collection[str],
        renamed_to: Callable[[UnitState, Container[str]], str | None],
    ) -> None:
        """Record those of the `changed` units that have left their agent."""
        for key in self._placed.keys() & changed - self._successors.keys():
            if key not in states or states[key].desired.removed:  # before its successor is placed
                self._successors[key] = renamed_to(self._placed[key], self._placed) or key
        left = []
        for key in changed:
            was, now = self._placed.get(key), states.get(key)
            if was and not (now and now.host == was.host):
                successor = self._successors.pop(key, key)
                left.append(FormerLog(replace(was.unit, agent=was.host), successor))
                del self._placed[key]
            if now and now.dispatched.number:
                self._placed[key] = _copy(now)
        if left:
            logs = {(log.unit.id, log.unit.agent): log for log in (*_load(self._data), *left)}
            with suppress(OSError):
                content = _Stored(tuple(logs.values())).dumps().encode()
                write_atomically(self._data.run / _FILE, content, sync=False)


def _copy(state: UnitState) -> UnitState:
    return UnitState(state.unit, replace(state.dispatched), replace(state.desired))


def with_former_logs(
    data: DataDir,
    hosts: Mapping[str, str],
    names: Sequence[str],
    present: Callable[[Sequence[str]], list[Unit]],
) -> list[Unit]:
    """Select the units whose logs `names` mean. `hosts` has the agent of each applied unit."""
    from .selection import select

    former = [log for log in _load(data) if hosts.get(log.unit.id) != log.unit.agent]
    if not former:
        return present(names)
    chosen = {unit.id: unit for unit in (() if names else present(()))}
    wanted = set(chosen) if names else {log.successor for log in former}
    for name in names:
        try:
            chosen |= {unit.id: unit for unit in present([name])}
        except NotFound as unknown:
            try:
                wanted |= {unit.id for unit in select((log.unit for log in former), [name])}
            except NotFound:
                raise unknown from None
    wanted |= chosen.keys()
    while earlier := {log.unit.id for log in former if log.successor in wanted} - wanted:
        wanted |= earlier
    found = (_readable(log.unit, hosts) for log in former if log.unit.id in wanted)
    return list((chosen | {unit.id: unit for unit in found}).values())


def _readable(unit: Unit, hosts: Mapping[str, str]) -> Unit:
    """Tell a log from the same unit's log on another agent, by an id such as `ID@AGENT`."""
    if unit.agent == LOCAL_AGENT and unit.id not in hosts:
        return unit
    return replace(unit, id=f"{unit.id}@{unit.agent}")


def former_hosts(data: DataDir) -> dict[str, str]:
    """Give the agent for each id of the form `ID@AGENT`."""
    return {f"{log.unit.id}@{log.unit.agent}": log.unit.agent for log in _load(data)}


def _load(data: DataDir) -> Iterable[FormerLog]:
    with suppress(OSError, BadRequest):
        return _Stored.loads((data.run / _FILE).read_bytes()).logs
    return ()
