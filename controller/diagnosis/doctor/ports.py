"""Whether the ports of this machine's services are free, or held by those services themselves."""

from collections.abc import Iterator, Mapping

from ....core.paths import DataDir
from ....core.runtime import RuntimeDir
from ....core.unit import LOCAL_AGENT
from ...orchestration.applied import Goal, load_applied
from ...planning.plan import Plan
from ...state.stacks import known_stacks
from ..listeners import Listeners
from .findings import Finding, Level, some, warning


def check_ports(plan: Plan, data: DataDir, running: Mapping[str, int] | None) -> Iterator[Finding]:
    """`running` has the pid of each unit that has one, and is None where no controller says."""
    units = [each.unit for each in plan.units.values() if each.unit.agent == LOCAL_AGENT]
    applied = load_applied(data) if RuntimeDir.of(data).is_live() else {}
    if running is None:
        running = {key: 0 for key, entry in applied.items() if entry.goal is Goal.RUN}
    # Not by the holder's ancestry: a container's port is held by Docker.
    ours = {port for key in running if key in applied for port in applied[key].bound}
    listeners, taken = Listeners({}), set[int]()
    for unit, port in ((u, port) for u in units for port in u.ports if port not in ours):
        if holder := listeners.holder(port):
            taken.add(port)
            yield Finding(
                Level.PROBLEM if unit.autostart else Level.WARNING,
                f"{unit.label}: port {port} is taken by {holder}.",
                f"Give it another port, or {holder.remedy}",
            )
    wanted = {port for unit in units for port in unit.ports} - taken
    for other in known_stacks():
        shared = sorted(wanted.intersection(other.registration.fixed))
        if shared and other.data.path != data.path and other.runtime.is_live():
            yield warning(
                f"The stack in {other.data.root} also wants port {some(map(str, shared))}.",
                'To run both at once, write "auto" in "ports".',
            )
