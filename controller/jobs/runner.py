"""What the controller does without being asked."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from ..observe.notifications.notifier import Notifier
from ..reconcile.reconciler import Reconciler

if TYPE_CHECKING:
    from ..ai.conversations.operations import Conversations

_HEAD_START_S = 2.0  # for the first services, which must not wait for these imports
_RETRY_S = 60.0

_log = logging.getLogger(__name__)


async def do_jobs(
    reconciler: Reconciler, notifier: Notifier, conversations: Callable[[], "Conversations"]
) -> None:
    await asyncio.sleep(_HEAD_START_S)
    from .ai_schedules import ScheduledRuns
    from .backups import back_up_on_schedule
    from .edit_watcher import record_edits
    from .inbound_chat import answer_chats
    from .retention import prune_regularly

    state, changes = reconciler.state, reconciler.changes
    jobs = {
        "Recording edits": lambda: record_edits(state),
        "Pruning": lambda: prune_regularly(state),
        "Scheduling backups": lambda: back_up_on_schedule(state, changes, notifier),
        "Scheduling AI runs": lambda: ScheduledRuns(state, notifier, conversations).run(changes),
        "Answering chats": lambda: answer_chats(state, notifier, conversations),
    }
    async with asyncio.TaskGroup() as tasks:
        for name, job in jobs.items():
            tasks.create_task(_retrying(name, job))


async def _retrying(name: str, job: Callable[[], Awaitable[None]]) -> None:
    """Log a failed job and retry it, so that it can't crash the controller."""
    while True:
        try:
            return await job()
        except Exception:
            _log.exception("%s failed", name)
            await asyncio.sleep(_RETRY_S)
