"""Keeping a daemon's memory flat."""

import asyncio
import gc
import time

_PAUSE_SECONDS = 5.0
_REST_FACTOR = 200  # however large the stack, it takes half a percent of our time at most
_WORTH_IT = 1000  # objects made and not freed


async def collect_garbage() -> None:
    """Each cancelled task leaves a cycle, and Python looks at old objects only very rarely."""
    took = 0.0
    while True:
        await asyncio.sleep(max(_PAUSE_SECONDS, took * _REST_FACTOR))
        young, *older = gc.get_count()
        if young > _WORTH_IT or any(older):
            began = time.thread_time()
            gc.collect()
            took = time.thread_time() - began
