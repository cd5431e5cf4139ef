"""CPU and memory of whole trees, measured only when somebody asks."""

import time
from collections.abc import Mapping

from ...core.protocol.status import Usage
from .process_table import ProcessTable, consumption
from .tree import Tree

_FRESH_SECONDS = 0.5


class UsageMeter:
    def __init__(self, table: ProcessTable) -> None:
        self._table = table
        self._samples: dict[int, tuple[float, float, Usage]] = {}  # run: when, CPU seconds, usage

    async def measure(self, trees: Mapping[str, tuple[Tree, float]]) -> dict[str, Usage]:
        """`trees` gives each tree with the monotonic time of its start."""
        snapshot, now = await self._table.snapshot(), time.monotonic()
        samples, usages = {}, {}
        for key, (tree, started) in trees.items():
            then, before, usage = self._samples.get(tree.run.id, (started, 0.0, None))
            if usage is None or now - then > _FRESH_SECONDS:
                members = [consumption(pid) for pid in tree.members_in(snapshot)]
                seconds, memory = sum(m[0] for m in members), sum(m[1] for m in members)
                cpu = max(0.0, seconds - before) / max(now - then, 0.05) * 100
                then, before, usage = now, seconds, Usage(round(cpu, 1), memory, len(members))
            samples[tree.run.id], usages[key] = (then, before, usage), usage
        self._samples = samples
        return usages
