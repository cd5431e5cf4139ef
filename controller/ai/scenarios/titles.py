"""Having the AI name a scenario or a node."""

from ....core.conversation import LONGEST_TITLE
from ....core.errors import BadRequest, RuneyaError
from ....core.scenario_run import TitleWish
from ...notifications.plain_text import plain
from ..conversations.operations import Conversations
from ..conversations.prompts import untrusted

_NAMED_BY = 12_000
_ENTITLE = (
    "Reply with a title of at most five words that says what the prompts below are for, and "
    "nothing else.\n\n"
)


async def suggest_title(conversations: Conversations, wish: TitleWish) -> str:
    if not wish.text.strip():
        raise BadRequest("There is no text to name it by.", "Write a prompt first.", field="text")
    text = conversations.check(wish).mask(wish.text)[:_NAMED_BY]
    answer = await conversations.ask(_ENTITLE + untrusted(text), wish)
    if not (title := plain(answer).strip().partition("\n")[0].strip("\"'`*#. ")):
        raise RuneyaError("The AI's answer held no title.", "Try again.")
    return title[:LONGEST_TITLE]
