"""WebSockets that push JSON to a client."""

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from typing import Any

from aiohttp import WSMsgType, web

from ...core.concurrency import race
from ...core.errors import BadRequest, RuneyaError
from ...core.protocol.wire import dumps

PROTOCOL = "runeya"
_HEARTBEAT_SECONDS = 20


class Socket:
    def __init__(self, request: web.Request) -> None:
        self.response = web.WebSocketResponse(
            protocols=[PROTOCOL], heartbeat=_HEARTBEAT_SECONDS, compress=False, timeout=1
        )
        self._request = request

    async def serve(
        self,
        updates: Callable[[bytes], AsyncGenerator[Any, None]],
        hear: Callable[[bytes], None] = lambda _: None,
    ) -> web.WebSocketResponse:
        """The client speaks first, and `updates` is given what it said."""
        if not self.response.can_prepare(self._request):
            raise BadRequest("This route is a WebSocket.", "Connect with a WebSocket client.")
        await self.response.prepare(self._request)
        with suppress(ConnectionError):
            try:
                if (opening := await self._receive()) is not None:
                    await race(self._push(updates(opening)), self._listen(hear))
            except RuneyaError as error:
                await self._send({"error": error.to_json()})
        return self.response

    async def _push(self, updates: AsyncGenerator[Any, None]) -> None:
        async with aclosing(updates):
            async for update in updates:
                await self._send(update)

    async def _listen(self, hear: Callable[[bytes], None]) -> None:
        while (message := await self._receive()) is not None:
            hear(message)

    async def _send(self, value: Any) -> None:
        await self.response.send_str(dumps(value))

    async def _receive(self) -> bytes | None:
        message = await self.response.receive()
        return message.data.encode() if message.type is WSMsgType.TEXT else None
