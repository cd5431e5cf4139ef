"""Starts the armed tasks when their times come."""

import time

from ...core.protocol.control import CommandBatch, LogNotice
from ..reconcile.reconciler import Reconciler
from ..state.applied import UnitState


class Scheduler:
    def __init__(self, reconciler: Reconciler) -> None:
        self._reconciler = reconciler
        self._stack_state = reconciler.stack_state

    async def run(self) -> None:
        changes, cron_table = self._reconciler.changes, self._stack_state.cron_table
        while True:
            self._tick(time.time())
            await changes.after(changes.rings, cron_table.next_delay(time.time()))

    def _tick(self, now: float) -> None:
        stack_state = self._stack_state
        changed = stack_state.cron_table.follow(stack_state.schedules(), now)
        for unit_id in (due := stack_state.cron_table.take_due(now)):
            self._run_or_skip(stack_state.units[unit_id])
        if changed or due:
            self._reconciler.reconcile()

    def _run_or_skip(self, unit_state: UnitState) -> None:
        reconciler, unit = self._reconciler, unit_state.unit
        slot = self._stack_state.cron_table.slots[unit.id]
        if not (obstacle := reconciler.orchestrator.run_on_schedule(unit_state)):
            slot.skipped = 0
            return
        slot.skipped += 1
        told = {"id": unit.id, "service": unit.label, "reason": obstacle}
        reconciler.events.add("schedule_skipped", told)
        if link := reconciler.links.get(unit_state.dispatched.host):
            remark = LogNotice(unit.id, f"skipped a scheduled run: {obstacle}")
            link.send(CommandBatch(remarks=(remark,)))
