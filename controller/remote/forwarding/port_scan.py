"""Finding which ports are taken on each machine, and choosing others for good."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import chain, islice

from ....core.errors import RuneyaError, Unreachable
from ....core.protocol.unit import LOCAL_AGENT
from ...plan.live_state import LiveState
from ...plan.ports import PortTable, candidates, forward_slot
from ...state.applied import Target
from ...state.models.local import Local
from ...state.store.locking import when_unlocked
from .endpoints import ForwardingEndpoint
from .routes import Route, Routes

_FIRST_ANSWER_SECONDS = 8.0
_ANSWER_SECONDS = 1.0  # a link that was just cut must not hold up the services elsewhere
_MEMORABLE = 10_000  # 5432 becomes 15432 where that is free
_EPHEMERAL = 32_768
_PROBES_AT_ONCE = 16


class PortScan:
    def __init__(
        self, state: LiveState, routes: Routes, sides: dict[str, ForwardingEndpoint]
    ) -> None:
        self.heard = {name: side for name, side in sides.items() if side.is_open}
        self.stuck: set[Route] = set()  # taken, and left as they are for the services that run
        self._state = state
        self._routes = routes
        self._sides = sides
        self._chosen: set[int] = set()

    async def run(self, *, spare_running: bool) -> list[Route]:
        """Returns the routes that got another port. With `spare_running`, nothing gets outdated."""
        await self._move_auto_ports(spare_running)
        return await self._move_forwards(spare_running)

    async def _move_auto_ports(self, spare_running: bool) -> None:
        """They were chosen on this machine, and must be free on the one that runs the service."""
        if not (stack := self._state.stack):
            return
        table, units = PortTable(self._state.store, stack, remember=False), self._state.plan.units
        starting = {e.unit.id for e in self._routes.living() if e.target is Target.START}
        slots: dict[str, dict[int, str]] = defaultdict(dict)
        for unit in (planned.unit for planned in units.values()):
            if unit.agent != LOCAL_AGENT and (unit.id in starting or not spare_running):
                index = int(unit.id.removeprefix(unit.service_id).lstrip(".") or 1) - 1
                slots[unit.agent] |= table.auto_slots(stack.service(unit.service_id), index)
        moved: dict[str, int] = {}
        for side, ports in slots.items():
            for port in await self._taken(side, ports):
                if free := await self._choose((side, LOCAL_AGENT), ()):
                    moved[ports[port]] = free
        if moved:
            await when_unlocked(lambda: self._reassign(moved))
            await self._state.await_current()

    def _reassign(self, moved: dict[str, int]) -> None:
        with self._state.store.edit("Assign ports", validate=False) as draft:
            draft.local["assignedPorts"] = (draft.local.get("assignedPorts") or {}) | moved

    async def _move_forwards(self, spare_running: bool) -> list[Route]:
        pinned = self._known_to_running_services() if spare_running else set()
        routes = [route for route in self._routes.planned() if route.side in self.heard]
        # Where two want one port, whoever has it keeps it.
        routes.sort(key=lambda r: (not self.heard[r.side].carries(r), r.listen == r.port))
        used = {
            (network_of(self._sides, planned.unit.agent), port)
            for planned in self._state.plan.units.values()
            for port in planned.unit.ports
        }
        for side in {route.side for route in routes}:
            taken = await self._taken(side, [each.listen for each in routes if each.side == side])
            used |= {(network_of(self._sides, side), port) for port in taken}
        self._chosen |= {route.listen for route in routes}
        moved = []
        for route in routes:
            place = network_of(self._sides, route.side), route.listen
            if place in used and route in pinned:
                self.stuck.add(route)
            elif place in used:
                liked = [port for port in [route.port + _MEMORABLE] if port < _EPHEMERAL]
                if free := await self._choose((route.side,), liked):
                    moved.append(route._replace(listen=free))
            used.add(place)
        if moved:
            await when_unlocked(lambda: self._remember(moved))
            await self._state.await_current()
        return moved

    def _known_to_running_services(self) -> set[Route]:
        running = (
            unit_state for unit_state in self._routes.living() if unit_state.target is Target.RUN
        )
        return {
            route
            for each in running
            for route in self._routes.out_of(each.unit, each.desired.digest)
        }

    def _remember(self, moved: list[Route]) -> None:
        with self._state.store.edit("Choose forwarded ports", validate=False) as draft:
            stored = draft.local["forwardedPorts"] = draft.local.get("forwardedPorts") or {}
            for route in moved:
                slot = forward_slot(route.unit_id, route.port)
                stored[route.side] = (stored.get(route.side) or {}) | {slot: route.listen}

    async def _choose(self, sides: tuple[str, ...], liked: Iterable[int]) -> int | None:
        """None if one of these machines has stopped answering."""
        local = self._state.stack.local if self._state.stack else Local()
        spoken_for = {
            *self._chosen,
            *local.assigned_ports.values(),
            *(port for ports in local.forwarded_ports.values() for port in ports.values()),
            *(port for each in self._state.plan.units.values() for port in each.unit.ports),
            *(port for side in sides for port in own_ports(self._routes, self._sides, side)),
        }
        everything = chain(liked, candidates(self._state.store.data.root))
        unspoken = (port for port in everything if port not in spoken_for)
        while free := list(islice(unspoken, _PROBES_AT_ONCE)):
            for side in sides:
                taken = await self._taken(side, free)
                free = [port for port in free if port not in taken]
            if not self.heard.keys() >= set(sides):
                return None
            if free:
                self._chosen.add(free[0])
                return free[0]
        raise RuneyaError(f"No port is free on the agent '{sides[0]}'.", "Stop some servers there.")

    async def _taken(self, name: str, ports: Collection[int]) -> set[int]:
        """By strangers. What this stack holds there is its own to keep or to hand on."""
        doubtful = set(ports) - own_ports(self._routes, self._sides, name)
        taken: set[int] = set()
        # Its own answer comes last, and so after that of any listener that it was opening.
        near = sorted(neighbours(self._sides, name), key=lambda side: side.name == name)
        for side in near if doubtful and name in self.heard else ():
            if self.heard.pop(side.name, None):
                seconds = _ANSWER_SECONDS if side.is_scanned else _FIRST_ANSWER_SECONDS
                with suppress(TimeoutError, Unreachable):
                    async with asyncio.timeout(seconds):
                        taken |= await side.taken(doubtful)
                    self.heard[side.name] = side
        return taken - own_ports(self._routes, self._sides, name)


def network_of(sides: dict[str, ForwardingEndpoint], name: str) -> str:
    return (sides[name].network if name in sides else None) or name


def neighbours(sides: dict[str, ForwardingEndpoint], name: str) -> list[ForwardingEndpoint]:
    """The sides that share their ports with this one, itself included."""
    return [
        each for each in sides.values() if network_of(sides, each.name) == network_of(sides, name)
    ]


def own_ports(routes: Routes, sides: dict[str, ForwardingEndpoint], name: str) -> set[int]:
    """Those that this stack's services and forwards hold on that machine."""
    near = neighbours(sides, name)
    names = {side.name for side in near}
    held = (
        unit_state.dispatched.ports
        for unit_state in routes.living()
        if unit_state.host in names and unit_state.dispatched.number
    )
    return set(chain(*held, *(side.holding() for side in near)))
