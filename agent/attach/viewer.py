"""The calls that reach a service's stdin. Whatever becomes of a viewer, the service runs on."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ...core.concurrency import race
from ...core.errors import RuneyaError
from ...core.logs.chunk import Stream
from ...core.logs.live_masking import LiveMasker
from ...core.logs.masking import Masker
from ...core.logs.query import LogQuery
from ...core.protocol.attachment import STDOUT, Addressed, Gesture, Notice, Window
from ...core.protocol.channel import Channel
from ...parsers.search.reader import LogReader
from ..keeper.client import Piece
from ..logs.tap import RECENT_BYTES
from ..supervision.hosted_stack import HostedStack
from ..supervision.lifecycle import Phase
from .terminal_queries import QUERY

MOST_BYTES = 4 * 2**20
_RECALLED_LINES = 10
_SKIPPED = Notice(text="some output came too fast to show; the log has all of it")


class Backlog:
    def __init__(self, masker: Callable[[], Masker]) -> None:
        self._masker = masker
        self._streams = LiveMasker(), LiveMasker()
        self._frames: deque[bytes] = deque()
        self._size = 0
        self._skipped = False

    def recall(self, recent: Piece) -> None:
        """The last lines from before the viewer came, less the queries that were answered."""
        lines = self._streams[recent.stream].feed(recent.data, self._masker()).split(b"\n")
        shortened = len(recent.data) >= RECENT_BYTES  # so the first may begin inside a secret
        whole = lines[1:] if shortened else lines
        self.add_masked(recent.stream, QUERY.sub(b"", b"\n".join(whole[-_RECALLED_LINES:])))

    def add(self, piece: Piece) -> None:
        self.add_masked(piece.stream, self._streams[piece.stream].feed(piece.data, self._masker()))

    def add_masked(self, stream: int, data: bytes) -> None:
        if data:
            self._frames.append(bytes([stream]) + data)
            self._size += len(data) + 1
        while self._size > MOST_BYTES:
            self._size -= len(self._frames.popleft())
            self._skipped = True

    def typed(self, keys: bytes) -> None:
        self._streams[0].typed(keys)

    def end_of_run(self) -> None:
        for stream, masker in enumerate(self._streams):
            self.add_masked(stream, masker.finish(self._masker()))

    def take(self) -> bytes | Notice | None:
        if self._skipped:
            self._skipped = False
            return _SKIPPED
        if not self._frames:
            return None
        self._size -= len(self._frames[0])
        return self._frames.popleft()


_STORED_PIECES = 5


async def send_line(stack: HostedStack, channel: Channel, params: Any) -> None:
    asked = Addressed.from_json(params)
    supervisor = stack.find(asked.id)
    enter = b"\r" if supervisor.current.spec.tty else b"\n"
    supervisor.send_input(asked.line.encode(errors="replace") + enter)
    await channel.send({"done": True})


async def attach(stack: HostedStack, channel: Channel, params: Any) -> None:
    await _Viewer(stack, channel, Addressed.from_json(params).id).serve()


class _Viewer:
    def __init__(self, stack: HostedStack, channel: Channel, process_id: str) -> None:
        self._stack, self._channel, self._id = stack, channel, process_id
        self._supervisor = stack.find(process_id)
        self._backlog = Backlog(lambda: stack.masker)
        self._window = Window()
        self._news = asyncio.Event()
        self._notices: list[Notice] = []
        self._run: int | None = None

    async def serve(self) -> None:
        supervisor = self._supervisor
        supervisor.require_running()
        self._run = supervisor.record.run
        for recent in supervisor.log.tap.recent:
            self._backlog.recall(recent)
        if not supervisor.log.tap.recent:
            self._backlog.add_masked(STDOUT, QUERY.sub(b"", self._stored_end()))
        supervisor.log.tap.listeners.append(self._printed)
        try:
            with supervisor.attended(self._changed):
                await self._channel.send(Notice(tty=supervisor.current.spec.tty))
                await race(self._show(), self._listen())
        finally:
            supervisor.log.tap.listeners.remove(self._printed)
            supervisor.terminals.discard(self)

    def _stored_end(self) -> bytes:
        """A prompt that was printed under an earlier agent is only in the log."""
        start = {self._id: self._supervisor.record.run_seq}
        query = LogQuery((self._id,), start=start, last=_STORED_PIECES)
        newline = b"\r\n" if self._supervisor.current.spec.tty else b"\n"
        with LogReader(self._stack.logs, query) as reader:
            return b"".join(
                newline.join(each.lines()) + (b"" if each.partial else newline)
                for each in reader.history()
                if each.stream is not Stream.SYSTEM
            )

    def _printed(self, piece: Piece) -> None:
        self._backlog.add(piece)
        self._news.set()

    def _changed(self) -> None:
        supervisor, status = self._supervisor, self._supervisor.status()
        if self._run and supervisor.record.run != self._run:
            self._run = None
            self._backlog.end_of_run()
        if status.status.inactive:
            self._notices.append(Notice(text=f"{status.name}: {status.reason}", last=True))
        elif not self._run and supervisor.state.phase is Phase.RUNNING:
            self._run = supervisor.record.run
            self._resize()
            self._notices.append(Notice(text=f"{status.name} has restarted"))
        self._news.set()

    async def _show(self) -> None:
        while True:
            self._news.clear()
            while self._notices and not self._notices[0].last:
                await self._channel.send(self._notices.pop(0))
            if message := self._backlog.take():
                await self._channel.send(message)
            elif self._notices:
                return await self._channel.send(self._notices[0])
            else:
                await self._news.wait()

    async def _listen(self) -> None:
        while True:
            message = await self._channel.receive_any()
            if isinstance(message, bytes):
                self._backlog.typed(message)
                with suppress(RuneyaError):  # between two runs, keys go nowhere
                    self._supervisor.send_input(message)
                continue
            gesture = Gesture.from_json(message)
            self._window = gesture.window or self._window
            self._resize()
            if gesture.leave:
                self._notices.append(Notice(last=True))
                self._news.set()

    def _resize(self) -> None:
        rows, columns = self._window.rows, self._window.columns
        if 0 < rows < 2**16 and 0 < columns < 2**16:
            self._supervisor.terminals.add(self)
            self._supervisor.resize(rows, columns)
