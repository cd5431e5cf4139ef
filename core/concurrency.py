"""Running coroutines side by side without leaving any behind."""

import asyncio
from collections.abc import Awaitable, Coroutine
from typing import Any


async def race(*coroutines: Coroutine[Any, Any, Any]) -> Any:
    """The result or error of whichever ends first, once the others have been cancelled."""
    tasks = [asyncio.create_task(each) for each in coroutines]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    return next(task for task in tasks if task in done).result()


async def within(seconds: float | None, work: Awaitable[object]) -> bool:
    """Whether `work` ended in time.

    Python 3.11's `wait_for` swallows a cancellation that comes just as the work ends.
    """
    try:
        async with asyncio.timeout(seconds):
            await work
    except TimeoutError:
        return False
    return True


class ChangeSignal:
    """Wakes everyone who waits. Note `generation` before looking, so that no change is missed."""

    def __init__(self) -> None:
        self.generation = 0
        self._event = asyncio.Event()

    def notify(self) -> None:
        self.generation += 1
        self._event.set()
        self._event = asyncio.Event()

    async def after(self, generation: int, timeout: float | None = None) -> None:
        if self.generation == generation:
            await within(timeout, self._event.wait())
