"""Starts the armed tasks when their times come."""

import time

from ..core.control import Directive, Remark
from .coordinator import Coordinator
from .orchestration.applied import Entry


class Scheduler:
    def __init__(self, coordinator: Coordinator) -> None:
        self._coordinator = coordinator
        self._board = coordinator.board

    async def run(self) -> None:
        changes, timetable = self._coordinator.changes, self._board.timetable
        while True:
            self._tick(time.time())
            await changes.after(changes.rings, timetable.nap(time.time()))

    def _tick(self, now: float) -> None:
        board = self._board
        changed = board.timetable.follow(board.schedules(), now)
        for unit_id in (due := board.timetable.take_due(now)):
            self._run_or_skip(board.entries[unit_id])
        if changed or due:
            self._coordinator.settle()

    def _run_or_skip(self, entry: Entry) -> None:
        coordinator, unit = self._coordinator, entry.unit
        slot = self._board.timetable.slots[unit.id]
        if not (obstacle := coordinator.orchestrator.run_on_schedule(entry)):
            slot.skipped = 0
            return
        slot.skipped += 1
        told = {"id": unit.id, "service": unit.label, "reason": obstacle}
        coordinator.events.add("schedule_skipped", told)
        if link := coordinator.links.get(entry.host):
            remark = Remark(unit.id, f"skipped a scheduled run: {obstacle}")
            link.send(Directive(remarks=(remark,)))
