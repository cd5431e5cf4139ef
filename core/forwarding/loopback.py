"""Listening on this machine's loopback, in both families."""

import asyncio
import errno
import os
import socket
from collections.abc import Callable, Collection
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path

LOOPBACKS = ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1"))
_WILDCARDS = ((socket.AF_INET, "0.0.0.0"), (socket.AF_INET6, "::"))
_NO_SUCH_FAMILY = (errno.EAFNOSUPPORT, errno.EADDRNOTAVAIL, errno.EPROTONOSUPPORT)
_BACKLOG = 1024


class Listeners:
    def __init__(self, accept: Callable[[int], asyncio.Protocol]) -> None:
        self._accept = accept
        self._servers: dict[int, list[asyncio.Server]] = {}

    @property
    def ports(self) -> Collection[int]:
        return self._servers.keys()

    async def listen_on(self, ports: Collection[int]) -> None:
        """On these and no others. One that is taken is left out of `ports`."""
        self.close(set(self._servers).difference(ports))
        loop = asyncio.get_running_loop()
        for port in ports:
            if port in self._servers or not is_free(port) or not (sockets := _bind(port)):
                continue
            made = self._servers[port] = []
            for each in sockets:  # without serving this never suspends, so no socket is stranded
                made.append(
                    await loop.create_server(
                        partial(self._accept, port),
                        sock=each,
                        backlog=_BACKLOG,
                        start_serving=False,
                    )
                )
            for server in made:
                if self._servers.get(port) is made:
                    await server.start_serving()

    def close(self, ports: Collection[int] | None = None) -> None:
        for port in list(self._servers if ports is None else ports):
            for server in self._servers.pop(port):
                server.close()


def is_free(port: int) -> bool:
    """Also on the wildcards, since macOS lets a loopback listener shadow one of those."""
    for family, host in (*_WILDCARDS, *LOOPBACKS):
        try:
            with socket.socket(family) as probe:
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)  # past TIME_WAIT
                probe.bind((host, port))
        except OverflowError:
            return False
        except OSError as error:
            if error.errno not in _NO_SUCH_FAMILY:
                return False
    return True


@cache
def network_identity() -> str:
    """Equal for two processes exactly when a port that one takes is taken for the other."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot}/{os.stat('/proc/self/ns/net').st_ino}"
    except OSError:
        import psutil

        return f"{socket.gethostname()}/{psutil.boot_time():.0f}"


def _bind(port: int) -> list[socket.socket]:
    """In both families or in neither, or `localhost` would mean a stranger to some clients."""
    with ExitStack() as undo:
        sockets = []
        for family, host in LOOPBACKS:
            try:
                sockets.append(
                    undo.enter_context(socket.create_server((host, port), family=family))
                )
            except OSError as error:
                if error.errno not in _NO_SUCH_FAMILY:
                    return []
        undo.pop_all()
        return sockets
