"""Runs the heartbeat and scenarios at their times."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..controller import Controller


async def run_on_schedule(controller: "Controller") -> None:
    """Not built yet."""
