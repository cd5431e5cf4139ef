"""An agent: its keeper, and the stacks that it hosts."""

import asyncio
import logging
import os
import signal
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.concurrency import race
from ..core.errors import BadRequest
from ..core.process.daemon import keep_pid_lock
from ..core.process.garbage_collection import collect_garbage
from ..core.process.runtime import RuntimeDir
from ..core.process.suspension import LOOK_SECONDS, is_suspended, wake
from ..core.protocol.control import Command
from ..parsers.sandbox.host import ParserHost
from .containers.notes import Notes
from .keeper.client import KeeperClient
from .logs.sweeper import Sweeper
from .supervision.hosted_stack import HostedStack
from .supervision.ledger import Ledger
from .supervision.process_table import ProcessTable
from .supervision.spawner import Spawner
from .supervision.supervisor import Supervisor

if TYPE_CHECKING:
    from .server.policy import Policy

_log = logging.getLogger(__name__)


class _Leaving(Exception):
    """Ends every task of the agent and none of its services."""


class Agent:
    def __init__(
        self,
        runtime: RuntimeDir,
        logs_of: Callable[[str], Path],
        launcher: Spawner,
        parsers: ParserHost,
    ) -> None:
        self.launcher = launcher
        self.finished = asyncio.Event()
        self.sweeper = Sweeper()
        self._runtime = runtime
        self._logs_of = logs_of
        self._parsers = parsers
        self._stacks: dict[str, HostedStack] = {}
        self._shutting_down = False

    def stack(self, stack_id: str) -> HostedStack:
        if not (0 < len(stack_id) <= 64 and stack_id.replace("-", "").isalnum()):
            raise BadRequest("That is no stack id.")
        if stack_id not in self._stacks:
            self._stacks[stack_id] = HostedStack(
                stack_id, self._logs_of(stack_id), self.launcher, self._parsers, dict(os.environ)
            )
        return self._stacks[stack_id]

    async def shut_down(self) -> None:
        """Stop whatever still runs, then the keeper."""
        for stack in self._stacks.values():
            stack.stop_watching()
        while busy := [each for each in self._supervisors() if not each.status().status.inactive]:
            for supervisor in busy:  # again and again, since an order to start may cross ours
                supervisor.obey(Command(supervisor.next.spec.id, -1, run=False))
            await asyncio.sleep(0.01)
        for supervisor in self._supervisors():
            await supervisor.log.drain()
        for note in self.launcher.containers.all():
            await self.stack(note.key.partition("/")[0]).remove_container(note)
        await self.launcher.keeper_ready()
        self._shutting_down = True
        await self.launcher.keeper.quit()
        await self.launcher.ledger.close()

    def adopt(self) -> None:
        keeper = self.launcher.keeper
        notes: dict[str, dict[str, Any]] = defaultdict(dict)
        for key, value in keeper.inherited_notes.items():
            stack_id, _, rest = key.partition("/")
            notes[stack_id][rest] = value
        keeper.inherited_notes = {}
        for stack_id, held in notes.items():
            self.stack(stack_id).adopt(held)
        self._discard_unowned_runs()

    async def halt_unowned_containers(self) -> None:
        owned = {supervisor.key for supervisor in self._supervisors()}
        if notes := [note for note in self.launcher.containers.all() if note.key not in owned]:
            from .containers import leftovers

            await leftovers.halt(notes, self.launcher)

    def leave(self) -> None:
        """Let go of everything and end nothing."""
        for stack in self._stacks.values():
            stack.stop_watching()
            stack.reporter.unrecorded.save()
        for supervisor in self._supervisors():
            supervisor.leave()
        self.launcher.ledger.flush()
        self.launcher.keeper.abandon()

    async def replace_lost_keepers(self) -> None:
        launcher = self.launcher
        while await launcher.keeper.lost.wait() and not self._shutting_down:
            _log.warning("The keeper died; ending what it left and starting another.")
            while any(supervisor.tree for supervisor in self._supervisors()):
                await asyncio.sleep(0.02)  # each service is being stopped by its own policy
            launcher.keeper = await _join_keeper(self._runtime, launcher.table, launcher.ledger)
            for stack in self._stacks.values():
                stack.save()
            self._discard_unowned_runs()  # it may be the same keeper, if only the socket broke

    def _discard_unowned_runs(self) -> None:
        owned = {supervisor.record.run for supervisor in self._supervisors()}
        for run in list(self.launcher.keeper.runs.values()):
            if run.id not in owned:  # such as a check or a stop command of the agent before us
                self.launcher.discard_later(run)

    def _supervisors(self) -> list[Supervisor]:
        return [each for stack in self._stacks.values() for each in stack.supervisors.values()]


@asynccontextmanager
async def open_agent(
    runtime: RuntimeDir, logs_of: Callable[[str], Path], policy: "Policy | None" = None
) -> AsyncIterator[Agent]:
    """An agent that has adopted whatever its keeper holds. On exit, the services run on."""
    table = ProcessTable()
    ledger = Ledger(runtime, table)
    keeper = await race(_join_keeper(runtime, table, ledger), _keep_awake(runtime))
    try:
        async with ParserHost() as parsers, asyncio.TaskGroup() as tasks:
            spawner = Spawner(keeper, table, ledger, tasks, Notes(runtime), policy)
            agent = Agent(runtime, logs_of, spawner, parsers)
            try:
                agent.adopt()
                await agent.halt_unowned_containers()
                tasks.create_task(agent.replace_lost_keepers())
                tasks.create_task(agent.sweeper.run())
                tasks.create_task(_keep_awake(runtime))
                tasks.create_task(collect_garbage())
                tasks.create_task(_wake_strays(runtime, table))
                yield agent
            finally:
                agent.leave()
            raise _Leaving
    except* _Leaving:
        pass


async def _join_keeper(runtime: RuntimeDir, table: ProcessTable, ledger: Ledger) -> KeeperClient:
    keeper = await KeeperClient.connect(runtime)
    table.keeper_pid = keeper.pid
    await ledger.open(keeper.epoch)
    return keeper


async def _keep_awake(runtime: RuntimeDir) -> None:
    """Other daemons are replaced when they freeze, but the keeper would take the services along."""
    while True:
        await asyncio.sleep(LOOK_SECONDS)
        if not keep_pid_lock(runtime.agent):
            os._exit(0)  # our lock was deleted, and another agent has taken our place
        if (keeper := runtime.keeper.holder()) and keeper.pid and is_suspended(keeper.pid):
            _log.warning("The keeper was suspended; waking it.")
            with suppress(ProcessLookupError):
                os.kill(keeper.pid, signal.SIGCONT)


async def _wake_strays(runtime: RuntimeDir, table: ProcessTable) -> None:
    """A daemon that froze as it started, and lost its launcher, exits once it is awake."""

    def is_stray(argv: list[str], parent: int) -> bool:
        if argv[3:] and argv[3].endswith("sandbox/worker_main.py"):
            return argv[4:5] != [str(parent)]
        programs = (word == "runeya.agent" or word.endswith("keeper/__main__.py") for word in argv)
        return str(runtime.path) in argv and any(programs)

    await asyncio.sleep(LOOK_SECONDS)  # the stack's start comes first
    wake((await table.snapshot()).processes, is_stray)
