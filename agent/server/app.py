"""The agent's HTTP server. An agent runs commands, so only the handshake answers a stranger."""

import asyncio
import math
import socket
import ssl
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from functools import partial
from typing import Any

from aiohttp import web

from ...core.errors import BadRequest, RuneyaError, Throttled, Unauthorized
from ...core.http_server import serving_http
from ...core.protocol.attachment import ATTACH_CALL, INPUT_CALL
from ...core.protocol.channel import CONNECT_PATH, LARGEST_MESSAGE, Call, Channel, ChannelClosed
from ...core.protocol.control import PULSE_CALL, ROTATE_CALL
from ...core.protocol.proof import prove_to_controller
from ...core.protocol.shortcut import STREAM_SHORTCUT_CALL
from ..agent import Agent
from ..attach.viewer import attach, send_line
from ..supervision.hosted_stack import HostedStack
from ..supervision.shortcuts import stream_shortcut
from .calls import Calls
from .host_stats import take_pulse

_FREE_TRIES = 5
_LONGEST_WAIT = 30.0
_MEMORY_SECONDS = 300.0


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


async def _pulse(_: HostedStack, channel: Channel, __: Any) -> None:
    while True:
        await channel.receive()
        await channel.send(take_pulse())
