"""What one stack's controller has yet to be told."""

import asyncio
from collections.abc import AsyncIterator, Callable
from dataclasses import replace

from ..core.clock import epoch_ms
from ..core.control import ErrorBurst, Happening, Report
from ..core.status import Cause, Health, ProcessStatus, Status
from .pulse import take_pulse
from .unrecorded import Note, Unrecorded


class Reporter:
    def __init__(self, status_of: Callable[[str], ProcessStatus | None], note: Note) -> None:
        self._status_of = status_of
        self._last: dict[str, tuple[Status, Health]] = {}
        self.unrecorded = Unrecorded(note)
        self._pinged = False
        self._dirty: set[str] = set()
        self._news = asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None

    def know(self, process: ProcessStatus) -> None:
        self._last[process.id] = (process.status, process.health)

    def forget(self, process_id: str) -> None:
        self._last.pop(process_id, None)

    def changed(self, process: ProcessStatus, errors: ErrorBurst | None = None) -> None:
        before = self._last.get(process.id, (Status.STOPPED, Health.NONE))
        now = before if _is_passing(process) else (process.status, process.health)
        if process.health is Health.UNHEALTHY:
            now = (now[0], Health.UNHEALTHY)
        if errors or now != before:
            number = self.unrecorded.latest + 1
            as_it_is = now == (process.status, process.health)
            told = process if as_it_is else replace(process, status=now[0], health=now[1])
            self.unrecorded.add(Happening(number, epoch_ms(), told, *before, errors))
        self._last[process.id] = now
        self._dirty.add(process.id)
        self._news.set()

    def counters_changed(self, process_id: str) -> None:
        """Counters can move with every chunk, so they go out only now and then."""
        self._dirty.add(process_id)
        if not self._timer:
            self._timer = asyncio.get_running_loop().call_later(0.25, self.nudge)

    def nudge(self) -> None:
        self._timer = None
        self._news.set()

    def ping(self) -> None:
        self._pinged = True
        self._news.set()

    async def reports(self, keeper_pid: Callable[[], int]) -> AsyncIterator[Report]:
        """First everything, then each change. Only one controller listens at a time."""
        sent = 0
        self._dirty, self._pinged = set(self._last), True
        while True:
            self._news.clear()
            dirty, self._dirty = self._dirty, set()
            report = Report(
                processes=tuple(filter(None, map(self._status_of, dirty))),
                happenings=self.unrecorded.after(sent),
            )
            sent = self.unrecorded.latest
            pulse, self._pinged = take_pulse() if self._pinged else None, False
            yield replace(report, keeper_pid=keeper_pid(), pulse=pulse)
            await self._news.wait()


def _is_passing(process: ProcessStatus) -> bool:
    """The moments of a spawn, or of tidying up after an exit, would only clutter the event log."""
    tidying = process.status is Status.STOPPING and process.cause is not Cause.ASKED
    return tidying or (process.status is Status.WAITING and process.cause is Cause.RETRIED)
