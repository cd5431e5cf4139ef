"""Routes that read, edit, generate and run enterprises. Each goes by its name or id."""

import asyncio
from typing import TYPE_CHECKING

from ...core.protocol.conversation import Started
from ..ai.enterprises.requests import (
    ChartRequest,
    EnterpriseRequest,
    Proposal,
    WorkspaceListing,
    WorkspaceText,
)
from ..app import Controller
from ..state.config.ai_definitions import ENTERPRISE
from .editing import definition_routes

if TYPE_CHECKING:
    from ..ai.enterprises.workspace import Workspace

routes = definition_routes(ENTERPRISE, "an enterprise")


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
