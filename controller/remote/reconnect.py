"""A standing call to an agent, made again whenever its link is."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine
from typing import Any

from ...core.backoff import Backoff
from ...core.concurrency import race
from ...core.errors import RuneyaError
from ..agents.link import Link
from ..reconcile.reconciler import Reconciler

_log = logging.getLogger(__name__)
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.05, 5.0


async def keep_connected(
    reconciler: Reconciler,
    agent: str,
    converse: Callable[[Link], Coroutine[Any, Any, None]],
    failed: Callable[[RuneyaError], None],
) -> None:
    """`converse` is cancelled when the link is lost, which a channel may be slow to notice."""

    def connection() -> tuple[Link, int] | None:
        link = reconciler.links.get(agent)
        return (link, link.connections) if link and link.connected.is_set() else None

    async def until_other_than(known: tuple[Link, int] | None) -> None:
        while connection() == known:
            await reconciler.changes.after(reconciler.changes.generation)

    backoff = Backoff(_SHORTEST_PAUSE, _LONGEST_PAUSE)
    while True:
        if not (current := connection()):
            await until_other_than(None)
            continue
        began = time.monotonic()
        try:
            await race(converse(current[0]), until_other_than(current))
        except Exception as error:  # whatever another machine does, the stack must carry on
            if not isinstance(error, RuneyaError | OSError):
                _log.error("A call to %s failed", agent, exc_info=error)
            failed(error if isinstance(error, RuneyaError) else RuneyaError(f"{error}."))
            await asyncio.sleep(backoff.advance(reset=time.monotonic() - began > _LONGEST_PAUSE))
