"""Listens to the event log, asks the policy what to tell, and tells it."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace
from math import inf

from ...core.concurrency import Bell
from ..events import Event, EventLog
from ..live_state import LiveState
from .dispatch import Dispatch
from .inbox import EVENT_TYPE, Inbox
from .news import EVENT_TYPES, News, read_news
from .notice import Notice, Severity, Topic
from .plain_text import fit, plain
from .policy import Policy
from .preferences import Preferences
from .recall import recall

_LONGEST_TITLE, _LONGEST_TEXT = 300, 32_000


class Notifier:
    def __init__(
        self,
        events: EventLog,
        state: LiveState,
        *,
        clock: Callable[[], float] = time.monotonic,
        grace: float = 3.0,  # seconds that the last deliveries may delay the controller's end
    ) -> None:
        self.inbox = Inbox(state.store.data.events)
        self._events = events
        self._state = state
        self._clock = clock
        self._grace = grace
        self._preferences = Preferences.of(state.stack)
        self._policy = Policy(lambda topic, unit_id: self._preferences.want(topic, unit_id))
        self._heard: list[tuple[Event, float]] = []
        self._unsent: list[Notice] = []
        self._bell = Bell()
        events.listeners.append(self._listen)

    def notify(
        self,
        kind: Topic | str,
        title: str,
        text: str,
        *,
        severity: Severity = Severity.INFO,
        service: str | None = None,
        id: str | None = None,
        conversation_id: str | None = None,
    ) -> Event | None:
        """Tell this at once, unless its preference is off or the unit `id` is muted."""
        topic = Topic(kind)
        self._read_files()
        if not self._preferences.want(topic, id):
            return None
        self._bell.ring()
        said = self._clean(title), self._clean(text)
        return self._tell(
            Notice(topic, *said, severity, service, id, conversation_id=conversation_id)
        )

    def alert(self, kind: str, title: str, text: str, conversation_id: str | None = None) -> Event:
        """Tell of a failure in what the user set up themselves, which no preference turns off."""
        self._read_files()
        self._bell.ring()
        said = self._clean(title), self._clean(text)
        return self._tell(Notice(kind, *said, Severity.ERROR, conversation_id=conversation_id))

    async def run(self) -> None:
        """Until cancelled. Then what was held back is told, and briefly given time to arrive."""
        async with asyncio.TaskGroup() as tasks:
            dispatch = Dispatch(self._events, self._state, tasks)
            try:
                while True:
                    self._catch_up(dispatch, self._policy.take_due)
                    wait = self._policy.next_due - self._clock()
                    await self._bell.after(self._bell.rings, None if wait == inf else wait)
            finally:
                self._catch_up(dispatch, self._policy.take_all)
                await dispatch.close(self._grace)

    def _listen(self, event: Event) -> None:
        """Only takes note: an event added from here would reach other listeners out of order."""
        if event.type in EVENT_TYPES:
            self._heard.append((event, self._clock()))
        elif event.type == "controller_started" and event.payload.get("revived"):
            recall(self._policy, list(self._events.recent), self._read, self._clock())
        if event.type in (*EVENT_TYPES, "state_changed"):
            self._bell.ring()

    def _catch_up(self, dispatch: Dispatch, take: Callable[[float], list[Notice]]) -> None:
        self._read_files()
        dispatch.follow_files()
        heard, self._heard = self._heard, []
        for event, when in heard:
            self._policy.hear(self._read(event), when)
        for notice in take(self._clock()):
            self._tell(notice)
        unsent, self._unsent = self._unsent, []
        for notice in unsent:
            dispatch.hand_out(notice)

    def _read_files(self) -> None:
        self._state.refresh()
        self._preferences = Preferences.of(self._state.stack)

    def _read(self, event: Event) -> News:
        return read_news(event, self._state.plan, self._clean)

    def _clean(self, text: str) -> str:
        """Masked last, since dropping a control character can put a secret together."""
        return self._state.masker.mask_text(plain(text))

    def _tell(self, notice: Notice) -> Event:
        title = fit(plain(notice.title).replace("\n", " ") or notice.kind, _LONGEST_TITLE)
        notice = replace(notice, title=title, text=fit(plain(notice.text), _LONGEST_TEXT))
        self._unsent.append(notice)
        event = self._events.add(EVENT_TYPE, notice.payload())
        self.inbox.add(event)
        return event
