"""Opening a channel to an agent. Every connection begins with the mutual proof."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

import aiohttp

from ...core.channel import CONNECT_PATH, LARGEST_MESSAGE, Call, Channel
from ...core.errors import Unreachable
from ...core.proof import prove_to_agent

_HANDSHAKE_SECONDS = 10
_HEARTBEAT_SECONDS = 10


@dataclass(frozen=True)
class Endpoint:
    url: str
    key: bytes = field(repr=False)


class Silent(Unreachable):
    """It accepts connections and says nothing, as a frozen process does."""


@asynccontextmanager
async def dial(
    endpoint: Endpoint, call: Call, stack_id: str, params: Any = None
) -> AsyncIterator[Channel]:
    async with aiohttp.ClientSession(middlewares=[_refuse_redirects]) as session:
        try:
            async with asyncio.timeout(_HANDSHAKE_SECONDS):
                socket = await session.ws_connect(
                    endpoint.url + CONNECT_PATH,
                    max_msg_size=LARGEST_MESSAGE,
                    # Others may be held up by a slow reader, with the pong stuck behind data.
                    heartbeat=_HEARTBEAT_SECONDS if call is Call.CONTROL else None,
                )
                channel = Channel(socket)
                await prove_to_agent(channel, endpoint.key)
        except TimeoutError:
            raise Silent(f"The agent at {endpoint.url} does not answer.") from None
        except (aiohttp.ClientError, OSError) as error:
            raise Unreachable(f"No agent answers at {endpoint.url}: {error}") from None
        await channel.send({"call": call, "stack": stack_id, "params": params})
        yield channel


async def _refuse_redirects(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    response = await send(request)
    if 300 <= response.status < 400:
        response.close()
        raise aiohttp.ClientError("it redirects, which no agent does")
    return response
