"""The scene of a stack that runs."""

from typing import TYPE_CHECKING

from ...core.errors import Unreachable, error_from_json
from ...core.logs.excerpt import Excerpt
from ...core.logs.query import LogQuery
from ...core.status import Status
from ...core.unit import Unit
from ..logs.gathering import StackLogs
from .scene import Scene, Subject

if TYPE_CHECKING:
    from ..controller import Controller


async def live_scene(controller: "Controller", logs: StackLogs) -> Scene:
    rows = {row.id: row for row in await controller.operations.status()}
    board, state = controller.coordinator.board, controller.state
    memories, subjects = controller.journal.memories(), {}
    for unit in (each for each in controller.operations.units() if each.id in rows):
        row, entry = rows[unit.id], board.entries.get(unit.id)
        planned, problem = state.plan.units.get(unit.id), None
        if row.status is Status.UNKNOWN:
            problem = board.troubles.get(row.agent)
        elif row.status.at_rest and not row.ready:
            problem = error_from_json(entry.problem) if entry and entry.problem else None
            problem = problem or (planned and planned.problem)
        needs = board.unmet_needs(entry) if entry else (n for n in unit.needs if not board.meets(n))
        unmet = tuple(need.unit for need in needs)
        subjects[unit.id] = Subject(unit, row, memories.get(unit.id), problem, unmet)

    async def read_log(_: Unit, query: LogQuery) -> list[Excerpt]:
        excerpts, summary = await logs.collect(query)
        for message in summary["unreachable"].values():
            raise Unreachable(message)
        return excerpts

    invalid = f"The state files are invalid, so the last valid ones are in use. {state.problem}"
    return Scene(subjects, state.plan, read_log, notes=(invalid,) if state.problem else ())
