"""Sends the commands for shared services to the repository's shared agent, in place of our own.

To the orchestrator they are local units. A run takes a lease on the one instance, and a stop
gives it up.
"""

import asyncio
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace

from ...core.concurrency import ChangeSignal
from ...core.errors import RuneyaError
from ...core.paths import private_folder
from ...core.protocol.control import AgentEvent, Command, CommandBatch
from ...core.protocol.sharing import Instance, SharedReport, SharedRequest
from ...core.protocol.status import Cause, ProcessStatus, ServiceRow, Status, Usage
from ...core.protocol.unit import LOCAL_AGENT
from ..agents.shared import SharedLink
from ..plan.live_state import LiveState
from ..plan.secret_commands import fill_spec
from ..state.applied import Action
from ..state.checkouts.git import shared_folder
from ..state.events import Event
from .hooks import Hook
from .orchestrator import Inherited, Orchestrator, Outbox

_MEASURE_SECONDS = 3


class SharedServices(Hook):
    def __init__(
        self,
        state: LiveState,
        orchestrator: Orchestrator,
        inherited: Inherited,
        observed: Callable[[Iterable[AgentEvent]], None],
    ) -> None:
        self._state, self._orchestrator, self._stack = state, orchestrator, orchestrator.stack
        self._data, self._inherited, self._observed = state.store.data, inherited, observed
        self._home = shared_folder(self._data.root)
        self._link = self._home and SharedLink(self._home, self._request, self._heard, self._failed)
        self._user = ""
        self._local: set[str] = set()  # the units that our own agent knows
        self._last: dict[str, Command] = {}  # for each of the others
        self._staged: dict[str, tuple[Command, dict[str, dict[str, str]]]] = {}  # with a spec
        self._leased: set[str] = set()  # until a stop is confirmed
        self._instances: dict[str, Instance] = {}
        self._restart: set[str] = set()  # labels
        self._usage: dict[str, Usage] = {}
        self._measured = ChangeSignal()

    async def run(self, user: str) -> None:
        self._user = user
        await (self._link.keep_up() if self._link else asyncio.Event().wait())

    def divert(self, outbox: Outbox) -> None:
        """Take the shared units' commands out of what is about to go to our own agent."""
        commands, outbox.commands = outbox.commands, []
        before = dict(self._last)
        for command in commands:
            key, state = command.id, self._stack.units.get(command.id)
            shared = bool(state and state.unit.shared)
            if command.spec and (shared or key in self._last):
                bases = {command.base: outbox.bases[command.base]} if command.base else {}
                self._staged[key] = command, bases
            if shared if command.run else key in self._last or (shared and key not in self._local):
                outbox.forget += [key] * (key in self._local)
                self._local.discard(key)
                self._take(command)
            else:
                outbox.commands.append(self._for_own_agent(command, outbox))
        for key in set(outbox.forget) - self._stack.units.keys():
            self._forget(key)
            self._local.discard(key)
        if self._link and self._last != before:
            self._link.send()

    def with_ours(self, local: Iterable[ProcessStatus], resume: bool) -> list[ProcessStatus]:
        """Complete our own agent's first report. A revived controller takes up its leases."""
        reported = {each.id: each for each in local if each.id not in self._last}
        for key, state in self._stack.units.items() if resume else ():
            sent, own = state.dispatched, reported.get(key)
            here = own and (own.order >= sent.number or not own.status.inactive)
            if state.unit.shared and state.host == LOCAL_AGENT and sent.number and not here:
                reported.pop(key, None)
                if key not in self._last:
                    self._leased.add(key)
                    run, kill = sent.action is Action.RUN, sent.action is Action.KILL
                    self._take(Command(key, sent.number, run, kill))
        self._local = set(reported)
        if self._link:
            self._link.send()
        return [*reported.values(), *map(self._status, self._last.values())]

    async def measure(self) -> dict[str, Usage]:
        if not (self._link and self._leased):
            return {}
        generation = self._measured.generation
        if self._link.send(measure=True):
            await self._measured.after(generation, _MEASURE_SECONDS)
        return self._usage

    async def before_start(self) -> list[str]:
        for key in self._leased:
            self._link_log(key)  # `git clean` may have taken it
        return []

    def on_event(self, event: Event) -> None:
        if event.type == "operation":
            named = set(event.payload["services"])
            by_hand = event.payload["operation"] == "restart"
            self._restart = self._restart | named if by_hand else self._restart - named

    def annotate(self, row: ServiceRow) -> ServiceRow:
        if not ((instance := self._instances.get(row.id)) and instance.users):
            return row
        reason = f"{row.reason}; shared, in use by {instance.users} checkout"
        reason += "s" * (instance.users > 1)
        if instance.differs and row.id in self._leased:
            reason += f"; it runs the definition of {instance.defined_in}, and yours differs"
        return replace(row, reason=reason, ports=instance.ports or row.ports)

    def _take(self, command: Command) -> None:
        self._last[command.id] = command
        if command.run:
            self._leased.add(command.id)
            self._link_log(command.id)
        elif command.id not in self._leased:
            asyncio.get_running_loop().call_soon(self._observe, ())

    def _for_own_agent(self, command: Command, outbox: Outbox) -> Command:
        if command.id in self._last:  # it is shared no longer
            command, bases = self._with_spec(command)
            outbox.bases |= bases
            self._forget(command.id)
        if self._home and command.id not in self._local:
            link = self._data.logs / command.id
            with suppress(OSError):
                if link.readlink().parent.parent.name == self._home.name:
                    link.unlink()
        self._local.add(command.id)
        return command

    def _forget(self, key: str) -> None:
        for table in (self._last, self._staged, self._instances, self._stack.notices):
            table.pop(key, None)
        self._leased.discard(key)

    def _with_spec(self, command: Command) -> tuple[Command, dict[str, dict[str, str]]]:
        if staged := self._staged.get(command.id):
            return replace(command, spec=staged[0].spec, base=staged[0].base), staged[1]
        planned, spec = self._state.plan.units.get(command.id), None
        with suppress(RuneyaError):  # the controller before us had it
            spec = planned and planned.spec and fill_spec(planned.spec, self._orchestrator.secrets)
        return replace(command, spec=spec or None), {}

    def _request(self, measure: bool) -> SharedRequest | None:
        if not self._leased:
            return None
        pairs = [self._with_spec(self._last[key]) for key in sorted(self._leased)]
        bases = {key: base for _, each in pairs for key, base in each.items()}
        plan, (own, variables) = self._state.plan, self._inherited
        batch = CommandBatch(
            tuple(command for command, _ in pairs),
            bases | {own: variables},
            stack_base=own,
            log_settings=plan.log_settings if self._state.stack else None,
            secrets=plan.secrets,
            measure=measure,
        )
        states = self._stack.states_of(self._leased)
        restart = tuple(each.unit.id for each in states if each.unit.label in self._restart)
        return SharedRequest(self._user, str(self._data.root), batch, restart)

    def _heard(self, report: SharedReport) -> None:
        for instance in report.instances:
            process = instance.process
            command, state = self._last.get(process.id), self._stack.units.get(process.id)
            if not (command and state and command.number == process.order):
                continue
            self._instances[process.id], label = instance, state.unit.label
            self._stack.notices.pop(process.id, None)
            if command.run:
                self._restart.discard(label)
            elif process.status.inactive:
                self._leased.discard(process.id)
                self._instances[process.id] = Instance(process)  # no more news of it will come
            if command.run and instance.differs:
                self._stack.notices[process.id] = (
                    f"{label} is shared, and runs as {instance.defined_in} defined it. Your "
                    f"definition differs. To run it for every checkout: runeya restart {label}"
                )
        self._observe(report.events)
        if report.usage is not None:
            self._usage = report.usage
            self._measured.notify()

    def _failed(self, error: RuneyaError) -> None:
        commands = (self._last[key] for key in self._leased)
        failed = (ProcessStatus(each.id, "", each.number, Status.FAILED) for each in commands)
        told = (replace(each, cause=Cause.CANNOT_START, reason=str(error)) for each in failed)
        self._heard(SharedReport(tuple(map(Instance, told))))

    def _observe(self, events: Iterable[AgentEvent]) -> None:
        known = (each for each in self._last.values() if each.id in self._stack.units)
        self._orchestrator.observe(LOCAL_AGENT, list(map(self._status, known)))
        self._observed(events)

    def _status(self, command: Command) -> ProcessStatus:
        instance = self._instances.get(command.id)
        if instance and instance.process.order == command.number:
            return instance.process
        status, reason = Status.STOPPED, "not started"
        if command.id in self._leased:
            status = Status.WAITING if command.run else Status.STOPPING
            reason = "waiting for the shared agent"
        return ProcessStatus(command.id, "", command.number, status, reason=reason)

    def _link_log(self, key: str) -> None:
        """Put the one log among our own, where every reader finds it."""
        assert self._home
        link, target = self._data.logs / key, self._home / "logs" / key
        with suppress(OSError):
            if not self._data.path.is_dir() or (link.is_symlink() and link.readlink() == target):
                return
            for folder in (self._home, target.parent, target, link.parent):
                private_folder(folder)
            if link.is_symlink():
                link.unlink()
            elif link.exists():
                link.rename(f"{link}-before-{int(time.time())}")
            link.symlink_to(target)
