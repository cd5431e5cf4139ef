"""Which port must answer on which machine, for the services that run."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ...core.errors import RuneyaError
from ...core.spec import Kind
from ...core.unit import LOCAL_AGENT, Unit
from ..live_state import LiveState
from ..orchestration.applied import Entry
from ..orchestration.board import Board
from ..planning.plan import Plan
from ..planning.planner import Planner
from ..planning.ports import forwarded_port
from .memory import Memory


class Route(NamedTuple):
    """On the machine of `side`, `listen` leads to a unit's `port` on that of `host`."""

    side: str
    listen: int
    unit_id: str
    host: str
    port: int


class Routes:
    def __init__(self, state: LiveState, board: Board) -> None:
        self._state = state
        self._board = board
        self._plan: Plan | None = None
        self._memory = Memory.load(state.store.data)

    def living(self) -> Iterator[Entry]:
        return filter(self._lives, self._board.entries.values())

    def applied(self, unit: Unit) -> Iterator[Route]:
        """What a unit on the board needs: its own ports here, and those of what it reaches."""
        if unit.agent != LOCAL_AGENT:
            yield from self.to(unit, LOCAL_AGENT)
        yield from self.out_of(unit, self._board.entries[unit.id].digest)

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
        for entry in self.living():
            for route in self.applied(entry.unit):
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
        entry, planned = self._board.entries.get(unit_id), self._state.plan.units.get(unit_id)
        return entry.unit if entry and self._lives(entry) else planned and planned.unit

    def label(self, route: Route) -> str:
        unit = self.unit(route.unit_id)
        return unit.label if unit else route.unit_id

    def _lives(self, entry: Entry) -> bool:
        return self._board.is_active(entry) or (entry.may_run and not self._board.at_rest(entry))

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

    def _recall(self) -> Memory:
        """An outdated service keeps what it mentioned when it started."""
        state = self._state
        if state.plan is self._plan or not state.stack:
            return self._memory
        running = {entry.digest for entry in self._board.entries.values()}
        mentions = {key: each for key, each in self._memory.mentions.items() if key in running}
        planner = Planner(state.store, state.stack, assign_ports=False)
        for replica in planner.replicas:
            if (planned := state.plan.units[replica.id]).spec:
                with suppress(RuneyaError):  # an env file has changed since, as will the plan
                    planner.spec(replica, planned.unit)
                mentions[planned.digest] = tuple(planner.addresses.mentioned_by(replica.id))
        self._plan, self._memory = state.plan, Memory(state.stack.local.forwarded_ports, mentions)
        self._memory.save(state.store.data)
        return self._memory
