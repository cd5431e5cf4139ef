"""Making sure that a service's ports are free before it starts."""

import asyncio
import errno
import socket
import time
from collections.abc import Sequence
from contextlib import suppress

from ...core.errors import RuneyaError
from ...core.process.listeners import describe_holder, listeners

# Our own last run is wholly gone by now, but a proxy such as Docker's lets go a moment later.
_TIMEOUT_AFTER_OWN_RUN = 3.0
_ADDRESSES = [
    (socket.AF_INET, "0.0.0.0"),
    (socket.AF_INET, "127.0.0.1"),
    (socket.AF_INET6, "::"),
    (socket.AF_INET6, "::1"),
]


class Ports:
    """Also tracks claims, since a sibling may have started but not be listening yet."""

    def __init__(self) -> None:
        self._claims: dict[int, tuple[str, str]] = {}  # port: owner, name

    async def require_free(self, ports: Sequence[int], ran_just_now: bool) -> None:
        deadline = time.monotonic() + (_TIMEOUT_AFTER_OWN_RUN if ran_just_now else 0)
        while busy := [port for port in ports if port in self._claims or _is_taken(port)]:
            if time.monotonic() < deadline:
                await asyncio.sleep(0.05)
                continue
            if claim := self._claims.get(busy[0]):
                holder = f"the service {claim[1]}"
            else:
                holder = await asyncio.to_thread(_holder, busy[0])
            raise RuneyaError(
                f"port {busy[0]} is taken by {holder}; stop that, or give this service another port"
            )

    def claim(self, owner: str, name: str, ports: Sequence[int]) -> None:
        self._claims |= dict.fromkeys(ports, (owner, name))

    def release(self, owner: str, ports: Sequence[int]) -> None:
        for port in ports:
            if self._claims.get(port, ("",))[0] == owner:
                del self._claims[port]


def _is_taken(port: int) -> bool:
    for family, host in _ADDRESSES:
        try:
            with socket.socket(family) as probe:
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)  # past TIME_WAIT
                probe.bind((host, port))
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                return True
            if error.errno == errno.EACCES:  # a low port: we can only knock
                with suppress(OSError), socket.create_connection(("localhost", port), 0.2):
                    return True
                return False
    return False


def _holder(port: int) -> str:
    return describe_holder(each for each in listeners() if each.port == port)
