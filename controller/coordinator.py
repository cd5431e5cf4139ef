"""Keeps the files, the orchestrator, the agents and the event log in step with one another."""

import os
from collections.abc import Awaitable, Callable, Container, Hashable
from dataclasses import replace

from ..core.concurrency import Bell
from ..core.control import Directive, Report
from ..core.environment import inheritable
from ..core.paths import DataDir
from ..core.unit import LOCAL_AGENT
from .agents.link import Link
from .events import EventLog
from .happenings import events_of, fingerprint
from .live_state import LiveState
from .orchestration.applied import AppliedFile, load_applied
from .orchestration.board import Board
from .orchestration.orchestrator import Inherited, Orchestrator

_ORDERS_PER_MESSAGE = 50  # the agent starts on the first while we encode the rest


class Coordinator:
    def __init__(self, data: DataDir, state: LiveState, stack_id: str, revived: bool) -> None:
        self.state = state
        self.events = EventLog(data.events)
        self.board = Board(load_applied(data))
        self.orchestrator = Orchestrator(
            self.board, lambda key: state.plan.units.get(key), stack_id
        )
        self.links: dict[str, Link] = {}
        self.changes = Bell()
        # Awaited before a start reads the plan, which they may change. They return warnings.
        self.preparers: list[Callable[[], Awaitable[list[str]]]] = []
        self.going_down = False  # nothing may start any more
        self.keeper_survived = False  # the controller before this one
        self.closing = False  # we are letting go of the agents
        self._applied = AppliedFile(data)
        self._revived = revived
        self._inherited = Inherited.of(inheritable(os.environ))
        state.on_change = self._files_changed

    def settle(self) -> None:
        """Send whatever orders have become due. They are saved first, so none is ever forgotten."""
        outboxes = self.orchestrator.take_orders()
        unsaved, self.orchestrator.unsaved = self.orchestrator.unsaved, {}
        self._applied.save(self.board.entries, unsaved)
        for name, outbox in outboxes.items():
            for start in range(0, max(len(outbox.orders), 1), _ORDERS_PER_MESSAGE):
                orders = tuple(outbox.orders[start : start + _ORDERS_PER_MESSAGE])
                bases = {order.base: outbox.bases[order.base] for order in orders if order.base}
                forget = () if start else tuple(outbox.forget)
                self.links[name].send(Directive(orders, bases, forget=forget))
        self.changes.ring()

    def recheck(self) -> None:
        """One of the board's gates may have opened."""
        self.orchestrator.gates_changed()
        self.settle()

    def agent_connected(self, link: Link, report: Report) -> None:
        local, first = link.name == LOCAL_AGENT, link.connections == 1
        # With every daemon gone, as after a reboot, nothing starts again until someone asks.
        resume = self.keeper_survived or not (local and first and not report.processes)
        self.orchestrator.connected(link.name, report.processes, resume)
        directive = self._settings_for(link)
        if local:
            key, variables = self._inherited
            directive = replace(directive, bases={key: variables}, stack_base=key)
        link.send(directive)
        if not first or self._revived:
            self.events.add("agent_connected", {"agent": link.name})
        # The agent repeats what it never saw acknowledged, which we may have recorded all the same.
        self._record(
            link, report, {fingerprint(e.type, e.payload, e.ts) for e in self.events.recent}
        )

    def agent_reported(self, link: Link, report: Report) -> None:
        self.orchestrator.observe(link.name, report.processes)
        self._record(link, report)

    def agent_lost(self, link: Link) -> None:
        if not self.closing:
            self.orchestrator.disconnected(link.name)
            self.events.add("agent_lost", {"agent": link.name})
            self.settle()

    def _record(self, link: Link, report: Report, known: Container[Hashable] = ()) -> None:
        for happening in report.happenings:
            entry = self.board.entries.get(happening.process.id)
            for kind, payload in events_of(happening, entry and entry.unit):
                if fingerprint(kind, payload, happening.ts) not in known:
                    self.events.add(kind, payload, happening.ts)
        self.settle()
        if report.happenings:
            link.send(Directive(recorded=report.happenings[-1].number))

    def _files_changed(self) -> None:
        if problem := self.state.problem:
            self.events.add("state_invalid", {"message": problem.message, "fix": problem.fix})
        else:
            self.events.add("state_changed", {"environment": self.state.plan.environment})
            for link in self.links.values():
                link.send(self._settings_for(link))
        self.settle()  # whatever changed the files may have taken the applied state with it

    def _settings_for(self, link: Link) -> Directive:
        if not self.state.stack:  # never valid in our time: the agent's own are better than none
            return Directive()
        plan = self.state.plan
        # Another machine gets the secrets of its own services only, with their specs.
        secrets = plan.secrets if link.name == LOCAL_AGENT else None
        return Directive(log_settings=plan.log_settings, secrets=secrets)
