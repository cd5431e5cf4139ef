"""Reaching an agent that listens only on its own host's loopback."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from tempfile import TemporaryDirectory

from ....core.concurrency import within
from ....core.errors import Unreachable
from .connection import connect
from .host_keys import ask, refuse
from .library import asyncssh
from .target import Target, parse_agent_url

_LOOPBACK = "127.0.0.1"
_KNOCK_SECONDS = 20


@asynccontextmanager
async def open_tunnel(url: str, *, interactive: bool = False) -> AsyncIterator[str]:
    """Yields `unix:PATH`. When the host is lost, every connection through it ends.

    It is a socket in a private folder, since any user of this machine could use a TCP port.
    """
    target, port = parse_agent_url(url)
    async with connect(target, ask if interactive else refuse) as connection:
        if cause := await _knock(connection, target, port):
            raise Unreachable(
                f"SSH to {target} works, but no agent answers on its port {port}: {cause}.",
                f"Run `runeya agent install {target}` to start it.",
            )
        # Not in TMPDIR, which may be too long for a socket's path.
        with TemporaryDirectory(prefix="runeya-ssh-", dir="/tmp") as folder:
            path = f"{folder}/agent.sock"
            listener = await connection.forward_local_path_to_port(path, _LOOPBACK, port)
            try:
                yield f"unix:{path}"
            finally:
                listener.close()


async def require_forwarding(
    connection: asyncssh.SSHClientConnection, target: Target, port: int
) -> None:
    await _knock(connection, target, port)


async def _knock(connection: asyncssh.SSHClientConnection, target: Target, port: int) -> str | None:
    """Why the port doesn't answer. A forwarded connection that fails would just close."""

    async def open_and_close() -> None:
        _, writer = await connection.open_connection(_LOOPBACK, port)
        writer.close()

    try:
        return None if await within(_KNOCK_SECONDS, open_and_close()) else "no answer"
    except asyncssh.Error as error:
        prohibited = error.code == asyncssh.constants.OPEN_ADMINISTRATIVELY_PROHIBITED
        if isinstance(error, asyncssh.ChannelOpenError) and prohibited:
            raise Unreachable(
                f"The SSH server of {target} does not allow port forwarding.",
                "Set `AllowTcpForwarding local` in its sshd_config, and check your key's line "
                "in authorized_keys for `restrict` or `no-port-forwarding`.",
            ) from None
        return error.reason
