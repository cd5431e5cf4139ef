"""Opening a channel to an agent. Every connection begins with the mutual proof."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

import aiohttp

from ...core.concurrency import within
from ...core.errors import Unreachable
from ...core.protocol.channel import CONNECT_PATH, LARGEST_MESSAGE, Call, Channel
from ...core.protocol.proof import prove_to_agent
from .transport import PinnedConnector, place_of, uses_tls

_HANDSHAKE_SECONDS = 10
_HEARTBEAT_SECONDS = 10
_GOODBYE_SECONDS = 2


@dataclass(frozen=True)
class Endpoint:
    url: str  # http://, https://, or unix:PATH for TLS over that socket
    key: bytes = field(repr=False)
    fingerprint: str | None = None


class Silent(Unreachable):
    """It accepts connections and says nothing, as a frozen process does."""


@asynccontextmanager
async def dial(
    endpoint: Endpoint,
    call: str,
    stack_id: str,
    params: Any = None,
    *,
    cutters: set[Callable[[], None]] | None = None,
) -> AsyncIterator[Channel]:
    """While the channel is open, `cutters` holds a function that breaks it."""
    connector = PinnedConnector(endpoint.url, endpoint.fingerprint)
    cutters = set() if cutters is None else cutters
    async with aiohttp.ClientSession(connector=connector, middlewares=[_no_redirects]) as session:
        cutters.add(connector.abort)
        socket = None
        try:
            async with _handshake(endpoint):
                socket = await session.ws_connect(
                    f"http://agent{CONNECT_PATH}",  # the connector knows where, and how
                    max_msg_size=LARGEST_MESSAGE,
                    # Others may be held up by a slow reader, with the pong stuck behind data.
                    heartbeat=_HEARTBEAT_SECONDS if call == Call.CONTROL else None,
                )
                await prove_to_agent(channel := Channel(socket), endpoint.key)
            await channel.send({"call": call, "stack": stack_id, "params": params})
            yield channel
        except BaseException:
            connector.abort()
            raise
        finally:
            cutters.discard(connector.abort)
            if socket is not None and await within(_GOODBYE_SECONDS, socket.close()):
                connector.abort()  # all has arrived, and TLS's own goodbye would linger


@asynccontextmanager
async def _handshake(endpoint: Endpoint) -> AsyncIterator[None]:
    place = place_of(endpoint.url)
    try:
        async with asyncio.timeout(_HANDSHAKE_SECONDS):
            yield
    except TimeoutError:
        raise Silent(f"The agent at {place} does not answer.") from None
    except aiohttp.ClientResponseError:
        raise Unreachable(f"What answers at {place} is no agent.", "Check the port.") from None
    except (aiohttp.ClientError, OSError) as error:
        fix = None if uses_tls(endpoint.url) else "If it was started with --tls, write https://."
        raise Unreachable(f"No agent answers at {place}: {error}.", fix) from None


async def _no_redirects(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    response = await send(request)
    if 300 <= response.status < 400:
        response.close()
        raise aiohttp.ClientError("it redirects, which no agent does")
    return response
