"""Between what conversations.private.json holds and our own types."""

import uuid
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from pydantic import ValidationError

from ....core.errors import BadRequest
from ....core.protocol.conversation import (
    ContextUsage,
    ConversationRow,
    Message,
    MessageType,
    RunProgress,
    Tool,
)
from ....core.protocol.wire import Wire
from ...state.models.conversation import FORMAT_VERSION, Conversation
from ...state.store.layout import CONVERSATIONS
from ..tools.stream import text_of
from .titles import CHAT


@dataclass(frozen=True, slots=True)
class Session(Wire):
    """A conversation as a tool itself remembers it."""

    tool: Tool
    id: str
    instructions: str = ""  # a digest of those that it was last given
    heard: str | None = None  # the last message that there was when it was last called


def row_of(entry: Any, number: int) -> ConversationRow:
    """An entry that makes no sense still gets a row, so that it can be seen and removed."""
    try:
        record = Conversation.model_validate(entry)
        progress = RunProgress.from_json(record.progress) if record.progress else None
    except (ValidationError, BadRequest):
        known = entry if isinstance(entry, dict) else {}
        problem = f"entry number {number} of {CONVERSATIONS} is damaged"
        name = str(known.get("id") or f"damaged-{number}")
        return ConversationRow(name, str(known.get("title") or ""), problem=problem)
    usage = record.context_usage
    return ConversationRow(
        id=record.id,
        title=record.title,
        status=record.status,
        tool=record.tool,
        model=record.model,
        effort=record.effort,
        allow_changes=record.allow_changes,
        context_usage=usage and ContextUsage(usage.input_tokens, usage.context_window),
        progress=progress,
        scenario_id=record.scenario_id,
        enterprise_id=record.enterprise_id,
        is_cli=record.is_cli,
        archived=record.archived,
        created_at=int(record.created_at),
        updated_at=int(record.updated_at),
        problem="a newer runeya wrote it" if record.version > FORMAT_VERSION else None,
        neutral_title=(record.title or CHAT) if record.auto_title or not record.title else None,
    )


def entry_of(row: ConversationRow) -> dict[str, Any]:
    """A new conversation, less its messages."""
    named = {"id": row.id, "title": row.neutral_title or row.title, "version": FORMAT_VERSION}
    rest = sparse(replace(row, title="", neutral_title=None))
    return named | rest | ({"autoTitle": True} if row.neutral_title else {})


def session_of(entry: dict[str, Any]) -> Session | None:
    with suppress(BadRequest):
        return Session.from_json(entry.get("session"))
    return None


def message_of(item: Any, row: ConversationRow, index: int) -> Message:
    """The contract leaves a message's shape open, so another writer's is read as best we can."""
    with suppress(BadRequest):
        message = Message.from_json(item)
        return replace(message, partial=False, failed=True) if message.partial else message
    known = item if isinstance(item, dict) else {}
    role = known.get("role") or known.get("type")
    kind = MessageType(role) if role in tuple(MessageType) else MessageType.NOTICE
    name = uuid.uuid5(uuid.NAMESPACE_OID, f"{row.id}/{index}")
    when = known.get("timestamp")
    return Message(str(name), kind, text_of(item), when if type(when) is int else row.created_at)


def sparse(value: Wire) -> dict[str, Any]:
    return {k: v for k, v in value.to_json().items() if v or k == "text"}
