"""Routes that read, edit and run scenarios. Each goes by its name or id."""

import asyncio
from dataclasses import dataclass
from typing import Any

from aiohttp import web

from ...core.protocol.conversation import Answer, ScenarioRequest, Started, Title, TitleRequest
from ...core.protocol.wire import Wire
from ..app import Controller
from ..state.config.ai_definitions import SCENARIO, list_designs, show_design
from ..state.edits.ai_definitions import add_design, remove_design, replace_design
from ..state.store.revisions import revisions
from .editing import Saved, save
from .routing import Routes

routes = Routes("scenarios")
Fields = dict[str, Any]


@dataclass(frozen=True)
class Scenarios(Wire):
    """Defaults are filled in and secrets masked. An invalid one is as written, with a `problem`."""

    scenarios: list[Fields]
    revisions: dict[str, str]


@routes.add("GET", "/scenarios")
async def list_scenarios(controller: Controller) -> Scenarios:
    """Every scenario, with the revisions to send along with an edit."""
    store = controller.state.store

    def read() -> Scenarios:
        with store.folder.locked(writing=False):
            return Scenarios(list_designs(store, SCENARIO), revisions(store))

    return await asyncio.to_thread(read)


@routes.add("GET", "/scenarios/{name}")
async def read_scenario(controller: Controller, name: str) -> Fields:
    """One scenario, as it is listed."""
    return await asyncio.to_thread(show_design, controller.state.store, SCENARIO, name)


@routes.add("POST", "/scenarios")
async def add_scenario(controller: Controller, request: web.Request, body: Fields) -> Saved:
    """Add a scenario."""
    return await save(controller, request, lambda s: add_design(s, SCENARIO, body))


@routes.add("POST", "/scenarios/example")
async def add_example(controller: Controller, request: web.Request) -> Saved:
    """Add the example, fix-service."""
    from ..state.edits.example import add_example_scenario

    return await save(controller, request, lambda s: add_example_scenario(s, None, None))


@routes.add("PUT", "/scenarios/{name}")
async def replace_scenario(
    controller: Controller, request: web.Request, name: str, body: Fields
) -> Saved:
    """Replace a scenario. Its id stays, and so do unknown keys, unless given as null."""
    return await save(controller, request, lambda s: replace_design(s, SCENARIO, name, body))


@routes.add("DELETE", "/scenarios/{name}")
async def remove_scenario(controller: Controller, request: web.Request, name: str) -> Saved:
    """Remove a scenario."""
    return await save(controller, request, lambda s: remove_design(s, SCENARIO, name))


# Routes that run scenarios. A run is a conversation, and is followed and cancelled as one.


@routes.add("POST", "/scenarios/{name}/runs")
async def run_scenario(controller: Controller, name: str, body: ScenarioRequest) -> Started:
    """Begin a run. Its `progress` has each visit to a node in `path`, and the `edges` taken.

    While it waits, the last of `path` is the node that asks.
    """
    from ..ai.scenarios.operations import start_scenario

    return await start_scenario(controller.conversations, controller.state.store, name, body)


@routes.add("POST", "/conversations/{conversation}/answer")
async def answer_scenario(controller: Controller, conversation: str, body: Answer) -> Started:
    """Answer the question that a run waits at. Of two answers at once, one gets 409."""
    from ..ai.scenarios.operations import answer_question

    return await answer_question(controller.conversations, conversation, body)


@routes.add("GET", "/conversations/{conversation}/scenario")
async def read_scenario_of_run(controller: Controller, conversation: str) -> dict[str, Any]:
    """The scenario as it was when this run began, which is the one that the run follows."""
    from ..ai.scenarios.operations import design_of

    return design_of(await controller.conversations.read(conversation))


@routes.add("POST", "/ai/title")
async def suggest_scenario_title(controller: Controller, body: TitleRequest) -> Title:
    """Have the AI suggest a name for a scenario or a node. Nothing is stored."""
    from ..ai.scenarios.titles import suggest_title

    return Title(await suggest_title(controller.conversations, body))
