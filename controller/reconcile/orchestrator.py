"""Moves each unit towards its target as the dependency order allows.

It does no I/O and never waits: targets and reports go in, and `take_commands` gives commands.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ...core.errors import RuneyaError
from ...core.protocol.control import Command
from ...core.protocol.spec import ProcessSpec
from ...core.protocol.status import KILLED_LATE, ProcessStatus, Status
from ...core.protocol.unit import LOCAL_AGENT, Unit
from ..plan.plan import Planned
from ..plan.secret_commands import Results, fill_spec
from ..state.applied import Action, Dispatched, Target, UnitState
from .stack_state import Phase, StackState

_GATES = "gates"  # in place of the id of the unit that blocks another


class Inherited(NamedTuple):
    """A caller's environment, with the key under which the agent keeps it."""

    key: str
    variables: dict[str, str]

    @classmethod
    def of(cls, variables: dict[str, str]) -> "Inherited":
        return cls(_hash(variables)[:24], variables)


@dataclass
class Outbox:
    commands: list[Command] = field(default_factory=list)
    bases: dict[str, dict[str, str]] = field(default_factory=dict)
    forget: list[str] = field(default_factory=list)


class Orchestrator:
    def __init__(
        self, stack_state: StackState, planned: Callable[[str], Planned | None], salt: str
    ) -> None:
        self.stack = stack_state
        self.unsaved: dict[str, None] = {}  # ordered, so that the applied state is too
        self.secrets: Results = {}  # what the secrets' commands last printed
        self._planned = planned
        self._salt = salt
        self._specs: dict[str, tuple[ProcessSpec, Inherited | None]] = {}
        self._due = dict.fromkeys(stack_state.units)  # the units that may have a step to take
        self._blocked: dict[str, dict[str, None]] = defaultdict(dict)  # by what blocks them
        self._outboxes: dict[str, Outbox] = defaultdict(Outbox)
        self._number = max((s.dispatched.number for s in stack_state.units.values()), default=0)

    # Desired state

    def start(self, planned: Planned, inherited: Inherited | None) -> UnitState:
        """Run this spec afresh. If the plan has a problem instead, leave what runs running."""
        state = self._apply(planned, inherited)
        self.stack.kills.pop(state.unit.id, None)
        if not state.desired.problem:
            self.set_target(state, Target.START)
        elif not self.stack.is_active(state):
            self.set_target(state, Target.STOP)
        return state

    def schedule(self, planned: Planned, inherited: Inherited | None) -> UnitState:
        """Turn its schedule on. Its agent gets the spec now, in case the controller dies."""
        state = self.state_for(planned.unit)
        state.desired.problem = None
        if not (state.dispatched.has_spec and state.desired.digest == planned.digest):
            self._apply(planned, inherited)
            if not self.stack.is_active(state):  # a run that is under way is left to finish
                self.set_target(state, Target.STOP)
        state.desired.scheduled, state.observed.lost = not state.desired.problem, False
        return state

    def run_on_schedule(self, state: UnitState) -> str | None:
        """Start it with the spec last applied, or else return why not."""
        if state.host not in self.stack.reachable:
            return f"its agent, {state.host}, does not answer"
        if state.target is Target.START:
            return "the last one has yet to start"
        if not self.stack.is_inactive(state) and state.dispatched.action is Action.RUN:
            return "the last one is still running"
        self.set_target(state, Target.START)
        return None

    def stop(self, state: UnitState, kill: bool = False) -> None:
        desired, stopping = state.desired, state.target is Target.STOP
        pending = desired.problem or desired.scheduled or desired.removed or state.observed.lost
        if stopping and not (pending or kill):
            return  # `down` asks twice, and must not save every unit twice
        desired.problem, desired.scheduled, state.observed.lost = None, False, False
        self.set_target(state, Target.STOP, kill or (stopping and desired.kill))

    def set_target(self, state: UnitState, target: Target, kill: bool = False) -> None:
        state.desired.target, state.desired.kill = target, kill
        state.observed.lost &= target is Target.STOP
        self._changed(state)

    def remove(self, states: Iterable[UnitState]) -> None:
        for state in states:
            state.desired.removed = True
            self.stop(state)
        self.stack.index()

    def state_for(self, unit: Unit) -> UnitState:
        self.unsaved[unit.id] = None
        return self.stack.units.setdefault(unit.id, UnitState(unit, Dispatched(unit.agent)))

    def take_graph(self, units: dict[str, Unit]) -> None:
        """Apply names and dependencies with no restart, all at once so that no cycle forms."""
        for unit_id, state in self.stack.units.items():
            if unit := units.get(unit_id):
                old, followed = state.unit, state.dispatched.followed
                state.unit = replace(
                    unit, agent=old.agent, ports=old.ports, url=old.url, kind=old.kind
                )
                state.desired.removed = False
                state.desired.scheduled &= bool(unit.schedule)
                starts = self._start_times(state).items()
                state.dispatched.followed = {key: followed.get(key, at) for key, at in starts}
            self._changed(state)
        self.stack.index()

    def variables_digest(self, spec: ProcessSpec) -> str:
        return _hash([self._salt, spec.env])

    def _apply(self, planned: Planned, inherited: Inherited | None) -> UnitState:
        unit = planned.unit
        state = self.state_for(unit)
        try:
            spec, problem = planned.spec and fill_spec(planned.spec, self.secrets), planned.problem
        except RuneyaError as failure:
            spec, problem = None, failure
        state.desired.problem = problem.to_json() if problem else None
        if spec and planned.spec:
            state.unit, state.dispatched.has_spec = unit, False
            state.desired.digest, state.desired.watched = planned.digest, bool(planned.spec.watch)
            state.desired.variables_digest = self.variables_digest(planned.spec)
            earlier = self._specs.get(unit.id, (None, None))[1]
            local = unit.agent == LOCAL_AGENT
            self._specs[unit.id] = (spec, inherited or earlier if local else None)
        return state

    # Observed state

    def connected(self, agent: str, processes: Iterable[ProcessStatus], resume: bool) -> None:
        """Take an agent's full report. `resume` says whether to restart what it has lost."""
        stack, reported = self.stack, {process.id: process for process in processes}
        self._number = max([self._number, *(process.order for process in reported.values())])
        for process in reported.values():
            if process.id not in stack.units:
                self._adopt(agent, process)
        for state in stack.units.values():
            if state.host == agent:
                self._resynchronise(state, reported.get(state.unit.id), resume)
        stack.reachable.add(agent)
        stack.index()
        self._due |= dict.fromkeys(stack.units)
        self.observe(agent, reported.values())

    def disconnected(self, agent: str) -> None:
        self.stack.reachable.discard(agent)
        self._outboxes.pop(agent, None)
        self._due |= dict.fromkeys(self.stack.units)

    def observe(self, agent: str, processes: Iterable[ProcessStatus]) -> None:
        for process in processes:
            state = self.stack.units.get(process.id)
            if state and state.host == agent:
                self._observe(state, process)
            elif state:
                self._dismiss_stray(agent, process)

    def abandon(self, state: UnitState) -> None:
        """Give up the run on an agent that is no longer paired."""
        _reset(state)
        moving = state.host != state.unit.agent
        self.set_target(state, state.target if moving else Target.STOP)

    def _observe(self, state: UnitState, process: ProcessStatus) -> None:
        stack, sent, seen = self.stack, state.dispatched, state.observed
        restarting = state.target is Target.START and not stack.is_inactive(state)
        before, seen.process = seen.process, process
        if restarting and before and before.pid and process.reason.startswith(KILLED_LATE):
            stack.kills[process.id] = process.reason
        self._wake(process.id)
        supervised, current = state.target is Target.RUN, stack.current(state)
        if supervised and not current:
            return  # it is about an earlier run
        stored = seen.stopped, seen.finished, seen.succeeded
        if current and sent.host != LOCAL_AGENT:
            seen.stopped = process.status.inactive and sent.action is not Action.RUN
        if process.ready and process.status is Status.COMPLETED:
            seen.finished, seen.succeeded = supervised, True
        elif supervised and seen.finished:  # a save has started it again
            seen.finished = seen.succeeded = False
        if stored != (seen.stopped, seen.finished, seen.succeeded):
            self._changed(state)
        for dependent in stack.dependents.get(process.id, ()) if supervised else ():
            if dependent.follows(process.id):
                self._restart_with(dependent, process)

    def _restart_with(self, dependent: UnitState, process: ProcessStatus) -> None:
        restarted = (process.started_at or 0) != dependent.dispatched.followed[process.id]
        edges = (each for each in dependent.unit.needs if each.unit == process.id and each.restart)
        if restarted and any(map(self.stack.meets, edges)):
            self.set_target(dependent, Target.START)

    def _adopt(self, agent: str, process: ProcessStatus) -> None:
        """Record a process that the applied state lacks, so that it can be seen and stopped."""
        planned, name = self._planned(process.id), process.name
        unit = planned.unit if planned else Unit(process.id, name, name, process.id, name, "")
        self.state_for(replace(unit, agent=agent))

    def _resynchronise(self, state: UnitState, process: ProcessStatus | None, resume: bool) -> None:
        """Correct what we think was dispatched by what a newly connected agent has."""
        desired, sent, seen = state.desired, state.dispatched, state.observed
        target, seen.process = desired.target, None
        again = Target.START if target is Target.RUN else target
        match process:
            case None if not resume:  # every daemon died, as in a reboot
                unfinished = target in (Target.START, Target.RUN) and not seen.finished
                seen.lost |= unfinished or desired.scheduled
                target, desired.scheduled = Target.STOP, False
                _reset(state)
            case None:  # the agent lost it
                must_watch = desired.watched and not state.unit.once  # which only an agent can
                done = target is Target.RUN and seen.finished and not must_watch
                target = Target.DONE if done else again
                _reset(state)
            case _ if process.order > sent.number:  # our record is behind
                target = Target.STOP if process.status is Status.STOPPED else Target.RUN
                sent.number, sent.action, sent.has_spec = process.order, Action.RUN, True
            case _ if process.order < sent.number:  # the last command never arrived
                target = again
                sent.number, sent.action, sent.has_spec = process.order, Action.RUN, False
            case _:
                pass
        self.set_target(state, target, desired.kill)

    # Dispatched state

    def take_commands(self) -> dict[str, Outbox]:
        """Advance only the units that a change can have freed, so that a report costs little."""
        while self._due:
            due, self._due = self._due, {}
            for state in filter(None, map(self.stack.units.get, due)):
                if blocker := self._advance(state):
                    self._blocked[blocker][state.unit.id] = None
        outboxes, self._outboxes = self._outboxes, defaultdict(Outbox)
        return outboxes

    def gates_changed(self) -> None:
        self._due |= self._blocked.pop(_GATES, {})

    def _advance(self, state: UnitState) -> str | None:
        """Take the unit's next step, or return the id of the unit that blocks it."""
        match self.stack.phase(state):
            case Phase.SUPERVISED | Phase.UNREACHABLE:
                return None
            case Phase.STOPPING:
                return self._send_stop(state)
            case Phase.LEAVING:
                self._release(state)
                return None if state.desired.removed else self._advance(state)
            case Phase.STARTING:
                return self._send_start(state)
            case Phase.INACTIVE:
                if state.desired.scheduled and state.target is Target.STOP:
                    self._send_spec(state)
                return None

    def _send_stop(self, state: UnitState) -> str | None:
        if state.desired.kill and state.dispatched.action is not Action.KILL:
            self._send(state, Action.KILL)
        elif state.dispatched.action is Action.RUN:
            running = not self.stack.is_inactive(state)
            if running and (dependent := self.stack.stopping_dependent(state)):
                return dependent.unit.id
            self._send(state, Action.STOP)
        return None

    def _send_start(self, state: UnitState) -> str | None:
        stack, sent = self.stack, state.dispatched
        if not (sent.has_spec or self._recover_spec(state)):
            return None
        unmet, other = (
            next(stack.unmet_dependencies(state), None),
            stack.stopping_predecessor(state),
        )
        blocker = (unmet and unmet.unit) or (other and other.unit.id)
        if blocker := blocker or (stack.gate_of(state) and _GATES):
            self._send_spec(state)
            return blocker
        self._send(state, Action.RUN)
        state.desired.target = Target.RUN
        state.observed.finished = state.observed.succeeded = state.observed.stopped = False
        sent.ports, sent.followed = state.unit.ports, self._start_times(state)
        stack.binders |= {(sent.host, port): state for port in sent.ports}
        return None

    def _send_spec(self, state: UnitState) -> None:
        """Send the spec ahead of the start, so that it survives a crash of the controller."""
        if not state.dispatched.has_spec and state.unit.id in self._specs:
            self._send(state, Action.STOP)

    def _send(self, state: UnitState, action: Action) -> None:
        self._number += 1
        sent, outbox = state.dispatched, self._outboxes[state.host]
        command = Command(state.unit.id, self._number, action is Action.RUN, action is Action.KILL)
        will_run = state.target is Target.START or state.desired.scheduled
        lacks_spec = will_run and sent.host == state.unit.agent and not sent.has_spec
        if lacks_spec and state.unit.id in self._specs:
            spec, inherited = self._specs[state.unit.id]
            command = replace(command, spec=spec, base=inherited and inherited.key)
            outbox.bases.update([inherited] if inherited else [])
            sent.has_spec = True
        outbox.commands.append(command)
        sent.number, sent.action = self._number, action
        self._changed(state)

    def _recover_spec(self, state: UnitState) -> bool:
        """Take the spec from the files, if a restart of the controller has lost it."""
        if state.unit.id not in self._specs:
            planned = self._planned(state.unit.id)
            if planned and planned.spec and planned.unit.agent == state.host:
                unit = replace(planned.unit, needs=state.unit.needs)  # see `take_graph`
                if self.start(replace(planned, unit=unit), None).desired.problem:
                    self.set_target(state, Target.STOP)
            else:
                lost = RuneyaError("its spec was lost with the daemons", "Run: runeya up")
                state.desired.problem = ((planned and planned.problem) or lost).to_json()
                self.set_target(state, Target.STOP)
        return state.unit.id in self._specs

    def _release(self, state: UnitState) -> None:
        """Take the unit off its agent, for another or for good."""
        unit_id, sent = state.unit.id, state.dispatched
        if sent.number and sent.host in self.stack.reachable:
            self._outboxes[sent.host].forget.append(unit_id)
        _reset(state)
        sent.host = state.unit.agent
        self._changed(state)
        if state.desired.removed:
            del self.stack.units[unit_id]
            self.stack.removed.pop(unit_id, None)
            self._specs.pop(unit_id, None)

    def _dismiss_stray(self, agent: str, process: ProcessStatus) -> None:
        """End a process whose unit moved away while this agent was out of reach."""
        if process.status.inactive:
            self._outboxes[agent].forget.append(process.id)
        elif process.status is not Status.STOPPING:
            self._number += 1
            self._outboxes[agent].commands.append(Command(process.id, self._number, run=False))

    def _start_times(self, state: UnitState) -> dict[str, int]:
        """Give the start time of each dependency whose restarts this unit follows."""
        followed = (self.stack.units.get(each.unit) for each in state.unit.needs if each.restart)
        return {
            each.unit.id: (each.observed.process and each.observed.process.started_at) or 0
            for each in followed
            if each and (each.observed.process or each.unit.skippable)
        }

    def _changed(self, state: UnitState) -> None:
        self.unsaved[state.unit.id] = None
        self._wake(state.unit.id)

    def _wake(self, unit_id: str) -> None:
        self._due[unit_id] = None
        self._due |= self._blocked.pop(unit_id, {})


def _reset(state: UnitState) -> None:
    """Record that no agent knows the unit."""
    sent = state.dispatched
    sent.number, sent.action, sent.has_spec, state.observed.process = 0, Action.STOP, False, None


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
