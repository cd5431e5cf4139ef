"""Routes that read, edit and run scenarios. Each goes by its name or id."""

from typing import Any

from aiohttp import web

from ...core.protocol.conversation import Answer, ScenarioRequest, Started, Title, TitleRequest
from ..app import Controller
from ..state.config.ai_definitions import SCENARIO
from .editing import Saved, definition_routes, save

routes = definition_routes(SCENARIO, "a scenario")


@routes.add("POST", "/scenarios/example")
async def add_example(controller: Controller, request: web.Request) -> Saved:
    """Add the example, fix-service."""
    from ..state.edits.example import add_example_scenario

    return await save(controller, request, lambda s: add_example_scenario(s, None, None))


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
    from ..ai.scenarios.operations import definition_of

    return definition_of(await controller.conversations.read(conversation))


@routes.add("POST", "/ai/title")
async def suggest_scenario_title(controller: Controller, body: TitleRequest) -> Title:
    """Have the AI suggest a name for a scenario or a node. Nothing is stored."""
    from ..ai.scenarios.operations import suggest_title

    return Title(await suggest_title(controller.conversations, body))
