"""Keeps the files, the orchestrator, the agents and the event log in step with one another."""

import os
from collections.abc import Container, Hashable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from ...core.clock import epoch_ms
from ...core.concurrency import ChangeSignal
from ...core.errors import RuneyaError
from ...core.paths import DataDir
from ...core.process.environment import inheritable
from ...core.protocol.control import AgentEvent, CommandBatch, StatusReport
from ...core.protocol.status import Health
from ...core.protocol.unit import LOCAL_AGENT, Unit
from ..agents.fleet import Fleet
from ..agents.link import Link
from ..plan.former_logs import FormerLogRecorder
from ..plan.live_state import LiveState
from ..plan.plan import spec_digest
from ..state.applied import AppliedFile, UnitState, load_applied
from ..state.events import Event, EventLog
from .orchestrator import Inherited, Orchestrator
from .shared_services import SharedServices
from .stack_state import StackState


def events_of(
    agent_event: AgentEvent, unit: Unit | None, agent: str = LOCAL_AGENT
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Give the type and payload of each event that an agent's event amounts to."""
    process = agent_event.process
    who: dict[str, Any] = {"id": process.id, "service": unit.label if unit else process.name}
    if agent != LOCAL_AGENT:  # the event's own time is by our clock, which makes it an estimate
        who |= {"agent": agent, "agentTs": agent_event.ts}
    burst, changed = agent_event.errors, process.status is not agent_event.previous_status
    # An agent sends an error along with a change of status only if the service died of it.
    if burst and burst.count:
        yield "service_error_log", who | burst.to_json() | ({"fatal": True} if changed else {})
    if changed:
        change: dict[str, Any] = {
            "status": process.status,
            "previous": agent_event.previous_status,
            "reason": process.reason,
            "cause": process.cause,
            "pid": process.pid,
            "exitCode": process.exit_code,
            "restarts": process.restarts,
        }
        if burst:
            change |= {"error": burst.text, "errorSeq": burst.seq}
        yield "service_status_changed", who | change
    # Health that merely begins or ends with its process is no news.
    told = process.health in (Health.HEALTHY, Health.UNHEALTHY)
    if told and process.health is not agent_event.previous_health:
        change = {"health": process.health, "previous": agent_event.previous_health}
        yield "service_health_changed", who | change | {"reason": process.reason}


def fingerprint(kind: str, payload: dict[str, Any], ts: int) -> Hashable:
    """Give a key that is equal for two reports of one agent event."""
    ts = payload.get("agentTs", ts)
    return ts, kind, *(str(payload.get(key)) for key in ("id", "status", "health", "seq"))


_COMMANDS_PER_MESSAGE = 50  # the agent starts on the first while we encode the rest


class Reconciler:
    def __init__(self, data: DataDir, state: LiveState, stack_id: str, revived: bool) -> None:
        self.state = state
        self.events = EventLog(data.events, self._on_event)
        self.stack_state = StackState(load_applied(data))
        self.orchestrator = Orchestrator(
            self.stack_state, lambda key: state.plan.units.get(key), stack_id
        )
        self.links: dict[str, Link] = {}
        self.changes = ChangeSignal()
        self.hooks = self.stack_state.hooks
        self.shortcuts_running = 0
        self.going_down = False  # nothing may start any more
        self.keeper_survived = False  # the controller before this one
        self.closing = False  # we are letting go of the agents
        self._applied = AppliedFile(data)
        self._former_logs = FormerLogRecorder(data, self.stack_state.units)
        self._revived = revived
        self._inherited = Inherited.of(inheritable(os.environ))
        self._last_recorded: dict[str, Hashable] = {}  # by agent
        self.shared = SharedServices(state, self.orchestrator, self._inherited, self._record_shared)
        self.hooks.append(self.shared)
        self.fleet = Fleet(state, self.links, stack_id, self, self._is_busy)
        self._follow_agents()
        state.on_change = self._files_changed

    def reconcile(self) -> None:
        """Send the commands that are due. Save them first, so that a crash forgets none."""
        outboxes = self.orchestrator.take_commands()
        unsaved, self.orchestrator.unsaved = self.orchestrator.unsaved, {}
        self._applied.save(self.stack_state.units, unsaved)
        self._former_logs.note(self.stack_state.units, unsaved, self._renamed_to)
        for name, outbox in outboxes.items():
            if name not in self.links:
                continue
            if name == LOCAL_AGENT:
                self.shared.divert(outbox)
            for start in range(0, max(len(outbox.commands), 1), _COMMANDS_PER_MESSAGE):
                commands = tuple(outbox.commands[start : start + _COMMANDS_PER_MESSAGE])
                bases = {each.base: outbox.bases[each.base] for each in commands if each.base}
                forget = () if start else tuple(outbox.forget)
                self.links[name].send(CommandBatch(commands, bases, forget=forget))
        self.changes.notify()

    def recheck(self) -> None:
        """Reconcile after a hook's gate may have opened."""
        self.orchestrator.gates_changed()
        self.reconcile()

    def abandon_unpaired(self) -> list[str]:
        """Give up what was left on agents that are no longer paired. Returns warnings."""
        self._follow_agents()
        if self.state.problem or not self.fleet.is_sure():
            return []
        left = [
            e
            for e in self.stack_state.units.values()
            if e.dispatched.number and e.host not in self.links
        ]
        warnings = [
            f"{unit_state.unit.label} may still run on '{unit_state.host}', "
            "which is no longer paired. To end all that runs there, run on that machine: "
            "runeya agent stop"
            for unit_state in left
            if unit_state.may_run
        ]
        for unit_state in left:
            self.orchestrator.abandon(unit_state)
        return warnings

    def agent_connected(self, link: Link, report: StatusReport) -> None:
        self._review_links()
        self.fleet.note_contact(link)
        local, first = link.name == LOCAL_AGENT, link.connections == 1
        # With every daemon gone, as after a reboot, nothing starts again until someone asks.
        resume = self.keeper_survived or not (local and first and not report.processes)
        processes = self.shared.with_ours(report.processes, resume) if local else report.processes
        self.orchestrator.connected(link.name, processes, resume)
        batch = self._settings_for(link)
        if local:
            key, variables = self._inherited
            batch = replace(batch, bases={key: variables}, stack_base=key)
        link.send(batch)
        if not first or self._revived:
            self.events.add("agent_connected", {"agent": link.name})
        # The agent repeats what it never saw acknowledged, which we may have recorded all the same.
        known = {fingerprint(e.type, e.payload, e.ts) for e in self.events.recent}
        known.add(self._last_recorded.get(link.name))
        marks = [fingerprint(*event) for event in self._events_of(link, report.happenings)]
        repeated = max((at + 1 for at, mark in enumerate(marks) if mark in known), default=0)
        self._record(link, report, repeated)

    def agent_reported(self, link: Link, report: StatusReport) -> None:
        self.stack_state.clock_offsets_ms[link.name] = link.clock_offset_us // 1000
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
            self.reconcile()

    def agent_missed(self, link: Link) -> None:
        if link.name != LOCAL_AGENT:
            self._follow_agents()
            self.changes.notify()

    def _on_event(self, event: Event) -> None:
        for hook in self.hooks:
            hook.on_event(event)

    def _is_busy(self, agent: str) -> bool:
        return any(e.host == agent and e.may_run for e in self.stack_state.units.values())

    def _follow_agents(self) -> None:
        self.fleet.follow()
        self._review_links()

    def _review_links(self) -> None:
        stack_state, remote = self.stack_state, [self.links[name] for name in self.fleet.agents]
        stack_state.dialing = {link.name for link in remote if not (link.endpoint or link.problem)}
        stack_state.link_errors = {link.name: link.problem for link in remote if link.problem}
        stack_state.clock_offsets_ms = {link.name: link.clock_offset_us // 1000 for link in remote}
        for host in {e.host for e in stack_state.units.values()} - {LOCAL_AGENT, *self.links}:
            stack_state.link_errors[host] = RuneyaError(
                "It has no valid record of its own in agents.json.",
                "Run 'runeya check', or pair with it: runeya agent add NAME URL.",
            )

    def _events_of(
        self, link: Link, agent_events: Iterable[AgentEvent]
    ) -> Iterator[tuple[str, dict[str, Any], int]]:
        """Give the events, with times by our clock."""
        for agent_event in agent_events:
            unit_state = self.stack_state.units.get(agent_event.process.id)
            ts = agent_event.ts
            if link.name != LOCAL_AGENT:
                ts = min(ts - link.clock_offset_us // 1000, epoch_ms())
            for kind, payload in events_of(agent_event, unit_state and unit_state.unit, link.name):
                yield kind, payload, ts

    def _record(self, link: Link, report: StatusReport, repeated: int = 0) -> None:
        if told := list(self._events_of(link, report.happenings))[repeated:]:
            self.events.add_all(told)
            self._last_recorded[link.name] = fingerprint(*told[-1])
        self.reconcile()
        if report.happenings:
            link.send(CommandBatch(recorded=report.happenings[-1].number))

    def _record_shared(self, agent_events: Iterable[AgentEvent]) -> None:
        if told := list(self._events_of(self.links[LOCAL_AGENT], agent_events)):
            self.events.add_all(told)
        self.reconcile()

    def _files_changed(self) -> None:
        self._follow_agents()
        if problem := self.state.problem:
            self.events.add("state_invalid", {"message": problem.message, "fix": problem.fix})
        else:
            self.events.add("state_changed", {"environment": self.state.plan.environment})
            for link in self.links.values():
                link.send(self._settings_for(link))
        self.reconcile()  # whatever changed the files may have taken the applied state with it

    def _settings_for(self, link: Link) -> CommandBatch:
        if not self.state.stack:  # never valid in our time: the agent's own are better than none
            return CommandBatch()
        plan = self.state.plan
        # Another machine gets the secrets of its own services only, with their specs.
        secrets = plan.secrets if link.name == LOCAL_AGENT else None
        return CommandBatch(log_settings=plan.log_settings, secrets=secrets)

    def _renamed_to(self, gone: UnitState, older: Container[str]) -> str | None:
        """Find the new unit that runs just what `gone` ran, under another name."""
        stack = self.state.stack
        for key, planned in self.state.plan.units.items():
            if stack and planned.spec and key not in older:
                as_before = replace(planned.spec, id=gone.unit.id)
                if (
                    spec_digest(stack.local.stack_id or "", gone.host, as_before)
                    == gone.desired.digest
                ):
                    return key
        return None
