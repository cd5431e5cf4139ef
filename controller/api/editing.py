"""What every route that changes a state file has in common."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from aiohttp import web

from ...core.protocol.wire import Wire
from ..app import Controller
from ..state.edits.records import Edited
from ..state.store.revisions import revisions, unchanged_since
from ..state.store.state_store import StateStore

# "services.json=REVISION, settings.json=REVISION": refuse the edit if one of these has changed.
UNCHANGED_HEADER = "Runeya-If-Unchanged"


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
