"""One service's way into the store: its pieces and our own lines, strictly in order.

The keeper may drop a piece only when it is stored, so a killed agent loses nothing.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from ...core.clock import epoch_us
from ...core.logs.allocation import keep_freed_chunks
from ...core.logs.chunk import Stream
from ...core.logs.levels import Level
from ...core.logs.stored import StoredLog
from ..keeper.client import Piece
from .lines import Cut, LineCutter
from .recorder import LogContext, Recorder
from .tap import Tap
from .writer import Position

_CHUNK_BYTES = 256 * 1024
_PARSED_CHUNK_BYTES = 2**20  # each trip to the parser worker costs as much as a thousand lines
_SAME_MOMENT_US = 5_000  # pieces this close share a chunk and its timestamp
_IDLE_SECONDS = 0.25
_LONGEST_HOLD = 2.0  # for a line that grows and grows, such as a row of dots
_LONGEST_REDRAW_PAUSE = 15.0
_CONFIRM_SECONDS = 0.03
_RETRY_SECONDS = 1.0

keep_freed_chunks()


class Output(Protocol):
    """A run's output, held by the keeper or by a container engine."""

    id: int

    def listen(self, listener: Callable[[Piece], None]) -> None: ...
    def acknowledge(self, stream: int, offset: int) -> None: ...


class _OwnLine(NamedTuple):
    text: str
    level: Level | None
    ts: int


class _EndOfRun:
    pass


@dataclass(eq=False)
class _Source:
    """One of the run's two streams."""

    stream: Stream
    cutter: LineCutter = field(default_factory=LineCutter)
    ts: int = 0
    line_began: float = 0
    last_heard: float = 0
    redraw_pause: float = _IDLE_SECONDS
    flushed: bool = True  # nothing has come since the last flush

    @property
    def flush_at(self) -> float | None:
        if self.flushed or not self.cutter.pending:
            return None
        if b"\r" in self.cutter.pending.rstrip(b"\r"):  # a progress bar: ever rarer glimpses
            return self.line_began + self.redraw_pause
        return min(self.last_heard + _IDLE_SECONDS, self.line_began + _LONGEST_HOLD)


