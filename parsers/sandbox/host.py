"""Running chains of users' parsers over chunks of log lines."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self
from weakref import WeakValueDictionary

from ...core.logs.ansi import strip_escapes
from ...core.protocol.spec import ParserSource
from . import chunks
from .ledger import STRIKES, Ledger, Record, Use
from .process import WorkerLost, WorkerProcess, WorkerUnavailable
from .protocol import Lines, Outcome, Reply, Request

_RETRY_START_SECONDS = 10
# What a parser may make of one batch: a fixed part, a multiple of its size, and some for each line.
_ALLOWANCE, _ALLOWANCE_FACTOR, _ALLOWANCE_PER_LINE = 4 * 2**20, 4, 256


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


@dataclass(frozen=True, slots=True)
class Batch:
    owner: str  # state is kept for each owner and parser
    label: str
    stream: str
    timestamp_ms: int
    first_seq: int
    text: bytes  # whole lines, masked, with their colours


@dataclass(frozen=True, slots=True)
class Parsed:
    text: bytes | None = None  # as many lines as came in; None if none changed
    marks: bytes = b""  # a byte for each line; empty if no line has a level or is hidden
    fields: bytes = b""  # a line for each line, with a JSON object or nothing; empty if none has
    notices: list[str] = field(default_factory=list)


class ParserHost:
    """Owns the worker, which runs from the first batch until none has come for `idle_seconds`."""

    def __init__(self, *, idle_seconds: float = 600) -> None:
        self._ledger = Ledger()
        self._turns = WorkerQueue(self._ledger, idle_seconds)
        self._owners: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def __aenter__(self) -> Self:
        self._serving = asyncio.create_task(self._turns.serve(), name="parser worker")
        return self

    async def __aexit__(self, *_: object) -> None:
        self._turns.close()
        self._serving.cancel()
        try:
            await asyncio.wait([self._serving])
        finally:
            await self._turns.worker.stop()

    @property
    def worker_pid(self) -> int | None:
        return self._turns.worker.pid

    def warm_up(self) -> None:
        """Start the worker now, so that a service's first line need not wait for V8."""
        self._turns.warm_up()

    def forget(self, owner: str) -> None:
        """Drop the state of the owner's parsers. Their strikes stand."""
        self._ledger.forget(owner)

    async def parse(self, batch: Batch, chain: Sequence[ParserSource]) -> Parsed:
        """Never raises: a parser that fails is passed over, with a notice."""
        if not chain or not batch.text:
            return Parsed()
        plain = strip_escapes(batch.text)
        unmarked = chunks.unmarked(plain.count(b"\n"))
        lines, notices = Lines(plain, marks=unmarked), []
        # An owner's lines reach its parsers in order, and it has one place in the queue.
        async with self._owners.setdefault(batch.owner, asyncio.Lock()):
            for source, use in zip(chain, self._ledger.uses(batch.owner, chain), strict=True):
                raw = plain if source.version != 1 and lines.text != plain else b""
                lines = await self._apply(source, use, batch, lines._replace(raw=raw), notices)
        text = None if lines.text == plain else lines.text
        if text and len(plain) != len(batch.text):
            text = chunks.with_colours(batch.text, plain, text)
        marks = b"" if lines.marks == unmarked else lines.marks
        return Parsed(text, marks, chunks.well_formed(lines.fields), notices)

    async def _apply(
        self, source: ParserSource, use: Use, batch: Batch, lines: Lines, notices: list[str]
    ) -> Lines:
        parsed = None
        for _ in range(0 if use.record.off else 2):
            try:
                parsed = await self._take_turns(source, use, batch, lines, notices)
            except WorkerLost as loss:
                notices.append(str(loss))
                continue
            except WorkerUnavailable as error:
                if use.first_time("unavailable"):
                    notices.append(f"Parser '{source.name}' can't run. {error}")
            except Exception as error:  # whatever it is, the lines matter more
                if use.first_time("failure"):
                    notices.append(f"Parser '{source.name}' could not be run: {error!r}.")
            break
        if use.record.off and use.first_time("off"):
            notices.append(f"Parser '{source.name}' is off until it is edited: {use.record.off}.")
        return parsed or lines

    async def _take_turns(
        self, source: ParserSource, use: Use, batch: Batch, lines: Lines, notices: list[str]
    ) -> Lines | None:
        """All the lines after this parser, or None if it did not get through them."""
        size = len(lines.text) + len(lines.fields)
        allowance = _ALLOWANCE + _ALLOWANCE_FACTOR * size + _ALLOWANCE_PER_LINE * len(lines.marks)
        pieces: list[Lines] = []
        seq = batch.first_seq
        while lines.marks:
            where = (batch.label, batch.stream, batch.timestamp_ms, seq)
            request = Request(use.isolate, source.code, source.version, [], *where, allowance)
            if not (answer := await self._turns.take(request, lines, use.record)):
                return None
            reply, parsed = answer
            if reply.outcome == Outcome.STRIKE:
                notices.append(
                    f"Parser '{source.name}' {reply.message}, so its worker was replaced and "
                    f"these lines are unparsed (strike {use.record.strikes} of {STRIKES})."
                )
            if reply.outcome != Outcome.DONE:
                return None
            if reply.message and use.first_time("throw"):
                notices.append(
                    f"Parser '{source.name}' threw {reply.describe()}. "
                    "Such lines pass unchanged, and this is reported once."
                )
            done, lines = chunks.split(lines, reply.done)
            pieces.append(parsed._replace(text=parsed.text or done.text))
            seq += reply.done
            allowance -= len(parsed.text) + len(parsed.fields)
        return chunks.join(pieces)
