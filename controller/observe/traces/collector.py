"""Copies the spans of other agents into this checkout's store, by this machine's clock.

Our own agent writes there itself. So one file answers every question, with the stack down too.
"""

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from ....core.errors import RuneyaError
from ....core.logs.masking import Masker
from ....core.protocol.telemetry import RECEIVER_CALL, SPANS_CALL, ReceiverAddress
from ....core.protocol.unit import LOCAL_AGENT
from ....core.traces.spans import SpanRow, mask_spans
from ....core.traces.store import SpanStore
from ...reconcile.reconciler import Reconciler
from ...state.checkouts.git import shared_folder

_RETRY_SECONDS = 0.5
_SHARED = "shared services"


class SpanCollector:
    def __init__(self, reconciler: Reconciler, publish: Callable[[ReceiverAddress], None]) -> None:
        """`publish` tells the proxy where to send its spans."""
        self.problems: dict[str, str] = {}  # by agent, why its latest spans may be missing
        self._reconciler, self._state = reconciler, reconciler.state
        self._publish = publish
        self._secrets: tuple[str, ...] = ()
        self._masker = Masker(())

    async def run(self) -> None:
        changes, running = self._reconciler.changes, dict[str, asyncio.Task[None]]()
        async with asyncio.TaskGroup() as tasks:
            while True:
                generation, sources = changes.generation, self._sources()
                for name in sources.keys() - running.keys():
                    running[name] = tasks.create_task(self._keep_up(name, sources[name]))
                for name in running.keys() - sources.keys():
                    running.pop(name).cancel()
                    self.problems.pop(name, None)
                await changes.after(generation)
                await asyncio.sleep(0.05)

    def _sources(self) -> dict[str, Callable[[], Coroutine[Any, Any, None]]]:
        applied = self._reconciler.stack_state.units.values()
        traced = [each for each in applied if each.unit.telemetry]
        hosts = {each.host for each in traced} & self._reconciler.links.keys()
        sources: dict[str, Any] = {name: partial(self._copy_remote, name) for name in hosts}
        if any(each.unit.shared for each in traced):
            sources[_SHARED] = self._copy_shared
        sources[LOCAL_AGENT] = self._follow_receiver
        return sources

    async def _keep_up(self, name: str, follow: Callable[[], Coroutine[Any, Any, None]]) -> None:
        while True:
            try:
                await follow()
            except RuneyaError as error:
                if name != LOCAL_AGENT:  # which is revived in a moment
                    self.problems[name] = error.message
            await asyncio.sleep(_RETRY_SECONDS)

    async def _follow_receiver(self) -> None:
        async with self._reconciler.links[LOCAL_AGENT].call(RECEIVER_CALL) as channel:
            self._publish(ReceiverAddress.from_json(await channel.receive()))
            await channel.receive()  # until that agent ends

    async def _copy_remote(self, name: str) -> None:
        if not (link := self._reconciler.links.get(name)):
            return
        await link.attempted()
        cursor = await asyncio.to_thread(self._store.cursor_of, name)
        async with link.call(SPANS_CALL, cursor, timeout=0) as channel:
            while True:
                batch = await channel.receive()
                try:
                    rows = [SpanRow(*row) for row in batch["spans"]]
                    await self._keep(name, rows, batch["cursor"], link.clock_offset_us)
                except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
                    raise RuneyaError("It sent malformed spans.") from None

    async def _copy_shared(self) -> None:
        if not (home := shared_folder(self._state.store.data.root)):
            return
        cursor, rows = await asyncio.to_thread(self._store.cursor_of, _SHARED), True
        while rows:
            rows, cursor = await asyncio.to_thread(SpanStore(home).after, cursor)
            await self._keep(_SHARED, rows, cursor, 0)

    @property
    def _store(self) -> SpanStore:
        return SpanStore(self._state.store.data.path)

    async def _keep(self, source: str, rows: list[SpanRow], cursor: int, offset_us: int) -> None:
        """Mask them again, since another machine knows only the secrets of its own services."""
        plan = self._state.plan
        if plan.secrets != self._secrets:
            self._secrets, self._masker = plan.secrets, Masker(plan.secrets)

        def keep(masker: Masker) -> None:
            moved = [
                row._replace(start_us=row.start_us - offset_us, end_us=row.end_us - offset_us)
                for row in rows
            ]
            limit = plan.log_settings.trace_bytes
            self._store.add(mask_spans(moved, masker), limit, (source, cursor))

        if rows:
            await asyncio.to_thread(keep, self._masker)
        self.problems.pop(source, None)
