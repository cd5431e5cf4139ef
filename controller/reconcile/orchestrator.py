"""Moves each unit towards its goal as the dependency order allows.

It does no I/O and never waits: goals and reports go in, and orders come out of `take_orders`.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from ...core.errors import RuneyaError
from ...core.protocol.control import Command
from ...core.protocol.spec import ProcessSpec
from ...core.protocol.status import KILLED_LATE, ProcessStatus, Status
from ...core.protocol.unit import LOCAL_AGENT, Unit
from .applied import DesiredState, Ordered, UnitState
from .stack_state import StackState

if TYPE_CHECKING:
    from ..plan.plan import Planned

_GATES = "gates"  # in place of the id of the unit that holds another up


class Inherited(NamedTuple):
    """A caller's environment, with the key under which the agent keeps it."""

    key: str
    variables: dict[str, str]

    @classmethod
    def of(cls, variables: dict[str, str]) -> "Inherited":
        return cls(_hash(variables)[:24], variables)


@dataclass
class Outbox:
    orders: list[Command] = field(default_factory=list)
    bases: dict[str, dict[str, str]] = field(default_factory=dict)
    forget: list[str] = field(default_factory=list)


class Orchestrator:
    def __init__(
        self, stack_state: StackState, planned: Callable[[str], "Planned | None"], salt: str
    ) -> None:
        self.stack_state = stack_state
        self.unsaved: dict[str, None] = {}  # ordered, so that the applied state is too
        self._planned = planned
        self._salt = salt
        self._recipes: dict[str, tuple[ProcessSpec, Inherited | None]] = {}
        self._due = dict.fromkeys(stack_state.entries)  # the units that may have a step to take
        self._held_up: dict[str, dict[str, None]] = defaultdict(dict)  # by whom
        self._outboxes: dict[str, Outbox] = defaultdict(Outbox)
        self._number = max((entry.order for entry in stack_state.entries.values()), default=0)

    # Goals

    def start(self, planned: "Planned", inherited: Inherited | None) -> UnitState:
        """Run this spec afresh. With a problem in its place, whatever runs is left running."""
        entry = self._apply(planned, inherited)
        self.stack_state.kills.pop(entry.unit.id, None)
        if planned.spec:
            self.set_goal(entry, DesiredState.START)
        elif not self.stack_state.is_active(entry):
            self.set_goal(entry, DesiredState.STOP)
        return entry

    def arm(self, planned: "Planned", inherited: Inherited | None) -> UnitState:
        """Have its schedule start it. Its agent gets the spec now, which so outlives us."""
        entry = self.entry_for(planned.unit)
        entry.problem = None
        if not (entry.staged and entry.digest == planned.digest):
            self._apply(planned, inherited)
            if not self.stack_state.is_active(entry):  # a run that is under way is left to finish
                self.set_goal(entry, DesiredState.STOP)
        entry.armed, entry.lost = not entry.problem, False
        return entry

    def run_on_schedule(self, entry: UnitState) -> str | None:
        """Start it with the spec last applied, or else return why not."""
        if entry.host not in self.stack_state.reachable:
            return f"its agent, {entry.host}, does not answer"
        if entry.goal is DesiredState.START:
            return "the last one has yet to start"
        if not self.stack_state.at_rest(entry) and entry.ordered is Ordered.RUN:
            return "the last one is still running"
        self.set_goal(entry, DesiredState.START)
        return None

    def stop(self, entry: UnitState, kill: bool = False) -> None:
        pending = entry.problem or entry.lost or entry.armed or entry.removed or kill
        if entry.goal is DesiredState.STOP and not pending:
            return  # `down` asks twice, and must not save every entry twice
        entry.problem, entry.lost, entry.armed = None, False, False
        self.set_goal(
            entry, DesiredState.STOP, kill or (entry.kill and entry.goal is DesiredState.STOP)
        )

    def set_goal(self, entry: UnitState, goal: DesiredState, kill: bool = False) -> None:
        entry.goal, entry.kill = goal, kill
        entry.lost = entry.lost and goal is DesiredState.STOP
        self._changed(entry)

    def remove(self, entries: Iterable[UnitState]) -> None:
        for entry in entries:
            entry.removed = True
            self.stop(entry)
        self.stack_state.index()

    def entry_for(self, unit: Unit) -> UnitState:
        self.unsaved[unit.id] = None
        return self.stack_state.entries.setdefault(unit.id, UnitState(unit, unit.agent))

    def take_graph(self, units: dict[str, Unit]) -> None:
        """Names and dependencies apply with no restart. All at once, so they hold no cycle."""
        for unit_id, entry in self.stack_state.entries.items():
            if unit := units.get(unit_id):
                old = entry.unit
                entry.unit = replace(
                    unit, agent=old.agent, ports=old.ports, url=old.url, kind=old.kind
                )
                entry.removed, entry.armed = False, entry.armed and bool(unit.schedule)
                entry.followed = {
                    key: entry.followed.get(key, start)
                    for key, start in self._starts(entry).items()
                }
            self._changed(entry)
        self.stack_state.index()

    def variables_digest(self, spec: ProcessSpec) -> str:
        return _hash([self._salt, spec.env])

    # Reports

    def connected(self, agent: str, processes: Iterable[ProcessStatus], resume: bool) -> None:
        """`resume` says whether to bring back what the agent has lost."""
        stack_state, reported = self.stack_state, {process.id: process for process in processes}
        self._number = max([self._number, *(process.order for process in reported.values())])
        for process in reported.values():
            if process.id not in stack_state.entries:
                self._recognise(agent, process)
        for entry in stack_state.entries.values():
            if entry.host == agent:
                stack_state.actual.pop(entry.unit.id, None)
                self._resynchronise(entry, reported.get(entry.unit.id), resume)
        stack_state.reachable.add(agent)
        stack_state.index()
        self._due |= dict.fromkeys(stack_state.entries)
        self.observe(agent, reported.values())

    def disconnected(self, agent: str) -> None:
        self.stack_state.reachable.discard(agent)
        self._outboxes.pop(agent, None)
        self._due |= dict.fromkeys(self.stack_state.entries)

    def observe(self, agent: str, processes: Iterable[ProcessStatus]) -> None:
        stack_state = self.stack_state
        for process in processes:
            if not (entry := stack_state.entries.get(process.id)):
                continue
            if entry.host != agent:
                self._dismiss_stray(agent, process)
                continue
            restarting = entry.goal is DesiredState.START and not stack_state.at_rest(entry)
            before, stack_state.actual[process.id] = stack_state.actual.get(process.id), process
            if restarting and before and before.pid and process.reason.startswith(KILLED_LATE):
                stack_state.kills[process.id] = process.reason
            self._wake(process.id)
            if agent != LOCAL_AGENT and stack_state.current(entry):
                self._note_rest(entry, process.status.at_rest and entry.ordered is not Ordered.RUN)
            ordered = entry.goal is DesiredState.RUN
            if ordered and not stack_state.current(entry):
                continue  # news of an earlier run
            succeeded = process.ready and process.status is Status.COMPLETED
            if succeeded and (entry.finished, entry.succeeded) != (ordered, True):
                entry.finished, entry.succeeded = ordered, True
                self._changed(entry)
            elif ordered and entry.finished and not succeeded:  # a save has started it again
                entry.finished = entry.succeeded = False
                self._changed(entry)
            for dependent in stack_state.dependents.get(process.id, ()) if ordered else ():
                if process.id in dependent.followed:
                    self._follow(dependent, process)

    def abandon(self, entry: UnitState) -> None:
        """Its agent is no longer paired, so we can't ever learn more."""
        self.stack_state.actual.pop(entry.unit.id, None)
        entry.order, entry.ordered, entry.staged = 0, Ordered.STOP, False
        self.set_goal(entry, DesiredState.STOP if entry.host == entry.unit.agent else entry.goal)

    # Orders

    def take_orders(self) -> dict[str, Outbox]:
        """Looks only at the units that a change can have freed, so a report costs little."""
        while self._due:
            due, self._due = self._due, {}
            for entry in filter(None, map(self.stack_state.entries.get, due)):
                if obstacle := self._advance(entry):
                    self._held_up[obstacle][entry.unit.id] = None
        outboxes, self._outboxes = self._outboxes, defaultdict(Outbox)
        return outboxes

    def gates_changed(self) -> None:
        self._due |= self._held_up.pop(_GATES, {})

    def _apply(self, planned: "Planned", inherited: Inherited | None) -> UnitState:
        unit = planned.unit
        entry = self.entry_for(unit)
        entry.problem = planned.problem.to_json() if planned.problem else None
        if planned.spec:
            entry.unit, entry.digest, entry.staged = unit, planned.digest, False
            entry.variables_digest = self.variables_digest(planned.spec)
            entry.watched = bool(planned.spec.watch)
            earlier = self._recipes.get(unit.id, (None, None))[1]
            local = unit.agent == LOCAL_AGENT
            self._recipes[unit.id] = (planned.spec, inherited or earlier if local else None)
        return entry

    def _changed(self, entry: UnitState) -> None:
        self.unsaved[entry.unit.id] = None
        self._wake(entry.unit.id)

    def _wake(self, unit_id: str) -> None:
        self._due[unit_id] = None
        self._due |= self._held_up.pop(unit_id, {})

    def _advance(self, entry: UnitState) -> str | None:
        """Take the next step, if there is one to take. Returns the unit that holds it up."""
        stack_state = self.stack_state
        unheard = entry.order and entry.host not in stack_state.reachable
        if entry.goal is DesiredState.RUN or (unheard and not stack_state.rests_unseen(entry)):
            return None
        if not stack_state.is_down(entry) and not (
            entry.goal is DesiredState.START and stack_state.at_rest(entry)
        ):
            return self._bring_down(entry)
        if entry.removed or entry.host != entry.unit.agent:
            self._release(entry)
        unstaged = entry.armed and not entry.staged and entry.unit.id in self._recipes
        if unstaged and entry.goal is DesiredState.STOP and entry.host in stack_state.reachable:
            self._order(entry, Ordered.STOP)
        startable = entry.goal is DesiredState.START and entry.host in stack_state.reachable
        if not (startable and (entry.staged or self._has_recipe(entry))):
            return None
        need, other = next(stack_state.unmet_needs(entry), None), stack_state.in_the_way_of(entry)
        obstacle = (need and need.unit) or (other and other.unit.id)
        if obstacle := obstacle or (stack_state.gate_of(entry) and _GATES):
            if not entry.staged:  # so the spec that was applied outlives this controller
                self._order(entry, Ordered.STOP)
            return obstacle
        self._order(entry, Ordered.RUN)
        entry.goal, entry.finished, entry.followed = DesiredState.RUN, False, self._starts(entry)
        entry.succeeded, entry.bound = False, entry.unit.ports
        stack_state.binders |= {(entry.host, port): entry for port in entry.bound}
        return None

    def _bring_down(self, entry: UnitState) -> str | None:
        if entry.kill and entry.ordered is not Ordered.KILL:
            self._order(entry, Ordered.KILL)
        elif entry.ordered is Ordered.RUN:
            if not self.stack_state.at_rest(entry) and (
                dependent := self.stack_state.must_outlast(entry)
            ):
                return dependent.unit.id
            self._order(entry, Ordered.STOP)
        return None

    def _starts(self, entry: UnitState) -> dict[str, int]:
        """When each dependency started whose restarts this unit follows."""
        followed = (
            self.stack_state.actual.get(need.unit) for need in entry.unit.needs if need.restart
        )
        return {each.id: each.started_at or 0 for each in followed if each}

    def _order(self, entry: UnitState, kind: Ordered) -> None:
        self._number += 1
        order = Command(entry.unit.id, self._number, kind is Ordered.RUN, kind is Ordered.KILL)
        outbox, recipe = self._outboxes[entry.host], self._recipes.get(entry.unit.id)
        staying = (
            entry.goal is DesiredState.START or entry.armed
        ) and entry.host == entry.unit.agent
        if recipe and staying and not entry.staged:
            spec, inherited = recipe
            order = replace(order, spec=spec, base=inherited and inherited.key)
            outbox.bases.update([inherited] if inherited else [])
            entry.staged = True
        outbox.orders.append(order)
        entry.order, entry.ordered = self._number, kind
        entry.rested = entry.rested and kind is not Ordered.RUN
        self._changed(entry)

    def _has_recipe(self, entry: UnitState) -> bool:
        """After a restart of ours, a spec that no agent holds has to come from the files."""
        if entry.unit.id not in self._recipes:
            planned = self._planned(entry.unit.id)
            if planned and planned.spec and planned.unit.agent == entry.host:
                # Needs change only all at once, in `take_graph`.
                self.start(
                    replace(planned, unit=replace(planned.unit, needs=entry.unit.needs)), None
                )
            else:
                lost = RuneyaError("its spec was lost with the daemons", "Run: runeya up")
                entry.problem = ((planned and planned.problem) or lost).to_json()
                self.set_goal(entry, DesiredState.STOP)
        return entry.unit.id in self._recipes

    def _release(self, entry: UnitState) -> None:
        """The unit leaves its agent, for another or for good."""
        unit_id = entry.unit.id
        if entry.order and entry.host in self.stack_state.reachable:
            self._outboxes[entry.host].forget.append(unit_id)
        self.stack_state.actual.pop(unit_id, None)
        entry.host, entry.order, entry.staged = entry.unit.agent, 0, False
        self._changed(entry)
        if entry.removed:
            del self.stack_state.entries[unit_id]
            self.stack_state.removed.pop(unit_id, None)
            self._recipes.pop(unit_id, None)

    def _note_rest(self, entry: UnitState, rested: bool) -> None:
        if entry.rested != rested:
            entry.rested = rested
            self._changed(entry)

    def _dismiss_stray(self, agent: str, process: ProcessStatus) -> None:
        """The unit moved on while this agent was out of reach."""
        if process.status.at_rest:
            self._outboxes[agent].forget.append(process.id)
        elif process.status is not Status.STOPPING:
            self._number += 1
            self._outboxes[agent].orders.append(Command(process.id, self._number, run=False))

    def _follow(self, dependent: UnitState, process: ProcessStatus) -> None:
        restarted = (process.started_at or 0) != dependent.followed[process.id]
        needs = (need for need in dependent.unit.needs if need.unit == process.id and need.restart)
        if restarted and dependent.follows(process.id) and any(map(self.stack_state.meets, needs)):
            self.set_goal(dependent, DesiredState.START)

    def _recognise(self, agent: str, process: ProcessStatus) -> None:
        """The applied state was lost, but what runs must still be seen and stopped."""
        planned, name = self._planned(process.id), process.name
        unit = planned.unit if planned else Unit(process.id, name, name, process.id, name, "")
        self.entry_for(replace(unit, agent=agent))

    def _resynchronise(self, entry: UnitState, actual: ProcessStatus | None, resume: bool) -> None:
        goal = entry.goal
        if actual is None:
            if not resume:
                entry.lost = entry.lost or (
                    goal in (DesiredState.START, DesiredState.RUN) and not entry.finished
                )
                entry.lost, entry.armed = entry.lost or entry.armed, False
                goal = DesiredState.STOP
            elif goal is DesiredState.RUN:
                must_watch = entry.watched and not entry.unit.once  # which only an agent can
                goal = (
                    DesiredState.DONE if entry.finished and not must_watch else DesiredState.START
                )
            entry.order, entry.ordered, entry.staged = 0, Ordered.STOP, False
        elif actual.order > entry.order:  # our record is behind, so the agent knows best
            goal = DesiredState.STOP if actual.status is Status.STOPPED else DesiredState.RUN
            entry.order, entry.ordered, entry.staged = actual.order, Ordered.RUN, True
        elif actual.order < entry.order:  # the last order never arrived
            goal = DesiredState.START if goal is DesiredState.RUN else goal
            entry.order, entry.ordered, entry.staged = actual.order, Ordered.RUN, False
        self.set_goal(entry, goal, entry.kill)


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
