"""What one stack's controller has yet to be told."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable
from dataclasses import replace

from ...core.clock import epoch_ms
from ...core.protocol.control import AgentEvent, ErrorBurst, StatusReport
from ...core.protocol.status import Cause, Health, ProcessStatus, Status
from .host_stats import take_pulse

_MOST = 10_000  # for a controller that is away
_NOTE_AFTER_SECONDS = 0.25  # as a rule they are recorded by then, and cost the keeper nothing

Note = Callable[[int, str | None], None]


class EventOutbox:
    """Those that linger are noted with the keeper, so that the next agent can hand them over."""

    def __init__(self, note: Note) -> None:
        self.latest = 0  # the number
        self._note = note
        self._waiting: deque[AgentEvent] = deque()
        self._noted = 0  # up to this number
        self._timer: asyncio.TimerHandle | None = None

    def add(self, agent_event: AgentEvent) -> None:
        self._waiting.append(agent_event)
        self.latest = agent_event.number
        self.recorded(self.latest - _MOST)
        if not self._timer:
            loop = asyncio.get_running_loop()
            self._timer = loop.call_later(_NOTE_AFTER_SECONDS, self.save)

    def after(self, number: int) -> tuple[AgentEvent, ...]:
        return tuple(each for each in self._waiting if each.number > number)

    def recorded(self, number: int) -> None:
        while self._waiting and self._waiting[0].number <= number:
            if (gone := self._waiting.popleft().number) <= self._noted:
                self._note(gone, None)

    def adopt(self, notes: Iterable[str]) -> None:
        self._waiting += sorted(map(AgentEvent.loads, notes), key=lambda each: each.number)
        self.latest = self._noted = self._waiting[-1].number if self._waiting else 0

    def save(self, afresh: bool = False) -> None:
        if self._timer:
            self._timer.cancel()
        for agent_event in self.after(0 if afresh else self._noted):
            self._note(agent_event.number, agent_event.dumps())
        self._noted, self._timer = self.latest, None


class Reporter:
    def __init__(self, status_of: Callable[[str], ProcessStatus | None], note: Note) -> None:
        self._status_of = status_of
        self._last: dict[str, tuple[Status, Health]] = {}
        self.unrecorded = EventOutbox(note)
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
            self.unrecorded.add(AgentEvent(number, epoch_ms(), told, *before, errors))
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

    async def reports(self, keeper_pid: Callable[[], int]) -> AsyncIterator[StatusReport]:
        """First everything, then each change. Only one controller listens at a time."""
        sent = 0
        self._dirty, self._pinged = set(self._last), True
        while True:
            self._news.clear()
            dirty, self._dirty = self._dirty, set()
            report = StatusReport(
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
