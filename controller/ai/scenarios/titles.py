"""Having the AI name a scenario or a node."""

from ....core.errors import BadRequest
from ....core.protocol.conversation import TitleRequest
from ..conversations.operations import Conversations
from ..conversations.prompts import untrusted
from ..conversations.titles import NAMED_BY

_ENTITLE = (
    "Reply with a title of at most five words that says what the prompts below are for, and "
    "nothing else.\n\n"
)


async def suggest_title(conversations: Conversations, request: TitleRequest) -> str:
    if not request.text.strip():
        raise BadRequest("There is no text to name it by.", "Write a prompt first.", field="text")
    text = conversations.check(request).mask(request.text)[:NAMED_BY]
    return await conversations.title(_ENTITLE + untrusted(text), text, request)
