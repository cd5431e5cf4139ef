"""One attempt to post a notification to Slack, Discord, Telegram or a webhook."""

import asyncio
import json
import math
import os
import re
import ssl
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import truststore

from ....core.clock import describe_seconds
from ....core.logs.masking import Masker
from ....core.version import VERSION
from ...state.models.channel import ChannelKind
from ...state.notifications.destination import Destination
from .messages import Post, post_for
from .notice import Notice, Undelivered, fit, plain

_LONGEST_ANSWER = 16 * 1024
_SHORTEST_CREDENTIAL = 6
_ADD_AGAIN = "Remove the channel, and add it with the right address and credentials."


async def post(destination: Destination, notice: Notice, timeout: float) -> None:
    await exchange(destination, post_for(destination, notice), timeout)


async def exchange(
    destination: Destination, request: Post, timeout: float, *, read: bool = False
) -> bytes:
    """Post the request and, with `read`, return the answer's body."""
    # The controller's aiohttp has no certificates of its own: see `loading_quickly`.
    secure = urlsplit(request.url).scheme == "https"
    trust = await asyncio.to_thread(_system_trust) if secure else True
    try:
        async with (
            aiohttp.ClientSession(
                timeout=aiohttp.ClientTimeout(timeout),
                headers={"User-Agent": f"runeya/{VERSION}"},
                trust_env=not destination.is_loopback,  # for HTTPS_PROXY
            ) as session,
            session.post(
                request.url, json=request.body, allow_redirects=False, ssl=trust
            ) as response,
        ):
            if 200 <= response.status < 300:
                return await response.read() if read else b""
            raise _refusal(destination, response, await _beginning_of(response))
    except TimeoutError:
        late = f"The server did not answer within {describe_seconds(timeout)}."
        raise Undelivered(late, "Check the network.", passing=True) from None
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise _no_answer(error) from None


def _system_trust() -> ssl.SSLContext:
    """Trust what the system does. Python's own list is empty in python.org's build for macOS."""
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if own := os.environ.get("SSL_CERT_FILE"):  # macOS itself does not read this
        context.load_verify_locations(own)
    return context


async def _beginning_of(response: aiohttp.ClientResponse) -> str:
    data = b""
    with suppress(aiohttp.ClientError):  # the status alone will do
        while more := await response.content.read(_LONGEST_ANSWER - len(data)):
            data += more
    return data.decode("utf-8", "replace")


def _no_answer(error: Exception) -> Undelivered:
    match error:
        case aiohttp.ClientSSLError():
            fix = "Check the address, or name your own authority in SSL_CERT_FILE."
            return Undelivered("The server could not be verified over TLS.", fix)
        case ValueError():
            return Undelivered("The URL can't be used.", _ADD_AGAIN)
        case aiohttp.ClientConnectorDNSError():
            cause = "its name was not found"
        case aiohttp.ClientProxyConnectionError() | aiohttp.ClientHttpProxyError():
            cause = "the proxy did not let us through"
        case OSError(errno=int(number)) if number > 0:
            cause = os.strerror(number).lower()
        case _:
            cause = "it hung up, or does not speak HTTP"
    fix = "Check the address and the network."
    return Undelivered(f"The server can't be reached: {cause}.", fix, passing=True)


def _refusal(destination: Destination, response: aiohttp.ClientResponse, text: str) -> Undelivered:
    status, answer = response.status, _json_object(text)
    said = _explanation(destination, answer, text)
    message = f"The server answered {status}{f' ({said})' if said else ''}."
    if 300 <= status < 400:
        fix = "A redirect is never followed. Add the channel with its final address."
        return Undelivered(message, fix)
    if status in (408, 429) or status >= 500:
        wait = _asked_wait(response.headers.get("Retry-After"), answer)
        fix = f"It asks for a pause of {describe_seconds(wait)}." if wait else "Try again later."
        return Undelivered(message, fix, passing=True, wait=wait)
    return Undelivered(message, _ADD_AGAIN, status=status)


def _json_object(text: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict):
            return value
    return {}


def _explanation(destination: Destination, answer: dict[str, Any], text: str) -> str:
    """Only the service's own field for it, since an error page tends to repeat the URL."""
    said = {
        ChannelKind.SLACK: text if re.fullmatch(r"[a-z_]+", text) else None,
        ChannelKind.DISCORD: answer.get("message"),
        ChannelKind.TELEGRAM: answer.get("description"),
    }.get(destination.kind)
    if not isinstance(said, str):
        return ""
    pieces = re.split(r"[/:@?&=]", f"{destination.url}/{destination.token}")
    long_pieces = (piece for piece in pieces if len(piece) >= _SHORTEST_CREDENTIAL)
    masker = Masker([destination.url, destination.token, *long_pieces])
    return fit(masker.mask_text(plain(said)).replace("\n", " "), 200)


def _asked_wait(header: str | None, answer: dict[str, Any]) -> float:
    """The longest of the header, Discord's `retry_after` and Telegram's, all in seconds."""
    parameters = answer.get("parameters")
    telegrams = parameters.get("retry_after") if isinstance(parameters, dict) else None
    return max(map(_seconds, (header, answer.get("retry_after"), telegrams)))


def _seconds(value: Any) -> float:
    seconds = 0
    try:
        seconds = float(value)
    except (TypeError, ValueError, OverflowError):
        with suppress(ValueError, OverflowError):
            seconds = parsedate_to_datetime(str(value)).timestamp() - time.time()
    return max(seconds, 0) if math.isfinite(seconds) else 0
