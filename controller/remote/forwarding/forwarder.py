"""Keeps each machine's listeners in step with the services that run."""

import asyncio
import logging
import time
from collections import defaultdict
from dataclasses import replace

from ....core.concurrency import within
from ....core.errors import RuneyaError
from ....core.process.daemon import lift_file_limit
from ....core.protocol.status import ServiceRow
from ....core.protocol.unit import LOCAL_AGENT, Unit
from ...reconcile.reconciler import Reconciler
from ...state.applied import Target
from .endpoints import ForwardingEndpoint, LocalEndpoint, RemoteEndpoint
from .port_scan import PortScan, neighbours, network_of
from .routes import Route, Routes

_log = logging.getLogger(__name__)
_FIRST_CONTACT_SECONDS = 5.0
_RELEASE_SECONDS = 3.0
_AGAIN_SECONDS = 1.0
_REST_FACTOR = 9  # however large the stack, keeping up takes at most a tenth of our time


class Forwarder:
    def __init__(self, reconciler: Reconciler) -> None:
        lift_file_limit()  # each forwarded connection takes a descriptor
        self._reconciler = reconciler
        self._state = reconciler.state
        self._routes = Routes(reconciler.state, reconciler.stack_state)
        self._sides: dict[str, ForwardingEndpoint] = {}
        self._running: dict[str, asyncio.Task[None]] = {}
        self._scanning = asyncio.Lock()
        self._announced: set[Route] = set()
        self._looked_into: set[Route] = set()  # refused ones
        self._stuck: set[Route] = set()  # taken, though running services know the port
        self._dialing: set[str] = set()

    async def run(self) -> None:
        changes = self._reconciler.changes
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._scan_when_due())
            while True:
                generation, worked = changes.generation, time.thread_time()
                self._staff(tasks)
                self._publish()
                await asyncio.sleep(min((time.thread_time() - worked) * _REST_FACTOR, 0.5))
                await changes.after(generation)

    async def before_start(self) -> list[str]:
        """Before a start, which is when a port that services know may change."""
        self._reconciler.changes.notify()
        await within(_FIRST_CONTACT_SECONDS, self._until_in_contact())
        await self._scan(spare_running=False)
        moved = {route for route in self._routes.planned() if route.listen != route.port}
        news, self._announced = moved - self._announced, moved
        return [
            f"Port {route.port} is taken on {_place(route.side)}, so "
            f"{self._routes.label(route)} answers at localhost:{route.listen} "
            f"{'here' if route.side == LOCAL_AGENT else 'there'}."
            for route in sorted(news)
        ]

    async def release(self) -> None:
        """Wait until the agents in reach have closed what no service needs any more."""

        async def closed() -> None:
            while any(side.listening - side.table.keys() for side in self._sides.values()):
                await self._reconciler.changes.after(self._reconciler.changes.generation)

        self._publish()
        await within(_RELEASE_SECONDS, closed())

    def gate(self, unit: Unit) -> str | None:
        routes, sides = list(self._routes.applied(unit)), self._sides
        if routes and unit.agent != LOCAL_AGENT:
            side = sides.get(unit.agent)
            if not (side and side.is_scanned):
                why = f": {side.problem}" if side and side.problem else ""
                return f"waiting for ports to be forwarded{why}"
        for side in neighbours(sides, unit.agent) if unit.ports else ():
            if any(map(side.may_hold, unit.ports)):
                return "waiting for a forwarded port to close"
        for route in routes:
            # An agent that is out of reach holds up only those that depend on its services.
            coming = route.host in self._reconciler.stack_state.dialing or self._is_opening(
                route.host
            )
            carried = route.side in sides and sides[route.side].carries(route)
            if not carried and (coming or self._is_due(route)):
                return self._waiting_for(route)
        return None

    def ready_gate(self, unit: Unit) -> str | None:
        """A service outlives its forwards when the controller or an agent is replaced."""
        reopening = filter(self._is_reopening, self._routes.applied(unit))
        return next(map(self._waiting_for, reopening), None)

    def annotate(self, row: ServiceRow) -> ServiceRow:
        """With the addresses that work on this machine."""
        unit, planned = self._routes.unit(row.id), self._state.plan.units.get(row.id)
        if not unit or unit.agent == LOCAL_AGENT:
            return row
        ports = tuple(route.listen for route in self._routes.to(unit, LOCAL_AGENT))
        same = planned and (planned.unit.agent, planned.unit.ports) == (unit.agent, unit.ports)
        row = replace(row, ports=ports, url=planned.unit.url if planned and same else row.url)
        for route in self._routes.to(unit, LOCAL_AGENT):
            if route in self._stuck and row.pid:
                taken = f"localhost:{route.listen} is taken here, so it is not forwarded"
                return replace(row, reason=f"{row.reason}; {taken} (run: runeya up)")
        return row

    def _waiting_for(self, route: Route) -> str:
        label = self._routes.label(route)
        if route in self._stuck or self._is_declared(route):
            return (
                f"waiting to forward {label}: port {route.listen} is taken on "
                f"{_place(route.side)}, and 'runeya up' chooses another"
            )
        return f"waiting for port {route.port} of {label} to be forwarded"

    def _is_due(self, route: Route) -> bool:
        """Not before its agent is known to be on another machine, where the port is its own."""
        host = self._sides.get(route.host)
        return route.side != LOCAL_AGENT or bool(host and host.network)

    def _is_reopening(self, route: Route) -> bool:
        """Not if an agent is out of reach or the port is taken, which waiting would not change."""
        stack, ends = self._reconciler.stack_state, {route.side, route.host}
        if not ends <= stack.reachable | stack.dialing:
            return False
        if not all(name in self._sides and self._sides[name].is_open for name in ends):
            return True
        side = self._sides[route.side]
        return not (route.listen in side.listening | side.refused or self._is_declared(route))

    def _is_declared(self, route: Route) -> bool:
        return (network_of(self._sides, route.side), route.listen) in self._declared()

    def _declared(self) -> set[tuple[str, int]]:
        return {
            (network_of(self._sides, unit_state.unit.agent), port)
            for unit_state in self._routes.living()
            for port in unit_state.unit.ports
        }

    def _agents(self) -> set[str]:
        units = [planned.unit for planned in self._state.plan.units.values()]
        units += (unit_state.unit for unit_state in self._routes.living())
        return {LOCAL_AGENT} | {unit.agent for unit in units}

    def _staff(self, tasks: asyncio.TaskGroup) -> None:
        agents, sides = self._agents(), self._sides
        for name in sides.keys() - agents:
            del sides[name]
            self._running.pop(name).cancel()
        for name in agents - sides.keys():
            local = name == LOCAL_AGENT
            sides[name] = (
                LocalEndpoint(sides, self._reconciler)
                if local
                else RemoteEndpoint(name, sides, self._reconciler)
            )
            self._running[name] = tasks.create_task(sides[name].run())

    def _publish(self) -> None:
        tables, declared = self._routes.tables(), self._declared()
        reserved: dict[str, set[int]] = defaultdict(set)
        for planned in self._state.plan.units.values():
            reserved[planned.unit.agent].update(planned.unit.ports)
        dialing, self._dialing = self._dialing, set(self._reconciler.stack_state.dialing)
        news = dialing != self._dialing
        for name, side in self._sides.items():
            table = {
                port: route
                for port, route in tables[name].items()
                if self._is_due(route) and (network_of(self._sides, name), port) not in declared
            }
            news |= side.want(table, frozenset(reserved[name]))
        if news:
            self._reconciler.recheck()

    async def _until_in_contact(self) -> None:
        while any(map(self._is_opening, self._agents())):
            await self._reconciler.changes.after(self._reconciler.changes.generation)

    def _is_opening(self, agent: str) -> bool:
        side = self._sides.get(agent)
        tried = side and (side.is_open or side.problem)
        return agent in self._reconciler.stack_state.reachable and not tried

    async def _scan_when_due(self) -> None:
        """For an agent that comes late, and for a port that a stranger took meanwhile."""
        changes = self._reconciler.changes
        while True:
            generation, sides = changes.generation, self._sides.values()
            refused = {s.table[port] for s in sides for port in s.refused if port in s.table}
            self._looked_into &= refused
            self._stuck = {r for r in self._stuck if not any(side.carries(r) for side in sides)}
            if refused - self._looked_into or self._has_unscanned_side():
                try:
                    await self._scan(spare_running=True)
                except (RuneyaError, OSError) as error:
                    _log.warning("Can't choose forwarded ports: %s", error)
                    await asyncio.sleep(_AGAIN_SECONDS)
                self._looked_into = refused
            await changes.after(generation, _AGAIN_SECONDS if self._has_unscanned_side() else None)

    def _has_unscanned_side(self) -> bool:
        return any(side.is_open and not side.is_scanned for side in self._sides.values())

    async def _scan(self, *, spare_running: bool) -> None:
        reconciler = self._reconciler
        async with self._scanning:
            self._state.refresh()
            before, scan = (
                self._state.plan.units,
                PortScan(self._state, self._routes, self._sides),
            )
            moved = [] if self._state.problem else await scan.run(spare_running=spare_running)
            for route in moved:
                reconciler.events.add("port_moved", self._payload(route))
            for route in scan.stuck - self._stuck:
                reconciler.events.add("forward_failed", self._payload(route))
            self._stuck = scan.stuck
            # What still waits to start was planned with the ports of before.
            for key, planned in self._state.plan.units.items():
                unit_state, was = reconciler.stack_state.units.get(key), before.get(key)
                waits = (
                    unit_state
                    and was
                    and unit_state.target is Target.START
                    and unit_state.desired.digest == was.digest
                )
                if waits and was and planned.digest != was.digest:
                    needs = reconciler.stack_state.units[key].unit.needs
                    unit = replace(planned.unit, needs=needs)
                    reconciler.orchestrator.start(replace(planned, unit=unit), None)
            for side in scan.heard.values():
                side.is_scanned = side.is_open
            self._publish()
            reconciler.recheck()

    def _payload(self, route: Route) -> dict[str, str | int]:
        who = {"id": route.unit_id, "service": self._routes.label(route), "agent": route.side}
        return who | {"port": route.port, "forwardedPort": route.listen}


def _place(side: str) -> str:
    return "this machine" if side == LOCAL_AGENT else f"the machine of '{side}'"
