"""Every stack's forwarded ports, kept out of one another's way."""

import asyncio
from collections.abc import Callable, Iterable
from typing import Any

from ...core.channel import Channel
from ..hosted_stack import HostedStack
from .post import Post, declared_ports


class Posts:
    def __init__(
        self, stacks: Callable[[], Iterable[HostedStack]], owner: asyncio.TaskGroup
    ) -> None:
        self._stacks = stacks
        self._owner = owner
        self._posts: dict[HostedStack, Post] = {}

    async def serve(self, stack: HostedStack, channel: Channel, _: Any) -> None:
        if stack not in self._posts:
            self._posts[stack] = Post(stack, lambda: self._ports_of_all_but(stack))
        await self._posts[stack].serve(channel, self._owner)

    def _ports_of_all_but(self, stack: HostedStack) -> set[int]:
        """A service that has declared a port may not have bound it yet."""
        ports: set[int] = set()
        for other in self._stacks():
            if other is not stack:
                post = self._posts.get(other)
                ports.update(
                    declared_ports(other, running_only=True), post.reserved if post else ()
                )
        return ports
