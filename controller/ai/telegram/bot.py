"""The part of Telegram's Bot API that chatting needs."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from ...observe.notifications.dispatch import LONGEST_WAIT, RETRY_DELAYS
from ...observe.notifications.messages import TELEGRAM_TEXT, telegram_call
from ...observe.notifications.notice import Undelivered, fit, units
from ...observe.notifications.posting import exchange
from ...observe.notifications.sending import TIMEOUT
from ...state.notifications.destination import Destination

_LONGEST_LABEL = 60
# Telegram makes links of addresses, @names and /commands, except inside code.
_LINKED = re.compile(r"[@/]\w|\w\.\w")


class User(BaseModel):
    id: int
    is_bot: bool = False  # also stands for all of a group's anonymous administrators
    first_name: str = ""


class Chat(BaseModel):
    id: int
    title: str = ""


class Button(BaseModel):
    text: str
    callback_data: str = ""  # at most 64 bytes


class Keyboard(BaseModel):
    inline_keyboard: list[list[Button]]


class Incoming(BaseModel):
    chat: Chat
    sender: User | None = Field(None, alias="from")
    text: str = ""
    reply_to_message: "Incoming | None" = None
    reply_markup: Keyboard | None = None


class Press(BaseModel):
    id: str
    sender: User = Field(alias="from")
    message: Incoming | None = None
    data: str = ""


class Update(BaseModel):
    update_id: int
    # One that makes no sense stays a dict, and is passed over.
    message: Incoming | dict[str, Any] | None = Field(None, union_mode="left_to_right")
    callback_query: Press | dict[str, Any] | None = Field(None, union_mode="left_to_right")


class _Updates(BaseModel):
    result: list[Update]


class Bot:
    def __init__(self, destination: Destination) -> None:
        self._destination = destination

    async def updates(self, offset: int | None, wait: int) -> list[Update]:
        """Confirm those before `offset`, and wait up to `wait` seconds for more."""
        body = {"timeout": wait, "allowed_updates": ["message", "callback_query"]}
        answer = await self._call("getUpdates", body | ({"offset": offset} if offset else {}), wait)
        try:
            return _Updates.model_validate_json(answer).result
        except ValidationError:
            fix = "Check the channel's server."
            raise Undelivered("The answer is not the Bot API's.", fix, passing=True) from None

    async def send(self, chat: int, text: str, buttons: Sequence[Button] = ()) -> None:
        """Send one of `pieces`, and try again after a passing failure."""
        body = {"chat_id": chat, "text": text, "entities": [*_as_code(text)]}
        body["link_preview_options"] = {"is_disabled": True}
        if buttons:
            rows = [[b.model_dump() | {"text": fit(b.text, _LONGEST_LABEL)}] for b in buttons]
            body["reply_markup"] = {"inline_keyboard": rows}
        for delay in (*RETRY_DELAYS, None):
            try:
                await self._call("sendMessage", body)
                return
            except Undelivered as failure:
                if not (failure.passing and delay):
                    raise
                await asyncio.sleep(min(max(delay, failure.wait), LONGEST_WAIT))

    async def hint(self, method: str, **body: object) -> None:
        """Make a call that only changes what the app shows, and so may fail."""
        with suppress(Undelivered):
            await self._call(method, body)

    async def _call(self, method: str, body: dict[str, Any], wait: int = 0) -> bytes:
        request = telegram_call(self._destination, method, body)
        return await exchange(self._destination, request, TIMEOUT + wait, read=True)


def pieces(text: str) -> Iterator[str]:
    """Split a text into messages, at the end of a line or a word where there is one."""
    while text := text.strip():
        head = text[:TELEGRAM_TEXT].encode("utf-16-le")[: 2 * TELEGRAM_TEXT]
        piece = head.decode("utf-16-le", "ignore")
        if piece != text:
            ends = (piece.rfind(gap, len(piece) // 2) for gap in "\n ")
            piece = piece[: next((end for end in ends if end > 0), None)]
        yield piece.rstrip()
        text = text[len(piece) :]


def _as_code(text: str) -> Iterator[dict[str, Any]]:
    for word in re.finditer(r"\S+", text):
        if _LINKED.search(word[0]):
            yield {"type": "code", "offset": units(text[: word.start()]), "length": units(word[0])}
