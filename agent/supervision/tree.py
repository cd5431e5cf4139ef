"""Every process that one spawn led to, and how to end them all."""

import asyncio
import os
import signal
import time
from collections.abc import Collection
from contextlib import suppress

from ...core.concurrency import within
from ...core.process.suspension import is_suspended
from ...core.protocol.spec import StopScope
from ..keeper.client import Run
from .process_table import Process, ProcessTable, Snapshot, inspect, is_alive

# A session's number can pass to a stranger once it is empty, but not this soon.
_SESSION_TRUST_SECONDS = 5
_KILL_SECONDS = 5
_FINISHING_SECONDS = 0.25


class Tree:
    """Found by session, descent and the run's tag together: each alone misses some."""

    def __init__(self, run: Run, table: ProcessTable) -> None:
        self.run = run
        self.leader = inspect(run.pid) if run.pid and run.code is None else None
        self._table = table
        self._known = {self.leader.pid: self.leader} if self.leader else {}
        self._seen_at = time.monotonic() if self.leader else 0

    def members_in(self, snapshot: Snapshot) -> dict[int, Process]:
        """Find them by what the snapshot knows, and again if that was out of date for any."""
        found = self._find(snapshot)
        while not snapshot.confirm(found):
            found = self._find(snapshot)
        self._known = found
        return found

    def _find(self, snapshot: Snapshot) -> dict[int, Process]:
        roots = [
            current
            for known in self._known.values()
            if (current := snapshot.processes.get(known.pid)) and current.born == known.born
        ]
        roots += snapshot.tagged(self.run.id, {root.pid for root in roots})
        last_sign = max(self.run.exited_at or 0, self._seen_at)
        fresh = time.monotonic() - last_sign < _SESSION_TRUST_SECONDS
        if self.run.pid and (fresh or any(root.session == self.run.pid for root in roots)):
            roots += snapshot.in_session(self.run.pid)
        return snapshot.with_descendants(roots)

    def suspended(self) -> int | None:
        """Find a member that a signal has suspended, among those seen at the last look."""
        stopped = (each for each in self._known.values() if is_suspended(each.pid))
        return next((each.pid for each in stopped if is_alive(each)), None)

    async def members(self) -> dict[int, Process]:
        # A process that forks and exits during one look can slip through it, but not through two.
        found = self.members_in(await self._table.snapshot())
        return found or self.members_in(await self._table.snapshot())

    async def lingering(self) -> dict[int, Process]:
        """What is left after the leader's exit, once a `tee` or the like has had time to finish."""
        members = await self.members()
        if members and time.monotonic() - (self.run.exited_at or 0) < _FINISHING_SECONDS:
            await within(_FINISHING_SECONDS, self.outlast(members.values()))
            members = await self.members()
        return members

    async def main(self) -> Process | None:
        """The oldest process at the top of what is left, which stands for a daemon."""
        members = await self.members()
        tops = (process for process in members.values() if process.parent not in members)
        return min(tops, key=lambda process: (process.born, process.pid), default=None)

    async def terminate(self, number: int, scope: StopScope) -> None:
        """Signal the group or the leader, then the rest in waves, until none is left."""
        members = await self.members()
        head = members.get(self.run.pid)
        if head is None and self.run.code == 0:
            head = await self.main() if members else None
        if head and scope is StopScope.LEADER:
            _signal([head], number)
            await self.outlast([head])
        elif head:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(head.group, number)  # at once, so that no fork slips between
                os.killpg(head.group, signal.SIGCONT)
            await self.outlast([each for each in members.values() if each.group == head.group])
        while members and (members := await self.members()):
            _signal(members.values(), number)
            await self.outlast(members.values())

    async def kill(self) -> list[int]:
        """SIGKILL until none is left. Returns the pids that we may not or could not kill."""
        members = await self.members()
        deadline = time.monotonic() + _KILL_SECONDS
        while members and time.monotonic() < deadline:
            _signal(members.values(), signal.SIGKILL)
            await within(0.5, self.outlast(members.values()))
            members = await self.members()
        return list(members)

    async def outlast(self, processes: Collection[Process], slowest: float = 0.05) -> None:
        pause = 0.002
        for process in processes:
            if process.pid == self.run.pid:
                await self.run.exited.wait()
            while is_alive(process):
                await asyncio.sleep(pause)
                pause = min(pause * 2, slowest)


def _signal(processes: Collection[Process], number: int) -> None:
    for process in processes:
        if is_alive(process):
            with suppress(ProcessLookupError, PermissionError):
                os.kill(process.pid, number)
                os.kill(process.pid, signal.SIGCONT)  # a suspended process can't act on a signal
