"""Routes that run scenarios. A run is a conversation, and is followed and cancelled as one."""

from typing import Any

from ...core.conversation import Started
from ...core.scenario_run import Answer, ScenarioWish, Title, TitleWish
from ..controller import Controller
from .routing import Routes

routes = Routes("scenarios")


@routes.add("POST", "/scenarios/{name}/runs")
async def run_scenario(controller: Controller, name: str, body: ScenarioWish) -> Started:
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
async def suggest_scenario_title(controller: Controller, body: TitleWish) -> Title:
    """Have the AI suggest a name for a scenario or a node. Nothing is stored."""
    from ..ai.scenarios.titles import suggest_title

    return Title(await suggest_title(controller.conversations, body))
