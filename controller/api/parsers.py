"""Routes that edit log parsers, and try one out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

from aiohttp import web
from pydantic import Field

from ...core.logs.chunk import Role, Stream
from ...core.logs.query import LogFilter, LogQuery
from ...core.protocol.spec import ParserSource
from ...core.protocol.wire import Wire
from ..app import Controller
from ..observe.logs.preview import Preview, preview
from ..observe.logs.search import within_time
from ..state.edits import parsers as parser_edits
from ..state.models.settings import LONGEST_PARSER
from ..state.store.records import Edited
from ..state.store.state_store import StateStore
from .editing import Saved, save
from .log_access import logs_of
from .routing import Routes

routes = Routes("configuration")
_SAMPLE_LINES = 40


@dataclass(frozen=True)
class NewParser(Wire):
    name: str
    code: str
    version: int = 1
    services: tuple[str, ...] = ()


@dataclass(frozen=True)
class ParserChanges(Wire):
    name: str | None = None
    code: str | None = None
    version: int | None = None
    services: tuple[str, ...] | None = None  # all that are to use it


@dataclass(frozen=True)
class Trial(Wire):
    """Code, and the lines to try it on: a service's latest as it printed them, or else `text`."""

    code: Annotated[str, Field(max_length=LONGEST_PARSER)]
    version: Literal[1, 2] = 1
    service: str | None = None
    text: Annotated[str, Field(max_length=2**20)] = ""


@routes.add("POST", "/parsers")
async def add_parser(controller: Controller, request: web.Request, body: NewParser) -> Saved:
    """Add a parser. It applies at once."""
    return await _applied(
        controller,
        request,
        lambda s: parser_edits.add_parser(s, body.name, body.code, body.version, body.services),
    )


@routes.add("PATCH", "/parsers/{name}")
async def set_parser(
    controller: Controller, request: web.Request, name: str, body: ParserChanges
) -> Saved:
    """Change a parser. It applies at once."""
    return await _applied(
        controller, request, lambda s: parser_edits.set_parser(s, name, body.to_json())
    )


@routes.add("DELETE", "/parsers/{name}")
async def remove_parser(controller: Controller, request: web.Request, name: str) -> Saved:
    """Remove a parser. The services that used it go on without."""
    return await _applied(controller, request, lambda s: parser_edits.remove_parser(s, name))


@routes.add("POST", "/parsers/preview", internal=True)
async def preview_parser(controller: Controller, body: Trial) -> Preview:
    """Show what some code would make of some lines. Nothing is stored."""
    label, lines = "sample", [(line, Stream.STDOUT) for line in body.text.splitlines()]
    if body.service:
        unit = controller.operations.units([body.service])[0]
        own = LogFilter(streams=(Stream.STDOUT, Stream.STDERR), raw=True)
        found, _ = await within_time(
            logs_of(controller), LogQuery((unit.id,), own, last=_SAMPLE_LINES)
        )
        label = unit.label
        lines = [(t.decode(), e.stream) for e in found if e.role is Role.MATCH for t in e.lines()]
    source = ParserSource("preview", "preview", body.code, body.version)
    return await preview(source, lines, label, controller.state.masker)


async def _applied(
    controller: Controller, request: web.Request, edit: Callable[[StateStore], Edited]
) -> Saved:
    """Save, and answer once the agents have the change."""
    saved = await save(controller, request, edit)
    await controller.operations.status()  # it waits for the agents to acknowledge
    return saved
