"""Whether this checkout's daemons and its paired agents answer."""

import asyncio
from collections.abc import Iterator

from ....core.errors import RuneyaError
from ....core.models.agent import Agent
from ....core.runtime import RuntimeDir
from ....core.version import VERSION
from ...state.stack import Stack
from ...state.store import StateStore
from .findings import Finding, Level, ok, warning

_NO_STACK = "probe"  # asking how an agent is needs no stack id


def check_agents(store: StateStore, stack: Stack) -> Iterator[Finding]:
    runtime = RuntimeDir.of(store.data)
    seats = {"controller": runtime.controller, "agent": runtime.agent}
    if not runtime.is_live():
        yield ok("The stack is down.")
    elif dead := [name for name, seat in seats.items() if not seat.occupant()]:
        message = f"The stack was not taken down, but has lost its {' and '.join(dead)}."
        yield warning(message, "To bring that back, run: runeya status")
    else:
        yield ok("The controller and the local agent are running.")

    async def ask_all() -> list[Finding]:
        return await asyncio.gather(*(_ask(store, stack, agent) for agent in remote))

    if remote := [agent for agent in stack.agents if agent is not stack.local_agent]:
        yield from asyncio.run(ask_all())


async def _ask(store: StateStore, stack: Stack, record: Agent) -> Finding:
    from ...agents.direct import take_vitals
    from ...agents.listing import count_services
    from ...agents.notes import AgentNotes
    from ...agents.remote import RemoteAgent

    class OnlyReading(AgentNotes):
        def keep_key(self, key: bytes) -> None:
            """The doctor changes nothing."""

    try:
        agent = RemoteAgent(store, record)
        agent.notes = OnlyReading(store, record)
        async with agent.located() as endpoint:
            pulse = (await take_vitals(endpoint, _NO_STACK)).pulse
    except RuneyaError as error:
        level = Level.PROBLEM if count_services(stack)[record.name] else Level.WARNING
        fix = error.fix or "On that machine, run: runeya agent serve"
        return Finding(level, f"{record.name} is out of reach. {error.message}", fix)
    if pulse and pulse.version != VERSION:
        message = f"{record.name} runs Runeya {pulse.version}, and this is {VERSION}."
        return warning(message, "Install the same version on both machines.")
    return ok(f"{record.name} answers.")
