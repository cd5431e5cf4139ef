"""Keeps the files, the orchestrator, the agents and the event log in step with one another."""

import os
from collections.abc import Awaitable, Callable, Container, Hashable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from ..core.clock import epoch_ms
from ..core.concurrency import Bell
from ..core.control import Directive, Happening, Report
from ..core.environment import inheritable
from ..core.errors import RuneyaError
from ..core.paths import DataDir
from ..core.unit import LOCAL_AGENT, Unit
from .agents.fleet import Fleet
from .agents.link import Link
from .events import EventLog
from .happenings import events_of, fingerprint
from .live_state import LiveState
from .orchestration.applied import AppliedFile, Entry, load_applied
from .orchestration.board import Board
from .orchestration.former_logs import FormerLogRecorder
from .orchestration.orchestrator import Inherited, Orchestrator
from .planning.plan import spec_digest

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
        self.fresheners: list[Callable[[Unit], Awaitable[None]]] = []  # before a one-off command
        self.shortcuts_running = 0
        self.going_down = False  # nothing may start any more
        self.keeper_survived = False  # the controller before this one
        self.closing = False  # we are letting go of the agents
        self._applied = AppliedFile(data)
        self._former_logs = FormerLogRecorder(data, self.board.entries)
        self._revived = revived
        self._inherited = Inherited.of(inheritable(os.environ))
        self._last_recorded: dict[str, Hashable] = {}  # by agent
        self.fleet = Fleet(state, self.links, stack_id, self, self._is_busy)
        self._follow_agents()
        state.on_change = self._files_changed

    def settle(self) -> None:
        """Send whatever orders have become due. They are saved first, so none is ever forgotten."""
        outboxes = self.orchestrator.take_orders()
        unsaved, self.orchestrator.unsaved = self.orchestrator.unsaved, {}
        self._applied.save(self.board.entries, unsaved)
        self._former_logs.note(self.board.entries, unsaved, self._renamed_to)
        for name, outbox in outboxes.items():
            if name not in self.links:
                continue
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

    def abandon_unpaired(self) -> list[str]:
        """Give up what was left on agents that are no longer paired. Returns warnings."""
        self._follow_agents()
        if self.state.problem or not self.fleet.is_sure():
            return []
        left = [e for e in self.board.entries.values() if e.order and e.host not in self.links]
        warnings = [
            f"{entry.unit.label} may still run on '{entry.host}', which is no longer paired. "
            "To end all that runs there, run on that machine: runeya agent stop"
            for entry in left
            if entry.may_run
        ]
        for entry in left:
            self.orchestrator.abandon(entry)
        return warnings

    def agent_connected(self, link: Link, report: Report) -> None:
        self._review_links()
        self.fleet.note_contact(link)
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
        known = {fingerprint(e.type, e.payload, e.ts) for e in self.events.recent}
        known.add(self._last_recorded.get(link.name))
        marks = [fingerprint(*event) for event in self._events_of(link, report.happenings)]
        repeated = max((at + 1 for at, mark in enumerate(marks) if mark in known), default=0)
        self._record(link, report, repeated)

    def agent_reported(self, link: Link, report: Report) -> None:
        self.board.clock_offsets_ms[link.name] = link.clock_offset_us // 1000
        if report.processes or report.happenings or not report.pulse:
            self.orchestrator.observe(link.name, report.processes)
            self._record(link, report)

    def agent_lost(self, link: Link) -> None:
        self.fleet.note_contact(link)
        if not self.closing:
            self.orchestrator.disconnected(link.name)
            if self.links.get(link.name) is link:
                self.events.add("agent_lost", {"agent": link.name})
            self._review_links()
            self.settle()

    def agent_missed(self, link: Link) -> None:
        if link.name != LOCAL_AGENT:
            self._follow_agents()
            self.changes.ring()

    def _is_busy(self, agent: str) -> bool:
        return any(e.host == agent and e.may_run for e in self.board.entries.values())

    def _follow_agents(self) -> None:
        self.fleet.follow()
        self._review_links()

    def _review_links(self) -> None:
        board, remote = self.board, [self.links[name] for name in self.fleet.agents]
        board.dialing = {link.name for link in remote if not (link.endpoint or link.problem)}
        board.troubles = {link.name: link.problem for link in remote if link.problem}
        board.clock_offsets_ms = {link.name: link.clock_offset_us // 1000 for link in remote}
        for host in {e.host for e in board.entries.values()} - {LOCAL_AGENT, *self.links}:
            board.troubles[host] = RuneyaError(
                "It has no valid record of its own in agents.json.",
                "Run 'runeya check', or pair with it: runeya agent add NAME URL.",
            )

    def _events_of(
        self, link: Link, happenings: Iterable[Happening]
    ) -> Iterator[tuple[str, dict[str, Any], int]]:
        """With times by our clock."""
        for happening in happenings:
            entry = self.board.entries.get(happening.process.id)
            ts = happening.ts
            if link.name != LOCAL_AGENT:
                ts = min(ts - link.clock_offset_us // 1000, epoch_ms())
            for kind, payload in events_of(happening, entry and entry.unit, link.name):
                yield kind, payload, ts

    def _record(self, link: Link, report: Report, repeated: int = 0) -> None:
        if told := list(self._events_of(link, report.happenings))[repeated:]:
            self.events.add_all(told)
            self._last_recorded[link.name] = fingerprint(*told[-1])
        self.settle()
        if report.happenings:
            link.send(Directive(recorded=report.happenings[-1].number))

    def _files_changed(self) -> None:
        self._follow_agents()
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

    def _renamed_to(self, gone: Entry, older: Container[str]) -> str | None:
        """Find the new unit that runs just what `gone` ran, under another name."""
        stack = self.state.stack
        for key, planned in self.state.plan.units.items():
            if stack and planned.spec and key not in older:
                as_before = replace(planned.spec, id=gone.unit.id)
                if spec_digest(stack.local.stack_id or "", gone.host, as_before) == gone.digest:
                    return key
        return None
