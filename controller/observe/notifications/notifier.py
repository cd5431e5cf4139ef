"""Listens to the event log, asks the policy what to tell, and tells it."""

import asyncio
import json
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from math import inf
from pathlib import Path

from ....core.concurrency import ChangeSignal
from ....core.errors import BadRequest
from ...plan.live_state import LiveState
from ...reconcile.hooks import Hook
from ...state.events import Event, EventLog
from ...state.notifications.preferences import Preferences, Topic
from .dispatch import Dispatch
from .events import EVENT_TYPES, SERVICE_TOPICS, News, read_news
from .notice import Notice, Severity, fit, plain
from .policy import Policy

# The latest notifications, however many other events have come since.

EVENT_TYPE = "notification"
KEPT = 100
_MARK = json.dumps(EVENT_TYPE).encode()


class Inbox:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._new: deque[Event] = deque(maxlen=KEPT)
        self._stored: list[Event] | None = None  # read when someone first asks

    def add(self, event: Event) -> None:
        self._new.append(event)

    async def latest(self) -> list[Event]:
        """Oldest first."""
        if self._stored is None:
            self._stored = await asyncio.to_thread(self._read)
        by_seq = {event.seq: event for event in (*self._stored, *self._new)}
        return [by_seq[seq] for seq in sorted(by_seq)[-KEPT:]]

    def _read(self) -> list[Event]:
        """Only lines with the word in them are parsed, which keeps a full event log quick."""
        found: deque[Event] = deque(maxlen=KEPT)
        for path in (self._path.with_name(f"{self._path.name}.1"), self._path):
            with suppress(OSError), path.open("rb") as file:
                for line in (line for line in file if _MARK in line):
                    with suppress(BadRequest, RecursionError):
                        if (event := Event.loads(line)).type == EVENT_TYPE:
                            found.append(event)
        return list(found)


def recall(
    policy: Policy, events: Sequence[Event], read: Callable[[Event], News], now: float
) -> None:
    """`events` end with the start of this controller, which happened at `now`."""
    begun = (i for i, e in enumerate(events) if e.type == "controller_started" and _is_first(e))
    for event in events[max(begun, default=0) :]:
        then = now - max(events[-1].ts - event.ts, 0) / 1000
        with suppress(KeyError, TypeError, ValueError, BadRequest):  # as another version wrote it
            if event.type in EVENT_TYPES:
                policy.hear(read(event), then)
            elif event.type == EVENT_TYPE and event.payload["kind"] in SERVICE_TOPICS:
                policy.was_told(Notice.from_json(event.payload), then)
    policy.lose_sight(now)


def _is_first(start: Event) -> bool:
    return not start.payload.get("revived")


_LONGEST_TITLE, _LONGEST_TEXT = 300, 32_000


class Notifier(Hook):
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
        self._change_signal = ChangeSignal()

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
        self._change_signal.notify()
        said = self._clean(title), self._clean(text)
        return self._tell(
            Notice(topic, *said, severity, service, id, conversation_id=conversation_id)
        )

    def alert(self, kind: str, title: str, text: str, conversation_id: str | None = None) -> Event:
        """Tell of a failure in what the user set up themselves, which no preference turns off."""
        self._read_files()
        self._change_signal.notify()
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
                    await self._change_signal.after(
                        self._change_signal.generation, None if wait == inf else wait
                    )
            finally:
                self._catch_up(dispatch, self._policy.take_all)
                await dispatch.close(self._grace)

    def on_event(self, event: Event) -> None:
        if event.type in EVENT_TYPES:
            self._heard.append((event, self._clock()))
        elif event.type == "controller_started" and event.payload.get("revived"):
            recall(self._policy, list(self._events.recent), self._read, self._clock())
        if event.type in (*EVENT_TYPES, "state_changed"):
            self._change_signal.notify()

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
