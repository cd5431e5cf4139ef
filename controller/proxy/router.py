"""The proxy's routes, kept current by each stack's controller."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.concurrency import ChangeSignal
from ...core.errors import BadRequest
from ...core.process.runtime import RuntimeDir
from .protocol import Notice, Route, RouteTable, Use

if TYPE_CHECKING:
    from .spans import SpanExporter

_ORPHAN_POLL_SECONDS = 1.0


@dataclass(slots=True)
class _Stack:
    table: RouteTable
    controller: asyncio.StreamWriter | None


class Router:
    def __init__(self) -> None:
        self.changes = ChangeSignal()
        self.finished = asyncio.Event()
        self._stacks: dict[str, _Stack] = {}  # by runtime folder
        self._owners: dict[str, _Stack] = {}  # by hostname
        self._open = Counter[str]()  # requests, by hostname
        self._exporters: dict[str, SpanExporter] = {}  # by runtime folder

    def find(self, hostname: str) -> Route | None:
        stack = self._owners.get(hostname)
        return stack.table.routes[hostname] if stack else None

    def dashboard_of(self, hostname: str) -> str:
        stack = self._owners.get(hostname)
        return stack.table.dashboard if stack else ""

    def exporter_of(self, hostname: str) -> "SpanExporter":
        from .spans import SpanExporter

        runtime = self._owners[hostname].table.runtime
        if runtime not in self._exporters:
            self._exporters[runtime] = SpanExporter(
                lambda: stack.table if (stack := self._stacks.get(runtime)) else None
            )
        return self._exporters[runtime]

    def tell(self, hostname: str, use: Use) -> None:
        stack = self._owners.get(hostname)
        wanted = stack and (use is Use.WAKE or stack.table.routes[hostname].report_use)
        if wanted and stack and stack.controller and not stack.controller.is_closing():
            stack.controller.write(Notice(hostname, use).dumps().encode() + b"\n")

    @contextmanager
    def using(self, hostname: str) -> Iterator[None]:
        self._open[hostname] += 1
        if self._open[hostname] == 1:
            self.tell(hostname, Use.BUSY)
        try:
            yield
        finally:
            self._open[hostname] -= 1
            if not self._open[hostname]:
                del self._open[hostname]
                self.tell(hostname, Use.IDLE)

    async def follow(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Serve one controller. If it dies, its routes stay for as long as its services do."""
        stack = None
        with suppress(OSError, ValueError, BadRequest):
            while line := await reader.readline():
                table, first = RouteTable.loads(line), stack is None
                stack = self._stacks[table.runtime] = _Stack(table, writer)
                self._index()
                if not table.routes:
                    break
                for hostname in self._open.keys() & table.routes.keys() if first else ():
                    self.tell(hostname, Use.BUSY)
        if stack:
            stack.controller = None
            self.drop_if_ended(stack.table.runtime)
        if not self.finished.is_set():  # the last stack's `down` waits for our exit
            writer.close()

    def drop_if_ended(self, runtime: str = "") -> None:
        if stack := self._stacks.get(runtime):
            if stack.controller:
                return
            folder = RuntimeDir(Path(runtime))
            if stack.table.routes and (folder.keeper.holder() or folder.controller.holder()):
                loop = asyncio.get_running_loop()
                loop.call_later(_ORPHAN_POLL_SECONDS, self.drop_if_ended, runtime)
                return
            del self._stacks[runtime]
            self._exporters.pop(runtime, None)
            self._index()
        if not self._stacks:
            self.finished.set()

    def _index(self) -> None:
        self._owners = {name: s for s in self._stacks.values() for name in s.table.routes}
        self.changes.notify()
