"""A machine on which forwarded ports listen: this one, or an agent's."""

import asyncio
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Collection
from typing import Any

from ....core.concurrency import ChangeSignal, race
from ....core.errors import BadRequest, RuneyaError, Unreachable
from ....core.forwarding.connection import Connection, connect
from ....core.forwarding.loopback import Listeners, is_free, network_identity
from ....core.forwarding.messages import PortAnswer, PortRequest
from ....core.forwarding.streams import Frame, Stream, Streams, splice
from ....core.protocol.channel import Call, ChannelClosed
from ....core.protocol.unit import LOCAL_AGENT
from ...agents.link import Link
from ...reconcile.reconciler import Reconciler
from ..reconnect import keep_connected
from .routes import Route

_RETRY_SECONDS = 0.25


class ForwardingEndpoint(ABC):
    def __init__(
        self, name: str, sides: dict[str, "ForwardingEndpoint"], reconciler: Reconciler
    ) -> None:
        self.name = name
        self.network: str | None = None
        self.table: dict[int, Route] = {}
        self.listening: set[int] = set()
        self.refused: set[int] = set()
        self.is_open = False  # `listening` and `refused` are current
        self.is_scanned = False  # its ports were checked since it opened
        self.problem: RuneyaError | None = None
        self._sides = sides
        self._reconciler = reconciler
        self._reserve: frozenset[int] = frozenset()
        self._asked: set[int] = set()
        self._requests = ChangeSignal()

    @abstractmethod
    async def run(self) -> None: ...

    @abstractmethod
    async def taken(self, ports: Collection[int]) -> set[int]: ...

    @abstractmethod
    def carry(self, stream: Stream, port: int) -> None:
        """Take another side's connection to a port here."""

    @abstractmethod
    async def _listen(self, ports: set[int]) -> set[int]: ...

    def want(self, table: dict[int, Route], reserve: frozenset[int]) -> bool:
        """Returns whether that is news."""
        if news := (table, reserve) != (self.table, self._reserve):
            self.table, self._reserve = table, reserve
            self._requests.notify()
        return news

    def holding(self) -> Collection[int]:
        return self.listening

    def may_hold(self, port: int) -> bool:
        return port in self.table or port in self._asked or port in self.listening

    def carries(self, route: Route) -> bool:
        return self.table.get(route.listen) == route and route.listen in self.listening

    async def _keep_listening(self) -> None:
        while True:
            generation = self._requests.generation
            before = (self._asked, self.listening, self.is_open)
            self._asked = set(self.table)
            self.listening = await self._listen(self._asked)
            self.refused, self.is_open = self._asked - self.listening, True
            if before != (self._asked, self.listening, True):
                self._reconciler.recheck()
            await self._requests.after(generation, _RETRY_SECONDS if self.refused else None)


class LocalEndpoint(ForwardingEndpoint):
    def __init__(self, sides: dict[str, ForwardingEndpoint], reconciler: Reconciler) -> None:
        super().__init__(LOCAL_AGENT, sides, reconciler)
        self.network = network_identity()
        self._listeners = Listeners(lambda port: Connection(lambda: self._open(port)))
        self._arrivals: asyncio.Queue[tuple[Stream, int]] = asyncio.Queue()

    async def run(self) -> None:
        try:
            await race(self._keep_listening(), self._admit())
        finally:
            self._listeners.close()

    async def taken(self, ports: Collection[int]) -> set[int]:
        return {port for port in ports if not is_free(port)}

    def holding(self) -> Collection[int]:
        return self._listeners.ports  # `listening` lags while they open

    def carry(self, stream: Stream, port: int) -> None:
        if port in self._listeners.ports:  # it would go round in a circle
            stream.send(Frame.RESET)
        else:
            self._arrivals.put_nowait((stream, port))

    async def _listen(self, ports: set[int]) -> set[int]:
        await self._listeners.listen_on(ports)
        return set(self._listeners.ports)

    async def _admit(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                tasks.create_task(connect(*await self._arrivals.get()))

    def _open(self, port: int) -> Stream | None:
        route = self.table.get(port)
        host = route and self._sides.get(route.host)
        return host.open(route.port) if route and isinstance(host, RemoteEndpoint) else None


class RemoteEndpoint(ForwardingEndpoint):
    def __init__(
        self, name: str, sides: dict[str, ForwardingEndpoint], reconciler: Reconciler
    ) -> None:
        super().__init__(name, sides, reconciler)
        self._streams: Streams | None = None
        self._awaiting: deque[Callable[[PortAnswer | None], None]] = deque()

    async def run(self) -> None:
        await keep_connected(self._reconciler, self.name, self._converse, self._failed)

    async def taken(self, ports: Collection[int]) -> set[int]:
        return set((await self._ask(PortRequest(probe=tuple(ports)))).taken)

    def open(self, port: int) -> Stream | None:
        return self._streams and self._streams.open(port)

    def carry(self, stream: Stream, port: int) -> None:
        if onward := self.open(port):
            splice(stream, onward)
        else:
            stream.send(Frame.RESET)

    async def _listen(self, ports: set[int]) -> set[int]:
        answer = await self._ask(PortRequest(tuple(ports), tuple(self._reserve)))
        self.network, self.problem = answer.network, None
        return set(answer.listening)

    async def _converse(self, link: Link) -> None:
        async with link.call(Call.FORWARD) as channel:
            self._streams = Streams(channel, self._arrived, self._answered, dialed=True)
            try:
                await race(self._streams.run(), self._keep_listening())
            finally:
                self._streams, self.is_open, self.is_scanned = None, False, False
                self.listening, self.refused, self._asked = set(), set(), set()
                while self._awaiting:
                    self._awaiting.popleft()(None)

    def _failed(self, error: RuneyaError) -> None:
        self.problem = None if isinstance(error, ChannelClosed) else error
        self._reconciler.recheck()

    def _arrived(self, stream: Stream, listen: int) -> None:
        """An agent names only its own listener, so it can't choose where that leads."""
        if (route := self.table.get(listen)) and (host := self._sides.get(route.host)):
            host.carry(stream, route.port)
        else:
            stream.send(Frame.RESET)

    async def _ask(self, request: PortRequest) -> PortAnswer:
        answers: asyncio.Queue[PortAnswer | None] = asyncio.Queue()
        if self._streams:
            self._awaiting.append(answers.put_nowait)
            self._streams.send(request)
            if answer := await answers.get():
                return answer
        raise Unreachable(f"The agent '{self.name}' does not answer.")

    def _answered(self, message: dict[str, Any]) -> None:
        if not self._awaiting:
            raise BadRequest(f"The agent '{self.name}' answered what nobody asked.")
        self._awaiting.popleft()(PortAnswer.from_json(message))
