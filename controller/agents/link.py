"""The standing connection to one agent. Reconnecting is the same code as connecting."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, Protocol

from ...core.channel import Call, Channel, ChannelClosed
from ...core.concurrency import first_of
from ...core.control import Directive, Report
from ...core.errors import RuneyaError, Unreachable
from ...core.status import Usage
from .dialing import Endpoint, dial

_LONGEST_PAUSE = 5.0


class Locator(Protocol):
    async def locate(self) -> Endpoint: ...
    async def failed(self, error: RuneyaError) -> None: ...


class Listener(Protocol):
    def agent_connected(self, link: "Link", report: Report) -> None: ...
    def agent_reported(self, link: "Link", report: Report) -> None: ...
    def agent_lost(self, link: "Link") -> None: ...


class Link:
    def __init__(self, name: str, locator: Locator, stack_id: str, listener: Listener) -> None:
        self.name = name
        self.problem: RuneyaError | None = None
        self.keeper_pid: int | None = None
        self.connections = 0
        self.connected = asyncio.Event()
        self._locator = locator
        self._stack_id = stack_id
        self._listener = listener
        self._endpoint: Endpoint | None = None
        self._outbox: asyncio.Queue[Directive] = asyncio.Queue()
        self._measuring: asyncio.Future[dict[str, Usage] | None] | None = None

    def send(self, directive: Directive) -> None:
        """What can't be delivered is dropped: the next connection compares states anew."""
        if self.connected.is_set():
            self._outbox.put_nowait(directive)

    async def require(self, patience: float) -> Endpoint:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.connected.wait(), patience)
        if not (self.connected.is_set() and self._endpoint):
            problem = self.problem or Unreachable(f"The agent '{self.name}' does not answer.")
            raise Unreachable(problem.message, problem.fix)
        return self._endpoint

    @asynccontextmanager
    async def call(
        self, call: Call, params: Any = None, patience: float = 5
    ) -> AsyncIterator[Channel]:
        async with dial(await self.require(patience), call, self._stack_id, params) as channel:
            yield channel

    async def measure(self, patience: float) -> dict[str, Usage] | None:
        """CPU and memory by unit. The answer also proves that what we know is current."""
        with suppress(TimeoutError):
            async with asyncio.timeout(patience):
                while await self.connected.wait():
                    if not self._measuring:
                        self._measuring = asyncio.get_running_loop().create_future()
                        self.send(Directive(measure=True))
                    if (usage := await asyncio.shield(self._measuring)) is not None:
                        return usage
        return None

    async def keep_up(self) -> None:
        pause = 0.0
        while True:
            began = asyncio.get_running_loop().time()
            try:
                self._endpoint = await self._locator.locate()
                async with dial(self._endpoint, Call.CONTROL, self._stack_id) as channel:
                    await self._converse(channel)
            except RuneyaError as error:
                self.problem = None if isinstance(error, ChannelClosed) else error
                await self._locator.failed(error)
            lasted = asyncio.get_running_loop().time() - began
            pause = 0.01 if lasted > 1 else min(max(pause * 2, 0.01), _LONGEST_PAUSE)
            await asyncio.sleep(pause)

    async def _converse(self, channel: Channel) -> None:
        first = Report.from_json(await channel.receive())
        self._outbox, self.problem, self.keeper_pid = asyncio.Queue(), None, first.keeper_pid
        self.connections += 1
        self.connected.set()
        try:
            self._listener.agent_connected(self, first)
            await first_of(self._speak(channel), self._hear(channel))
        finally:
            self.connected.clear()
            self._measured(None)
            self._listener.agent_lost(self)

    async def _speak(self, channel: Channel) -> None:
        while True:
            await channel.send(await self._outbox.get())

    async def _hear(self, channel: Channel) -> None:
        while True:
            report = Report.from_json(await channel.receive())
            self.keeper_pid = report.keeper_pid or self.keeper_pid
            if report.usage is None:
                self._listener.agent_reported(self, report)
            else:
                self._measured(report.usage)

    def _measured(self, usage: dict[str, Usage] | None) -> None:
        measuring, self._measuring = self._measuring, None
        if measuring:
            measuring.set_result(usage)
