"""Wanted and actual state side by side, and what the dependency order asks of them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from ...core.errors import RuneyaError
from ...core.protocol.spec import Kind
from ...core.protocol.status import Cause, ProcessStatus, Status
from ...core.protocol.unit import LOCAL_AGENT, Condition, Dependency, Unit
from .applied import DesiredState, Ordered, UnitState
from .cron_table import CronTable


class StackState:
    def __init__(self, entries: dict[str, UnitState]) -> None:
        self.entries = entries
        self.actual: dict[str, ProcessStatus] = {}
        self.reachable: set[str] = set()
        self.dialing: set[str] = set()  # remote agents of which we don't know yet
        self.troubles: dict[str, RuneyaError] = {}  # why each of the others is out of reach
        self.clock_offsets_ms: dict[str, int] = {}
        # Each may hold a unit back by saying what it waits for. See `Reconciler.recheck`.
        self.gates: list[Callable[[Unit], str | None]] = []
        self.dependents: dict[str, list[UnitState]] = {}
        self.removed: dict[str, UnitState] = {}
        self.binders: dict[tuple[str, int], UnitState] = {}  # who last ran on an agent's port
        self.kills: dict[str, str] = {}  # why a restart killed a unit, until a wait has said so
        self.cron_table = CronTable()
        self._scheduled: list[UnitState] = []
        self.index()

    def index(self) -> None:
        """Call after the units' needs have changed, or units were removed."""
        self.dependents = defaultdict(list)
        for entry in self.entries.values():
            for need in entry.unit.needs:
                self.dependents[need.unit].append(entry)
        self.removed = {key: entry for key, entry in self.entries.items() if entry.removed}
        self._scheduled = [entry for entry in self.entries.values() if entry.unit.schedule]
        resting_first = sorted(self.entries.values(), key=lambda entry: not self.at_rest(entry))
        self.binders = {
            (entry.host, port): entry for entry in resting_first for port in entry.bound
        }

    def schedules(self) -> dict[str, str]:
        """The armed ones, by unit."""
        return {e.unit.id: e.unit.schedule for e in self._scheduled if e.armed and e.unit.schedule}

    def gate_of(self, entry: UnitState) -> str | None:
        return next(filter(None, (gate(entry.unit) for gate in self.gates)), None)

    def current(self, entry: UnitState) -> ProcessStatus | None:
        """The agent's account, if it has taken the last order and can still be heard."""
        actual = self.actual.get(entry.unit.id)
        heard = entry.host in self.reachable
        return actual if heard and actual and actual.order == entry.order else None

    def at_rest(self, entry: UnitState) -> bool:
        """Known to have no process."""
        actual = self.current(entry)
        return actual.status.at_rest if actual else entry.order == 0 or self.rests_unseen(entry)

    def rests_unseen(self, entry: UnitState) -> bool:
        """It had ended when its remote agent was last heard, and nothing there starts unasked."""
        away = entry.host != LOCAL_AGENT and entry.host not in self.reachable
        return away and not entry.may_run

    def is_active(self, entry: UnitState) -> bool:
        """Running, or on its way there by itself."""
        return entry.goal is DesiredState.START or (
            entry.goal is DesiredState.RUN and not self.at_rest(entry)
        )

    def meets(self, need: Dependency) -> bool:
        entry = self.entries.get(need.unit)
        if entry and entry.goal is DesiredState.DONE:
            return True
        if not (entry and entry.goal is DesiredState.RUN and (actual := self.current(entry))):
            return False
        has_run = actual.status.at_rest and actual.cause is not Cause.CANNOT_START
        if need.condition is Condition.STARTED:
            return has_run or actual.status is Status.RUNNING
        return has_run if need.condition is Condition.EXITED else actual.ready

    def unmet_needs(self, entry: UnitState) -> Iterator[Dependency]:
        """Also those behind a finished task: an API still needs its migration's database."""
        todo, seen = [(need, True) for need in reversed(entry.unit.needs)], set[Dependency]()
        while todo:
            need, direct = todo.pop()
            if need in seen:
                continue
            seen.add(need)
            needed = self.entries.get(need.unit)
            if not self.meets(need):
                if direct or (needed and self.is_active(needed)):
                    yield need
            elif needed and needed.unit.kind is Kind.TASK:
                todo = [(each, False) for each in needed.unit.needs] + todo

    def must_outlast(self, entry: UnitState) -> UnitState | None:
        """A dependent, however indirect, that is on its way down and not there yet."""
        return next(filter(self._is_leaving, self.dependents_of([entry])), None)

    def in_the_way_of(self, entry: UnitState) -> UnitState | None:
        """One on its way down that has this one's port, or that this one may be the new name of."""
        binders = (self.binders.get((entry.host, port)) for port in entry.unit.ports)
        others = chain(self.removed.values(), filter(None, binders))
        return next((each for each in others if each is not entry and self._is_leaving(each)), None)

    def dependents_of(
        self, entries: Iterable[UnitState], following: bool = False
    ) -> Iterator[UnitState]:
        """All that depend on these; with `following`, only those that restart along with them."""
        todo = list(entries)
        seen = {entry.unit.id for entry in todo}
        while todo:
            needed = todo.pop().unit.id
            for dependent in self.dependents.get(needed, ()):
                if dependent.unit.id in seen:
                    continue
                if not following or dependent.follows(needed):
                    seen.add(dependent.unit.id)
                    todo.append(dependent)
                    yield dependent

    def is_down(self, entry: UnitState) -> bool:
        unordered = entry.ordered is not Ordered.RUN or entry.order == 0
        return (self.at_rest(entry) and unordered) or self.rests_unseen(entry)

    def _is_leaving(self, entry: UnitState) -> bool:
        return (
            entry.goal is not DesiredState.RUN
            and entry.host in self.reachable
            and not self.at_rest(entry)
        )
