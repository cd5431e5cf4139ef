"""A stack as a diagnosis sees it, whether it runs or not."""

from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field, replace

from ....core.clock import epoch_ms
from ....core.errors import RuneyaError
from ....core.logs.chunk import LogChunk
from ....core.logs.query import LogQuery
from ....core.paths import DataDir
from ....core.protocol.status import ServiceRow, Status
from ....core.protocol.unit import Unit
from ...plan.plan import Plan, make_plan
from ...reconcile.rows import row_of
from ...reconcile.stack_state import StackState
from ...state.applied import load_applied, unfinished_elsewhere
from ...state.store.state_store import StateStore
from .runs import STABLE_MS, RunHistory, Trouble, load_runs

# Raises a RuneyaError where the log is out of reach.
ReadLog = Callable[[Unit, LogQuery], Awaitable[list[LogChunk]]]


@dataclass(frozen=True)
class Subject:
    unit: Unit
    row: ServiceRow
    memory: RunHistory | None = None
    problem: RuneyaError | None = None  # why it has no spec, or why its agent is out of reach
    unmet: tuple[str, ...] = ()  # the units that it needs and does not have

    @property
    def trouble(self) -> Trouble | None:
        """What last went wrong with its own process, unless that is behind it."""
        row, memory = self.row, self.memory
        if not (memory and memory.trouble) or self.problem or row.status is Status.UNKNOWN:
            return None
        if row.status is Status.WAITING and (self.unmet or row.reason != "restarting"):
            return None
        trouble, latest = memory.trouble, memory.latest
        recovered = row.ready or (latest.was_ready and latest.began > trouble.at)
        # Being ready proves nothing of one that was also ready before each of its crashes.
        flapping = trouble.after_ready and row.restarts > 1 and epoch_ms() - trouble.at < STABLE_MS
        return None if recovered and not flapping else trouble

    @property
    def is_faulty(self) -> bool:
        return bool(self.problem or self.trouble) or self.row.status is Status.UNKNOWN


@dataclass(frozen=True)
class DiagnosisContext:
    subjects: dict[str, Subject]
    plan: Plan
    read_log: ReadLog
    is_down: bool = False
    notes: tuple[str, ...] = field(default=())
    data: DataDir | None = None  # where its traces are

    def needs_of(self, unit: Unit) -> Iterator[Subject]:
        """However indirectly, the nearest first."""
        todo, seen = [unit], {unit.id}
        for each in todo:
            for need in each.needs:
                if need.unit not in seen and (found := self.subjects.get(need.unit)):
                    seen.add(need.unit)
                    todo.append(found.unit)
                    yield found


def offline_context(store: StateStore, read_log: ReadLog) -> DiagnosisContext:
    """From the files alone. It writes nothing."""
    applied, notes = load_applied(store.data), ()
    try:
        plan = make_plan(store, store.load(), assign_ports=False)
        units = {key: planned.unit for key, planned in plan.units.items()}
    except RuneyaError as problem:
        if not applied:
            raise
        plan, notes = Plan(), (f"The state files are invalid. {problem}",)
        units = {key: unit_state.unit for key, unit_state in applied.items()}
    left = {unit_state.unit.id: unit_state for unit_state in unfinished_elsewhere(store.data)}
    memories, subjects = load_runs(store.data), {}
    for key, unit in (units | {key: unit_state.unit for key, unit_state in left.items()}).items():
        row = replace(row_of(StackState({}), unit, None), reason="the stack is down")
        if unit_state := left.get(key):
            row = replace(
                row, status=Status.UNKNOWN, reason=f"it may still run on {unit_state.host}"
            )
        problem = plan.units[key].problem if key in plan.units else None
        needs = tuple(need.unit for need in unit.needs if need.is_required())
        subjects[key] = Subject(unit, row, memories.get(key), problem, needs)
    return DiagnosisContext(subjects, plan, read_log, is_down=True, notes=notes, data=store.data)
