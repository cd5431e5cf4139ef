"""Starts the scheduled tasks when their times come."""

from ...core.protocol.control import CommandBatch, LogNotice
from ..reconcile.reconciler import Reconciler
from ..state.applied import UnitState
from .cron import on_schedule


async def run_scheduled_tasks(reconciler: Reconciler) -> None:
    stack = reconciler.stack_state

    async def run(due: list[str]) -> None:
        for unit_id in due:
            _run_or_skip(reconciler, stack.units[unit_id])
        reconciler.reconcile()

    await on_schedule(reconciler.changes, stack.schedules, run, stack.cron_table)


def _run_or_skip(reconciler: Reconciler, state: UnitState) -> None:
    unit, slot = state.unit, reconciler.stack_state.cron_table.slots[state.unit.id]
    if not (reason := reconciler.orchestrator.run_on_schedule(state)):
        slot.skipped = 0
        return
    slot.skipped += 1
    payload = {"id": unit.id, "service": unit.label, "reason": reason}
    reconciler.events.add("schedule_skipped", payload)
    if link := reconciler.links.get(state.host):
        link.send(CommandBatch(remarks=(LogNotice(unit.id, f"skipped a scheduled run: {reason}"),)))
