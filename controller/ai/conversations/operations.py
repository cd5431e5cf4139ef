"""Everything that can be asked of a controller's conversations: `controller.conversations`."""

import asyncio
import base64
from collections import Counter
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from ....core.concurrency import ChangeSignal, race
from ....core.errors import BadRequest, Conflict, NotFound, RuneyaError, Unreachable
from ....core.protocol.conversation import (
    ConversationRow,
    ConversationUpdate,
    Message,
    MessageType,
    RunRequest,
    RunStatus,
    Started,
    Transcript,
    Turn,
    Upload,
)
from ...observe.notifications.notice import Severity
from ...observe.notifications.notifier import Notifier
from ...plan.live_state import LiveState
from ...state.events import EventLog
from ...state.notifications.preferences import Topic
from ..cache import Cache
from .attachments import Attached, admit
from .caller import Call, Caller
from .chat import chat_turn
from .feed import Feed
from .live import LiveConversation, new_message
from .preflight import begin, check_text, require_turn, text_of
from .prompts import in_effect, retold
from .run import Run, Work
from .run_task import RunTask
from .store import ConversationStore
from .titles import NAMED_BY, title_in

# Events and notifications about a conversation. They leave the machine, so quote no message.

_NOTICES = {
    RunStatus.DONE: (Topic.CONVERSATION_COMPLETE, "The AI is done", Severity.INFO),
    RunStatus.FAILED: (Topic.CONVERSATION_ERROR, "The AI failed", Severity.ERROR),
    RunStatus.WAITING: (Topic.SCENARIO_WAITING, "Your answer is needed", Severity.WARN),
}


def record(events: EventLog, kind: str, row: ConversationRow) -> None:
    owners = {"scenarioId": row.scenario_id, "enterpriseId": row.enterprise_id}
    payload = {"conversationId": row.id, "status": row.status}
    events.add(kind, payload | {key: value for key, value in owners.items() if value})


def notify(notifier: Notifier, row: ConversationRow) -> None:
    if row.status in _NOTICES:
        topic, words, severity = _NOTICES[row.status]
        title = f"{words}: {row.neutral_title or row.title}"
        text = f"See it with: runeya conversation show {row.id}"
        notifier.notify(topic, title, text, severity=severity, conversation_id=row.id)


_LEAST_PAUSE = 0.03
_DESIGNS = "designs"  # owns the cached titles of scenarios and their nodes
_ENTITLE = "Reply with a title of at most eight words for this conversation, and nothing else.\n\n"


