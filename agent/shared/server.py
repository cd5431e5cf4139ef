"""Serves the worktrees' controllers, until none of them uses a shared service."""

import asyncio
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...core.concurrency import race
from ...core.errors import BadRequest
from ...core.process.daemon import keep_pid_lock
from ...core.process.runtime import RuntimeDir
from ...core.protocol.control import AgentEvent, Command, CommandBatch
from ...core.protocol.sharing import LONGEST_MESSAGE, SOCKET, Instance, SharedReport, SharedRequest
from ...core.protocol.status import Cause, ListeningPort, ProcessStatus, Status, Usage
from ..agent import Agent
from .leases import Leases

_LOOK_SECONDS = 2.0
_LOOKS_TO_DROP = 3  # a user's daemons make a deleted lock again within this time
_LOOKS_FOR_A_FIRST_USER = 15
_LOST = "its spec was lost with the daemons; run: runeya up -d"


class SharedServer:
    def __init__(self, agent: Agent, runtime: RuntimeDir) -> None:
        self._agent, self._runtime = agent, runtime
        self._stack = agent.stack("shared")
        self._file = runtime.path / "leases.json"
        self._leases = Leases()
        with suppress(OSError, BadRequest):
            self._leases = Leases.loads(self._file.read_bytes())
        self._connections: dict[asyncio.StreamWriter, SharedRequest] = {}
        self._listening: dict[str, tuple[ListeningPort, ...]] = {}
        self._may_end = False
        self._ending = asyncio.Event()
        self._server: asyncio.Server | None = None
        self._apply(self._leases.resume(self._processes()))

    async def listen(self) -> None:
        if self._server:
            self._server.close()
        self._server = await asyncio.start_unix_server(self._serve, SOCKET, limit=LONGEST_MESSAGE)

    async def run(self) -> None:
        await race(self._ending.wait(), self._report_changes(), self._drop_dead_users())
        await self._agent.shut_down()
        self._runtime.clear()
        self._report()  # last, so that the last user's `down` returns with nothing left

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, BadRequest):
            while line := await reader.readline():
                if self._ending.is_set():
                    continue  # it asks the next agent, once we are gone
                request = self._connections[writer] = SharedRequest.loads(line)
                self._may_end = True
                commands = self._leases.take(request, self._processes())
                self._apply(commands, request.batch)
                if settings := request.batch.log_settings:
                    self._agent.sweeper.tell(self._stack.logs, settings)
                if request.batch.measure:
                    self._report(usage=await self._stack.usage())
        self._connections.pop(writer, None)
        writer.close()

    def _apply(self, commands: list[Command], batch: CommandBatch | None = None) -> None:
        self._stack.apply(replace(batch or CommandBatch(), orders=tuple(commands)))
        self._runtime.write(self._file, self._leases.dumps().encode())
        self._stack.reporter.nudge()

    async def _report_changes(self) -> None:
        reporter = self._stack.reporter
        async for report in reporter.reports(lambda: 0):
            reporter.unrecorded.recorded(reporter.unrecorded.latest)
            self._listening |= {each.id: each.listening for each in report.processes}
            if self._is_idle():
                self._ending.set()
                return
            self._report(report.happenings)

    async def _drop_dead_users(self) -> None:
        missed, looks = dict[str, int](), 0
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            connected = {request.user for request in self._connections.values()}
            away = (user for user in self._leases.by_user if user not in connected)
            missed = {user: missed.get(user, 0) + 1 for user in away if not _is_alive(user)}
            for user in [user for user, count in missed.items() if count >= _LOOKS_TO_DROP]:
                self._may_end = True
                self._apply(self._leases.drop(user, self._processes()))
            if (looks := looks + 1) == _LOOKS_FOR_A_FIRST_USER:
                self._may_end = True
                self._stack.reporter.nudge()

    async def restore_files(self) -> None:
        """Make the lock, the leases and the socket again, if a cleaner has deleted them."""
        while keep_pid_lock(self._runtime.controller):
            if not (self._ending.is_set() or (self._runtime.path / SOCKET).exists()):
                os.chdir(self._runtime.path)
                await self.listen()
                self._apply([])
            await asyncio.sleep(_LOOK_SECONDS)

    def _is_idle(self) -> bool:
        resting = all(each.status.inactive for each in self._processes().values())
        return self._may_end and resting and not self._leases.is_any_held()

    def _processes(self) -> dict[str, ProcessStatus]:
        return {key: each.status() for key, each in self._stack.supervisors.items()}

    def _report(
        self, events: tuple[AgentEvent, ...] = (), usage: dict[str, Usage] | None = None
    ) -> None:
        if self._is_idle() and not self._ending.is_set():
            return  # `run` reports that
        for writer, request in self._connections.items():
            instances = tuple(map(self._instance, request.batch.orders))
            seen = {each.process.id for each in instances if each.defined_in}
            theirs = tuple(event for event in events if event.process.id in seen)
            writer.write(SharedReport(instances, theirs, usage).dumps().encode() + b"\n")

    def _instance(self, order: Command) -> Instance:
        users = len(self._leases.users_of(order.id))
        if not (supervisor := self._stack.supervisors.get(order.id)) or (users and not order.run):
            none = ProcessStatus(order.id, "", order.number, Status.STOPPED)
            if order.run:
                none = replace(none, status=Status.FAILED, cause=Cause.CANNOT_START, reason=_LOST)
            else:
                none = replace(none, reason="stopped using it" if users else "stopped on request")
            return Instance(none, users)
        spec, listening = supervisor.next.spec, self._listening.get(order.id, ())
        return Instance(
            replace(supervisor.status(), order=order.number, listening=listening),
            users,
            self._leases.defined_in.get(order.id, "another checkout"),
            differs=bool(order.spec and replace(order.spec, name=spec.name) != spec),
            ports=spec.ports,
        )


def _is_alive(user: str) -> bool:
    """Count any of its daemons, since its services outlive its controller."""
    runtime = RuntimeDir(Path(user))
    return any(lock.holder() for lock in (runtime.controller, runtime.agent, runtime.keeper))
