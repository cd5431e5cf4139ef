"""Routes that list agents, and pair with them."""

import asyncio
from dataclasses import dataclass, field

from aiohttp import web

from ...core.concurrency import within
from ...core.errors import BadRequest, RuneyaError, Unauthorized, Unreachable
from ...core.protocol.status import AgentRow
from ...core.protocol.unit import LOCAL_AGENT
from ...core.protocol.wire import Wire
from ..agents.link import Link
from ..agents.listing import agent_row, count_services, local_row
from ..app import Controller
from ..state.store.revisions import revisions
from .editing import Saved, save
from .routing import Routes

routes = Routes("agents")
_ANSWER_SECONDS = 3


@dataclass(frozen=True)
class Pairing(Wire):
    name: str
    url: str
    passphrase: str = field(repr=False)
    workdir: str | None = None


@dataclass(frozen=True)
class Removal(Wire):
    force: bool = False


@routes.add("GET", "/agents")
async def list_agents(controller: Controller) -> list[AgentRow]:
    """Every agent and how it is, the local one first."""
    await controller.state.catch_up()
    stack, links = controller.state.stack, dict(controller.reconciler.links)
    agents, counts = dict(controller.reconciler.fleet.agents), count_services(stack)
    answers = await asyncio.gather(*map(_problem_of, links.values()))
    problems, own = dict(zip(links, answers, strict=True)), links[LOCAL_AGENT]
    return [
        local_row(stack, own.endpoint and own.endpoint.url, own.stats, problems[LOCAL_AGENT]),
        *(
            agent_row(a, links[name].stats, counts[name], problems[name])
            for name, a in agents.items()
        ),
    ]


@routes.add("POST", "/agents")
async def add_agent(controller: Controller, body: Pairing) -> Saved:
    """Pair with an agent, and pin its certificate."""
    from ..agents.pairing import pair

    try:
        edited = await pair(
            controller.state.store, body.name, body.url, body.passphrase, workdir=body.workdir
        )
    except Unauthorized as error:  # a 401 would say that the caller's own token is wrong
        raise BadRequest(error.message, error.fix, field=error.field) from None
    await controller.state.catch_up()
    saved = await asyncio.to_thread(revisions, controller.state.store)
    return Saved(edited.message, edited.warnings, saved)


@routes.add("DELETE", "/agents/{name}")
async def remove_agent(
    controller: Controller, request: web.Request, name: str, query: Removal
) -> Saved:
    """Forget an agent. While services may still run there, that takes `force`."""
    from ..agents.pairing import unpair

    return await save(controller, request, lambda store: unpair(store, name, force=query.force))


async def _problem_of(link: Link) -> RuneyaError | None:
    async def ask() -> None:
        await link.attempted()
        await link.ping()

    timeout = _ANSWER_SECONDS - (0 if link.name == LOCAL_AGENT else link.silence)
    answered = await within(timeout, ask())
    if answered and link.endpoint:
        return None
    return link.problem or Unreachable(f"The agent '{link.name}' does not answer.")
