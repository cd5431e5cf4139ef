"""Having a service's agent run one of its shortcuts, as the files describe it now."""

import os
from dataclasses import replace

from ...core.errors import RuneyaError, unknown_name
from ...core.process.environment import inheritable
from ...core.protocol.channel import Call, Channel
from ...core.protocol.shortcut import (
    STREAM_SHORTCUT_CALL,
    ShortcutEnd,
    ShortcutRequest,
    ShortcutResult,
    ShortcutRun,
)
from ...core.protocol.unit import LOCAL_AGENT, Unit
from ..agents.link import Link
from ..plan.commands import side_command_words
from ..plan.live_state import LiveState
from ..plan.planner import Planner
from ..plan.secret_commands import commands_in, fill_spec, run_commands
from ..plan.selection import select
from .attaching import relay
from .reconciler import Reconciler

_AGENT_START_SECONDS = 45


async def run_shortcut(reconciler: Reconciler, service: str, name: str) -> ShortcutResult:
    unit, asked = await _plan(reconciler.state, service, name)
    async with (await _ready_link(reconciler, unit)).call(Call.SHORTCUT, asked) as channel:
        return ShortcutResult.from_json(await channel.receive())


async def stream_shortcut(
    reconciler: Reconciler, caller: Channel, service: str, name: str, request: ShortcutRequest
) -> None:
    """Relay its output as it comes, and then how it ended."""
    unit, asked = await _plan(reconciler.state, service, name, request.inherit)
    if unit.agent == LOCAL_AGENT and request.inherit is not None:
        asked = replace(asked, inherit=inheritable(request.inherit))
    reconciler.shortcuts_running += 1
    try:
        link = await _ready_link(reconciler, unit)
        async with link.call(STREAM_SHORTCUT_CALL, asked) as channel:
            last = await relay(caller, channel, lambda message: "exitCode" in message)
    finally:
        reconciler.shortcuts_running -= 1
    states = reconciler.stack_state.units.values()
    wanted = any(unit_state.is_wanted for unit_state in states)
    idle = not (wanted or reconciler.shortcuts_running)
    await caller.send(ShortcutEnd(ShortcutResult.from_json(last).exit_code, idle))


async def _plan(
    state: LiveState, service: str, name: str, inherit: dict[str, str] | None = None
) -> tuple[Unit, ShortcutRun]:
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
    commands = commands_in(planned.spec.env.values())
    secrets = await run_commands(
        commands, inheritable(inherit or os.environ), state.store.data.root
    )
    spec = fill_spec(planned.spec, secrets)
    if unit.shared:  # only the shared agent writes to the service's own log
        spec = replace(spec, id=f"{unit.id}-shortcuts")
    return unit, ShortcutRun(shortcut.label, spec, argv)


async def _ready_link(reconciler: Reconciler, unit: Unit) -> Link:
    await reconciler.fleet.call_on({unit.agent})
    if not (link := reconciler.links.get(unit.agent)):
        raise RuneyaError(f"The agent '{unit.agent}' is not connected.")
    await link.require(_AGENT_START_SECONDS if unit.agent == LOCAL_AGENT else 0)
    for hook in tuple(reconciler.hooks):
        await hook.before_shortcut(unit)
    return link
