"""What the controller does without being asked."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, NoReturn

from ..reconcile.cron_table import CronTable

if TYPE_CHECKING:
    from ..app import Controller

_HEAD_START_S = 2.0  # for the first services, which must not wait for these imports
_RETRY_S = 60.0

_log = logging.getLogger(__name__)


async def do_jobs(controller: "Controller") -> None:
    await asyncio.sleep(_HEAD_START_S)
    from ..ai.schedules import run_on_schedule
    from .backups import back_up_on_schedule
    from .edit_watcher import record_edits
    from .retention import prune_regularly

    async with asyncio.TaskGroup() as tasks:
        for job in (record_edits, prune_regularly, back_up_on_schedule, run_on_schedule):
            tasks.create_task(_keep_at(job, controller))


async def on_schedule(
    controller: "Controller",
    schedules: Callable[[], Mapping[str, str]],
    due: Callable[[str], Awaitable[None]],
) -> NoReturn:
    """Await `due` with a name whenever its cron expression says so, one at a time."""
    changes, cron_table = controller.reconciler.changes, CronTable()
    while True:
        rings = changes.rings
        cron_table.follow(schedules(), time.time())
        for name in cron_table.take_due(time.time()):
            await due(name)
        await changes.after(rings, cron_table.next_delay(time.time()))


async def _keep_at(
    job: Callable[["Controller"], Awaitable[None]], controller: "Controller"
) -> None:
    """No job is worth the controller."""
    while True:
        try:
            return await job(controller)
        except Exception:
            _log.exception("%s failed", job.__name__)
            await asyncio.sleep(_RETRY_S)
