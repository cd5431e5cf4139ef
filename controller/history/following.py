"""Records what an editor or git does to the committed files."""

import asyncio
import logging
from typing import TYPE_CHECKING

from .recording import record_outside_edits

if TYPE_CHECKING:
    from ..controller import Controller

_SETTLE_S = 0.3  # git and editors save in several steps, which make one commit

_log = logging.getLogger(__name__)


async def record_edits(controller: "Controller") -> None:
    state = controller.state
    while True:
        rings = state.saved.rings
        for warning in await asyncio.to_thread(record_outside_edits, state.store.folder):
            _log.info("%s", warning)
        await state.saved.after(rings)
        await asyncio.sleep(_SETTLE_S)
