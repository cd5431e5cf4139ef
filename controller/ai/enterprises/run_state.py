"""Where a run stands: each person's state, and the calls that are made, promised and free."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from enum import Enum, auto

from ....core.protocol.conversation import RunProgress
from .chart import Member


class State(Enum):
    WAITING = auto()  # for a turn to run, or for their reports
    WORKING = auto()
    FINISHED = auto()
    FAILED = auto()


class RunState:
    """A call is promised before it is needed, so nobody is left unable to report back."""

    def __init__(self, most: int, concurrency: int, report: Callable[[RunProgress], None]) -> None:
        self.free = most
        self._counts = {"calls": 0, "maxCalls": most, "concurrency": concurrency, "undone": 0}
        self._slots = asyncio.Semaphore(concurrency)
        self._states: dict[str, State] = {}
        self._report = report

    def promise(self, *, leaving: int = 0) -> bool:
        """Set one call aside, if that leaves so many free."""
        granted = self.free > leaving
        self.free -= granted
        return granted

    def release(self) -> None:
        self.free += 1

    @asynccontextmanager
    async def turn(self, member: Member) -> AsyncIterator[None]:
        """For one call that was promised. Between turns, nobody holds a slot."""
        async with self._slots:
            self._counts["calls"] += 1
            self.mark(State.WORKING, member)
            try:
                yield
            finally:
                self.mark(State.WAITING, member)

    def mark(self, state: State, *members: Member) -> None:
        self._states |= {member.id: state for member in members}
        self._publish()

    def count_undone(self, count: int) -> None:
        self._counts["undone"] = count
        self._publish()

    def _publish(self) -> None:
        def those(state: State) -> tuple[str, ...]:
            return tuple(key for key, each in self._states.items() if each is state)

        self._report(
            RunProgress(
                path=tuple(self._states),
                working=those(State.WORKING),
                finished=those(State.FINISHED),
                failed=those(State.FAILED),
                counts=dict(self._counts),
            )
        )
