"""When each scheduled task runs next. It reads no clock."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ...core.cron import Cron

_LONGEST_NEXT_DELAY_S = 5.0  # a timer knows nothing of a sleep or a change of the clock


@dataclass(slots=True)
class Slot:
    expression: str
    cron: "Cron"
    due: float | None  # in epoch seconds
    last: float | None = None  # the time that was due last
    skipped: int = 0  # runs in a row


class CronTable:
    def __init__(self) -> None:
        self.slots: dict[str, Slot] = {}
        self._now = float("-inf")

    @property
    def next_due(self) -> float:
        return min((slot.due for slot in self.slots.values() if slot.due), default=float("inf"))

    def next_delay(self, now: float) -> float | None:
        """How long to wait before looking again. None if nothing is scheduled."""
        return min(self.next_due - now, _LONGEST_NEXT_DELAY_S) if self.slots else None

    def follow(self, schedules: Mapping[str, str], now: float) -> bool:
        """Take these expressions, by unit. Returns whether that changed anything."""
        kept = {k: slot for k, slot in self.slots.items() if slot.expression == schedules.get(k)}
        changed = not len(self.slots) == len(kept) == len(schedules)
        for unit_id in schedules.keys() - kept.keys():
            from ...core.cron import Cron

            cron = Cron(schedules[unit_id])
            kept[unit_id] = Slot(schedules[unit_id], cron, cron.next_after(now))
        self.slots = kept
        return changed

    def take_due(self, now: float) -> list[str]:
        """Each unit at most once, however many of its times a sleep has passed over."""
        set_back, self._now, due = now < self._now, now, []
        for unit_id, slot in self.slots.items():
            if slot.due and slot.due <= now:
                slot.last, slot.due = slot.due, slot.cron.next_after(now)
                due.append(unit_id)
            elif set_back:
                slot.due = slot.cron.next_after(now)
                if slot.due and slot.due == slot.last:  # it has had that run
                    slot.due = slot.cron.next_after(slot.due)
        return due
