"""Makes backups at their times."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..controller import Controller


async def back_up_on_schedule(controller: "Controller") -> None:
    """Not built yet."""
