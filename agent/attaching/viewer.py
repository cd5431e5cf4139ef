"""The calls that reach a service's stdin. Whatever becomes of a viewer, the service runs on."""

import asyncio
from contextlib import suppress
from typing import Any

from ...core.attachment import STDOUT, Addressed, Gesture, Notice, Window
from ...core.channel import Channel
from ...core.concurrency import first_of
from ...core.errors import RuneyaError
from ...core.logs.excerpt import Stream
from ...core.logs.query import LogQuery
from ..hosted_stack import HostedStack
from ..keeper.client import Piece
from ..logs.reader import LogReader
from ..supervision.lifecycle import Phase
from .backlog import Backlog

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
            self._backlog.add_masked(STDOUT, self._stored_end())
        supervisor.log.tap.listeners.append(self._printed)
        supervisor.listeners.append(self._changed)
        try:
            await self._channel.send(Notice(tty=supervisor.current.spec.tty))
            await first_of(self._show(), self._listen())
        finally:
            supervisor.log.tap.listeners.remove(self._printed)
            supervisor.listeners.remove(self._changed)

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
        if status.status.at_rest:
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
            self._supervisor.resize(rows, columns)
