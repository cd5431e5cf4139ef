"""The running controller: its parts, and how it ends."""

import asyncio
import os
from contextlib import suppress
from typing import TYPE_CHECKING

from ..core.concurrency import race
from ..core.errors import RuneyaError, Unreachable
from ..core.files import write_atomically
from ..core.process.runtime import Address, RuntimeDir
from ..core.protocol.channel import Call, ChannelClosed
from ..core.protocol.operations import Info, Outcome, Pids, StopRequest
from ..core.protocol.unit import LOCAL_AGENT
from ..core.removal import wait_out_removal
from .agents.link import Link
from .agents.local import LocalAgent
from .dashboard.tickets import Tickets
from .hostnames import Hostnames
from .jobs.checkout_removal import RemovalWatch
from .jobs.idle_shutdown import Lease
from .jobs.runner import do_jobs
from .observe.diagnosis.run_journal import RunJournal
from .observe.notifications.notifier import Notifier
from .reconcile.operations import Operations
from .reconcile.reconciler import Reconciler
from .reconcile.task_inputs import TaskInputs
from .remote.services import RemoteServices
from .state.applied import applied_path

if TYPE_CHECKING:
    from .ai.conversations.operations import Conversations
    from .observe.traces.collector import SpanCollector

_REQUESTS_NOTED = 256


