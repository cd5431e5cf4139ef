"""A mirror for each agent that runs a service with `sync`, and what its state means for those."""

import asyncio
from dataclasses import dataclass, replace
from functools import partial

from ...core.channel import Call
from ...core.errors import RuneyaError, Unreachable
from ...core.status import ServiceRow
from ...core.unit import LOCAL_AGENT, Unit
from ..agents.link import Link
from ..coordinator import Coordinator
from ..forwarding.attendance import attend
from ..orchestration.applied import Goal
from .mirror import Round, Terms, mirror
from .withheld import Withheld


@dataclass
class _Progress:
    task: asyncio.Task[None]
    is_current: bool = False  # a whole round has ended on this channel
    problem: RuneyaError | None = None


class Syncer:
    def __init__(self, coordinator: Coordinator) -> None:
        self._coordinator = coordinator
        self._state = coordinator.state
        self._board = coordinator.board
        self._mirrors: dict[str, _Progress] = {}

    async def run(self) -> None:
        board, changes = self._board, self._coordinator.changes
        async with asyncio.TaskGroup() as tasks:
            while True:
                rings = changes.rings
                synced = (e for e in board.entries.values() if self._syncs(e.unit))
                agents = {entry.unit.agent for entry in synced if board.is_active(entry)}
                for agent in self._mirrors.keys() - agents:
                    self._mirrors.pop(agent).task.cancel()
                for agent in agents - self._mirrors.keys():
                    converse, failed = partial(self._mirror, agent), partial(self._failed, agent)
                    attending = attend(self._coordinator, agent, converse, failed)
                    self._mirrors[agent] = _Progress(tasks.create_task(attending))
                self._fail_those_that_wait()
                await changes.after(rings)

    async def prepare(self) -> list[str]:
        """A start compares both sides afresh, so it runs what was saved just before it."""
        while self._mirrors:
            self._mirrors.popitem()[1].task.cancel()
        self._coordinator.changes.ring()
        return []

    def gate(self, unit: Unit) -> str | None:
        if not self._syncs(unit):
            return None
        progress = self._mirrors.get(unit.agent)
        if progress and progress.problem:
            return f"sync failed: {progress.problem}"
        return None if progress and progress.is_current else f"copying files to {unit.agent}"

    def shown(self, row: ServiceRow) -> ServiceRow:
        progress, entry = self._mirrors.get(row.agent), self._board.entries.get(row.id)
        if progress and progress.problem and entry and row.pid and self._syncs(entry.unit):
            return replace(row, reason=f"{row.reason}; sync failed: {progress.problem}")
        return row

    def _syncs(self, unit: Unit) -> bool:
        stack = self._state.stack
        if unit.agent == LOCAL_AGENT or not stack:
            return False
        service = stack.find_service(unit.service_id)
        return bool(service and service.sync)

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
            self._coordinator.events.add("sync_done", {"agent": agent, "changed": ended.changed})
        if not progress.is_current or str(progress.problem) != str(ended.problem):
            progress.is_current = True
            self._note(agent, progress, ended.problem)

    def _failed(self, agent: str, error: RuneyaError) -> None:
        if not isinstance(error, Unreachable):  # the link tells of that, and it may pass
            self._note(agent, self._mirrors[agent], error)

    def _note(self, agent: str, progress: _Progress, problem: RuneyaError | None) -> None:
        if problem and str(problem) != str(progress.problem):
            payload = {"agent": agent, "message": problem.message, "fix": problem.fix}
            self._coordinator.events.add("sync_failed", payload)
        progress.problem = problem
        self._coordinator.recheck()

    def _fail_those_that_wait(self) -> None:
        """So that `up` says why at once, and not at its timeout."""
        for agent, progress in list(self._mirrors.items()):
            if not (problem := progress.problem):
                continue
            failure = RuneyaError(f"Sync to '{agent}' failed. {problem.message}", problem.fix)
            for entry in list(self._board.entries.values()):
                waits = entry.goal is Goal.START and entry.unit.agent == agent
                if waits and self._syncs(entry.unit):
                    entry.problem = failure.to_json()
                    self._coordinator.orchestrator.set_goal(entry, Goal.STOP)
                    self._coordinator.settle()
