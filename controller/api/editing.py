"""What every route that changes a state file has in common."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, make_dataclass
from typing import Any

from aiohttp import web

from ...core.protocol.wire import Wire
from ..app import Controller
from ..state.config.ai_definitions import Kind, list_definitions, show_definition
from ..state.edits.ai_definitions import add_definition, remove_definition, replace_definition
from ..state.store.records import Edited
from ..state.store.revisions import revisions, unchanged_since
from ..state.store.state_store import StateStore
from .routing import Routes

# "services.json=REVISION, settings.json=REVISION": refuse the edit if one of these has changed.
UNCHANGED_HEADER = "Runeya-If-Unchanged"
Fields = dict[str, Any]


@dataclass(frozen=True)
class Saved(Wire):
    message: str
    warnings: list[str]
    revisions: dict[str, str]


async def save(
    controller: Controller, request: web.Request, edit: Callable[[StateStore], Edited]
) -> Saved:
    pairs = (
        part.strip().partition("=") for part in request.headers.get(UNCHANGED_HEADER, "").split(",")
    )
    seen = {name: revision for name, _, revision in pairs if name}
    store = controller.state.store

    def locked_edit() -> Saved:
        with unchanged_since(store, seen):
            edited = edit(store)
            return Saved(edited.message, edited.warnings, revisions(store))

    saved = await asyncio.to_thread(locked_edit)
    await controller.state.catch_up()
    return saved


def definition_routes(kind: Kind[Any], one: str) -> Routes:
    """Make the routes that read and edit scenarios or enterprises. `one` is "a scenario"."""
    routes, noun, named = Routes(kind.key), kind.noun, f"/{kind.key}/{{name}}"
    parts = [(kind.key, list[Fields]), ("revisions", dict[str, str])]
    listing = make_dataclass(kind.key.title(), parts, bases=(Wire,), frozen=True)
    listing.__doc__ = (
        "Defaults are filled in and secrets masked. An invalid one is as written, with a `problem`."
    )

    def route(method: str, path: str, name: str, summary: str, **described: Any) -> Any:
        def register(handler: Any) -> None:
            handler.__name__, handler.__doc__ = name, summary
            routes.add(method, path, **described)(handler)

        return register

    summary = f"Every {noun}, with the revisions to send along with an edit."

    @route("GET", f"/{kind.key}", f"list_{kind.key}", summary, answer=listing)
    async def list_all(controller: Controller) -> Wire:
        def read(store: StateStore) -> Wire:
            with store.folder.locked(writing=False):
                return listing(list_definitions(store, kind), revisions(store))

        return await asyncio.to_thread(read, controller.state.store)

    @route("GET", named, f"read_{noun}", f"One {noun}, as it is listed.")
    async def read(controller: Controller, name: str) -> Fields:
        return await asyncio.to_thread(show_definition, controller.state.store, kind, name)

    @route("POST", f"/{kind.key}", f"add_{noun}", f"Add {one}.")
    async def add(controller: Controller, request: web.Request, body: Fields) -> Saved:
        return await save(controller, request, lambda s: add_definition(s, kind, body))

    summary = f"Replace {one}. Its id stays, and so do unknown keys, unless given as null."

    @route("PUT", named, f"replace_{noun}", summary)
    async def put(controller: Controller, request: web.Request, name: str, body: Fields) -> Saved:
        return await save(controller, request, lambda s: replace_definition(s, kind, name, body))

    @route("DELETE", named, f"remove_{noun}", f"Remove {one}.")
    async def remove(controller: Controller, request: web.Request, name: str) -> Saved:
        return await save(controller, request, lambda s: remove_definition(s, kind, name))

    return routes
