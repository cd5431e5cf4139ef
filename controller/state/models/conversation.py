"""An entry of conversations.private.json."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field

from ....core.protocol.conversation import LONGEST_TITLE, Effort, RunStatus, Tool
from .base import Flag, Invalid, Model, Number, Text, TextId, Whole
from .ciphertext import is_ciphertext

FORMAT_VERSION = 1


def _check_encrypted(value: str) -> str:
    if not is_ciphertext(value):
        raise Invalid("is not a ciphertext", "Remove this conversation from the file.")
    return value


class ContextUsage(Model):
    input_tokens: Annotated[Whole, Field(ge=0)] = 0
    context_window: Annotated[Whole, Field(ge=0)] = 0


class Conversation(Model):
    id: TextId
    title: Annotated[Text, Field(max_length=LONGEST_TITLE)] = ""
    encrypted_messages: Annotated[Text, AfterValidator(_check_encrypted)] = Field(repr=False)
    is_cli: Flag = False
    context_usage: ContextUsage | None = None
    scenario_id: TextId | None = None
    enterprise_id: TextId | None = None
    archived: Flag = False
    created_at: Number = 0
    updated_at: Number = 0
    version: Whole = FORMAT_VERSION
    status: RunStatus = RunStatus.IDLE
    tool: Tool | None = None
    model: Text | None = None
    effort: Effort | None = None
    allow_changes: Flag = False
    auto_title: Flag = False  # nobody chose `title`, so it is shown with the first message's words
    progress: dict[str, Any] | None = None
    session: dict[str, Any] | None = None
