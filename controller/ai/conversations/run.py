"""The handle that a chat turn, a scenario or an enterprise works through."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any, NoReturn

from ....core.protocol.conversation import (
    Attachment,
    Choice,
    ConversationRow,
    Message,
    MessageType,
    RunProgress,
    Speaker,
)
from ..redaction import masked
from .caller import Call, Caller, Reply
from .live import LiveConversation, new_message
from .records import Session


class Parked(Exception):
    """Ends a run that waits for the user."""


class Run:
    def __init__(self, live: LiveConversation, caller: Caller) -> None:
        self.caller = caller
        self._live = live

    @property
    def conversation(self) -> ConversationRow:
        return self._live.row

    @property
    def messages(self) -> Sequence[Message]:
        """Those of earlier runs too."""
        return self._live.messages

    @property
    def progress(self) -> RunProgress:
        return self._live.row.progress or RunProgress()

    @property
    def session(self) -> Session | None:
        """The one that the next chat turn goes on from."""
        return self._live.session

    async def call(self, call: Call, *, remember: bool = False) -> Reply:
        """Stream a tool's answer into the conversation. Several may run in a TaskGroup.

        The prompt is not added as a message. To `remember` makes the call's session ours.
        """
        heard = self.messages[-1].uuid if self.messages else None

        def on_session(session: Session) -> None:
            if remember:
                self._live.session = replace(session, heard=heard)
                self._live.change()

        if call.bare:
            return await self.caller.call(call)
        reply = await self.caller.call(call, self._live.put, on_session)
        self._live.change(context_usage=reply.usage)
        return reply

    async def content(self, attachment: Attachment) -> bytes | None:
        return await asyncio.to_thread(self._live.store.content, attachment)

    def say(
        self, kind: MessageType, text: str, speaker: Speaker | None = None, **details: Any
    ) -> Message:
        message = new_message(kind, text, speaker=speaker, **details)
        return self._live.put(masked(message, self.caller.mask))

    def report(self, progress: RunProgress) -> None:
        """Followers see it at once, and it is stored within a second or so."""
        self._live.change(progress=progress)

    def forget_session(self) -> None:
        self._live.session = None
        self._live.change(context_usage=None)

    def wait_for_user(
        self, question: str, speaker: Speaker | None = None, choices: Sequence[Choice] = ()
    ) -> NoReturn:
        """End as `waiting`. The run that is started with the answer has `messages` and `progress`
        to go on from, whichever controller it is in."""
        self.say(MessageType.QUESTION, question, speaker, choices=tuple(choices))
        raise Parked


# It is done if it returns, and has failed if it raises a RuneyaError.
Work = Callable[[Run], Awaitable[None]]
