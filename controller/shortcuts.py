"""Having a service's agent run one of its shortcuts, as the files describe it now."""

from collections.abc import Mapping

from ..core.channel import Call
from ..core.errors import RuneyaError, unknown_name
from ..core.shortcut import ShortcutResult, ShortcutRun
from .agents.link import Link
from .live_state import LiveState
from .planning.commands import side_command_words
from .planning.planner import Planner
from .planning.selection import select


async def run_shortcut(
    state: LiveState, links: Mapping[str, Link], service: str, name: str
) -> ShortcutResult:
    """`name` is the shortcut's id or its label. Of a service with replicas, the first runs it."""
    plan = state.require_valid()
    assert state.stack
    unit = select((planned.unit for planned in plan.units.values()), [service])[0]
    planner = Planner(state.store, state.stack, assign_ports=False)
    replica = next(each for each in planner.replicas if each.id == unit.id)
    shortcuts = replica.service.shortcuts
    shortcut = next((each for each in shortcuts if name in (each.id, each.label)), None)
    if not shortcut:
        fix = f'Add it to the "shortcuts" of {unit.label}.'
        raise unknown_name("shortcut", name, (each.label for each in shortcuts), fix)
    planned = plan.units[unit.id]
    if not planned.spec or unit.agent not in links:
        raise planned.problem or RuneyaError(f"The agent '{unit.agent}' is not connected.")
    argv = side_command_words(shortcut.command, replica, planner.addresses)
    asked = ShortcutRun(shortcut.label, planned.spec, argv)
    async with links[unit.agent].call(Call.SHORTCUT, asked) as channel:
        return ShortcutResult.from_json(await channel.receive())
