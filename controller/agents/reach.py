"""From an agent's URL to one that can be dialled."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


@asynccontextmanager
async def reach(url: str, *, interactive: bool = False) -> AsyncIterator[str]:
    """An ssh:// URL is reached through a tunnel, which lasts as long as this context."""
    if not url.startswith("ssh://"):
        yield url
        return
    from .ssh.tunnel import open_tunnel

    async with open_tunnel(url, interactive=interactive) as dialable:
        yield dialable
