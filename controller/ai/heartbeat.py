"""A read-only look at the stack, which leaves a conversation only if something is wrong."""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from weakref import WeakSet

from ...core.clock import epoch_ms
from ...core.errors import Conflict, RuneyaError, Unreachable
from ...core.protocol.ai_schedule import Beat, HeartbeatOutcome
from ...core.protocol.conversation import (
    ConversationRow,
    Message,
    MessageType,
    RunRequest,
    RunStatus,
)
from ..observe.notifications.notifier import Notifier
from ..plan.live_state import LiveState
from .conversations.caller import Call
from .conversations.live import new_message
from .conversations.operations import Conversations
from .conversations.prompts import untrusted
from .memory.persona import HEARTBEAT_OK, heartbeat_prompt
from .schedule_listing import LAST_BEAT, last_beat

HEARTBEAT_SAME = "HEARTBEAT_SAME"
REMINDER_MS = 24 * 3600 * 1000
_DRESS = "*_`\"'. \t"
_NAMED = 5
_TOLD_BEFORE = (
    "The user has already been told the report below. If what is wrong now is that same trouble, "
    f"no worse and with nothing new, end your reply with a last line that is exactly "
    f"{HEARTBEAT_SAME}."
)
_under_way = WeakSet[Conversations]()


class Heartbeat:
    def __init__(
        self,
        conversations: Conversations,
        state: LiveState,
        notifier: Notifier,
        clock: Callable[[], int] = epoch_ms,
    ) -> None:
        self._conversations = conversations
        self._state = state
        self._notifier = notifier
        self._clock = clock

    async def beat(self, request: RunRequest) -> Beat:
        """For someone who asks: they get the whole report, even of a known trouble."""
        return await self._alone(request, unattended=False)

    async def beat_unattended(self, request: RunRequest) -> None:
        """A check that can't be made is told too, once."""
        try:
            await self._alone(request, unattended=True)
        except (Conflict, Unreachable):
            return  # another is under way, or the stack is going down
        except (RuneyaError, OSError) as error:
            last = await asyncio.to_thread(last_beat, self._state.store)
            if not last or last.outcome is not HeartbeatOutcome.FAILED:
                self._notifier.alert("heartbeat_failed", "The heartbeat can't run", str(error))
            await self._keep(
                Beat(HeartbeatOutcome.FAILED, self._clock(), last and last.conversation_id)
            )

    async def _alone(self, request: RunRequest, unattended: bool) -> Beat:
        if self._conversations in _under_way:
            raise Conflict("A heartbeat is under way.", "Try again in a moment.")
        _under_way.add(self._conversations)
        try:
            beat = await self._check(replace(request, allow_changes=False), unattended)
            await self._keep(beat)
            return beat
        finally:
            _under_way.discard(self._conversations)

    async def _check(self, request: RunRequest, unattended: bool) -> Beat:
        asked = await asyncio.to_thread(heartbeat_prompt, self._state.store)
        known_id, known = await self._known_trouble() if unattended else (None, "")
        prompt = f"{asked}\n\n{_TOLD_BEFORE}\n{untrusted(known)}" if known else asked
        heard: dict[str, Message] = {}
        reply = await self._conversations.consult(
            Call(prompt), request, put=lambda message: heard.update({message.uuid: message})
        )
        before, _, line = reply.strip().rpartition("\n")
        verdict = line.strip(_DRESS).upper()
        if verdict == HEARTBEAT_OK:
            return Beat(HeartbeatOutcome.QUIET, self._clock(), report=before.strip())
        if known and (verdict == HEARTBEAT_SAME or reply.split() == known.split()):
            return Beat(HeartbeatOutcome.UNCHANGED, self._clock(), known_id)
        key = await self._speak(request, reply, list(heard.values()), unattended)
        return Beat(HeartbeatOutcome.TROUBLE, self._clock(), key, reply.strip())

    async def _known_trouble(self) -> tuple[str | None, str]:
        """Its conversation and its report, until it is time for a reminder."""
        last = await asyncio.to_thread(last_beat, self._state.store)
        if last and last.conversation_id:
            with suppress(RuneyaError):  # it may have been deleted
                found = await self._conversations.read(last.conversation_id)
                if self._clock() - found.conversation.created_at < REMINDER_MS:
                    report = ""
                    for message in found.messages:
                        if message.type is MessageType.USER:  # who has gone on to chat about it
                            break
                        report = message.text if message.type is MessageType.ASSISTANT else report
                    return last.conversation_id, report
        return None, ""

    async def _speak(
        self, request: RunRequest, report: str, heard: list[Message], notify: bool
    ) -> str:
        """Titles and notifications are not encrypted, so they name services and quote nothing."""
        labels = (each.unit.label for each in self._state.plan.units.values())
        named = [x for x in labels if re.search(rf"(?<![\w-]){re.escape(x)}(?![\w-])", report)]
        about = f" ({', '.join(named[:_NAMED])}{', …' if named[_NAMED:] else ''})" if named else ""
        title = f"The heartbeat found trouble{about}"
        tool = next((message.provider for message in heard if message.provider), request.tool)
        opening = new_message(MessageType.NOTICE, "A heartbeat checked the stack.")
        row = await self._conversations.create(
            ConversationRow("", title, RunStatus.DONE, tool, request.model, request.effort),
            told=[replace(opening, timestamp=heard[0].timestamp), *heard],
        )
        if notify:
            self._notifier.alert(
                "heartbeat", title, f"See it with: runeya conversation show {row.id}", row.id
            )
        return row.id

    async def _keep(self, beat: Beat) -> None:
        folder = self._state.store.folder

        def write() -> None:
            with suppress(RuneyaError, OSError), folder.locked(writing=True):
                folder.write({LAST_BEAT: replace(beat, report=None).dumps().encode()})

        await asyncio.to_thread(write)
