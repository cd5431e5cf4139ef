"""Prunes while the stack is up."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..controller import Controller


async def prune_regularly(controller: "Controller") -> None:
    """Not built yet."""
