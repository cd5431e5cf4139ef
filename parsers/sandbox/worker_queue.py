"""The queue for the one worker. First come, first served, and a turn is short."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass

from .ledger import STRIKES, Ledger, Record
from .process import WorkerProcess, WorkerUnavailable
from .protocol import Lines, Outcome, Reply, Request

_RETRY_START_SECONDS = 10


@dataclass(frozen=True, slots=True)
class _Turn:
    request: Request
    lines: Lines
    record: Record
    answer: asyncio.Future[tuple[Reply, Lines] | None]


class WorkerQueue:
    """Only `serve` talks to the worker, so a caller that is cancelled leaves no reply unread."""

    def __init__(self, ledger: Ledger, idle_seconds: float) -> None:
        self.worker = WorkerProcess()
        self._ledger = ledger
        self._idle_seconds = idle_seconds
        self._queue: asyncio.Queue[_Turn | None] = asyncio.Queue()
        self._waiting: set[asyncio.Future[tuple[Reply, Lines] | None]] = set()
        self._unavailable: tuple[float, WorkerUnavailable] | None = None
        self._closed = False

    async def take(
        self, request: Request, lines: Lines, record: Record
    ) -> tuple[Reply, Lines] | None:
        """None if the parser was turned off, or the queue closed, before its turn came."""
        if self._closed:
            return None
        answer = asyncio.get_running_loop().create_future()
        self._waiting.add(answer)
        self._queue.put_nowait(_Turn(request, lines, record, answer))
        try:
            return await answer
        finally:
            self._waiting.discard(answer)

    def warm_up(self) -> None:
        if not (self.worker.pid or self._unavailable) and self._queue.empty():
            self._queue.put_nowait(None)

    def close(self) -> None:
        self._closed = True
        for answer in self._waiting:
            if not answer.done():
                answer.set_result(None)

    async def serve(self) -> None:
        while True:
            turn = await self._next()
            if turn is None:
                with suppress(WorkerUnavailable):  # the first real turn will report it
                    await self.worker.start()
                continue
            if turn.answer.done():
                continue
            try:
                result = None if turn.record.off else await self._run(turn)
            except Exception as error:
                await self.worker.stop()
                if not turn.answer.done():
                    turn.answer.set_exception(error)
            else:
                if not turn.answer.done():
                    turn.answer.set_result(result)

    async def _next(self) -> _Turn | None:
        try:
            async with asyncio.timeout(self._idle_seconds):
                return await self._queue.get()
        except TimeoutError:
            await self.worker.stop()
        return await self._queue.get()

    async def _run(self, turn: _Turn) -> tuple[Reply, Lines]:
        if self._unavailable and time.monotonic() < self._unavailable[0]:
            raise self._unavailable[1].with_traceback(None)
        request = turn.request._replace(drop=self._ledger.take_dropped())
        try:
            reply, lines = await self.worker.ask(request, turn.lines)
        except WorkerUnavailable as error:
            self._unavailable = (time.monotonic() + _RETRY_START_SECONDS, error)
            raise
        if reply.outcome == Outcome.UNUSABLE:
            turn.record.off = f"its code does not load: {reply.describe()}"
        elif reply.outcome == Outcome.STRIKE:
            turn.record.strikes += 1
            if turn.record.strikes >= STRIKES:
                turn.record.off = f"it was stopped {STRIKES} times"
        return reply, lines
