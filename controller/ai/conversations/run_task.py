"""A run from its start to its stored ending, however that comes."""

import asyncio
import logging
from dataclasses import replace

from ....core.clock import describe_seconds, epoch_ms
from ....core.concurrency import race
from ....core.errors import RuneyaError
from ....core.protocol.conversation import MessageType, RunStatus
from .live import LiveConversation
from .run import Parked, Run, Work

_log = logging.getLogger(__name__)


class RunTask:
    """It exists from the moment that a conversation is claimed for a run."""

    def __init__(self) -> None:
        self.live: LiveConversation | None = None
        self.over = asyncio.Event()
        self._stopped = asyncio.Event()
        self._stopped_as = RunStatus.CANCELLED

    async def stop(self, status: RunStatus) -> None:
        """Returns once the tools are gone and the ending is stored."""
        if not self._stopped.is_set():
            self._stopped_as = status
            self._stopped.set()
        await self.over.wait()

    async def go(self, run: Run, work: Work) -> bool:
        """Returns whether the ending could be stored."""
        live = self.live
        assert live
        try:
            status = await race(self._work(run, work), self._end(run), live.keep_saving())
        except Exception as error:
            status = _judge(run, error)
        progress = live.row.progress and replace(live.row.progress, working=())
        try:
            await live.save(status=status, progress=progress, updated_at=epoch_ms())
        except (RuneyaError, OSError) as error:
            run.say(MessageType.ERROR, f"The conversation could not be saved. {error}")
            live.change(status=RunStatus.FAILED, progress=progress)
            return False
        return True

    async def _work(self, run: Run, work: Work) -> RunStatus:
        await work(run)
        return RunStatus.DONE

    async def _end(self, run: Run) -> RunStatus:
        try:
            async with asyncio.timeout(run.caller.timeout):
                await self._stopped.wait()
        except TimeoutError:
            raise RuneyaError(
                f"It was stopped at its deadline, after {describe_seconds(run.caller.timeout)}.",
                "Try again with a longer timeout.",
            ) from None
        return self._stopped_as


def _judge(run: Run, error: BaseException) -> RunStatus:
    while isinstance(error, BaseExceptionGroup):  # from calls made side by side
        error = error.exceptions[0]
    if isinstance(error, Parked):
        return RunStatus.WAITING
    if not isinstance(error, RuneyaError | OSError):
        _log.error("A run failed", exc_info=error)
        error = RuneyaError("The controller hit a bug.", "See its log: runeya info")
    fix = f"\n{error.fix}" if isinstance(error, RuneyaError) and error.fix else ""
    run.say(MessageType.ERROR, f"{getattr(error, 'message', error)}{fix}")
    return RunStatus.FAILED
