"""A WebSocket to the controller, for commands that both speak and listen."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from select import select

import aiohttp

from ...core.errors import Unreachable
from ...core.process.runtime import Address
from ...core.protocol.channel import LARGEST_MESSAGE, Channel, ChannelClosed
from ...core.version import API_PREFIX


@asynccontextmanager
async def converse(address: Address, path: str) -> AsyncIterator[Channel]:
    url, headers = address.url + API_PREFIX + path, {"Authorization": f"Bearer {address.token}"}
    try:
        async with (
            aiohttp.ClientSession(headers=headers) as session,
            session.ws_connect(url, max_msg_size=LARGEST_MESSAGE) as socket,
        ):
            yield Channel(socket)
    except (aiohttp.ClientError, ChannelClosed):
        raise Unreachable("The connection to the controller was lost.", "Try again.") from None


def write_output(frame: bytes) -> None:
    """To our stdout or stderr, as its first byte says, and with no buffer."""
    descriptor, rest = 1 + frame[0], memoryview(frame)[1:]
    while rest:
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:  # another program has left the terminal so
            select([], [descriptor], [])