class LogPipeline:
    def __init__(self, folder: Path, context: LogContext, tasks: asyncio.TaskGroup) -> None:
        self.folder = folder
        self.recorder = Recorder(folder, context)
        self.errors = self.recorder.errors
        self.tap = Tap()
        self._context = context
        self._tasks = tasks
        self._queue: deque[Piece | _OwnLine | _EndOfRun] = deque()
        self._run: Output | None = None
        self._sources: list[_Source] = []
        self._offsets = [0, 0]
        self._idle = asyncio.Event()
        self._idle.set()
        self._timer: asyncio.TimerHandle | None = None
        self._confirming = False
        self._silent_at: float | None = None  # whatever was due by then is due for sure
        if self.recorder.losses:  # that an earlier agent could not tell of
            self._wake()

    @property
    def next_seq(self) -> int:
        return self.recorder.writer.next_seq

    @property
    def dropped_lines(self) -> int:
        return self.recorder.dropped

    @property
    def _is_parsed(self) -> bool:
        return bool(self._context.log_settings.chains.get(self.folder.name))

    def expect_run(self) -> None:
        """From here on, a keeper may hold lines that we have not stored."""
        self.recorder.losses.begin_run()

    def run_ended(self, whole: bool) -> None:
        """Unless all its output came, the log says so."""
        self.recorder.losses.end_run(whole)
        if self.recorder.losses:
            self._wake()

    def attach(self, run: Output) -> None:
        stored = self.recorder.writer.position
        resumed = stored.run == run.id
        self._offsets = [stored.stdout, stored.stderr] if resumed else [0, 0]
        unfinished = StoredLog(self.recorder.writer.folder).unfinished_streams() if resumed else ()
        self._sources = [
            _Source(stream, LineCutter(offset, mid_line=stream in unfinished))
            for stream, offset in zip((Stream.STDOUT, Stream.STDERR), self._offsets, strict=True)
        ]
        self._run = run
        if self._is_parsed:
            self._context.parsers.warm_up()
        self.tap.reset()
        run.listen(self._hear)

    async def detach(self) -> None:
        """The run has said all that it will."""
        self._put(_EndOfRun())
        await self.drain()

    def say(self, text: str, level: Level | None = None) -> None:
        self._put(_OwnLine(text, level, epoch_us()))

    async def drain(self) -> None:
        await self._idle.wait()

    def _hear(self, piece: Piece) -> None:
        self._put(piece)
        self.tap.feed(piece)

    def _put(self, item: Piece | _OwnLine | _EndOfRun) -> None:
        self._queue.append(item)
        self._wake()

    def _wake(self) -> None:
        if self._idle.is_set():
            self._idle.clear()
            self._tasks.create_task(self._pump())

    async def _pump(self) -> None:
        while self._queue or await self._flush_what_is_due():
            match self._queue.popleft() if self._queue else None:
                case Piece() as piece if self._run:
                    await self._take(self._with_followers(piece))
                    if self._queue:
                        await asyncio.sleep(0)  # a flood must not starve the other services
                case _OwnLine(text, level, ts):
                    await self.recorder.record_own(text, level, ts)
                case _EndOfRun():
                    for source in sorted(self._sources, key=lambda each: each.ts):
                        await self._record(source, source.cutter.finish(self._context.masker))
                    self._run, self._sources = None, []
        self._set_timer()
        self._idle.set()

    def _with_followers(self, piece: Piece) -> Piece:
        parts, size = [piece.data], len(piece.data)
        most = _PARSED_CHUNK_BYTES if self._is_parsed else _CHUNK_BYTES
        while self._queue and isinstance(after := self._queue[0], Piece):
            close = after.stream == piece.stream and after.ts - piece.ts < _SAME_MOMENT_US
            if not close or (size := size + len(after.data)) > most:
                break
            parts.append(after.data)
            self._queue.popleft()
        return piece._replace(data=b"".join(parts))

    async def _take(self, piece: Piece) -> None:
        while compiling := self._context.masker.prepare(len(piece.data)):
            await asyncio.wait([asyncio.wrap_future(compiling)])
        assert self._run
        source = self._sources[piece.stream]
        cutter = source.cutter
        if piece.offset > cutter.end:  # an earlier agent acknowledged lines that it had to drop
            cutter.offset = piece.offset - len(cutter.pending)
        if not (data := piece.data[cutter.end - piece.offset :]):  # stored, but never acknowledged
            return self._run.acknowledge(piece.stream, cutter.offset)
        now, fresh = time.monotonic(), source.flushed
        cuts = cutter.feed(data, self._context.masker)
        if cuts or fresh:
            source.line_began = now
        if cuts:
            source.redraw_pause = _IDLE_SECONDS
        source.ts, source.last_heard, source.flushed = piece.ts, now, not cutter.pending
        return await self._record(source, cuts)

    async def _record(self, source: _Source, cuts: list[Cut]) -> None:
        assert self._run
        index = self._sources.index(source)
        for cut in cuts:
            self._offsets[index] = cut.offset
            position = Position(self._run.id, *self._offsets)
            await self.recorder.record(cut, source.stream, source.ts, position)
            self._run.acknowledge(index, cut.offset)

    async def _flush_what_is_due(self) -> bool:
        """Returns whether more has been queued meanwhile."""
        silent_at, self._silent_at = self._silent_at, None
        for source in self._sources:
            if silent_at and (due := source.flush_at) is not None and due <= silent_at:
                source.flushed = True
                source.redraw_pause = min(source.redraw_pause * 2, _LONGEST_REDRAW_PAUSE)
                await self._record(source, source.cutter.flush(self._context.masker))
        with suppress(OSError):
            self.recorder.tell_of_losses()
        return bool(self._queue)

    def _set_timer(self) -> None:
        if self._confirming:  # or a line that grows faster than that would never be shown
            return
        if self._timer:
            self._timer.cancel()
        now = time.monotonic()
        dues = [due for source in self._sources if (due := source.flush_at) is not None]
        if dues:
            self._timer = asyncio.get_running_loop().call_later(min(dues) - now, self._suspect)
        elif self.recorder.losses:
            self._timer = asyncio.get_running_loop().call_later(_RETRY_SECONDS, self._wake)

    def _suspect(self) -> None:
        """The silence may be our own, if the agent was busy: let waiting bytes in, then look."""
        now = time.monotonic()

        def confirm() -> None:
            self._confirming, self._silent_at = False, now
            self._wake()

        self._confirming = True
        self._timer = asyncio.get_running_loop().call_later(_CONFIRM_SECONDS, confirm)
