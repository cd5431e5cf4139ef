"""Runs the heartbeat and scenarios at their times. With none, it imports nothing of the AI."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from ...core.concurrency import ChangeSignal
from ...core.errors import RuneyaError, Unreachable
from ..observe.notifications.notifier import Notifier
from ..plan.live_state import LiveState
from ..state.models.ai_schedule import AiSchedule, ScenarioSchedule
from .cron import on_schedule

if TYPE_CHECKING:
    from ..ai.conversations.operations import Conversations

_log = logging.getLogger(__name__)


class ScheduledRuns:
    def __init__(
        self, state: LiveState, notifier: Notifier, conversations: Callable[[], "Conversations"]
    ) -> None:
        self._state = state
        self._notifier = notifier
        self._conversations = conversations
        self._tasks = asyncio.TaskGroup()
        self._under_way: set[str] = set()
        self._failing: set[str] = set()  # scenarios whose failure has been told

    async def run(self, changes: ChangeSignal) -> None:
        async with self._tasks:
            await on_schedule(changes, self._schedules, self._begin)

    def _schedules(self) -> dict[str, str]:
        return {name: entry.schedule for name, entry in self._entries().items()}

    async def _begin(self, due: list[str]) -> None:
        """Return at once, so that no run holds up another."""
        for name in due:
            if name not in self._under_way and (entry := self._entries().get(name)):
                self._under_way.add(name)
                self._tasks.create_task(self._run(name, entry))

    def _entries(self) -> dict[str, AiSchedule]:
        if not (stack := self._state.stack):
            return {}
        found = {f"scenario {each.scenario}": each for each in stack.local.scenario_schedules}
        return {"heartbeat": stack.local.heartbeat, **found} if stack.local.heartbeat else {**found}

    async def _run(self, name: str, entry: AiSchedule) -> None:
        try:
            with suppress(Unreachable):  # the stack is going down
                if isinstance(entry, ScenarioSchedule):
                    await self._run_scenario(entry)
                else:
                    await self._beat(entry)
        except Exception:  # or it would end the others too
            _log.exception("The scheduled %s failed", name)
        finally:
            self._under_way.discard(name)

    async def _beat(self, entry: AiSchedule) -> None:
        from ...core.protocol.conversation import RunRequest
        from ..ai.heartbeat import Heartbeat

        heartbeat = Heartbeat(self._conversations(), self._state, self._notifier)
        request = RunRequest(entry.tool, entry.model, entry.effort, timeout=entry.timeout)
        await heartbeat.beat_unattended(request)

    async def _run_scenario(self, entry: ScenarioSchedule) -> None:
        """Not while a run of it, whoever began that, is at work or waits for an answer."""
        from ...core.protocol.conversation import RunStatus, ScenarioRequest
        from ..ai.scenarios.operations import start_scenario

        conversations, key = self._conversations(), entry.scenario
        request = ScenarioRequest(
            *(entry.tool, entry.model, entry.effort, entry.allow_changes, entry.timeout),
            input=entry.input,
            max_steps=entry.max_steps,
        )
        try:
            statuses = {row.status for row in await conversations.rows() if row.scenario_id == key}
            if statuses & {RunStatus.RUNNING, RunStatus.WAITING}:
                return None
            started = await start_scenario(conversations, self._state.store, key, request)
        except Unreachable:
            raise
        except (RuneyaError, OSError) as error:
            return self._tell_failure(key, str(error))
        with suppress(RuneyaError):  # it may have been deleted
            row = (await conversations.finished(started.conversation.id)).conversation
            if row.status is RunStatus.FAILED:
                self._tell_failure(key, f"See it with: runeya conversation show {row.id}")
            else:
                self._failing.discard(key)
        return None

    def _tell_failure(self, key: str, text: str) -> None:
        """Once, until it has worked again."""
        if key not in self._failing and (stack := self._state.stack):
            self._failing.add(key)
            name = next((each.name for each in stack.settings.scenarios if each.id == key), key)
            title = f"The scheduled scenario '{name}' failed"
            self._notifier.alert("scheduled_scenario_failed", title, text)
