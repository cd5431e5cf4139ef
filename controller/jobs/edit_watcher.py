"""Records what an editor or git does to the committed files."""

import asyncio
import logging

from ...core.removal import wait_out_removal
from ..plan.live_state import LiveState
from ..state.history.recording import record_outside_edits
from ..state.store.folder import StateFolder
from ..state.store.layout import COMMITTED_FILES

_SETTLE_S = 0.3  # git and editors save in several steps, which make one commit

_log = logging.getLogger(__name__)


async def record_edits(state: LiveState) -> None:
    while True:
        generation = state.saved.generation
        await wait_out_removal(*(state.store.data.path / name for name in COMMITTED_FILES))
        for warning in await asyncio.to_thread(_record, state.store.folder):
            _log.info("%s", warning)
        await state.saved.after(generation)
        await asyncio.sleep(_SETTLE_S)


def _record(folder: StateFolder) -> list[str]:
    """Record nothing in a checkout that is being deleted, or on a branch that has no stack."""
    paths = [folder.path / name for name in COMMITTED_FILES]
    return record_outside_edits(folder) if any(path.exists() for path in paths) else []
