"""The agent's HTTP server. An agent runs commands, so only the handshake answers a stranger."""

import asyncio
import socket
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from aiohttp import web

from ..core.channel import CONNECT_PATH, LARGEST_MESSAGE, Channel, ChannelClosed
from ..core.errors import BadRequest, RuneyaError, Unauthorized
from ..core.proof import prove_to_controller
from .agent import Agent
from .calls import Calls
from .throttle import Throttle

_HANDSHAKE_SECONDS = 10


class AgentServer:
    def __init__(self, agent: Agent, key: bytes) -> None:
        self._agent = agent
        self._key = key
        self._calls = Calls(agent)
        self._throttle = Throttle()

    @asynccontextmanager
    async def serving(self, listener: socket.socket) -> AsyncIterator[None]:
        server = web.Server(self._handle, access_log=None)
        runner = web.ServerRunner(server, shutdown_timeout=0.02)
        await runner.setup()
        try:
            await web.SockSite(runner, listener).start()
            yield
        finally:
            await runner.cleanup()

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        connection = web.WebSocketResponse(max_msg_size=LARGEST_MESSAGE, compress=False, timeout=1)
        # A browser always sends Origin, and no page has any business here.
        wanted = request.path == CONNECT_PATH and "Origin" not in request.headers
        if not (wanted and connection.can_prepare(request)):
            refusal = Unauthorized("This is a Runeya agent. Only its controller can talk to it.")
            return web.json_response({"error": refusal.to_json()}, status=refusal.http_status)
        await connection.prepare(request)
        channel = Channel(connection)
        with suppress(ChannelClosed, TimeoutError):
            try:
                await self._answer(channel, request.remote or "")
            except ChannelClosed:
                pass
            except RuneyaError as error:
                await channel.send_error(error)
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
        if not (handler := self._calls.handlers.get(str(call.get("call")))):
            raise BadRequest(f"The agent has no call '{call.get('call')}'.", "Upgrade the agent.")
        await handler(self._agent.stack(str(call.get("stack"))), channel, call.get("params"))
