"""Listening to one bot: pairing chats, answering them, and passing on scenarios' questions."""

import asyncio
import json
import os
import re
import time
import uuid
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NoReturn, TypeVar

from ....core.clock import DAY_S
from ....core.concurrency import race
from ....core.errors import Conflict, NotFound, RuneyaError
from ....core.process.runtime import Address, PidLock, user_runtime_folder
from ....core.protocol.conversation import (
    Answer,
    ConversationRow,
    Message,
    MessageType,
    RunStatus,
    Started,
    Transcript,
    Turn,
)
from ...observe.notifications.dispatch import LONGEST_WAIT, RETRY_DELAYS
from ...observe.notifications.notice import Undelivered, fit, plain
from ...observe.notifications.notifier import Notifier
from ...plan.live_state import LiveState
from ...state.notifications.destination import Destination
from ...state.notifications.pairing import PairedChat, Pairing, editing_pairings, read_pairings
from ..conversations.operations import Conversations
from ..conversations.prompts import after
from ..scenarios.operations import answer_question
from ..scenarios.routing import without_token
from .bot import Bot, Button, Incoming, Press, Update, pieces

_Result = TypeVar("_Result")
_POLL_S, _LOCK_RETRY_S, _TYPING_S, _LONGEST_PAUSE_S = 50, 2, 4, 60
_LONGEST_REPLY, _LONGEST_LEAD_IN = 20_000, 2_000
_COMMAND = re.compile(r"/(pair|start|help|cancel)(?:@\w+)?(?:\s+(.*))?", re.I | re.S)
_HELP = "Ask about the stack. I can look, but change nothing. /cancel stops an answer."
_OWN_BOT = "Give each checkout a bot of its own, or run 'runeya notify unpair' in one of them."


