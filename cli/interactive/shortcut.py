"""Running a shortcut on its agent as if it were our own child."""

import asyncio
import os
import signal
from contextlib import suppress
from urllib.parse import quote

from ...core.concurrency import race
from ...core.errors import RuneyaError
from ...core.process.runtime import Address
from ...core.protocol.attachment import Gesture
from ...core.protocol.channel import Channel, ChannelClosed
from ...core.protocol.shortcut import ShortcutEnd, ShortcutRequest
from ..client.connection import Client
from ..client.idle_shutdown import leave_nothing_idle, shut_down_if_idle
from ..client.websocket import converse, write_output


def run_shortcut(client: Client, unit_id: str, shortcut_id: str) -> int:
    """Returns its exit code. Daemons that were started just for it are stopped again."""
    path = f"/services/{quote(unit_id, safe='')}/shortcuts/{quote(shortcut_id, safe='')}"
    signals: list[int] = []
    try:
        end = asyncio.run(_run(client.address(), path, signals))
    except (RuneyaError, KeyboardInterrupt):
        if client.started_stack:
            leave_nothing_idle(client)
        raise
    if client.started_stack and end.idle:
        shut_down_if_idle(client)
    if signals:
        return 128 + signals[0]
    if end.exit_code is None:
        raise RuneyaError("The shortcut was ended from outside.", "Run it again.")
    return end.exit_code


async def _run(address: Address, path: str, signals: list[int]) -> ShortcutEnd:
    interrupted = asyncio.Event()

    def interrupt(number: int) -> None:
        signals.append(number)
        interrupted.set()
        if signals.count(signal.SIGINT) > 1:  # hanging up ends it too, only without our waiting
            raise KeyboardInterrupt

    async def show(channel: Channel) -> ShortcutEnd:
        while isinstance(message := await channel.receive_any(), bytes):
            try:
                write_output(message)
            except OSError:  # as after `| head`
                interrupt(signal.SIGPIPE)
        return ShortcutEnd.from_json(message)

    async def pass_on_interrupt(channel: Channel) -> None:
        await interrupted.wait()
        with suppress(ChannelClosed):
            await channel.send(Gesture(leave=True))
        await asyncio.Event().wait()

    async with converse(address, path) as channel:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number is not signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:
                asyncio.get_running_loop().add_signal_handler(number, interrupt, number)
        await channel.send(ShortcutRequest(dict(os.environ)))
        return await race(show(channel), pass_on_interrupt(channel))
