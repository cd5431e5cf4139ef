"""Routes that read, edit, generate and run enterprises. Each goes by its name or id."""

import asyncio
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from aiohttp import web

from ...core.protocol.conversation import Started
from ...core.protocol.wire import Wire
from ..ai.enterprises.requests import (
    ChartRequest,
    EnterpriseRequest,
    Proposal,
    WorkspaceListing,
    WorkspaceText,
)
from ..app import Controller
from ..state.config.ai_definitions import ENTERPRISE, list_designs, show_design
from ..state.edits.ai_definitions import add_design, remove_design, replace_design
from ..state.store.revisions import revisions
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


if TYPE_CHECKING:
    from ..ai.enterprises.workspace import Workspace


@routes.add("POST", "/enterprises/{name}/runs")
async def run_enterprise(controller: Controller, name: str, body: EnterpriseRequest) -> Started:
    """Give the leader a brief. The run is a conversation, whose `progress` holds people's ids."""
    from ..ai.enterprises.starting import start_run

    await controller.state.catch_up()
    return await start_run(controller.conversations, controller.state.store, name, body)


@routes.add("POST", "/enterprises/generate")
async def generate_people(controller: Controller, body: ChartRequest) -> Proposal:
    """Have the AI propose an enterprise, or more people for one. Only `save` stores them."""
    from ..ai.enterprises.generation import generate

    await controller.state.catch_up()
    return await generate(controller.conversations, controller.state.store, body)


@routes.add("GET", "/conversations/{conversation}/files")
async def list_workspace(controller: Controller, conversation: str) -> WorkspaceListing:
    """The files in the workspace of an enterprise's run."""
    return await asyncio.to_thread((await _workspace(controller, conversation)).listing)


@routes.add("GET", "/conversations/{conversation}/files/{name}")
async def read_workspace_file(
    controller: Controller, conversation: str, name: str
) -> WorkspaceText:
    """One of those files, with secrets masked."""
    return await asyncio.to_thread((await _workspace(controller, conversation)).read, name)


async def _workspace(controller: Controller, conversation: str) -> "Workspace":
    from ..ai.enterprises.workspace import Workspace

    row, state = (await controller.conversations.read(conversation)).conversation, controller.state
    return Workspace(state.store.folder, row.id, state.masker.mask_text)
