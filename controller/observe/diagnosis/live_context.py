"""The context of a stack that runs."""

from ....core.errors import Unreachable, error_from_json
from ....core.logs.chunk import LogChunk
from ....core.logs.query import LogQuery
from ....core.protocol.status import Status
from ....core.protocol.unit import Unit
from ...reconcile.operations import Operations
from ...reconcile.reconciler import Reconciler
from ..logs.stack_logs import StackLogs
from .context import DiagnosisContext, Subject
from .run_journal import RunJournal


async def live_context(
    reconciler: Reconciler, journal: RunJournal, logs: StackLogs
) -> DiagnosisContext:
    operations = Operations(reconciler)
    rows = {row.id: row for row in await operations.status()}
    stack_state, state = reconciler.stack_state, reconciler.state
    memories, subjects = journal.memories(), {}
    for unit in (each for each in operations.units() if each.id in rows):
        row, unit_state = rows[unit.id], stack_state.units.get(unit.id)
        planned, problem = state.plan.units.get(unit.id), None
        if row.status is Status.UNKNOWN:
            problem = stack_state.link_errors.get(row.agent)
        elif row.status.inactive and not row.ready:
            problem = (
                error_from_json(unit_state.desired.problem)
                if unit_state and unit_state.desired.problem
                else None
            )
            problem = problem or (planned and planned.problem)
        needs = (
            stack_state.unmet_dependencies(unit_state)
            if unit_state
            else (n for n in unit.needs if not stack_state.meets(n))
        )
        unmet = tuple(need.unit for need in needs)
        subjects[unit.id] = Subject(unit, row, memories.get(unit.id), problem, unmet)

    async def read_log(_: Unit, query: LogQuery) -> list[LogChunk]:
        chunks, summary = await logs.collect(query)
        for message in summary["unreachable"].values():
            raise Unreachable(message)
        return chunks

    invalid = f"The state files are invalid, so the last valid ones are in use. {state.problem}"
    notes = (invalid,) if state.problem else ()
    return DiagnosisContext(subjects, state.plan, read_log, notes=notes, data=state.store.data)