class Conversations:
    def __init__(
        self, state: LiveState, events: EventLog, notifier: Notifier, tasks: asyncio.TaskGroup
    ) -> None:
        self.changes = ChangeSignal()
        self.revised = ChangeSignal()  # of those, all but a run's streaming
        self._state = state
        self._events = events
        self._notifier = notifier
        self._tasks = tasks
        self._run_tasks: dict[str, RunTask] = {}
        self._unsaved: dict[str, LiveConversation] = {}  # ended, and the disk would not take it
        self._revisions = Counter[str]()
        self._guests = 0  # followers, and questions outside any conversation
        self._closed = asyncio.Event()
        self._store = ConversationStore(
            state.store, lambda text: state.masker.mask_text(text), self._run_tasks
        )

    @property
    def is_busy(self) -> bool:
        return bool(self._run_tasks or self._guests)

    async def rows(self, search: str = "", archived: bool | None = None) -> list[ConversationRow]:
        self._state.refresh()
        before, rows = None, []
        while before != self._revisions:  # or a run that ends meanwhile would look interrupted
            before = self._revisions.copy()
            rows = await asyncio.to_thread(self._store.rows, search, archived, self._require_open)
        return [replace(x.row, match=r.match) if (x := self._live(r.id)) else r for r in rows]

    async def read(self, reference: str) -> Transcript:
        self._state.refresh()
        while not (live := self._live(reference)):
            before = self._revisions.copy()
            stored = (await asyncio.to_thread(self._store.read, reference)).transcript
            reference = stored.conversation.id
            if before[reference] == self._revisions[reference] and not self._live(reference):
                return stored  # no run began or ended while we read
        return Transcript(live.row, tuple(live.messages))

    async def create(
        self, row: ConversationRow, context: str | None = None, told: Sequence[Message] = ()
    ) -> ConversationRow:
        """With an empty id, it gets one. `context` is shown to the AI as untrusted data."""
        self._state.refresh()
        messages = [new_message(MessageType.CONTEXT, context)] if context else []
        row = await asyncio.to_thread(self._store.create, row, [*messages, *told])
        return self._changed("conversation_created", row)

    def check(self, request: RunRequest) -> Caller:
        """Raise what `start` would for this request, before a conversation is made in vain."""
        self._require_open()
        if isinstance(request, Turn):
            check_text(text_of(request))
        return Caller(self._state, request, None)

    async def send(self, reference: str, turn: Turn) -> Started:
        check_text(text := text_of(turn))
        files = await self.admit(turn)
        message = new_message(
            MessageType.USER, text, attachments=tuple(f.attachment for f in files)
        )
        contents = [each.content for each in files]
        return await self.start(reference, chat_turn, turn, [message], contents=contents)

    async def admit(self, turn: Turn) -> list[Attached]:
        """Check and mask a turn's attachments. Nothing is stored."""
        if not turn.attachments:
            return []
        self._state.refresh()
        state, mask = self._state, Caller(self._state, turn, None).mask
        return await asyncio.to_thread(
            admit, state.store, turn.attachments, state.plan.env_files, mask
        )

    async def attachment(self, reference: str, attachment_id: str) -> Upload:
        messages = (await self.read(reference)).messages
        found = next((a for m in messages for a in m.attachments if a.id == attachment_id), None)
        if not (found and (content := await asyncio.to_thread(self._store.content, found))):
            raise NotFound("That attachment is not stored here.", "Attach the file again.")
        return Upload(found.name, base64.b64encode(content).decode())

    async def retry(self, reference: str, request: RunRequest) -> Started:
        """Have the user's last message answered again, without storing it twice."""
        found = await self.read(reference)
        row, asked = found.conversation, any(m.type is MessageType.USER for m in found.messages)
        if row.scenario_id or row.enterprise_id or not asked:
            raise Conflict("This is no chat with a message to answer.", "Send one, or start a run.")
        return await self.start(
            row.id, chat_turn, request, [new_message(MessageType.NOTICE, "It runs again.")]
        )

    async def start(
        self,
        reference: str,
        work: Work,
        request: RunRequest,
        opening: Sequence[Message] = (),
        *,
        answering: bool = False,  # it goes on from a run that waits, which nothing else may
        after: str | None = None,  # only if this is still its last message
        contents: Sequence[bytes] = (),  # of the attachments in `opening`
    ) -> Started:
        """Returns once `opening` is safely stored and `work` is under way."""
        self._require_open()
        started = asyncio.Future[Started | Exception]()
        prepare = partial(self._prepare, request, opening, contents, answering, after)
        self._tasks.create_task(self._conduct(reference, work, prepare, started))
        outcome = await asyncio.shield(started)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def finished(self, conversation_id: str) -> Transcript:
        """Once its run, if it has one, has ended or waits."""
        if run_task := self._run_tasks.get(conversation_id):
            await run_task.over.wait()
        return await self.read(conversation_id)

    async def cancel(self, reference: str) -> ConversationRow:
        """A conversation that neither runs nor waits is left as it is."""
        row = await self._halt(reference)
        if row.status is not RunStatus.WAITING:
            return row
        row = await asyncio.to_thread(self._store.stop_waiting, row.id)
        return self._changed("conversation_status", row)

    async def amend(
        self, reference: str, title: str | None = None, archived: bool | None = None
    ) -> ConversationRow:
        return self._amended(await asyncio.to_thread(self._store.amend, reference, title, archived))

    async def entitle(self, reference: str, request: RunRequest) -> ConversationRow:
        found = await self.read(reference)
        if not (told := "\n\n".join(map(retold, in_effect(found.messages)))):
            raise BadRequest("This conversation has no messages to name it by.", "Send one first.")
        content = "\n".join(message.text for message in in_effect(found.messages))[:NAMED_BY]
        title = await self.title(_ENTITLE + told[:NAMED_BY], content, request, found.conversation)
        return self._amended(
            await asyncio.to_thread(self._store.entitle, found.conversation, title)
        )

    async def title(
        self, prompt: str, content: str, request: RunRequest, row: ConversationRow | None = None
    ) -> str:
        """Have the AI name `content`, unless this model has. No other answer is ever cached.

        Whoever asks while the conversation has the cached title wants another, and gets one.
        """
        caller, owner = Caller(self._state, request, row), row.id if row else _DESIGNS
        subject = "title", caller.tool, caller.model, caller.effort, content
        cache = await asyncio.to_thread(Cache, self._state.store, *subject)
        known = (await asyncio.to_thread(cache.get, owner) or b"").decode()
        if known and not (row and row.title == known):
            return caller.mask(known)
        title = title_in(await self.ask(prompt, request, row))
        existing = self._store.ids if row else lambda: [_DESIGNS]
        await asyncio.to_thread(cache.put, {owner: title.encode()}, existing)
        return title

    async def delete(self, reference: str) -> ConversationRow:
        row = await asyncio.to_thread(self._store.delete, (await self._halt(reference)).id)
        self._unsaved.pop(row.id, None)
        return self._changed("conversation_deleted", row)

    async def ask(
        self, prompt: str, request: RunRequest, like: ConversationRow | None = None
    ) -> str:
        """One masked answer, with no actions and nothing stored."""
        return await self.consult(Call(prompt, bare=True), request, like)

    async def consult(
        self,
        call: Call,
        request: RunRequest,
        like: ConversationRow | None = None,
        put: Callable[[Message], object] = lambda _: None,
    ) -> str:
        """The answer to a call outside any conversation. Its messages go to `put` alone."""
        self._require_open()
        caller = Caller(self._state, request, like)
        self._guests += 1
        try:
            async with asyncio.timeout(caller.timeout):
                reply = await race(caller.call(call, put), self._closed.wait())
        except TimeoutError:
            raise RuneyaError("The AI did not answer in time.", "Try again.") from None
        finally:
            self._leave()
        self._require_open()
        return reply.text

    async def follow(
        self, reference: str, after: str | None, heartbeat: float | None = None
    ) -> AsyncGenerator[ConversationUpdate, None]:
        """All that follows the message `after`, and then each change, over any number of runs."""
        feed, revision, cursor = Feed(after), None, after
        self._guests += 1
        try:
            key = (await self.read(reference)).conversation.id
            while True:
                generation, update = self.changes.generation, None
                if self._live(key) or revision != self._revisions[key]:
                    revision, now = self._revisions[key], await self.read(key)
                    update = feed.catch_up(now.conversation, now.messages)
                if update or heartbeat:
                    cursor = update.cursor if update else cursor
                    yield update or ConversationUpdate(cursor=cursor)
                await asyncio.sleep(_LEAST_PAUSE)
                await self.changes.after(generation, heartbeat)
        finally:
            self._leave()

    def refuse_more(self) -> None:
        self._closed.set()

    async def close(self) -> None:
        """Interrupt every run."""
        self.refuse_more()
        await asyncio.gather(*(c.stop(RunStatus.INTERRUPTED) for c in self._run_tasks.values()))

    async def _conduct(
        self,
        reference: str,
        work: Work,
        prepare: Callable[[RunTask, str], Awaitable[tuple[Run, str | None]]],
        started: "asyncio.Future[Started | Exception]",
    ) -> None:
        """A task of our own from the first step, so a caller who hangs up leaves no half start."""
        run_task, key = RunTask(), ""
        try:
            row = await asyncio.to_thread(self._store.find, reference)
            self._require_open()
            if self._run_tasks.setdefault(key := row.id, run_task) is not run_task:
                fix = f"Wait for it, or run: runeya conversation cancel {key}"
                raise Conflict("This conversation is still running.", fix)
            run, after = await prepare(run_task, key)
        except Exception as error:
            started.set_result(error)
        else:
            self._changed("conversation_status", run.conversation)
            started.set_result(Started(run.conversation, after))
            if not await run_task.go(run, work) and run_task.live:
                self._unsaved[key] = run_task.live
            self._changed("conversation_status", run.conversation)
            notify(self._notifier, run.conversation)
        finally:
            if self._run_tasks.get(key) is run_task:
                del self._run_tasks[key]
                self._revisions[key] += 1
                self.changes.notify()
            run_task.over.set()

    async def _prepare(
        self,
        request: RunRequest,
        opening: Sequence[Message],
        contents: Sequence[bytes],
        answering: bool,
        after: str | None,
        run_task: RunTask,
        key: str,
    ) -> tuple[Run, str | None]:
        self._state.refresh()
        if unsaved := self._unsaved.get(key):
            with suppress(RuneyaError, OSError):
                await unsaved.save()
        stored = await asyncio.to_thread(self._store.read, key)
        row, earlier = stored.transcript.conversation, stored.transcript.messages
        require_turn(row, answering)
        if after and [message.uuid for message in earlier[-1:]] != [after]:
            raise Conflict("That question has been answered already.", "Read the new one first.")
        caller = Caller(self._state, request, row)
        live = LiveConversation(self._store, stored, self.changes.notify)
        await begin(live, caller, opening, contents)
        run_task.live = live
        self._unsaved.pop(key, None)
        return Run(live, caller), earlier[-1].uuid if earlier else None

    async def _halt(self, reference: str) -> ConversationRow:
        key = reference
        if key not in self._run_tasks:
            key = (await asyncio.to_thread(self._store.find, reference)).id
        if run_task := self._run_tasks.get(key):
            await run_task.stop(RunStatus.CANCELLED)
        return await asyncio.to_thread(self._store.find, key)

    def _live(self, key: str) -> LiveConversation | None:
        run_task = self._run_tasks.get(key)
        return (run_task and run_task.live) or self._unsaved.get(key)

    def _amended(self, row: ConversationRow) -> ConversationRow:
        if live := self._live(row.id):
            live.change(title=row.title, neutral_title=row.neutral_title, archived=row.archived)
        return self._changed("conversation_changed", live.row if live else row)

    def _changed(self, kind: str, row: ConversationRow) -> ConversationRow:
        self._revisions[row.id] += 1
        record(self._events, kind, row)
        self.revised.notify()
        self.changes.notify()
        return row

    def _leave(self) -> None:
        self._guests -= 1
        self.changes.notify()

    def _require_open(self) -> None:
        if self._closed.is_set():
            raise Unreachable("The stack is going down.", "Try again in a moment.")
