"""The agent's HTTP server and its calls. Only the handshake answers an unproven client."""

import asyncio
import math
import socket
import ssl
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, aclosing, suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from aiohttp import web

from ...core.concurrency import race
from ...core.errors import BadRequest, RuneyaError, Throttled, Unauthorized
from ...core.http_server import serving_http
from ...core.logs.query import LogQuery
from ...core.protocol.attachment import ATTACH_CALL, INPUT_CALL
from ...core.protocol.channel import CONNECT_PATH, LARGEST_MESSAGE, Call, Channel, ChannelClosed
from ...core.protocol.control import PULSE_CALL, ROTATE_CALL, CommandBatch, StatusReport
from ...core.protocol.proof import prove_to_controller
from ...core.protocol.shortcut import STREAM_SHORTCUT_CALL, ShortcutRun
from ...core.protocol.telemetry import RECEIVER_CALL, SPANS_CALL
from ..agent import Agent
from ..attach.viewer import attach, send_line
from ..logs.reader_process import read_in_process
from ..supervision.hosted_stack import HostedStack
from ..supervision.shortcuts import run_shortcut, stream_shortcut
from .host_stats import take_pulse

if TYPE_CHECKING:
    from ..forwarding.forwarder import PortForwarders
    from ..sync.receiver import Receiver

Handler = Callable[[HostedStack, Channel, Any], Awaitable[None]]
_FREE_TRIES = 5
_LONGEST_WAIT = 30.0
_MEMORY_SECONDS = 300.0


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


class Throttle:
    def __init__(self) -> None:
        self._failures: dict[str, tuple[int, float]] = {}  # peer: how many, and when the last was

    def admit(self, peer: str, now: float) -> None:
        count, last = self._failures.get(peer, (0, 0.0))
        wait = last + min(2.0 ** min(count - _FREE_TRIES, 10), _LONGEST_WAIT) - now
        if count >= _FREE_TRIES and wait > 0:
            raise Throttled(
                "The agent has had too many wrong passphrases from this address.",
                f"Try again in {math.ceil(wait)} s.",
            )

    def failed(self, peer: str, now: float) -> None:
        self._failures = {p: f for p, f in self._failures.items() if now - f[1] < _MEMORY_SECONDS}
        self._failures[peer] = (self._failures.get(peer, (0, 0.0))[0] + 1, now)


_HANDSHAKE_SECONDS = 10


class AgentServer:
    def __init__(
        self, agent: Agent, key: bytes, store_key: Callable[[bytes], None] | None = None
    ) -> None:
        """With `store_key` it serves many stacks: its key can change, and none may shut it down."""
        self._agent = agent
        self._key = key
        self._store_key = store_key
        self._throttle = Throttle()
        self._connections: dict[Channel, asyncio.Transport | None] = {}
        self._handlers = Calls(agent).handlers | {PULSE_CALL: _pulse}
        self._handlers |= {ATTACH_CALL: attach, INPUT_CALL: send_line}
        self._handlers |= {RECEIVER_CALL: _receiver, SPANS_CALL: _spans}
        self._handlers[STREAM_SHORTCUT_CALL] = partial(stream_shortcut, agent.launcher)
        if store_key:
            self._handlers[ROTATE_CALL] = self._rotate
            del self._handlers[Call.SHUTDOWN]

    def serving(
        self, listener: socket.socket, tls: ssl.SSLContext | None = None
    ) -> AbstractAsyncContextManager[None]:
        runner = web.ServerRunner(web.Server(self._handle, access_log=None), shutdown_timeout=0.02)
        return serving_http(runner, listener, tls)

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        connection = web.WebSocketResponse(max_msg_size=LARGEST_MESSAGE, compress=False, timeout=1)
        # A browser always sends Origin, and no page has any business here.
        wanted = request.path == CONNECT_PATH and "Origin" not in request.headers
        if not (wanted and connection.can_prepare(request)):
            refusal = Unauthorized("This is a Runeya agent. Only its controller can talk to it.")
            return web.json_response({"error": refusal.to_json()}, status=refusal.http_status)
        await connection.prepare(request)
        channel = Channel(connection)
        self._connections[channel] = request.transport
        with suppress(ChannelClosed, TimeoutError):
            try:
                await self._answer(channel, request.remote or "")
            except ChannelClosed:
                pass
            except RuneyaError as error:
                await channel.send_error(error)
            finally:
                del self._connections[channel]
        return connection

    async def _answer(self, channel: Channel, peer: str) -> None:
        async with asyncio.timeout(_HANDSHAKE_SECONDS):
            try:
                await prove_to_controller(
                    channel, self._key, lambda: self._throttle.admit(peer, time.monotonic())
                )
            except Unauthorized:
                self._throttle.failed(peer, time.monotonic())
                raise
            call = await channel.receive()
        if not (handler := self._handlers.get(str(call.get("call")))):
            raise BadRequest(f"The agent has no call '{call.get('call')}'.", "Upgrade the agent.")
        await handler(self._agent.stack(str(call.get("stack"))), channel, call.get("params"))

    async def _rotate(self, _: HostedStack, channel: Channel, params: Any) -> None:
        assert self._store_key
        try:
            key = bytes.fromhex(params["key"])
        except (ValueError, LookupError, TypeError):
            key = b""
        if len(key) != len(self._key):
            raise BadRequest("That is no proof key.")
        try:
            self._store_key(key)
        except OSError as error:
            raise RuneyaError(f"The agent can't store the new key: {error.strerror}.") from None
        self._key = key
        for other, transport in self._connections.items():
            if transport and other is not channel:
                transport.abort()
        await channel.send({"done": True})


async def _receiver(stack: HostedStack, channel: Channel, _: Any) -> None:
    await channel.send(stack.receiver().address)
    await channel.receive()  # so that the controller sees this agent end


async def _spans(stack: HostedStack, channel: Channel, cursor: Any) -> None:
    if not (isinstance(cursor, int) and 0 <= cursor < 2**63):
        raise BadRequest("That is no cursor.")
    await race(stack.receiver().send_spans(channel, cursor), channel.receive())


async def _pulse(_: HostedStack, channel: Channel, __: Any) -> None:
    while True:
        await channel.receive()
        await channel.send(take_pulse())
