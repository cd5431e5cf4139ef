"""What `up`, `start`, `restart` and `stop` mean, as goals for units."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from ...core.errors import RuneyaError
from ...core.protocol.operations import Outcome
from ...core.protocol.spec import Kind, fill_inherited
from ...core.protocol.status import Status
from ...core.protocol.unit import LOCAL_AGENT, Condition, Dependency, Unit
from ..plan.plan import Plan, Planned
from ..plan.selection import select
from .applied import DesiredState, UnitState
from .orchestrator import Inherited, Orchestrator
from .rows import known_units


class Requests:
    def __init__(self, orchestrator: Orchestrator, plan: Plan, inherited: Inherited | None) -> None:
        self._orchestrator = orchestrator
        self._stack_state = orchestrator.stack_state
        self._plan = plan
        self._units = {unit_id: planned.unit for unit_id, planned in plan.units.items()}
        self._inherited = inherited

    def up(self, names: Sequence[str]) -> Outcome:
        """Tasks run again, what is outdated restarts, and what was removed stops."""
        if names:
            named = select(self._units.values(), names)
        else:
            named = [u for u in self._units.values() if u.autostart or self._is_kept_up(u)]

        def needs_a_run(unit: Unit) -> bool:
            if self._has_had_its_once(unit):
                return False
            return self._wants_a_fresh_start(unit.id)

        scheduled = [unit for unit in (named if names else self._units.values()) if unit.schedule]
        needed = {need.unit for unit in scheduled for need in unit.needs}
        named += [unit for unit in self._units.values() if unit.id in needed]
        outcome = self._arming(scheduled, self._bring_up(named, needs_a_run))
        removed = [
            e for unit_id, e in self._stack_state.entries.items() if unit_id not in self._units
        ]
        running = tuple(entry.unit.id for entry in removed if not self._stack_state.at_rest(entry))
        self._orchestrator.remove(removed)
        return replace(outcome, stopped=running, awaited=outcome.awaited + running)

    def start(self, names: Sequence[str]) -> Outcome:
        units = self._units.values()
        named = select(units, names) if names else [unit for unit in units if unit.autostart]
        due = {u.id for u in named if self._wants_a_fresh_start(u.id)}
        if not names:
            due = {unit_id for unit_id in due if not self._has_had_its_once(self._units[unit_id])}
        outcome = self._bring_up(named, lambda unit: unit.id in due or self._is_missing(unit))
        return self._arming([unit for unit in named if unit.schedule], outcome)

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

        def differs(entry: UnitState, planned: Planned) -> bool:
            digest = planned.spec and self._orchestrator.variables_digest(planned.spec)
            return digest != entry.variables_digest

        changed = {
            unit_id: planned.unit
            for unit_id, planned in self._plan.units.items()
            if self._is_active(unit_id) and differs(self._stack_state.entries[unit_id], planned)
        }
        outcome = self._bring_up(
            list(changed.values()), lambda unit: unit.id in changed or self._is_missing(unit)
        )
        armed = self._stack_state.schedules()
        return self._arming([unit for unit in self._units.values() if unit.id in armed], outcome)

    def stop(self, names: Sequence[str], kill: bool) -> Outcome:
        """By the applied state first, so that it works whatever the files hold."""
        stack_state = self._stack_state
        units = select(known_units(stack_state.entries, self._units).values(), names)
        entries = [stack_state.entries[unit.id] for unit in units if unit.id in stack_state.entries]
        running = tuple(
            e.unit.id
            for e in entries
            if e.armed or stack_state.is_active(e) or not stack_state.at_rest(e)
        )
        for entry in entries:
            self._orchestrator.stop(entry, kill)
        return Outcome(awaited=tuple(entry.unit.id for entry in entries), stopped=running)

    def _bring_up(self, named: list[Unit], needs_a_run: Callable[[Unit], bool]) -> Outcome:
        orchestrator, stack_state = self._orchestrator, self._stack_state
        involved = with_needs(named, self._units, lambda need: True)
        due = [unit for unit in involved if needs_a_run(unit)]
        restarted = [unit.id for unit in due if self._is_active(unit.id)]
        for unit in involved:
            entry = orchestrator.entry_for(unit)
            entry.problem = None
            if entry.goal is DesiredState.STOP and self._has_had_its_once(unit):
                orchestrator.set_goal(entry, DesiredState.DONE)
        orchestrator.take_graph(self._units)
        entries = [orchestrator.start(self._checked(unit), self._inherited) for unit in due]
        going = [entry for entry in entries if entry.goal is DesiredState.START]
        followers = list(stack_state.dependents_of(going, following=True))
        for follower in followers:
            orchestrator.set_goal(follower, DesiredState.START)
        awaited = with_needs(named, self._units, lambda need: need.condition is Condition.READY)
        followed = [follower.unit.id for follower in followers]
        fresh = {entry.unit.id for entry in going}.difference(restarted)
        return Outcome(
            awaited=tuple(dict.fromkeys([*(unit.id for unit in awaited), *followed])),
            started=tuple(unit.id for unit in due if unit.id in fresh),
            restarted=(*restarted, *followed),
        )

    def _arming(self, units: list[Unit], outcome: Outcome) -> Outcome:
        """Nobody waits for a schedule, except to hear why it can't be armed."""
        if not units:
            return outcome
        before = self._stack_state.schedules()
        entries = [self._orchestrator.arm(self._checked(unit), self._inherited) for unit in units]
        self._stack_state.index()
        fresh = (e.unit.id for e in entries if e.armed and e.unit.id not in before)
        faulty = (entry.unit.id for entry in entries if entry.problem)
        return replace(
            outcome,
            started=tuple(dict.fromkeys([*outcome.started, *fresh])),
            awaited=tuple(dict.fromkeys([*outcome.awaited, *faulty])),
        )

    def _checked(self, unit: Unit) -> Planned:
        """A reference that the caller's environment lacks is found before anything is stopped."""
        planned = self._plan.units[unit.id]
        if planned.spec and self._inherited and unit.agent == LOCAL_AGENT:
            try:
                for text in (*planned.spec.env.values(), *planned.spec.argv):
                    fill_inherited(text, self._inherited.variables)
            except RuneyaError as problem:
                return Planned(unit, problem=problem)
        return planned

    def _is_active(self, unit_id: str) -> bool:
        entry = self._stack_state.entries.get(unit_id)
        return entry is not None and self._stack_state.is_active(entry)

    def _is_kept_up(self, unit: Unit) -> bool:
        """A scheduled run just happens to be there, and is neither restarted nor awaited."""
        return not unit.schedule and self._is_active(unit.id)

    def _wants_a_fresh_start(self, unit_id: str) -> bool:
        """Whoever has just fixed a crashing service must not be left to wait out its backoff."""
        if not self._is_active(unit_id):
            return True
        entry = self._stack_state.entries[unit_id]
        actual = self._stack_state.current(entry)
        backing_off = actual is not None and actual.status is Status.BACKOFF
        return backing_off or entry.digest != self._plan.units[unit_id].digest

    def _has_had_its_once(self, unit: Unit) -> bool:
        entry = self._stack_state.entries.get(unit.id)
        return unit.kind is Kind.TASK and unit.once and entry is not None and entry.succeeded

    def _is_missing(self, unit: Unit) -> bool:
        """A dependency that neither runs nor has done its work."""
        entry = self._stack_state.entries.get(unit.id)
        done = (
            entry is not None
            and entry.goal in (DesiredState.RUN, DesiredState.DONE)
            and entry.finished
        )
        return not (self._is_active(unit.id) or done or self._has_had_its_once(unit))


def with_needs(
    units: Iterable[Unit], known: Mapping[str, Unit], through: Callable[[Dependency], bool]
) -> list[Unit]:
    """These units and what they need, in the order of the files."""
    todo = [unit.id for unit in units]
    found = set(todo)
    while todo:
        needed = {need.unit for need in known[todo.pop()].needs if through(need)} - found
        found |= needed
        todo += needed
    return [unit for unit_id, unit in known.items() if unit_id in found]
