"""The state of every unit, and the questions that the dependency order asks of it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from itertools import chain

from ...core.errors import RuneyaError
from ...core.protocol.spec import Kind
from ...core.protocol.status import Cause, ProcessStatus, Status
from ...core.protocol.unit import LOCAL_AGENT, Condition, Dependency
from ..state.applied import Action, Target, UnitState
from .cron_table import CronTable
from .hooks import Hook


class Phase(Enum):
    """Where a unit is on the way to its target. It is derived, so it can't go stale."""

    SUPERVISED = auto()  # started; its agent's restart policy decides
    UNREACHABLE = auto()  # its agent must answer first
    STOPPING = auto()  # its last run has to end
    LEAVING = auto()  # it has stopped, and is removed or moves to another agent
    STARTING = auto()  # it starts as soon as nothing blocks it
    INACTIVE = auto()  # it is stopped or done, as desired


class StackState:
    def __init__(self, states: dict[str, UnitState]) -> None:
        self.units = states
        self.reachable: set[str] = set()
        self.dialing: set[str] = set()  # remote agents of which we don't know yet
        self.link_errors: dict[str, RuneyaError] = {}  # why each of the others is out of reach
        self.clock_offsets_ms: dict[str, int] = {}
        self.hooks: list[Hook] = []
        self.dependents: dict[str, list[UnitState]] = {}
        self.removed: dict[str, UnitState] = {}
        self.binders: dict[tuple[str, int], UnitState] = {}  # who last ran on an agent's port
        self.kills: dict[str, str] = {}  # why a restart killed a unit, until a wait has said so
        self.notices: dict[str, str] = {}  # what every wait for a unit warns of
        self.cron_table = CronTable()
        self._scheduled: list[UnitState] = []
        self.index()

    def index(self) -> None:
        """Rebuild the lookups, after dependencies have changed or units were removed."""
        self.dependents = defaultdict(list)
        for state in self.units.values():
            for dependency in state.unit.needs:
                self.dependents[dependency.unit].append(state)
        self.removed = {key: state for key, state in self.units.items() if state.desired.removed}
        self._scheduled = [state for state in self.units.values() if state.unit.schedule]
        inactive_first = sorted(self.units.values(), key=lambda state: not self.is_inactive(state))
        self.binders = {
            (state.host, port): state for state in inactive_first for port in state.dispatched.ports
        }

    def schedules(self) -> dict[str, str]:
        """Give the cron expressions that are in force, by unit."""
        return {
            e.unit.id: e.unit.schedule
            for e in self._scheduled
            if e.desired.scheduled and e.unit.schedule
        }

    def states_of(self, ids: Iterable[str]) -> list[UnitState]:
        return [self.units[key] for key in ids if key in self.units]

    def phase(self, state: UnitState) -> Phase:
        target, host = state.target, state.host
        reachable = host in self.reachable
        if target is Target.RUN:
            return Phase.SUPERVISED
        if state.dispatched.number and not (reachable or self.ended_offline(state)):
            return Phase.UNREACHABLE
        if not (self.is_inactive(state) if target is Target.START else self.is_down(state)):
            return Phase.STOPPING
        if state.desired.removed or host != state.unit.agent:
            return Phase.LEAVING
        if not reachable:
            return Phase.UNREACHABLE
        return Phase.STARTING if target is Target.START else Phase.INACTIVE

    def gate_of(self, state: UnitState) -> str | None:
        return next(filter(None, (hook.gate(state.unit) for hook in self.hooks)), None)

    def ready_gate_of(self, state: UnitState) -> str | None:
        return next(filter(None, (hook.ready_gate(state.unit) for hook in self.hooks)), None)

    def current(self, state: UnitState) -> ProcessStatus | None:
        """Give the agent's report, if it has taken the last command and is still reachable."""
        process = state.observed.process
        heard = state.host in self.reachable
        return process if heard and process and process.order == state.dispatched.number else None

    def is_inactive(self, state: UnitState) -> bool:
        """Tell whether it is known to have no process."""
        process = self.current(state)
        return (
            process.status.inactive
            if process
            else state.dispatched.number == 0 or self.ended_offline(state)
        )

    def ended_offline(self, state: UnitState) -> bool:
        """Tell whether it had ended before its remote agent went out of reach."""
        away = state.host != LOCAL_AGENT and state.host not in self.reachable
        return away and not state.may_run

    def is_active(self, state: UnitState) -> bool:
        """Tell whether it runs, or will with no further request."""
        return state.target is Target.START or (
            state.target is Target.RUN and not self.is_inactive(state)
        )

    def meets(self, dependency: Dependency) -> bool:
        state = self.units.get(dependency.unit)
        if not dependency.is_required():
            return not (state and state.target is Target.START) or bool(state.desired.problem)
        if state and state.target is Target.DONE:
            return True
        if not (state and state.target is Target.RUN and (process := self.current(state))):
            return False
        has_run = process.status.inactive and process.cause is not Cause.CANNOT_START
        if dependency.condition is Condition.STARTED:
            return has_run or process.status is Status.RUNNING
        return has_run if dependency.condition is Condition.EXITED else process.ready

    def unmet_dependencies(self, state: UnitState) -> Iterator[Dependency]:
        """List them, even behind a finished task: an API still needs its migration's database."""
        todo, seen = (
            [(dependency, True) for dependency in reversed(state.unit.needs)],
            set[Dependency](),
        )
        while todo:
            dependency, direct = todo.pop()
            if dependency in seen:
                continue
            seen.add(dependency)
            needed = self.units.get(dependency.unit)
            if not self.meets(dependency):
                if direct or (needed and self.is_active(needed)):
                    yield dependency
            elif needed and needed.unit.kind is Kind.TASK:
                todo = [(each, False) for each in needed.unit.needs] + todo

    def stopping_dependent(self, state: UnitState) -> UnitState | None:
        """Find a dependent, however indirect, that has yet to stop."""
        return next(filter(self._is_stopping, self.dependents_of([state])), None)

    def stopping_predecessor(self, state: UnitState) -> UnitState | None:
        """Find a stopping unit that has this one's port, or that may be its old name."""
        binders = (self.binders.get((state.host, port)) for port in state.unit.ports)
        others = chain(self.removed.values(), filter(None, binders))
        return next(
            (each for each in others if each is not state and self._is_stopping(each)), None
        )

    def dependents_of(
        self, states: Iterable[UnitState], following: bool = False
    ) -> Iterator[UnitState]:
        """List all that depend on these; with `following`, only those that restart with them."""
        todo = list(states)
        seen = {state.unit.id for state in todo}
        while todo:
            needed = todo.pop().unit.id
            for dependent in self.dependents.get(needed, ()):
                if dependent.unit.id in seen:
                    continue
                if not following or dependent.follows(needed):
                    seen.add(dependent.unit.id)
                    todo.append(dependent)
                    yield dependent

    def is_down(self, state: UnitState) -> bool:
        no_run_sent = state.dispatched.action is not Action.RUN or state.dispatched.number == 0
        return (self.is_inactive(state) and no_run_sent) or self.ended_offline(state)

    def _is_stopping(self, state: UnitState) -> bool:
        return (
            state.target is not Target.RUN
            and state.host in self.reachable
            and not self.is_inactive(state)
        )
