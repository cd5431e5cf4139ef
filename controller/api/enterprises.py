"""Routes that read and edit enterprises. Each goes by its name or its id."""

import asyncio
from dataclasses import dataclass
from typing import Any

from aiohttp import web

from ...core.wire import Wire
from ..controller import Controller
from ..state.design_edits import add_design, remove_design, replace_design
from ..state.designs import ENTERPRISE, list_designs, show_design
from ..state.revisions import revisions
from .editing import Saved, save
from .routing import Routes

routes = Routes("enterprises")
Fields = dict[str, Any]


@dataclass(frozen=True)
class Enterprises(Wire):
    """Defaults are filled in and secrets masked. An invalid one is as written, with a `problem`."""

    enterprises: list[Fields]
    revisions: dict[str, str]


@routes.add("GET", "/enterprises")
async def list_enterprises(controller: Controller) -> Enterprises:
    """Every enterprise, with the revisions to send along with an edit."""
    store = controller.state.store

    def read() -> Enterprises:
        with store.folder.locked(writing=False):
            return Enterprises(list_designs(store, ENTERPRISE), revisions(store))

    return await asyncio.to_thread(read)


@routes.add("GET", "/enterprises/{name}")
async def read_enterprise(controller: Controller, name: str) -> Fields:
    """One enterprise, as it is listed."""
    return await asyncio.to_thread(show_design, controller.state.store, ENTERPRISE, name)


@routes.add("POST", "/enterprises")
async def add_enterprise(controller: Controller, request: web.Request, body: Fields) -> Saved:
    """Add an enterprise."""
    return await save(controller, request, lambda s: add_design(s, ENTERPRISE, body))


@routes.add("PUT", "/enterprises/{name}")
async def replace_enterprise(
    controller: Controller, request: web.Request, name: str, body: Fields
) -> Saved:
    """Replace an enterprise. Its id stays, and so do unknown keys, unless given as null."""
    return await save(controller, request, lambda s: replace_design(s, ENTERPRISE, name, body))


@routes.add("DELETE", "/enterprises/{name}")
async def remove_enterprise(controller: Controller, request: web.Request, name: str) -> Saved:
    """Remove an enterprise."""
    return await save(controller, request, lambda s: remove_design(s, ENTERPRISE, name))
