"""Joining a caller to a service's stdin and output, on whichever agent it runs."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from shlex import quote
from typing import Any

from ...core.concurrency import race
from ...core.errors import BadRequest, RuneyaError
from ...core.protocol.attachment import ATTACH_CALL, INPUT_CALL, Addressed
from ...core.protocol.channel import Channel
from ...core.protocol.unit import Unit
from .reconciler import Reconciler

_TIMEOUT_SECONDS = 20


async def attach(reconciler: Reconciler, caller: Channel, unit: Unit) -> None:
    async with _calling(reconciler, unit, ATTACH_CALL) as channel:
        await caller.send(await relay(caller, channel, lambda message: message.get("last")))


async def send_line(reconciler: Reconciler, unit: Unit, line: str) -> None:
    async with _calling(reconciler, unit, INPUT_CALL, line) as channel:
        await channel.receive()


def only_one(units: list[Unit], name: str) -> Unit:
    if len(units) > 1:
        labels = ", ".join(unit.label for unit in units[:8])
        raise BadRequest(f"'{name}' stands for several services.", f"Name one, such as {labels}.")
    return units[0]


async def relay(
    caller: Channel, agent: Channel, is_last: Callable[[dict[str, Any]], object]
) -> dict[str, Any]:
    """Pass messages both ways, holding none. Returns the agent's last, which is not passed on."""

    async def inwards() -> None:
        while True:
            await agent.send(await caller.receive_any())

    async def outwards() -> dict[str, Any]:
        while isinstance(message := await agent.receive_any(), bytes) or not is_last(message):
            await caller.send(message)
        return message

    return await race(outwards(), inwards())


@asynccontextmanager
async def _calling(
    reconciler: Reconciler, unit: Unit, call: str, line: str = ""
) -> AsyncIterator[Channel]:
    state = reconciler.stack_state.units.get(unit.id)
    if not (state and state.dispatched.number and (link := reconciler.links.get(state.host))):
        raise RuneyaError(f"{unit.label} is not running.", f"Run: runeya start {quote(unit.label)}")
    if unit.shared:
        follow = f"To follow its output: runeya logs -f {quote(unit.label)}"
        raise BadRequest(f"{unit.label} is shared, and so takes no input.", follow)
    async with link.call(call, Addressed(unit.id, line), _TIMEOUT_SECONDS) as channel:
        yield channel
