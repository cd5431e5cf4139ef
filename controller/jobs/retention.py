"""Prunes while the stack is up. Each agent does the same for its logs."""

import asyncio
import logging
import time

from ...core.errors import RuneyaError
from ...core.logs.expiry import GRACE_S, pause_for
from ..plan.live_state import LiveState
from ..state.models.settings import Retention
from ..state.retention.pruning import prune, read_retention
from ..state.store.state_store import StateStore

_log = logging.getLogger(__name__)


async def prune_regularly(state: LiveState) -> None:
    while True:
        limits = _limits(state)
        await asyncio.to_thread(_prune, state.store)
        days = (limits.event_days, limits.history_days, limits.backup_days, limits.temporary_days)
        due = time.monotonic() + pause_for(min(*days, limits.cache_days))
        while (left := due - time.monotonic()) > 0:
            await state.saved.after(state.saved.generation, left)
            if _limits(state) != limits:
                limits, due = _limits(state), time.monotonic() + GRACE_S


def _limits(state: LiveState) -> Retention:
    """They set the pace alone. What goes is judged by the file as it is then."""
    return state.stack.settings.retention if state.stack else Retention()


def _prune(store: StateStore) -> None:
    try:
        pruned = prune(store, read_retention(store), time.time())
    except RuneyaError as error:
        return _log.info("%s", error)
    for removal in pruned.removals:
        _log.info("Pruned %s: %s", removal.path, removal.description)
    for failure in pruned.failures:
        _log.warning("%s", failure)
    return None
