"""Runs the heartbeat and scenarios at their times. With none, it imports nothing of the AI."""

import asyncio
import logging
from contextlib import suppress
from typing import TYPE_CHECKING

from ...core.errors import RuneyaError, Unreachable
from ..jobs.runner import on_schedule

if TYPE_CHECKING:
    from ..app import Controller
    from ..state.models.ai_schedule import AiSchedule, ScenarioSchedule

_log = logging.getLogger(__name__)


async def run_on_schedule(controller: "Controller") -> None:
    async with asyncio.TaskGroup() as tasks:
        runs = ScheduledRuns(controller, tasks)
        await on_schedule(controller, runs.schedules, runs.begin)


class ScheduledRuns:
    def __init__(self, controller: "Controller", tasks: asyncio.TaskGroup) -> None:
        self._controller = controller
        self._tasks = tasks
        self._under_way: set[str] = set()
        self._failing: set[str] = set()  # scenarios whose failure has been told

    def schedules(self) -> dict[str, str]:
        return {name: entry.schedule for name, entry in self._entries().items()}

    async def begin(self, name: str) -> None:
        """It returns at once, so that no run holds up another."""
        if name not in self._under_way and (entry := self._entries().get(name)):
            self._under_way.add(name)
            self._tasks.create_task(self._run(name, entry))

    def _entries(self) -> dict[str, "AiSchedule"]:
        if not (stack := self._controller.state.stack):
            return {}
        found = {f"scenario {each.scenario}": each for each in stack.local.scenario_schedules}
        return {"heartbeat": stack.local.heartbeat, **found} if stack.local.heartbeat else {**found}

    async def _run(self, name: str, entry: "AiSchedule") -> None:
        from ..state.models.ai_schedule import ScenarioSchedule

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

    async def _beat(self, entry: "AiSchedule") -> None:
        from ...core.protocol.conversation import RunRequest
        from .heartbeat import Heartbeat

        controller = self._controller
        heartbeat = Heartbeat(controller.conversations, controller.state, controller.notifier)
        request = RunRequest(entry.tool, entry.model, entry.effort, timeout=entry.timeout)
        await heartbeat.beat_unattended(request)

    async def _run_scenario(self, entry: "ScenarioSchedule") -> None:
        """Not while a run of it, whoever began that, is at work or waits for an answer."""
        from ...core.protocol.conversation import RunStatus, ScenarioRequest
        from .scenarios.operations import start_scenario

        conversations, key = self._controller.conversations, entry.scenario
        request = ScenarioRequest(
            *(entry.tool, entry.model, entry.effort, entry.allow_changes, entry.timeout),
            input=entry.input,
            max_steps=entry.max_steps,
        )
        try:
            statuses = {row.status for row in await conversations.rows() if row.scenario_id == key}
            if statuses & {RunStatus.RUNNING, RunStatus.WAITING}:
                return None
            started = await start_scenario(
                conversations, self._controller.state.store, key, request
            )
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
        if key not in self._failing and (stack := self._controller.state.stack):
            self._failing.add(key)
            name = next((each.name for each in stack.settings.scenarios if each.id == key), key)
            title = f"The scheduled scenario '{name}' failed"
            self._controller.notifier.alert("scheduled_scenario_failed", title, text)
