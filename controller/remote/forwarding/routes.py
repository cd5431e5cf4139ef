"""Which port must answer on which machine, for the services that run."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from ....core.errors import BadRequest, RuneyaError
from ....core.files import write_atomically
from ....core.paths import DataDir
from ....core.protocol.spec import Kind
from ....core.protocol.unit import LOCAL_AGENT, Unit
from ....core.protocol.wire import Wire
from ...plan.live_state import LiveState
from ...plan.plan import Plan
from ...plan.planner import Planner
from ...plan.ports import forwarded_port
from ...reconcile.stack_state import StackState
from ...state.applied import UnitState

_FILE = "forwards.json"


@dataclass(frozen=True, slots=True)
class SavedRoutes(Wire):
    """The files may have changed or broken since those services started."""

    ports: dict[str, dict[str, int]] = field(default_factory=dict)  # as in `forwardedPorts`
    mentions: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by a spec's digest

    @classmethod
    def load(cls, data: DataDir) -> "SavedRoutes":
        with suppress(OSError, BadRequest):
            return cls.loads((data.run / _FILE).read_bytes())
        return cls()

    def save(self, data: DataDir) -> None:
        with suppress(OSError):  # valid files say nearly all of it again
            write_atomically(data.run / _FILE, self.dumps().encode(), sync=False)


class Route(NamedTuple):
    """On the machine of `side`, `listen` leads to a unit's `port` on that of `host`."""

    side: str
    listen: int
    unit_id: str
    host: str
    port: int


class Routes:
    def __init__(self, state: LiveState, stack_state: StackState) -> None:
        self._state = state
        self._stack_state = stack_state
        self._plan: Plan | None = None
        self._memory = SavedRoutes.load(state.store.data)

    def living(self) -> Iterator[UnitState]:
        return filter(self._lives, self._stack_state.units.values())

    def applied(self, unit: Unit) -> Iterator[Route]:
        """What a launched unit needs: its own ports here, and those of what it reaches."""
        if unit.agent != LOCAL_AGENT:
            yield from self.to(unit, LOCAL_AGENT)
        yield from self.out_of(unit, self._stack_state.units[unit.id].desired.digest)

    def planned(self) -> list[Route]:
        """What the whole stack would need, if it ran as the files describe it."""
        routes: list[Route] = []
        for planned in self._state.plan.units.values():
            routes += self.to(planned.unit, LOCAL_AGENT)
            for target in self._reached(planned.unit, planned.digest):
                if found := self._state.plan.units.get(target):
                    routes += self.to(found.unit, planned.unit.agent)
        return list(dict.fromkeys(routes))

    def tables(self) -> dict[str, dict[int, Route]]:
        tables: dict[str, dict[int, Route]] = defaultdict(dict)
        for unit_state in self.living():
            for route in self.applied(unit_state.unit):
                tables[route.side].setdefault(route.listen, route)
        return tables

    def out_of(self, unit: Unit, digest: str) -> Iterator[Route]:
        for target in filter(None, map(self.unit, self._reached(unit, digest))):
            yield from self.to(target, unit.agent)

    def to(self, target: Unit, side: str) -> Iterator[Route]:
        for port in target.ports if target.agent != side else ():
            listen = forwarded_port(self._recall().ports, side, target.id, port)
            yield Route(side, listen, target.id, target.agent, port)

    def unit(self, unit_id: str) -> Unit | None:
        """As it runs, or else as it would."""
        unit_state, planned = (
            self._stack_state.units.get(unit_id),
            self._state.plan.units.get(unit_id),
        )
        return (
            unit_state.unit if unit_state and self._lives(unit_state) else planned and planned.unit
        )

    def label(self, route: Route) -> str:
        unit = self.unit(route.unit_id)
        return unit.label if unit else route.unit_id

    def _lives(self, unit_state: UnitState) -> bool:
        return self._stack_state.is_active(unit_state) or (
            unit_state.may_run and not self._stack_state.is_inactive(unit_state)
        )

    def _reached(self, unit: Unit, digest: str) -> list[str]:
        """Also what lies behind a task: an API still needs its migration's database."""
        found, todo = set[str](), [need.unit for need in unit.needs]
        while todo:
            if (each := todo.pop()) not in found:
                found.add(each)
                if (needed := self.unit(each)) and needed.kind is Kind.TASK:
                    todo += (need.unit for need in needed.needs)
        mentions, planned = self._recall().mentions, self._state.plan.units.get(unit.id)
        known = digest if digest in mentions or not planned else planned.digest
        return sorted(found.union(mentions.get(known, ())))

    def _recall(self) -> SavedRoutes:
        """An outdated service keeps what it mentioned when it started."""
        state = self._state
        if state.plan is self._plan or not state.stack:
            return self._memory
        running = {unit_state.desired.digest for unit_state in self._stack_state.units.values()}
        mentions = {key: each for key, each in self._memory.mentions.items() if key in running}
        planner = Planner(state.store, state.stack, assign_ports=False)
        for replica in planner.replicas:
            if (planned := state.plan.units[replica.id]).spec:
                with suppress(RuneyaError):  # an env file has changed since, as will the plan
                    planner.spec(replica, planned.unit)
                mentions[planned.digest] = tuple(planner.addresses.mentioned_by(replica.id))
        self._plan, self._memory = (
            state.plan,
            SavedRoutes(state.stack.local.forwarded_ports, mentions),
        )
        self._memory.save(state.store.data)
        return self._memory
