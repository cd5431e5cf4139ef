"""Titles. One that nobody chose quotes the first message, so it is made anew and never stored."""

import textwrap
from collections.abc import Callable, Iterable
from dataclasses import replace

from ....core.errors import RuneyaError
from ....core.protocol.conversation import LONGEST_TITLE, ConversationRow, Message, MessageType
from ...observe.notifications.notice import plain

CHAT = "Chat"  # the neutral title of what has no scenario or enterprise to be named after
NAMED_BY = 12_000  # characters that the AI is shown, to choose a title
_QUOTED = 60


def fit_title(text: str, mask: Callable[[str], str]) -> str:
    """Masked before it is cleaned, and again, since cleaning may join the halves of a secret."""
    return mask(" ".join(plain(mask(text)).split()))[:LONGEST_TITLE]


def titled(
    row: ConversationRow, messages: Iterable[Message], mask: Callable[[str], str]
) -> ConversationRow:
    """The messages must be masked already, or the cut could leave half a secret."""
    if row.neutral_title is None:
        return row
    said = next((m.text for m in messages if m.type is MessageType.USER and not m.speaker), "")
    words = textwrap.wrap(fit_title(said[:NAMED_BY], mask), _QUOTED, max_lines=1, placeholder="…")
    name = [] if row.neutral_title == CHAT else [row.neutral_title]
    return replace(row, title=": ".join([*name, *words])[:LONGEST_TITLE])


def title_in(answer: str) -> str:
    """Of an AI that was asked for one."""
    if not (title := plain(answer).partition("\n")[0].strip("\"'`*#. ")):
        raise RuneyaError("The AI's answer held no title.", "Try again.")
    return title[:LONGEST_TITLE]
