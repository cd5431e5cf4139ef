"""The happenings that no controller has recorded yet."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable

from ..core.control import Happening

_MOST = 10_000  # for a controller that is away
_NOTE_AFTER_SECONDS = 0.25  # as a rule they are recorded by then, and cost the keeper nothing

Note = Callable[[int, str | None], None]


class Unrecorded:
    """Those that linger are noted with the keeper, so that the next agent can hand them over."""

    def __init__(self, note: Note) -> None:
        self.latest = 0  # the number
        self._note = note
        self._waiting: deque[Happening] = deque()
        self._noted = 0  # up to this number
        self._timer: asyncio.TimerHandle | None = None

    def add(self, happening: Happening) -> None:
        self._waiting.append(happening)
        self.latest = happening.number
        self.recorded(self.latest - _MOST)
        if not self._timer:
            loop = asyncio.get_running_loop()
            self._timer = loop.call_later(_NOTE_AFTER_SECONDS, self.save)

    def after(self, number: int) -> tuple[Happening, ...]:
        return tuple(each for each in self._waiting if each.number > number)

    def recorded(self, number: int) -> None:
        while self._waiting and self._waiting[0].number <= number:
            if (gone := self._waiting.popleft().number) <= self._noted:
                self._note(gone, None)

    def adopt(self, notes: Iterable[str]) -> None:
        self._waiting += sorted(map(Happening.loads, notes), key=lambda each: each.number)
        self.latest = self._noted = self._waiting[-1].number if self._waiting else 0

    def save(self, afresh: bool = False) -> None:
        if self._timer:
            self._timer.cancel()
        for happening in self.after(0 if afresh else self._noted):
            self._note(happening.number, happening.dumps())
        self._noted, self._timer = self.latest, None
