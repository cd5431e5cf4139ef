"""Having a service's agent run one of its shortcuts, as the files describe it now."""

from dataclasses import replace

from ..core.channel import Call, Channel
from ..core.environment import inheritable
from ..core.errors import RuneyaError, unknown_name
from ..core.shortcut import (
    STREAM_SHORTCUT_CALL,
    ShortcutEnd,
    ShortcutResult,
    ShortcutRun,
    ShortcutWish,
)
from ..core.unit import LOCAL_AGENT, Unit
from .agents.link import Link
from .attaching import relay
from .coordinator import Coordinator
from .live_state import LiveState
from .orchestration.applied import Goal
from .planning.commands import side_command_words
from .planning.planner import Planner
from .planning.selection import select

_AGENT_START_SECONDS = 45


async def run_shortcut(coordinator: Coordinator, service: str, name: str) -> ShortcutResult:
    unit, asked = await _plan(coordinator.state, service, name)
    async with (await _ready_link(coordinator, unit)).call(Call.SHORTCUT, asked) as channel:
        return ShortcutResult.from_json(await channel.receive())


async def stream_shortcut(
    coordinator: Coordinator, caller: Channel, service: str, name: str, wish: ShortcutWish
) -> None:
    """Its output as it comes, and then how it ended."""
    unit, asked = await _plan(coordinator.state, service, name)
    if unit.agent == LOCAL_AGENT and wish.inherit is not None:
        asked = replace(asked, inherit=inheritable(wish.inherit))
    coordinator.shortcuts_running += 1
    try:
        link = await _ready_link(coordinator, unit)
        async with link.call(STREAM_SHORTCUT_CALL, asked) as channel:
            last = await relay(caller, channel, lambda message: "exitCode" in message)
    finally:
        coordinator.shortcuts_running -= 1
    entries = coordinator.board.entries.values()
    wanted = any(entry.armed or entry.goal in (Goal.START, Goal.RUN) for entry in entries)
    idle = not (wanted or coordinator.shortcuts_running)
    await caller.send(ShortcutEnd(ShortcutResult.from_json(last).exit_code, idle))


async def _plan(state: LiveState, service: str, name: str) -> tuple[Unit, ShortcutRun]:
    """`name` is the shortcut's id or its label. Of a service with replicas, the first runs it."""
    plan = await state.require_valid()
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
    if not planned.spec:
        raise planned.problem or RuneyaError(f"{unit.label} can't run.")
    argv = side_command_words(shortcut.command, replica, planner.addresses)
    return unit, ShortcutRun(shortcut.label, planned.spec, argv)


async def _ready_link(coordinator: Coordinator, unit: Unit) -> Link:
    await coordinator.fleet.call_on({unit.agent})
    if not (link := coordinator.links.get(unit.agent)):
        raise RuneyaError(f"The agent '{unit.agent}' is not connected.")
    await link.require(_AGENT_START_SECONDS if unit.agent == LOCAL_AGENT else 0)
    for freshen in coordinator.fresheners:
        await freshen(unit)
    return link
