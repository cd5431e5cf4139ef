"""Records what an editor or git does to the committed files."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..controller import Controller


async def record_edits(controller: "Controller") -> None:
    """Not built yet."""
