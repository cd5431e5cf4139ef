"""The standing connection to one agent. Reconnecting is the same code as connecting."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from typing import Any, Protocol

from ...core.backoff import Backoff
from ...core.clock import epoch_us
from ...core.concurrency import ChangeSignal, race, within
from ...core.errors import RuneyaError, Unauthorized, Unreachable
from ...core.protocol.channel import Call, Channel, ChannelClosed
from ...core.protocol.control import CommandBatch, StatusReport
from ...core.protocol.status import Usage
from ...core.protocol.unit import LOCAL_AGENT
from .dialing import Endpoint, Silent, dial
from .host_stats import AgentStats
from .transport import CertificateChanged

_LONGEST_PAUSE = 5.0
_PAUSE_WHEN_REFUSED = 600.0  # or our own retries would get this machine throttled
_PING_SECONDS = 2.0
_SILENCE_SECONDS = 6.0
_FIRST_REPORT_SECONDS = 30.0

_log = logging.getLogger(__name__)


class Locator(Protocol):
    def located(self) -> AbstractAsyncContextManager[Endpoint]: ...
    async def failed(self, error: RuneyaError) -> None: ...


class Listener(Protocol):
    def agent_connected(self, link: "Link", report: StatusReport) -> None: ...
    def agent_reported(self, link: "Link", report: StatusReport) -> None: ...
    def agent_lost(self, link: "Link") -> None: ...
    def agent_missed(self, link: "Link") -> None: ...


class Link:
    def __init__(self, name: str, locator: Locator, stack_id: str, listener: Listener) -> None:
        self.name = name
        self.locator = locator
        self.problem: RuneyaError | None = None  # why the last attempt to connect failed
        self.endpoint: Endpoint | None = None  # while connected
        self.stats = AgentStats()
        self.keeper_pid: int | None = None
        self.connections = 0
        self.connected = asyncio.Event()
        self._remote = name != LOCAL_AGENT
        self._stack_id = stack_id
        self._listener = listener
        self._outbox: asyncio.Queue[CommandBatch] = asyncio.Queue()
        self._measuring: asyncio.Future[dict[str, Usage] | None] | None = None
        self._sent = 0  # batches
        self._sent_when_measuring = 0
        self._cutters: set[Callable[[], None]] = set()
        self._redial = asyncio.Event()
        self._news = ChangeSignal()  # a connection, a failure or a pulse
        self._pinged_at_us: int | None = None  # while the answer is due
        self._waiting_since: float | None = time.monotonic()  # for any word from the agent

    @property
    def clock_offset_us(self) -> int:
        """The agent's clock minus ours."""
        return self.stats.clock_offset_us if self._remote else 0

    @property
    def silence(self) -> float:
        """For how many seconds the agent has owed us an answer."""
        return 0 if self._waiting_since is None else time.monotonic() - self._waiting_since

    def send(self, batch: CommandBatch) -> None:
        """What can't be delivered is dropped: the next connection compares states anew."""
        if self.connected.is_set():
            self._outbox.put_nowait(batch)
            self._sent += 1

    def redial(self) -> None:
        """Drop the connection, the attempt or the pause, and try afresh."""
        self.problem = None
        self._redial.set()

    async def require(self, timeout: float) -> Endpoint:
        if not self.endpoint:
            await within(timeout, self.connected.wait())
        if not self.endpoint:
            problem = self.problem or Unreachable(f"The agent '{self.name}' does not answer.")
            raise Unreachable(problem.message, problem.fix)
        return self.endpoint

    @asynccontextmanager
    async def call(
        self, call: str, params: Any = None, timeout: float = 5
    ) -> AsyncIterator[Channel]:
        """A remote agent's channels break when its link does, so none hangs in a partition."""
        endpoint = await self.require(timeout)
        async with dial(endpoint, call, self._stack_id, params, cutters=self._cutters) as channel:
            yield channel

    async def attempted(self) -> None:
        """Wait until there is a connection, or a reason why not."""
        while not (self.endpoint or self.problem):
            await self._news.after(self._news.generation)

    async def dropped(self) -> None:
        """Wait for `redial` to take effect."""
        connections = self.connections
        while self.endpoint and self.connections == connections:
            await self._news.after(self._news.generation)

    async def ping(self) -> None:
        """Wait until the agent has answered, or the connection is lost."""
        if self.endpoint and self._pinged_at_us is None:
            self._pinged_at_us = epoch_us()
            self._ask(CommandBatch(ping=True))
        while self.endpoint and self._pinged_at_us is not None:
            await self._news.after(self._news.generation)

    async def measure(self, timeout: float) -> dict[str, Usage] | None:
        """Get CPU and memory by unit. The answer acknowledges every batch sent before the call."""
        sent = self._sent
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while await self.connected.wait():
                    if not self._measuring:
                        self._measuring = asyncio.get_running_loop().create_future()
                        self._ask(CommandBatch(measure=True))
                        self._sent_when_measuring = self._sent
                    acknowledges = self._sent_when_measuring >= sent
                    if (
                        usage := await asyncio.shield(self._measuring)
                    ) is not None and acknowledges:
                        return usage
        return None

    async def keep_up(self) -> None:
        backoff = Backoff(0.01, _LONGEST_PAUSE)
        backoff.delay = 0  # so that the first pause is the shortest
        while True:
            began = time.monotonic()
            self._redial.clear()
            error = await race(self._attempt(), self._redial.wait())
            if self._redial.is_set():
                continue
            backoff.advance(reset=time.monotonic() - began > 1)
            refused = isinstance(error, Unauthorized) and not isinstance(error, CertificateChanged)
            if self._remote and self.problem:
                backoff.delay = _PAUSE_WHEN_REFUSED if refused else max(backoff.delay, 0.5)
            await within(backoff.delay, self._redial.wait())

    async def _attempt(self) -> RuneyaError | None:
        """Connect, and converse until that fails."""
        connections = self.connections
        try:
            async with self.locator.located() as endpoint:
                self._pinged_at_us = epoch_us()  # the first report has a pulse
                async with dial(endpoint, Call.CONTROL, self._stack_id) as channel:
                    await self._converse(endpoint, channel)
        except Exception as caught:
            error = self._explained(caught)
            if self._remote:
                self.problem = error if self.connections == connections else None
            else:
                self.problem = None if isinstance(error, ChannelClosed) else error
            self._news.notify()
            self._listener.agent_missed(self)
            await self.locator.failed(error)
            return error
        return None

    def _explained(self, error: Exception) -> RuneyaError:
        """Whatever goes wrong with another machine, the rest of the stack must carry on."""
        if isinstance(error, RuneyaError):
            return error
        if not self._remote:
            raise error
        if not isinstance(error, OSError):
            _log.error("The link to %s failed", self.name, exc_info=error)
        return Unreachable(f"The connection failed: {error}.")

    async def _converse(self, endpoint: Endpoint, channel: Channel) -> None:
        try:
            async with asyncio.timeout(_FIRST_REPORT_SECONDS):
                first = StatusReport.from_json(await channel.receive())
        except TimeoutError:
            raise Silent(f"The agent '{self.name}' does not answer.") from None
        self._outbox, self.problem, self.endpoint = asyncio.Queue(), None, endpoint
        self._take_note(first)
        self.connections += 1
        self.connected.set()
        try:
            self._listener.agent_connected(self, first)
            watching = [self._watch()] if self._remote else []
            await race(self._speak(channel), self._hear(channel), *watching)
        finally:
            self.endpoint = None
            self._waiting_since = self._waiting_since or time.monotonic()
            self.connected.clear()
            self._measured(None)
            for cut in list(self._cutters) if self._remote else ():
                cut()
            self._news.notify()
            self._listener.agent_lost(self)

    async def _speak(self, channel: Channel) -> None:
        while True:
            await channel.send(await self._outbox.get())

    async def _hear(self, channel: Channel) -> None:
        while True:
            report = StatusReport.from_json(await channel.receive())
            self._take_note(report)
            if report.usage is None:
                self._listener.agent_reported(self, report)
            else:
                self._measured(report.usage)

    async def _watch(self) -> None:
        while True:
            if await within(_PING_SECONDS / 2, self.ping()):
                await asyncio.sleep(_PING_SECONDS)
            elif self.silence > _SILENCE_SECONDS:
                raise Silent(f"The agent '{self.name}' has fallen silent.")
            else:  # other reports may be ahead of the answer, and each shows that it lives
                self._waiting_since = self._waiting_since or time.monotonic()

    def _ask(self, batch: CommandBatch) -> None:
        self._waiting_since = self._waiting_since or time.monotonic()
        self.send(batch)

    def _take_note(self, report: StatusReport) -> None:
        self._waiting_since = None
        self.keeper_pid = report.keeper_pid or self.keeper_pid
        if report.pulse and self._pinged_at_us is not None:
            self.stats.take(report.pulse, self._pinged_at_us, epoch_us())
            self._pinged_at_us = None
        self._news.notify()

    def _measured(self, usage: dict[str, Usage] | None) -> None:
        measuring, self._measuring = self._measuring, None
        if measuring:
            measuring.set_result(usage)