class Listener:
    def __init__(
        self,
        name: str,
        destination: Destination,
        state: LiveState,
        notifier: Notifier,
        conversations: Conversations,
    ) -> None:
        self._name, self._bot_id, self._bot = name, destination.bot_id, Bot(destination)
        self._state = state
        self._notifier = notifier
        self._conversations = conversations
        self._tasks = asyncio.TaskGroup()
        self._turns = defaultdict[int, asyncio.Lock](asyncio.Lock)
        self._sending = defaultdict[int, asyncio.Lock](asyncio.Lock)
        self._told: set[str] = set()

    async def run(self) -> None:
        """Listen until cancelled."""
        try:
            await self._listen_alone()
        finally:
            await self._report(None)

    async def _listen_alone(self) -> None:
        """Wait for any other checkout on this machine: Telegram gives each update to only one."""
        lock = PidLock(user_runtime_folder() / f"telegram-{self._bot_id}.lock")
        root = str(self._state.store.data.root)
        while not lock.take(0):
            if (holder := lock.holder()) and holder.url:
                await self._report(f"The checkout {holder.url} listens to this bot. {_OWN_BOT}")
            await asyncio.sleep(_LOCK_RETRY_S)
        try:
            fits = len(json.dumps(root)) < 400  # in the lock's text, which has a fixed size
            lock.announce(Address(os.getpid(), url=root if fits else self._checkout[:30]))
            async with self._tasks:
                for chat in (each for each in self._pairing().chats if each.owed):
                    cut = "The stack went down before I could answer. Please send that again."
                    self._tasks.create_task(
                        self._serve(chat.id, self._say(chat.id, cut), chat.owed)
                    )
                await race(self._poll(), self._pass_on_questions())
        finally:
            lock.let_go()

    async def _poll(self) -> NoReturn:
        wait, delays = 0, iter(RETRY_DELAYS)
        while True:
            try:
                pairing = self._pairing()
                # Updates are kept for a day, and after a quiet week their ids begin anywhere.
                offset = pairing.offset if time.time() - pairing.offset_at < 2 * DAY_S else None
                updates = await self._bot.updates(offset, wait)
                await self._report(None)
                for update in updates:
                    await self._take(update)
                wait, delays = _POLL_S, iter(RETRY_DELAYS)
            except (RuneyaError, OSError) as error:
                pause, problem = min(next(delays, _LONGEST_PAUSE_S), _LONGEST_PAUSE_S), str(error)
                is_passing = isinstance(error, Undelivered) and error.passing
                if isinstance(error, Undelivered):
                    pause = min(max(pause, error.wait), LONGEST_WAIT)
                    if error.status == 409:  # each poll of ours would end one of theirs
                        pause = _LONGEST_PAUSE_S
                        problem = f"This bot is in use elsewhere. {error.message} {_OWN_BOT}"
                await self._report(problem, alert=not is_passing)
                await asyncio.sleep(pause)
                wait = 0

    async def _take(self, update: Update) -> None:
        """Store that the update is handled before acting on it, so that it never is twice."""
        press = update.callback_query if isinstance(update.callback_query, Press) else None
        message = press.message if press else update.message
        message = message if isinstance(message, Incoming) else None
        sender = press.sender if press else message and message.sender

        def admit(pairing: Pairing) -> str | None:
            """Return the text to act on, or None for a stranger's."""
            pairing.offset, pairing.offset_at = update.update_id + 1, time.time()
            if not (message and sender) or sender.is_bot:
                return None
            text, name = "" if press else message.text.strip(), sender.first_name
            name = fit(plain(f"{name} in {message.chat.title}" if message.chat.title else name), 80)
            code = command[2] or "" if (command := _COMMAND.fullmatch(text)) else text
            if pairing.redeem(code, PairedChat(message.chat.id, sender.id, name)):
                text = "/pair"
            if not (chat := pairing.chat(message.chat.id)) or chat.user != sender.id:
                return None
            chat.owed += 1
            return text

        if (text := await self._edit(admit)) is not None and message:
            work = self._pressed(message.chat.id, press) if press else self._heard(message, text)
            self._tasks.create_task(self._serve(message.chat.id, work))

    async def _serve(self, chat_id: int, work: Awaitable[object], owed: int = 1) -> None:
        def settle(pairing: Pairing) -> None:
            if chat := pairing.chat(chat_id):
                chat.owed = max(0, chat.owed - owed)

        try:
            await work
        except (RuneyaError, OSError) as error:
            await self._say(chat_id, str(error))
        with suppress(RuneyaError, OSError):
            await self._edit(settle)

    async def _heard(self, message: Incoming, text: str) -> None:
        chat, replied = message.chat.id, message.reply_to_message
        key = str(uuid.uuid5(uuid.NAMESPACE_URL, f"telegram:{self._bot_id}/{chat}"))
        command = found[1].lower() if (found := _COMMAND.fullmatch(text)) else None
        if command == "cancel":
            is_running = False
            with suppress(NotFound):
                row = (await self._conversations.read(key)).conversation
                is_running = row.status is RunStatus.RUNNING
            if is_running:
                await self._conversations.cancel(key)
            else:
                await self._say(chat, "There is no answer to stop.")
        elif command:
            await self._say(chat, f"This chat is paired with {self._checkout}. {_HELP}")
            self._conversations.revised.notify()  # a new chat is to get the waiting questions
        elif not text:
            await self._say(chat, "I can read only text.")
        elif replied and replied.reply_markup and (rows := replied.reply_markup.inline_keyboard):
            question = rows[0][0].callback_data.partition(":")[0]
            given = Answer(choice=text) if rows[1:] else Answer(text)
            await self._report_run(chat, await self._answer(question, given))
        else:
            async with self._turns[chat]:
                self._conversations.check(turn := Turn(text=text, allow_changes=False))
                try:
                    await self._conversations.finished(key)
                except NotFound:
                    await self._conversations.create(ConversationRow(key, neutral_title="Telegram"))
                await self._report_run(chat, await self._conversations.send(key, turn))

    async def _pressed(self, chat: int, press: Press) -> None:
        question, _, choice = press.data.partition(":")
        try:
            started = await self._answer(question, Answer(choice=choice or None))
        finally:
            await self._bot.hint("answerCallbackQuery", callback_query_id=press.id)
        await self._report_run(chat, started)

    async def _answer(self, question: str, given: Answer) -> Started:
        if not (found := (await self._waiting()).get(question)):
            raise Conflict("That question no longer waits for an answer.")
        given = replace(given, question=question, allow_changes=False)
        return await answer_question(self._conversations, found.conversation.id, given)

    async def _report_run(self, chat: int, started: Started) -> None:
        """Show that the AI is at work, and then send how its run ended."""

        async def typing() -> NoReturn:
            while True:
                await self._bot.hint("sendChatAction", chat_id=chat, action="typing")
                await asyncio.sleep(_TYPING_S)

        found = await race(self._conversations.finished(started.conversation.id), typing())
        row, messages = found.conversation, after(found.messages, started.after)
        kind = {RunStatus.DONE: MessageType.ASSISTANT, RunStatus.FAILED: MessageType.ERROR}
        text = _last(messages, kind.get(row.status))
        if row.scenario_id:
            text = f"{row.title}: {row.status}.\n\n{without_token(text)}"
        if len(text) > _LONGEST_REPLY:
            text = f"{text[:_LONGEST_REPLY]}…\n\nFor the rest: runeya conversation show {row.id}"
        if row.status is not RunStatus.WAITING:  # or its next question is sent
            await self._say(chat, text or f"The run is {row.status}.")

    async def _pass_on_questions(self) -> NoReturn:
        while True:
            generation = self._conversations.revised.generation
            with suppress(RuneyaError, OSError):
                waiting = await self._waiting()
                for chat in self._pairing().chats:
                    asked = [
                        question
                        for question, found in waiting.items()
                        if question in chat.asked or await self._ask(chat.id, found)
                    ]
                    await self._note_asked(chat.id, asked)
            await self._conversations.revised.after(generation)

    async def _note_asked(self, chat_id: int, asked: list[str]) -> None:
        def note(pairing: Pairing) -> None:
            if chat := pairing.chat(chat_id):
                chat.asked = asked

        await self._edit(note)

    async def _waiting(self) -> dict[str, Transcript]:
        """Find the runs that wait, by their question's id."""
        rows = [r for r in await self._conversations.rows() if r.status is RunStatus.WAITING]
        found = [await self._conversations.read(row.id) for row in rows[::-1] if not row.problem]
        return {
            question.uuid: each
            for each in found
            for question in each.messages[-1:]
            if question.type is MessageType.QUESTION
        }

    async def _ask(self, chat: int, found: Transcript) -> bool:
        row, question = found.conversation, found.messages[-1]
        buttons = [
            Button(text=f"{at}. {self._clean(each.label)}", callback_data=f"{question.uuid}:{at}")
            for at, each in enumerate(question.choices, 1)
        ]
        parts = (
            f"{row.title} waits for you, in {self._checkout}.",
            fit(
                plain(without_token(_last(found.messages, MessageType.ASSISTANT))), _LONGEST_LEAD_IN
            ),
            question.text,
            "" if buttons else "To answer in words, reply to this message.",
            "If you answer here, its next steps are read-only." if row.allow_changes else "",
        )
        buttons = buttons or [Button(text="Continue", callback_data=question.uuid)]
        return await self._say(chat, "\n\n".join(filter(None, parts)), buttons)

    async def _say(self, chat: int, text: str, buttons: Sequence[Button] = ()) -> bool:
        """Send a text, masked before it is split, while the chat is paired. Tell if that worked."""
        parts = list(pieces(self._clean(text)))
        try:
            async with self._sending[chat]:
                for at, part in enumerate(parts, 1):
                    if self._pairing().chat(chat):
                        await self._bot.send(chat, part, buttons if at == len(parts) else ())
        except Undelivered as failure:
            await self._report(f"A reply was not delivered. {failure.message}")
            return False
        return True

    def _clean(self, text: str) -> str:
        mask = self._state.masker.mask_text
        return mask(plain(mask(text)))

    @property
    def _checkout(self) -> str:
        return self._state.store.data.root.name

    async def _report(self, problem: str | None, alert: bool = True) -> None:
        """Show the problem beside the channel, and tell each one once."""
        if problem and alert and problem not in self._told:
            self._told.add(problem)
            self._notifier.alert("chat_failed", f"Chat through '{self._name}' fails", problem)
        if self._pairing().problem != problem:
            with suppress(RuneyaError, OSError):
                await self._edit(lambda pairing: setattr(pairing, "problem", problem))

    def _pairing(self) -> Pairing:
        return read_pairings(self._state.store).get(self._name) or Pairing()

    async def _edit(self, change: Callable[[Pairing], _Result]) -> _Result:
        def locked() -> _Result:
            with editing_pairings(self._state.store) as pairings:
                return change(pairings.get(self._name) or Pairing())

        return await asyncio.to_thread(locked)


def _last(messages: Sequence[Message], kind: MessageType | None) -> str:
    return next((each.text for each in reversed(messages) if each.type is kind), "")
