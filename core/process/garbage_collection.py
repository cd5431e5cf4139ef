"""Keeping a daemon's memory flat."""

import asyncio
import gc
import sys
import time
from contextlib import suppress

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
            _trim_heap()
            took = time.thread_time() - began


def _trim_heap() -> None:
    """Unless it is asked, glibc keeps every free page that lies below one in use."""
    if sys.platform == "linux":
        with suppress(ImportError, AttributeError):  # musl has no such call, and no need of it
            import ctypes

            ctypes.pythonapi.malloc_trim(0)
