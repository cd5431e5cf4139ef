"""A mirror for each agent that runs a service with `sync`, and what its state means for those."""

import asyncio
from dataclasses import dataclass, replace
from functools import partial

from ....core.errors import RuneyaError, Unreachable
from ....core.protocol.channel import Call
from ....core.protocol.status import ServiceRow
from ....core.protocol.unit import LOCAL_AGENT, Unit
from ...agents.link import Link
from ...reconcile.reconciler import Reconciler
from ...state.applied import Target
from ..reconnect import keep_connected
from .mirror import Round, Terms, mirror
from .withheld import Withheld


@dataclass
class _Progress:
    task: asyncio.Task[None]
    is_current: bool = False  # a whole round has ended on this channel
    problem: RuneyaError | None = None


class Syncer:
    def __init__(self, reconciler: Reconciler) -> None:
        self._reconciler = reconciler
        self._state = reconciler.state
        self._stack_state = reconciler.stack_state
        self._mirrors: dict[str, _Progress] = {}
        self._awaited: list[str] = []  # an agent for each command that waits for its files

    async def run(self) -> None:
        changes = self._reconciler.changes
        async with asyncio.TaskGroup() as tasks:
            while True:
                generation = changes.generation
                agents = self._agents_in_need()
                for agent in self._mirrors.keys() - agents:
                    self._mirrors.pop(agent).task.cancel()
                    self._reconciler.recheck()  # its neighbours have nothing to wait for
                for agent in agents - self._mirrors.keys():
                    converse, failed = partial(self._mirror, agent), partial(self._failed, agent)
                    connection = keep_connected(self._reconciler, agent, converse, failed)
                    self._mirrors[agent] = _Progress(tasks.create_task(connection))
                self._fail_those_that_wait()
                await changes.after(generation)

    async def before_start(self) -> list[str]:
        """A start compares both sides afresh, so it runs what was saved just before it."""
        while self._mirrors:
            self._mirrors.popitem()[1].task.cancel()
        self._reconciler.changes.notify()
        return []

    async def before_shortcut(self, unit: Unit) -> None:
        """Before a one-off command, which may come while nothing runs there."""
        agent, changes = unit.agent, self._reconciler.changes
        link = self._reconciler.links.get(agent)
        if not (link and self._syncs(unit)):
            return
        self._awaited.append(agent)
        try:
            if stale := self._mirrors.pop(agent, None):
                stale.task.cancel()
            changes.notify()
            while link.connected.is_set():
                if (progress := self._mirrors.get(agent)) and progress.problem:
                    raise _failure(agent, progress.problem)
                if progress and progress.is_current:
                    return
                await changes.after(changes.generation)
        finally:
            self._awaited.remove(agent)
            changes.notify()

    def gate(self, unit: Unit) -> str | None:
        """A neighbour without `sync` waits too, since the copy may be what creates its folder."""
        syncs = self._syncs(unit)
        if not syncs and (unit.agent == LOCAL_AGENT or unit.agent not in self._agents_in_need()):
            return None
        progress = self._mirrors.get(unit.agent)
        if progress and progress.problem:
            return f"sync failed: {progress.problem}" if syncs else None
        return None if progress and progress.is_current else f"copying files to {unit.agent}"

    def annotate(self, row: ServiceRow) -> ServiceRow:
        progress, unit_state = self._mirrors.get(row.agent), self._stack_state.units.get(row.id)
        if (
            progress
            and progress.problem
            and unit_state
            and row.pid
            and self._syncs(unit_state.unit)
        ):
            return replace(row, reason=f"{row.reason}; sync failed: {progress.problem}")
        return row

    def _agents_in_need(self) -> set[str]:
        """Until a service is stopped: a save may be what fixes a failed one, or reruns a task."""
        wanted = (
            e
            for e in self._stack_state.units.values()
            if e.desired.scheduled or e.target is not Target.STOP
        )
        return {*self._awaited, *(e.unit.agent for e in wanted if self._syncs(e.unit))}

    def _syncs(self, unit: Unit) -> bool:
        stack = self._state.stack
        if unit.agent == LOCAL_AGENT or not stack:
            return False
        service = stack.find_service(unit.service_id)
        return bool(service and stack.syncs(service))

    async def _mirror(self, agent: str, link: Link) -> None:
        progress = self._mirrors[agent]
        try:
            await mirror(
                self._state.store.data,
                partial(link.call, Call.SYNC),
                partial(self._terms, agent),
                partial(self._round_ended, agent, progress),
            )
        finally:
            progress.is_current = False

    def _terms(self, agent: str) -> Terms:
        state = self._state
        state.refresh()
        record = state.stack and state.stack.find_agent(agent)
        withheld = Withheld.of(state.store.data, state.plan.env_files)
        return Terms(record.workdir if record else None, withheld)

    def _round_ended(self, agent: str, progress: _Progress, ended: Round) -> None:
        recovered = progress.problem and not ended.problem
        if recovered or (ended.changed and not (progress.is_current or ended.problem)):
            self._reconciler.events.add("sync_done", {"agent": agent, "changed": ended.changed})
        if not progress.is_current or str(progress.problem) != str(ended.problem):
            progress.is_current = True
            self._note(agent, progress, ended.problem)

    def _failed(self, agent: str, error: RuneyaError) -> None:
        if not isinstance(error, Unreachable):  # the link tells of that, and it may pass
            self._note(agent, self._mirrors[agent], error)

    def _note(self, agent: str, progress: _Progress, problem: RuneyaError | None) -> None:
        if problem and str(problem) != str(progress.problem):
            payload = {"agent": agent, "message": problem.message, "fix": problem.fix}
            self._reconciler.events.add("sync_failed", payload)
        progress.problem = problem
        self._reconciler.recheck()

    def _fail_those_that_wait(self) -> None:
        """So that `up` says why at once, and not at its timeout."""
        for agent, progress in list(self._mirrors.items()):
            if not (problem := progress.problem):
                continue
            failure = _failure(agent, problem)
            for unit_state in list(self._stack_state.units.values()):
                waits = unit_state.target is Target.START and unit_state.unit.agent == agent
                if waits and self._syncs(unit_state.unit):
                    unit_state.desired.problem = failure.to_json()
                    self._reconciler.orchestrator.set_target(unit_state, Target.STOP)
                    self._reconciler.reconcile()


def _failure(agent: str, problem: RuneyaError) -> RuneyaError:
    return RuneyaError(f"Sync to '{agent}' failed. {problem.message}", problem.fix)