class Controller:
    def __init__(
        self,
        reconciler: Reconciler,
        local: LocalAgent,
        stack_id: str,
        runtime: RuntimeDir,
        address: Address,
    ) -> None:
        self.reconciler = reconciler
        self.state = reconciler.state
        self.events = reconciler.events
        self._remote = RemoteServices(reconciler)
        self.operations = Operations(reconciler)
        self.address = address
        self.notifier = Notifier(self.events, self.state)
        self.journal = RunJournal(reconciler)
        reconciler.hooks += self._remote, self.notifier, self.journal
        self._inputs = TaskInputs(reconciler)
        reconciler.hooks.append(self._inputs)
        self.removal = RemovalWatch(self.state.store.data)
        port = int(address.url.rpartition(":")[2])
        self.hostnames = Hostnames(reconciler, self.operations, runtime, port)
        reconciler.hooks.append(self.hostnames)
        self.tickets = Tickets()
        self.lease = Lease(
            reconciler,
            self.down,
            is_busy=lambda: bool(self._conversations and self._conversations.is_busy),
            activity=lambda: self._conversations.changes.generation if self._conversations else 0,
        )
        self.is_down = False
        self.finished = asyncio.Event()
        self._runtime = runtime
        runtime.label(self.state.store.data)
        self._local = local
        self._link = reconciler.links[LOCAL_AGENT] = Link(LOCAL_AGENT, local, stack_id, reconciler)
        self._tasks = asyncio.TaskGroup()
        self._linking: asyncio.Task[None] | None = None
        self._going_down: asyncio.Task[Outcome | RuneyaError] | None = None
        self._conversations: Conversations | None = None
        self._collector: SpanCollector | None = None

    @property
    def missing_spans(self) -> dict[str, str]:
        """Say why an agent's latest spans may be missing, by its name."""
        return dict(self._collector.problems) if self._collector else {}

    @property
    def conversations(self) -> "Conversations":
        """Made on first use, so that a controller that runs no AI imports none of it."""
        if not self._conversations:
            if self.reconciler.going_down or self.finished.is_set():
                raise Unreachable("The stack is going down.", "Try again in a moment.")
            from .ai.conversations.operations import Conversations

            self._conversations = Conversations(self.state, self.events, self.notifier, self._tasks)
        return self._conversations

    async def run(self) -> None:
        """Until `finished` is set. Unless the stack was taken down, its services run on."""
        async with self._tasks as tasks:
            self._linking = tasks.create_task(self._link.keep_up())
            await race(
                self.finished.wait(),
                self._local.watch(),
                self.state.watch(),
                self.notifier.run(),
                self._remote.run(),
                self.hostnames.run(),
                self.journal.run(),
                self._inputs.run(),
                self.reconciler.shared.run(str(self._runtime.path)),
                self.removal.run(self.down),
                self.lease.expire(),
                self._jobs(),
                self._collect_spans(),
            )
            data = self.state.store.data
            await wait_out_removal(data.events, applied_path(data))  # for the writes held back
            self.journal.save()
            self.reconciler.closing = True
            for task in filter(None, (self._linking, self._going_down)):
                task.cancel()
            await self._interrupt_ai()

    async def _interrupt_ai(self) -> None:
        if self._conversations:
            await self._conversations.close()

    async def _jobs(self) -> None:
        await do_jobs(self.reconciler, self.notifier, lambda: self.conversations)
        await self.finished.wait()

    async def _collect_spans(self) -> None:
        """Wait for a service with telemetry, so that a stack without it loads none of this."""
        changes = self.reconciler.changes
        while not any(unit.telemetry for unit in self.operations.units()):
            await changes.after(changes.generation)
            await asyncio.sleep(0.1)  # a large stack changes all the time as it starts
        from .observe.traces.collector import SpanCollector

        self._collector = SpanCollector(self.reconciler, self.hostnames.send_spans_to)
        await self._collector.run()

    def claim_request(self, request_id: str) -> None:
        """Note a request before acting on it, so that no later controller acts on it again."""
        path, noted = self._runtime.path / "requests", []
        with suppress(OSError):
            noted = path.read_bytes().split()
        if (mark := request_id[:64].encode("utf-8", "replace").hex().encode()) in noted:
            raise RuneyaError(
                "The controller died while it handled this command, which may have taken effect.",
                "It was not sent again. See 'runeya status', and repeat it if need be.",
            )
        with suppress(OSError):
            write_atomically(path, b"\n".join([*noted[-_REQUESTS_NOTED:], mark]), sync=False)

    async def info(self) -> Info:
        await self._link.measure(5)  # so that the pids are those of live processes
        agent = self._local.address if self._link.connected.is_set() else None
        return Info(
            url=self.address.url,
            token=self.address.token,
            agent_url=agent and agent.url,
            pids=Pids(os.getpid(), agent and agent.pid, agent and self._link.keeper_pid),
            version=self.address.version,
            root=str(self.state.store.data.root),
            environment=self.state.plan.environment,
            daemon_logs=str(self._runtime.path),
            named_url=self.hostnames.dashboard_url,
            proxy_problem=self.hostnames.problem,
        )

    async def down(self, request: StopRequest) -> Outcome:
        """Once begun it goes through, even if the caller hangs up. A second call can add `kill`."""
        self.reconciler.going_down = True
        if self._conversations:
            self._conversations.refuse_more()
        begun = await self.operations.stop(StopRequest(kill=request.kill, wait=False), "down")
        self._going_down = self._going_down or self._tasks.create_task(self._go_down(begun))
        if not request.wait:
            return begun
        result = await asyncio.shield(self._going_down)
        if isinstance(result, RuneyaError):
            raise result
        return result

    async def _go_down(self, begun: Outcome) -> Outcome | RuneyaError:
        result: Outcome | RuneyaError
        await self._interrupt_ai()
        try:
            result = await self.operations.await_stop(begun)
        except RuneyaError as error:
            result = error
        await self.operations.remove_temporary()
        await self._remote.release()
        await self.hostnames.release()
        while not self.is_down:
            with suppress(Unreachable):
                await self._dismiss_local_agent()
        self.events.add("stack_down", {})
        asyncio.get_running_loop().call_later(0.02, self.finished.set)  # after the answers are out
        return result

    async def _dismiss_local_agent(self) -> None:
        async with self._link.call(Call.SHUTDOWN, timeout=60) as channel:
            assert self._linking
            self.reconciler.closing = True
            self._linking.cancel()  # or it would revive the agent
            with suppress(ChannelClosed):
                await channel.receive()
        await self._local.gone()
        self.is_down = not self._runtime.ledger.exists()
        if not self.is_down:  # it died before it was through
            self.reconciler.closing = False
            self._linking = self._tasks.create_task(self._link.keep_up())
