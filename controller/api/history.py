"""The routes of the history."""

import asyncio
from dataclasses import dataclass
from itertools import islice
from typing import Annotated

from pydantic import Field

from ...core.protocol.wire import Wire
from ..app import Controller
from ..state.edits.undo import Undone, undo
from ..state.history.reading import ShownCommit, open_history
from ..state.history.timeline import Show, Timeline, read_timeline
from .routing import Routes

routes = Routes("history")
Limit = Annotated[int, Field(ge=1, le=1000)]


@dataclass(frozen=True)
class HistoryQuery(Wire):
    limit: Limit = 20
    start: str | None = None  # the newest commit to give; by default the head


@dataclass(frozen=True)
class History(Wire):
    commits: list[ShownCommit]
    warnings: list[str]


@dataclass(frozen=True)
class UndoRequest(Wire):
    to: str | None = None
    dry_run: bool = False
    force: bool = False
    expected: str | None = None  # the `revision` of a dry run
    only: bool = False  # take back the commit `to`, and keep the later ones


@dataclass(frozen=True)
class TimelineQuery(Wire):
    limit: Limit = 100
    cursor: str | None = None
    show: Show = "all"
    text: str = ""


@routes.add("GET", "/history")
async def list_commits(controller: Controller, query: HistoryQuery) -> History:
    """Changes to the committed files, newest first, with secrets masked."""

    def read() -> History:
        reader = open_history(controller.state.store.folder)
        chain = reader.chain
        commits = chain.back_from(chain.named(query.start) if query.start else chain.latest)
        return History([reader.show(each) for each in islice(commits, query.limit)], chain.warnings)

    return await asyncio.to_thread(read)


@routes.add("POST", "/history/undo")
async def undo_change(controller: Controller, body: UndoRequest) -> Undone:
    """Take back the latest change, or go back to the commit `to`, as a new commit."""
    store = controller.state.store
    undone = await asyncio.to_thread(
        undo,
        store,
        body.to,
        only=body.only,
        dry_run=body.dry_run,
        force=body.force,
        expected=body.expected,
    )
    await controller.state.catch_up()
    return undone


@routes.add("GET", "/timeline")
async def timeline(controller: Controller, query: TimelineQuery) -> Timeline:
    """Commits and events as one list, newest first."""
    store = controller.state.store
    return await asyncio.to_thread(
        read_timeline, store, query.limit, query.cursor, query.show, query.text
    )
