"""Each replica's port numbers: fixed ones as written, and "auto" ones chosen once."""

import errno
import hashlib
import json
import socket
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path

from ...core.errors import InvalidState
from ...core.files import write_atomically
from ...core.paths import FOLDER_NAME, DataDir
from ...core.protocol.unit import LOCAL_AGENT
from ..state.checkouts.git import shared_folder
from ..state.checkouts.port_claims import PortClaims
from ..state.checkouts.registry import Registry, editing_registry, read_registry
from ..state.config.stack import Stack
from ..state.models.process_fields import Port
from ..state.models.service import Service
from ..state.store.state_store import StateStore

# Above the ports that programs take by default, and below those that kernels hand out.
_AUTO_RANGE = range(10_000, 32_768)


class PortTable:
    def __init__(self, store: StateStore, stack: Stack, *, remember: bool) -> None:
        self._personal = {
            service.id: ports
            for name, ports in stack.local.overrides.ports.items()
            if (service := stack.find_service(name))
        }
        slots = [
            slot
            for service in stack.services
            for replica in range(service.replicas)
            for slot in self._slots(service, replica)
        ]
        fixed = {slot for slot in slots if isinstance(slot, int)}
        home = shared_folder(store.data.root) if any(s.shared for s in stack.services) else None
        shared = [
            slot
            for service in stack.services
            for replica in range(service.replicas if home and service.shared else 0)
            for slot in self._slots(service, replica)
            if isinstance(slot, str)
        ]
        wanted = [slot for slot in slots if isinstance(slot, str) and slot not in shared]
        data, local = store.data, stack.local
        claims = PortClaims(data, local.stack_id, read_registry())
        self._assigned = _assign(wanted, local.assigned_ports, fixed, data.root, claims)
        others = fixed.union(local.forwarded_ports.get(LOCAL_AGENT, {}).values())
        entered = claims.are_entered(self._assigned.values(), others)
        if remember and not (entered and self._assigned == local.assigned_ports):
            local.stack_id = store.stack_id()  # in a copy, this drops the original's ports
            with store.edit("Assign ports", validate=False) as draft, editing_registry() as known:
                # Someone else may have assigned them since the stack was loaded.
                stored = _numbers_in(draft.local.get("assignedPorts"))
                claims = PortClaims(data, local.stack_id, known)
                self._assigned = _assign(wanted, stored, fixed, data.root, claims)
                claims.enter(self._assigned.values(), others)
                if self._assigned != stored:
                    draft.local["assignedPorts"] = self._assigned
                local.assigned_ports = self._assigned
        if home and shared:
            taken = fixed.union(self._assigned.values())
            self._assigned = self._assigned | _assign_shared(shared, taken, home, remember)

    def declared(self, service: Service) -> list[Port]:
        """A personal override replaces the port of its name, or else the one in its position."""
        ports = list(service.ports)
        names = [port.name for port in ports]
        for position, own in enumerate(self._personal.get(service.id, ())):
            index = position
            if own.name:
                index = names.index(own.name) if own.name in names else len(ports)
            if index < len(ports):
                ports[index] = ports[index].model_copy(update={"port": own.port})
            else:
                ports.append(own)
        return ports

    def numbers(self, service: Service, replica: int) -> tuple[int, ...]:
        slots = self._slots(service, replica)
        return tuple(slot if isinstance(slot, int) else self._assigned[slot] for slot in slots)

    def auto_slots(self, service: Service, replica: int) -> dict[int, str]:
        """For each "auto" port, the name under which it is stored."""
        slots = self._slots(service, replica)
        return {self._assigned[slot]: slot for slot in slots if isinstance(slot, str)}

    def _slots(self, service: Service, replica: int) -> Iterator[int | str]:
        """For each port, its number, or else the name under which its number is stored."""
        for index, port in enumerate(self.declared(service)):
            if isinstance(port.port, int):
                yield port.port + replica
            else:
                yield f"{service.id}.{replica + 1}:{port.name or index}"


def forward_slot(unit_id: str, port: int) -> str:
    return f"{unit_id}:{port}"


def forwarded_port(
    moved: Mapping[str, Mapping[str, int]], side: str, unit_id: str, port: int
) -> int:
    """Where a port of a unit that runs elsewhere answers on the machine of the agent `side`."""
    return moved.get(side, {}).get(forward_slot(unit_id, port), port)


def _numbers_in(stored: object) -> dict[str, int]:
    items = stored.items() if isinstance(stored, dict) else ()
    return {slot: int(port) for slot, port in items if str(port).isdecimal()}


def _assign(
    wanted: list[str], stored: Mapping[str, int], fixed: set[int], root: Path, claims: PortClaims
) -> dict[str, int]:
    # Slots that are gone stay reserved: they come back with the branch that had them.
    barred = fixed | claims.theirs
    owners = {port: slot for slot, port in stored.items() if port not in barred}
    assigned = {slot: port for slot, port in stored.items() if owners.get(port) == slot}
    free = (
        p for p in candidates(root, claims) if p not in fixed and p not in owners and _is_free(p)
    )
    for slot in wanted:
        if slot not in assigned:
            if (port := next(free, None)) is None:
                raise InvalidState(
                    'No free port is left for "auto".',
                    "Use fewer, or remove assignedPorts from local.private.json.",
                )
            assigned[slot] = port
    return assigned


def _assign_shared(
    wanted: list[str], taken: set[int], home: Path, remember: bool
) -> dict[str, int]:
    """Give the ports that all worktrees have in common. The first to need one chooses it."""
    path, data = home / "ports.json", DataDir(home)

    def choose(registry: Registry) -> tuple[dict[str, int], bool]:
        stored, claims = {}, PortClaims(data, "", registry)
        with suppress(OSError, ValueError):
            stored = _numbers_in(json.loads(path.read_bytes()))
        claims.theirs = set()  # other worktrees may be using ours just now
        assigned = _assign(wanted, stored, taken.difference(stored.values()), home, claims)
        is_saved = assigned == stored and claims.are_entered(assigned.values(), ())
        claims.enter(assigned.values(), ())
        return assigned, is_saved

    assigned, is_saved = choose(read_registry())
    if remember and not is_saved:
        with editing_registry() as registry:
            assigned, _ = choose(registry)
            home.mkdir(mode=0o700, exist_ok=True)
            write_atomically(path, json.dumps(assigned).encode())
    return assigned


def candidates(root: Path, claims: PortClaims | None = None) -> Iterator[int]:
    """Every port that we may choose, less those that other checkouts count on."""
    claims = claims or PortClaims(DataDir(root / FOLDER_NAME), "", read_registry())
    yield from claims.open_among(_in_own_order(root))


def _in_own_order(root: Path) -> Iterator[int]:
    """It differs from checkout to checkout, so that even two users' seldom meet."""
    ephemeral = _ephemeral_range()
    ports = [port for port in _AUTO_RANGE if port not in ephemeral] or list(_AUTO_RANGE)
    start = int.from_bytes(hashlib.sha256(bytes(root)).digest()[:8]) % len(ports)
    yield from chain(ports[start:], ports[:start])


def _ephemeral_range() -> range:
    try:
        low, high = Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split()
        return range(int(low), int(high) + 1)
    except (OSError, ValueError):
        return range(49_152, 65_536)


def _is_free(port: int) -> bool:
    for family in (socket.AF_INET, socket.AF_INET6):
        try:
            with socket.socket(family) as probe:
                probe.bind(("", port))
        except OSError as error:
            if error.errno in (errno.EADDRINUSE, errno.EACCES):
                return False
    return True
