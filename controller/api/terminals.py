"""Routes that stand in for a terminal: input, attaching, and a shortcut's output as it comes."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

from aiohttp import web
from pydantic import Field

from ...core.errors import BadRequest, RuneyaError
from ...core.protocol.attachment import Gesture, Notice
from ...core.protocol.channel import Channel, ChannelClosed
from ...core.protocol.shortcut import ShortcutEnd, ShortcutRequest
from ...core.protocol.wire import Wire
from ..app import Controller
from ..reconcile import attaching
from ..reconcile.shortcuts import stream_shortcut
from .routing import Routes
from .sockets import PROTOCOL

routes = Routes("stack")


@dataclass(frozen=True)
class Input(Wire):
    line: Annotated[str, Field(max_length=65_536)]


@dataclass(frozen=True)
class Sent(Wire):
    service: str


@routes.add("POST", "/services/{name}/input")
async def send_input(controller: Controller, name: str, body: Input) -> Sent:
    """Write a line, and Enter, to a running service's stdin."""
    unit = attaching.only_one(controller.operations.units([name]), name)
    await attaching.send_line(controller.reconciler, unit, body.line)
    return Sent(unit.label)


@routes.add("GET", "/services/{name}/attach", socket=Gesture, answer=Notice)
async def attach(controller: Controller, request: web.Request, name: str) -> web.StreamResponse:
    """A WebSocket to a running service's terminal, or its stdin and output.

    Binary messages to it are keys. Those from it are masked output, after a first byte of 0 for
    stdout or 1 for stderr.
    """

    async def serve(caller: Channel) -> None:
        unit = attaching.only_one(controller.operations.units([name]), name)
        await attaching.attach(controller.reconciler, caller, unit)

    return await _converse(request, serve)


@routes.add(
    "GET", "/services/{name}/shortcuts/{shortcut}", socket=ShortcutRequest, answer=ShortcutEnd
)
async def follow_shortcut(
    controller: Controller, request: web.Request, name: str, shortcut: str
) -> web.StreamResponse:
    """A WebSocket that runs a shortcut, with output as for attaching.

    Sending {"leave": true}, or hanging up, ends the command's whole tree.
    """

    async def serve(caller: Channel) -> None:
        params = ShortcutRequest.from_json(await caller.receive())
        await stream_shortcut(controller.reconciler, caller, name, shortcut, params)

    return await _converse(request, serve)


async def _converse(
    request: web.Request, serve: Callable[[Channel], Awaitable[None]]
) -> web.WebSocketResponse:
    response = web.WebSocketResponse(protocols=[PROTOCOL], compress=False, timeout=1)
    if not response.can_prepare(request):
        raise BadRequest("This route is a WebSocket.", "Connect with a WebSocket client.")
    await response.prepare(request)
    caller = Channel(response)
    with suppress(ChannelClosed):
        try:
            await serve(caller)
        except RuneyaError as error:
            await caller.send_error(error)
        await caller.receive()  # it hangs up once it has read all, which a close might cut off
    return response
