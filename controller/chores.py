"""What the controller does without being asked."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, NoReturn

from .orchestration.timetable import Timetable

if TYPE_CHECKING:
    from .controller import Controller

_HEAD_START_S = 2.0  # for the first services, which must not wait for these imports
_RETRY_S = 60.0

_log = logging.getLogger(__name__)


async def do_chores(controller: "Controller") -> None:
    await asyncio.sleep(_HEAD_START_S)
    from .ai.schedules import run_on_schedule
    from .backups.schedule import back_up_on_schedule
    from .history.following import record_edits
    from .retention.regular import prune_regularly

    async with asyncio.TaskGroup() as tasks:
        for chore in (record_edits, prune_regularly, back_up_on_schedule, run_on_schedule):
            tasks.create_task(_keep_at(chore, controller))


async def on_schedule(
    controller: "Controller",
    schedules: Callable[[], Mapping[str, str]],
    due: Callable[[str], Awaitable[None]],
) -> NoReturn:
    """Await `due` with a name whenever its cron expression says so, one at a time."""
    changes, timetable = controller.coordinator.changes, Timetable()
    while True:
        rings = changes.rings
        timetable.follow(schedules(), time.time())
        for name in timetable.take_due(time.time()):
            await due(name)
        await changes.after(rings, timetable.nap(time.time()))


async def _keep_at(
    chore: Callable[["Controller"], Awaitable[None]], controller: "Controller"
) -> None:
    """No chore is worth the controller."""
    while True:
        try:
            return await chore(controller)
        except Exception:
            _log.exception("%s failed", chore.__name__)
            await asyncio.sleep(_RETRY_S)
