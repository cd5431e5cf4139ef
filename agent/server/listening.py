"""The socket of an agent that serves other machines."""

import errno
import socket
from typing import NamedTuple
from urllib.parse import urlsplit

from ...core.errors import BadRequest, RuneyaError
from ...core.process.runtime import AGENT_PORT

# A controller that vanished is noticed in about a minute. Accepted sockets inherit these.
_KEEPALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPALIVE": 30, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}


class Listen(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Listen":
        try:
            parts = urlsplit(f"//{text}")
            if parts.hostname and parts.netloc == text and not text.isdecimal():
                return cls(parts.hostname, AGENT_PORT if parts.port is None else parts.port)
        except ValueError:
            pass
        raise BadRequest(
            f"'{text}' is no address to listen on.",
            "Write HOST:PORT, as in 0.0.0.0:9546, 127.0.0.1:9546 or [::]:9546.",
        )

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def bind(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            listener = socket.create_server(
                self, family=family, backlog=512, dualstack_ipv6=self.host == "::"
            )
        except OSError as error:
            taken = error.errno == errno.EADDRINUSE
            why = "the port is taken" if taken else str(error.strerror).partition(" (")[0]
            raise RuneyaError(
                f"Can't listen on {self}: {why}.", "Choose another address with --listen."
            ) from None
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in _KEEPALIVE.items():
            if option := getattr(socket, name, None):
                listener.setsockopt(socket.IPPROTO_TCP, option, value)
        return listener
