"""A conversation while it runs: in memory for its followers, and saved now and then."""

import asyncio
import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NoReturn

from ....core.clock import epoch_ms
from ....core.concurrency import ChangeSignal
from ....core.protocol.conversation import Message, MessageType
from .store import ConversationStore, Stored

_SAVE_PAUSE_SECONDS = 1.0


def new_message(kind: MessageType, text: str, **details: Any) -> Message:
    return Message(str(uuid.uuid4()), kind, text, epoch_ms(), **details)


class LiveConversation:
    """Whatever it is given must be masked already."""

    def __init__(
        self, store: ConversationStore, stored: Stored, on_change: Callable[[], None]
    ) -> None:
        self.row = stored.transcript.conversation
        self.messages = list(stored.transcript.messages)
        self.session = stored.session
        self.store = store
        self._on_change = on_change
        self._places: dict[str, int] = {}
        self._unsaved: dict[str, Message] = {}
        self._worth_saving = ChangeSignal()
        self._saving = asyncio.Lock()

    def put(self, message: Message) -> Message:
        """Add it, or replace the one with its uuid. A growing text alone causes no write."""
        at = self._places.setdefault(message.uuid, len(self.messages))
        self.messages[at : at + 1] = [message]
        self._unsaved[message.uuid] = message
        if len(self.messages) != self.row.message_count:
            self.row = replace(self.row, message_count=len(self.messages), updated_at=epoch_ms())
        if message.action or not message.partial:
            self._worth_saving.notify()
        self._on_change()
        return message

    def change(self, **fields: Any) -> None:
        self.row = replace(self.row, **fields)
        self._worth_saving.notify()
        self._on_change()

    async def save(self, contents: Sequence[bytes] = (), **fields: Any) -> None:
        """Store `fields` of the row and attachments' `contents`, and only then show them."""
        async with self._saving:
            changed, row = dict(self._unsaved), replace(self.row, **fields)
            writing = asyncio.ensure_future(
                asyncio.to_thread(self.store.save, row, self.session, [*changed.values()], contents)
            )
            try:
                await asyncio.shield(writing)
            finally:  # a thread can't be cancelled, and must not overwrite a later save
                await asyncio.gather(writing, return_exceptions=True)
            self._unsaved = {k: m for k, m in self._unsaved.items() if changed.get(k) is not m}
            self.row = replace(self.row, **fields)
            self._on_change()

    async def keep_saving(self) -> NoReturn:
        saved = self._worth_saving.generation
        while True:
            await self._worth_saving.after(saved)
            await asyncio.sleep(_SAVE_PAUSE_SECONDS)
            saved = self._worth_saving.generation
            await self.save()
