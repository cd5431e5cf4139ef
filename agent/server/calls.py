"""What a controller may ask once it has proved itself. Each call has a channel to itself."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ...core.concurrency import race
from ...core.errors import RuneyaError
from ...core.logs.query import LogQuery
from ...core.protocol.channel import Call, Channel
from ...core.protocol.control import CommandBatch, StatusReport
from ...core.protocol.shortcut import ShortcutRun
from ..agent import Agent
from ..logs.reader_process import read_in_process
from ..supervision.hosted_stack import HostedStack
from ..supervision.shortcuts import run_shortcut

if TYPE_CHECKING:
    from ..forwarding.forwarder import PortForwarders
    from ..sync.receiver import Receiver

Handler = Callable[[HostedStack, Channel, Any], Awaitable[None]]


class Calls:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._in_control: dict[HostedStack, asyncio.Event] = {}
        self.handlers: dict[str, Handler] = {
            Call.CONTROL: self._control,
            Call.LOGS: self._logs,
            Call.FORWARD: lambda *call: self._posts.serve(*call),
            Call.SYNC: lambda *call: self._receiver.serve(*call),
            Call.SHORTCUT: self._shortcut,
            Call.SHUTDOWN: self._shutdown,
        }

    # A local agent needs neither of these, and so never imports them.

    @cached_property
    def _posts(self) -> "PortForwarders":
        from ..forwarding.forwarder import PortForwarders

        return PortForwarders(self._in_control.keys, self._agent.launcher.tasks)

    @cached_property
    def _receiver(self) -> "Receiver":
        from ..sync.receiver import Receiver

        return Receiver()

    async def _control(self, stack: HostedStack, channel: Channel, _: Any) -> None:
        if earlier := self._in_control.get(stack):
            earlier.set()  # a controller that died unnoticed
        replaced = self._in_control[stack] = asyncio.Event()

        async def tell() -> None:
            async for report in stack.reporter.reports(lambda: self._agent.launcher.keeper.pid):
                await channel.send(report)

        async def listen() -> None:
            while True:
                batch = CommandBatch.from_json(await channel.receive())
                stack.apply(batch)
                if batch.log_settings:
                    self._agent.sweeper.tell(stack.logs, batch.log_settings)
                if batch.measure:
                    await channel.send(StatusReport(usage=await stack.usage()))

        await race(tell(), listen(), replaced.wait())

    async def _logs(self, stack: HostedStack, channel: Channel, params: Any) -> None:
        async def relay() -> None:
            async with aclosing(read_in_process(stack.logs, LogQuery.from_json(params))) as answer:
                async for data in answer:
                    await channel.send(data)
            await channel.send({"done": True})

        await race(relay(), channel.receive())  # a hang-up ends the reader at once

    async def _shortcut(self, stack: HostedStack, channel: Channel, params: Any) -> None:
        launcher, asked = self._agent.launcher, ShortcutRun.from_json(params)
        stack.apply(CommandBatch(secrets=asked.spec.secrets))
        running = launcher.tasks.create_task(run_shortcut(stack, launcher, asked))
        if isinstance(result := await asyncio.shield(running), RuneyaError):
            raise result
        await channel.send(result)

    async def _shutdown(self, stack: HostedStack, channel: Channel, _: Any) -> None:
        await self._agent.shut_down()
        self._agent.finished.set()
        await channel.send({"done": True})
