"""Makes backups at their times, each in a process of its own that takes boto3 away with it."""

import asyncio
import time
from asyncio.subprocess import PIPE
from contextlib import suppress

from ...core.concurrency import ChangeSignal
from ...core.errors import RuneyaError
from ...core.given_key import to_hand_over
from ...core.process.daemon import python_command
from ..observe.notifications.notifier import Notifier
from ..plan.live_state import LiveState
from ..state.store.state_store import StateStore
from .cron import on_schedule

_TIMEOUT_S = 3600


async def back_up_on_schedule(state: LiveState, changes: ChangeSignal, notifier: Notifier) -> None:
    def schedules() -> dict[str, str]:
        schedule = state.stack and state.stack.local.backup.schedule
        return {"backup": schedule} if schedule else {}

    async def back_up(_: list[str]) -> None:
        if failure := await _run_apart(state.store):
            notifier.alert("backup_failed", "The scheduled backup failed", failure)

    for name, schedule in schedules().items():
        if await asyncio.to_thread(is_overdue, state.store, schedule, time.time()):
            await back_up([name])
    await on_schedule(changes, schedules, back_up)


def is_overdue(store: StateStore, schedule: str, now: float) -> bool:
    """Whether a time went by while the stack was down, as 3 a.m. always does on a laptop."""
    from ...core.cron import Cron
    from ..state.backups.expiry import archives_in
    from ..state.backups.manifest import BACKUPS
    from ..state.backups.names import SCHEDULED, own_tags

    tags, made = own_tags(store), []
    with suppress(OSError):
        names = archives_in(store.data.path / BACKUPS)
        made = [name.made for name in names if name.reason == SCHEDULED and name.checkout in tags]
    due = Cron(schedule).next_after(max((each for each in made if each <= now), default=0))
    return due is not None and due <= now


async def _run_apart(store: StateStore) -> str:
    """Why it failed, or nothing."""
    from ..state.backups.worker import ANSWERED

    argv = [*python_command("runeya.controller.state.backups.worker"), str(store.data.path)]
    try:
        process = await asyncio.create_subprocess_exec(*argv, stdin=PIPE, stdout=PIPE)
        try:
            async with asyncio.timeout(_TIMEOUT_S):
                told, _ = await process.communicate(to_hand_over())
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    process.kill()
                await process.wait()
        if process.returncode in (0, ANSWERED):
            return told.decode(errors="replace").strip()
        why = f"its process ended with {process.returncode}"
    except TimeoutError:
        why = f"it took over {_TIMEOUT_S // 60} minutes"
    except OSError as error:
        why = f"its process did not start ({error.strerror})"
    from ..state.backups.backup import record_failure

    error = RuneyaError(f"The backup was not finished: {why}.", "Try: runeya backup create")
    await asyncio.to_thread(record_failure, store, error)
    return str(error)
