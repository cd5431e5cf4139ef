"""Routes that read and edit scenarios. Each goes by its name or its id."""

import asyncio
from dataclasses import dataclass
from typing import Any

from aiohttp import web

from ...core.wire import Wire
from ..controller import Controller
from ..state.design_edits import add_design, remove_design, replace_design
from ..state.designs import SCENARIO, list_designs, show_design
from ..state.revisions import revisions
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
    from ..state.example import add_example_scenario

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
