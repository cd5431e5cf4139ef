"""One WebSocket between a controller and an agent, which carries one call."""

import json
from enum import StrEnum
from typing import Any

from aiohttp import ClientError, ClientWebSocketResponse, WSMsgType, web

from ..errors import BadRequest, RuneyaError, Unreachable, error_from_json
from .wire import dumps

CONNECT_PATH = "/v1/connect"
LARGEST_MESSAGE = 32 * 2**20


class Call(StrEnum):
    CONTROL = "control"
    LOGS = "logs"
    FORWARD = "forward"
    SYNC = "sync"
    SHORTCUT = "shortcut"
    SHUTDOWN = "shutdown"


class ChannelClosed(Unreachable):
    def __init__(self) -> None:
        super().__init__("The connection to the agent was lost.", "Try again.")


class Channel:
    def __init__(self, socket: web.WebSocketResponse | ClientWebSocketResponse[Any]) -> None:
        self._socket = socket

    async def send(self, message: Any) -> None:
        """Send bytes as they are, and anything else as JSON."""
        try:
            if isinstance(message, bytes):
                await self._socket.send_bytes(message)
            else:
                await self._socket.send_str(dumps(message))
        except (ConnectionError, ClientError):
            raise ChannelClosed from None

    async def send_error(self, error: RuneyaError) -> None:
        await self.send({"error": error.to_json()})

    async def receive(self) -> dict[str, Any]:
        message = await self.receive_any()
        if isinstance(message, bytes):
            raise BadRequest("The peer sent bytes where a message belongs.")
        return message

    async def receive_any(self) -> dict[str, Any] | bytes:
        """The next message. An error that the peer sent is raised here."""
        frame = await self._socket.receive()
        if frame.type is WSMsgType.BINARY:
            return frame.data
        if frame.type is not WSMsgType.TEXT:
            raise ChannelClosed
        try:
            message = json.loads(frame.data)
        except (ValueError, RecursionError):
            message = None
        if not isinstance(message, dict):
            raise BadRequest("The peer sent something that is no JSON object.")
        if isinstance(error := message.get("error"), dict):
            raise error_from_json(error | {"code": str(error.get("code"))})
        return message
