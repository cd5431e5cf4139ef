"""What `up`, `start`, `restart` and `stop` mean, as targets for units."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import replace

from ...core.errors import RuneyaError
from ...core.protocol.operations import Outcome
from ...core.protocol.spec import Kind, fill_inherited
from ...core.protocol.status import Status
from ...core.protocol.unit import LOCAL_AGENT, Condition, Dependency, Unit
from ..plan.plan import Plan, Planned
from ..plan.secret_commands import SecretCommand, commands_in
from ..plan.selection import select
from ..state.applied import Target, UnitState
from .orchestrator import Inherited, Orchestrator
from .rows import known_units


class SecretsNeeded(Exception):
    """Raised before anything changes. Run these commands, and ask again."""

    def __init__(self, commands: list[SecretCommand]) -> None:
        self.commands = commands


class Requests:
    def __init__(
        self,
        orchestrator: Orchestrator,
        plan: Plan,
        inherited: Inherited | None,
        fetched: Container[SecretCommand] = (),
    ) -> None:
        self._orchestrator = orchestrator
        self._stack = orchestrator.stack
        self._plan = plan
        self._units = {unit_id: planned.unit for unit_id, planned in plan.units.items()}
        self._inherited = inherited
        self._fetched = fetched

    def up(self, names: Sequence[str]) -> Outcome:
        """Run tasks again, restart what is outdated, and stop what was removed."""
        if names:
            named = select(self._units.values(), names)
        else:
            named = [u for u in self._units.values() if u.autostart or self._is_kept_up(u)]

        def needs_a_run(unit: Unit) -> bool:
            if self._has_run_once(unit):
                return False
            return self._wants_a_fresh_start(unit.id)

        scheduled = [unit for unit in (named if names else self._units.values()) if unit.schedule]
        needed = {each.unit for unit in scheduled for each in unit.needs if each.is_required()}
        named += [unit for unit in self._units.values() if unit.id in needed]
        outcome = self._bring_up(named, needs_a_run, scheduled)
        removed = [e for unit_id, e in self._stack.units.items() if unit_id not in self._units]
        running = tuple(state.unit.id for state in removed if not self._stack.is_inactive(state))
        self._orchestrator.remove(removed)
        return replace(outcome, stopped=running, awaited=outcome.awaited + running)

    def start(self, names: Sequence[str]) -> Outcome:
        units = self._units.values()
        named = select(units, names) if names else [unit for unit in units if unit.autostart]
        due = {u.id for u in named if self._wants_a_fresh_start(u.id)}
        if not names:
            due = {unit_id for unit_id in due if not self._has_run_once(self._units[unit_id])}
        scheduled = [unit for unit in named if unit.schedule]
        return self._bring_up(named, lambda u: u.id in due or self._is_missing(u), scheduled)

    def ensure(self, names: Sequence[str]) -> Outcome:
        """Start what neither runs nor has done its work, and leave all else as it is."""
        units = self._units.values()
        named = select(units, names) if names else [unit for unit in units if unit.autostart]
        return self._bring_up(named, self._is_missing)

    def restart(self, names: Sequence[str]) -> Outcome:
        named = select(self._units.values(), names)
        if not names:
            named = [unit for unit in named if self._is_active(unit.id)]
            if not named:
                return self.start(())
        due = {unit.id for unit in named}
        return self._bring_up(named, lambda unit: unit.id in due or self._is_missing(unit))

    def follow_environment(self) -> Outcome:
        """Restart just the running services whose variables are no longer the applied ones."""

        def differs(state: UnitState, planned: Planned) -> bool:
            digest = planned.spec and self._orchestrator.variables_digest(planned.spec)
            return digest != state.desired.variables_digest

        changed = {
            unit_id: planned.unit
            for unit_id, planned in self._plan.units.items()
            if self._is_active(unit_id) and differs(self._stack.units[unit_id], planned)
        }
        scheduled = self._stack.schedules()
        return self._bring_up(
            list(changed.values()),
            lambda unit: unit.id in changed or self._is_missing(unit),
            [unit for unit in self._units.values() if unit.id in scheduled],
        )

    def stop(self, names: Sequence[str], kill: bool) -> Outcome:
        """Stop by the applied state first, so that it works whatever the files hold."""
        stack = self._stack
        units = select(known_units(stack.units, self._units).values(), names)
        states = stack.states_of(unit.id for unit in units)
        running = tuple(
            e.unit.id
            for e in states
            if e.desired.scheduled or stack.is_active(e) or not stack.is_inactive(e)
        )
        for state in states:
            self._orchestrator.stop(state, kill)
        return Outcome(awaited=tuple(state.unit.id for state in states), stopped=running)

    def _bring_up(
        self, named: list[Unit], needs_a_run: Callable[[Unit], bool], scheduled: Sequence[Unit] = ()
    ) -> Outcome:
        orchestrator, stack = self._orchestrator, self._stack
        involved = with_dependencies(named, self._units, Dependency.is_required)
        due = [unit for unit in involved if needs_a_run(unit)]
        self._require_secrets([*due, *filter(self._lacks_schedule, scheduled)])
        restarted = [unit.id for unit in due if self._is_active(unit.id)]
        for unit in involved:
            state = orchestrator.state_for(unit)
            state.desired.problem = None
            if state.target is Target.STOP and self._has_run_once(unit):
                orchestrator.set_target(state, Target.DONE)
        orchestrator.take_graph(self._units)
        states = [orchestrator.start(self._checked(unit), self._inherited) for unit in due]
        going = [state for state in states if state.target is Target.START]
        # The followers of a task that may be skipped restart once it has run.
        certain = (state for state in going if not state.unit.skippable)
        followers = list(stack.dependents_of(certain, following=True))
        for follower in followers:
            orchestrator.set_target(follower, Target.START)
        awaited = with_dependencies(
            named, self._units, lambda dependency: dependency.condition is Condition.READY
        )
        followed = [follower.unit.id for follower in followers]
        fresh = {state.unit.id for state in going}.difference(restarted)
        outcome = Outcome(
            awaited=tuple(dict.fromkeys([*(unit.id for unit in awaited), *followed])),
            started=tuple(unit.id for unit in due if unit.id in fresh),
            restarted=(*restarted, *followed),
        )
        return self._schedule(scheduled, outcome)

    def _schedule(self, units: Sequence[Unit], outcome: Outcome) -> Outcome:
        """Turn these schedules on. Await only those that fail, to report why."""
        if not units:
            return outcome
        before = self._stack.schedules()
        states = [
            self._orchestrator.schedule(self._checked(unit), self._inherited) for unit in units
        ]
        self._stack.index()
        fresh = (e.unit.id for e in states if e.desired.scheduled and e.unit.id not in before)
        faulty = (state.unit.id for state in states if state.desired.problem)
        return replace(
            outcome,
            started=tuple(dict.fromkeys([*outcome.started, *fresh])),
            awaited=tuple(dict.fromkeys([*outcome.awaited, *faulty])),
        )

    def _lacks_schedule(self, unit: Unit) -> bool:
        state = self._stack.units.get(unit.id)
        digest = self._plan.units[unit.id].digest
        return not (state and state.dispatched.has_spec and state.desired.digest == digest)

    def _require_secrets(self, units: list[Unit]) -> None:
        specs = filter(None, (self._plan.units[unit.id].spec for unit in units))
        commands = commands_in(value for spec in specs for value in spec.env.values())
        if missing := [command for command in commands if command not in self._fetched]:
            raise SecretsNeeded(missing)

    def _checked(self, unit: Unit) -> Planned:
        """Find a variable that the caller's environment lacks, before anything is stopped."""
        planned = self._plan.units[unit.id]
        if planned.spec and self._inherited and unit.agent == LOCAL_AGENT:
            try:
                for text in (*planned.spec.env.values(), *planned.spec.argv):
                    fill_inherited(text, self._inherited.variables)
            except RuneyaError as problem:
                return Planned(unit, problem=problem)
        return planned

    def _is_active(self, unit_id: str) -> bool:
        state = self._stack.units.get(unit_id)
        return state is not None and self._stack.is_active(state)

    def _is_kept_up(self, unit: Unit) -> bool:
        """Leave out scheduled runs, which `up` neither restarts nor awaits."""
        return not unit.schedule and self._is_active(unit.id)

    def _wants_a_fresh_start(self, unit_id: str) -> bool:
        """Count a unit in backoff too: the user may just have fixed it."""
        if not self._is_active(unit_id):
            return True
        state = self._stack.units[unit_id]
        process = self._stack.current(state)
        backing_off = process is not None and process.status is Status.BACKOFF
        return backing_off or state.desired.digest != self._plan.units[unit_id].digest

    def _has_run_once(self, unit: Unit) -> bool:
        state = self._stack.units.get(unit.id)
        return (
            unit.kind is Kind.TASK and unit.once and state is not None and state.observed.succeeded
        )

    def _is_missing(self, unit: Unit) -> bool:
        """Tell whether a dependency neither runs nor has done its work."""
        state = self._stack.units.get(unit.id)
        done = (
            state is not None
            and state.target in (Target.RUN, Target.DONE)
            and state.observed.finished
        )
        return not (self._is_active(unit.id) or done or self._has_run_once(unit))


def with_dependencies(
    units: Iterable[Unit], known: Mapping[str, Unit], through: Callable[[Dependency], bool]
) -> list[Unit]:
    """List these units and their dependencies, in the order of the files."""
    todo = [unit.id for unit in units]
    found = set(todo)
    while todo:
        needed = {
            dependency.unit for dependency in known[todo.pop()].needs if through(dependency)
        } - found
        found |= needed
        todo += needed
    return [unit for unit_id, unit in known.items() if unit_id in found]
