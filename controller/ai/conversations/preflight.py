"""Whether a run may begin, and what is stored before it does."""

from collections.abc import Sequence
from dataclasses import replace

from ....core.errors import BadRequest, Conflict
from ....core.protocol.conversation import ConversationRow, Message, RunStatus, Turn
from ..redaction import masked
from .caller import Caller
from .live import LiveConversation
from .titles import titled

_LONGEST_MESSAGE = 1_000_000


def text_of(turn: Turn) -> str:
    return turn.text if turn.text.strip() or not turn.attachments else "See what is attached."


def check_text(text: str) -> None:
    if not text.strip():
        raise BadRequest("The message is empty.", "Say what you want to know.", field="text")
    if len(text) > _LONGEST_MESSAGE:
        raise BadRequest(
            f"A message may have at most {_LONGEST_MESSAGE:,} characters.",
            "Put the text in a file, and name that.",
            field="text",
        )


def require_turn(row: ConversationRow, answering: bool) -> None:
    if answering and row.status is not RunStatus.WAITING:
        raise Conflict("This conversation does not wait for an answer.")
    if row.status is RunStatus.WAITING and not answering:
        fix = f"Answer that, or run: runeya conversation cancel {row.id}"
        raise Conflict("This conversation waits for the answer to its question.", fix)


async def begin(
    live: LiveConversation, caller: Caller, opening: Sequence[Message], contents: Sequence[bytes]
) -> None:
    for message in opening:
        live.put(masked(replace(message, provider=caller.tool), caller.mask))
    live.change(title=titled(live.row, live.messages, caller.mask).title)
    await live.save(
        contents,
        status=RunStatus.RUNNING,
        tool=caller.tool,
        model=caller.model,
        effort=caller.effort,
        allow_changes=caller.allow_changes,
    )
