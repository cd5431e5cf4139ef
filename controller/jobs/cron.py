"""The one loop that runs things by cron expressions."""

import time
from collections.abc import Awaitable, Callable, Mapping
from typing import NoReturn

from ...core.concurrency import ChangeSignal
from ..reconcile.cron_table import CronTable


async def on_schedule(
    changes: ChangeSignal,
    schedules: Callable[[], Mapping[str, str]],
    run: Callable[[list[str]], Awaitable[None]],
    table: CronTable | None = None,
) -> NoReturn:
    """Await `run` with the names that are due. Read `schedules` again after each change."""
    table = table or CronTable()
    while True:
        now = time.time()
        if table.follow(schedules(), now):
            changes.notify()  # status rows show the next run
        generation = changes.generation
        if due := table.take_due(now):
            await run(due)
        await changes.after(generation, table.next_delay(time.time()))
