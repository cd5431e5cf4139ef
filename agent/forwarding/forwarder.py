"""One stack's forwarded ports on this agent."""

import asyncio
from collections.abc import Callable, Iterable
from typing import Any

from ...core.concurrency import race, within
from ...core.forwarding.connection import Connection, connect
from ...core.forwarding.loopback import Listeners, is_free, network_identity
from ...core.forwarding.messages import PortAnswer, PortRequest
from ...core.forwarding.streams import Frame, Stream, Streams
from ...core.protocol.channel import Channel
from ..supervision.hosted_stack import HostedStack

_LOOK_SECONDS = 0.25


class PortForwarder:
    def __init__(self, stack: HostedStack, others_ports: Callable[[], set[int]]) -> None:
        self.reserved: tuple[int, ...] = ()
        self._stack = stack
        self._others_ports = others_ports
        self._listeners = Listeners(lambda port: Connection(lambda: self._open(port)))
        self._streams: Streams | None = None
        self._replaced = asyncio.Event()

    async def serve(self, channel: Channel, owner: asyncio.TaskGroup) -> None:
        """`owner` outlives the channel, as the listeners may."""
        self._replaced.set()  # a controller that died unnoticed
        replaced = self._replaced = asyncio.Event()
        requests: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
        arrivals: asyncio.Queue[tuple[Stream, int]] = asyncio.Queue()
        streams = self._streams = Streams(
            channel, lambda *each: arrivals.put_nowait(each), requests.put_nowait, dialed=False
        )
        try:
            answering, admitting = self._answer(requests, streams), self._admit(arrivals)
            await race(streams.run(), answering, admitting, replaced.wait())
        finally:
            if not replaced.is_set():
                self._streams = None
                self._linger(owner)

    def _open(self, port: int) -> Stream | None:
        return self._streams and self._streams.open(port)

    async def _admit(self, arrivals: asyncio.Queue[tuple[Stream, int]]) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                stream, port = await arrivals.get()
                if port in declared_ports(self._stack) and port not in self._listeners.ports:
                    tasks.create_task(connect(stream, port))
                else:
                    stream.send(Frame.RESET)

    async def _answer(self, requests: asyncio.Queue[dict[str, Any]], streams: Streams) -> None:
        listeners = self._listeners
        while True:
            request, others = PortRequest.from_json(await requests.get()), self._others_ports()
            others.difference_update(listeners.ports)
            if request.reserve is not None:
                self.reserved = request.reserve
            if request.listen is not None:
                await listeners.listen_on([port for port in request.listen if port not in others])
            foreign = (port for port in request.probe if port not in listeners.ports)
            taken = tuple(port for port in foreign if port in others or not is_free(port))
            streams.send(PortAnswer(network_identity(), tuple(listeners.ports), taken))

    def _linger(self, owner: asyncio.TaskGroup) -> None:
        """Services that run on know these ports, so no stranger may have them meanwhile."""

        async def until_unneeded(replaced: asyncio.Event) -> None:
            try:
                while self._is_needed() and not await within(_LOOK_SECONDS, replaced.wait()):
                    pass
            finally:
                if not replaced.is_set():
                    self._let_go()

        waiting = until_unneeded(self._replaced)
        try:
            owner.create_task(waiting)
        except RuntimeError:  # the agent is on its way out
            waiting.close()
            self._let_go()

    def _is_needed(self) -> bool:
        return any(not each.status().status.inactive for each in self._stack.supervisors.values())

    def _let_go(self) -> None:
        self._listeners.close()
        self.reserved = ()


def declared_ports(stack: HostedStack, running_only: bool = False) -> set[int]:
    return {
        port
        for supervisor in stack.supervisors.values()
        if not (running_only and supervisor.status().status.inactive)
        for launch in (supervisor.current, supervisor.next)
        for port in launch.spec.ports
    }


class PortForwarders:
    def __init__(
        self, stacks: Callable[[], Iterable[HostedStack]], owner: asyncio.TaskGroup
    ) -> None:
        self._stacks = stacks
        self._owner = owner
        self._posts: dict[HostedStack, PortForwarder] = {}

    async def serve(self, stack: HostedStack, channel: Channel, _: Any) -> None:
        if stack not in self._posts:
            self._posts[stack] = PortForwarder(stack, lambda: self._ports_of_all_but(stack))
        await self._posts[stack].serve(channel, self._owner)

    def _ports_of_all_but(self, stack: HostedStack) -> set[int]:
        """A service that has declared a port may not have bound it yet."""
        ports: set[int] = set()
        for other in self._stacks():
            if other is not stack:
                post = self._posts.get(other)
                ports.update(
                    declared_ports(other, running_only=True), post.reserved if post else ()
                )
        return ports
