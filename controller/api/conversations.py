"""The routes of the conversations. A `conversation` is an id, the beginning of one, or a title."""

import os
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass

from aiohttp import web

from ...core.errors import RuneyaError
from ...core.protocol.conversation import (
    About,
    Attachment,
    ConversationRow,
    ConversationUpdate,
    Cursor,
    Opening,
    RunRequest,
    RunStatus,
    Started,
    ToolRow,
    Transcript,
    Turn,
    Upload,
)
from ...core.protocol.wire import Wire
from ..app import Controller
from .diagnosis import context_of
from .routing import Routes, parse
from .sockets import Socket

routes = Routes("conversations")
_JSON_LINES = "application/x-ndjson"
_HEARTBEAT_SECONDS = 2.0
_ONE = "/conversations/{conversation}"


@dataclass(frozen=True)
class ConversationFilter(Wire):
    search: str = ""
    archived: bool | None = None  # by default, both kinds


@dataclass(frozen=True)
class Amendment(Wire):
    title: str | None = None
    archived: bool | None = None


@dataclass(frozen=True)
class Context(Wire):
    title: str
    text: str


@routes.add("GET", "/ai/tools")
async def list_ai_tools() -> list[ToolRow]:
    """Which AI tools are on the controller's PATH."""
    from ..ai.tools.discovery import list_tools

    return list_tools(os.environ)


@routes.add("POST", "/ai/context", internal=True)
async def preview_context(controller: Controller, body: About) -> Context:
    """What a conversation about this would tell the AI. Nothing is stored."""
    from ..ai.conversations.context import describe

    return Context(*await describe(await context_of(controller), controller.state.masker, body))


@routes.add("GET", "/conversations")
async def list_conversations(
    controller: Controller, query: ConversationFilter
) -> list[ConversationRow]:
    """The latest first. `search` looks in titles and messages."""
    return await controller.conversations.rows(query.search, query.archived)


@routes.add("POST", "/conversations")
async def create_conversation(controller: Controller, body: Opening) -> Started:
    """Begin one, maybe about a service or a log line, and maybe with its first message."""
    conversations, title, context = controller.conversations, "", None
    if body.message:
        conversations.check(body.message)
        await conversations.admit(body.message)
    if body.about:
        told = await preview_context(controller, body.about)
        title, context = told.title, told.text
    row = ConversationRow("", body.title or title, is_cli=body.is_cli)
    row = await conversations.create(row, context)
    return await conversations.send(row.id, body.message) if body.message else Started(row)


@routes.add("GET", _ONE)
async def read_conversation(controller: Controller, conversation: str) -> Transcript:
    """A conversation with all its messages."""
    return await controller.conversations.read(conversation)


@routes.add("PATCH", _ONE)
async def amend_conversation(
    controller: Controller, conversation: str, body: Amendment
) -> ConversationRow:
    """Rename, archive or unarchive it."""
    return await controller.conversations.amend(conversation, body.title, body.archived)


@routes.add("DELETE", _ONE)
async def delete_conversation(controller: Controller, conversation: str) -> ConversationRow:
    """Cancel its run, and remove it with its workspace."""
    return await controller.conversations.delete(conversation)


@routes.add("POST", f"{_ONE}/messages")
async def send_message(controller: Controller, conversation: str, body: Turn) -> Started:
    """Send a message. It answers once that is stored, while the AI is still at work."""
    return await controller.conversations.send(conversation, body)


@routes.add("POST", "/ai/attachments", internal=True)
async def check_attachments(controller: Controller, body: Turn) -> list[Attachment]:
    """Refuse the attachments that a message could not have. Nothing is stored."""
    return [each.attachment for each in await controller.conversations.admit(body)]


@routes.add("GET", f"{_ONE}/attachments/{{attachment}}")
async def read_attachment(controller: Controller, conversation: str, attachment: str) -> Upload:
    """The content of a message's attachment, by its `id`."""
    return await controller.conversations.attachment(conversation, attachment)


@routes.add("POST", f"{_ONE}/retry", internal=True)
async def retry_message(controller: Controller, conversation: str, body: RunRequest) -> Started:
    """Run a chat's last turn again."""
    return await controller.conversations.retry(conversation, body)


@routes.add("POST", f"{_ONE}/cancel")
async def cancel_conversation(controller: Controller, conversation: str) -> ConversationRow:
    """End its run, or its wait. It answers once the tool is gone."""
    return await controller.conversations.cancel(conversation)


@routes.add("POST", f"{_ONE}/title")
async def entitle_conversation(
    controller: Controller, conversation: str, body: RunRequest
) -> ConversationRow:
    """Have the AI name it."""
    return await controller.conversations.entitle(conversation, body)


@routes.add("GET", f"{_ONE}/export", answer=str, media_type=_JSON_LINES)
async def export_conversation(controller: Controller, conversation: str) -> web.Response:
    """A line of JSON for each message."""
    from ..ai.conversations.export import json_lines

    transcript = await controller.conversations.read(conversation)
    return web.Response(text="".join(json_lines(transcript)), content_type=_JSON_LINES)


@routes.add("GET", f"{_ONE}/live", answer=ConversationUpdate, socket=Cursor)
async def follow_conversation(
    controller: Controller, request: web.Request, conversation: str
) -> web.WebSocketResponse:
    """A WebSocket that pushes the messages and then each change, through any number of runs.

    To resume with no gap or duplicate, open with the last `cursor` as `after`.
    """

    def updates(opening: bytes) -> AsyncGenerator[ConversationUpdate, None]:
        return controller.conversations.follow(conversation, parse(Cursor, opening).after)

    return await Socket(request).serve(updates)


@routes.add("POST", f"{_ONE}/updates", answer=ConversationUpdate, media_type=_JSON_LINES)
async def follow_conversation_run(
    controller: Controller, request: web.Request, conversation: str, body: Cursor
) -> web.StreamResponse:
    """What the WebSocket pushes, as lines of JSON, until the run has ended or waits."""
    response = web.StreamResponse(headers={"Content-Type": _JSON_LINES})
    following = controller.conversations.follow(conversation, body.after, _HEARTBEAT_SECONDS)
    try:
        async with aclosing(following) as updates:
            async for update in updates:
                if not response.prepared:
                    await response.prepare(request)
                await response.write(update.dumps().encode() + b"\n")
                if update.conversation and update.conversation.status is not RunStatus.RUNNING:
                    break
    except RuneyaError:
        if not response.prepared:  # later there is no status to give it, and asking again shows it
            raise
    return response
